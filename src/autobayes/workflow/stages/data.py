"""From raw files to trials, their views and their splits."""

from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from autobayes.datasets.archives import on_disk
from autobayes.datasets.source import source_module
from autobayes.files import megabytes
from autobayes.pipeline.member import COMBINING, READING, Cost
from autobayes.workflow.context import Job
from autobayes.workflow.layout import DATASET, FOLD, PROTOCOL
from autobayes.workflow.run import MANIFEST, Run
from autobayes.workflow.stage import Call, Given, given, stage

TRIAL_FILES = ("trials.json", "index.npz", "x.npy")
_SPLIT_SETTINGS = {
    "paper": {"test_fraction", "validation_fraction"},
    "blocked": {"test_fraction", "validation_fraction", "gap"},
    "cross_session": {"validation_fraction", "gap"},
    "within_subject": {"test_fraction", "validation_fraction", "gap"},
    "cross_subject": {"folds", "validation_fraction"},
}


@stage("datasets.manifest:collect_files", MANIFEST)
def raw_files(job: Job) -> Given:
    """Download what is missing, and list the raw files."""
    # Only the files count here. The jobs that read them track their code and settings.
    downloads = job.run.config.downloads if job.run.config.download else None
    where = {"downloads": downloads, "folder": _raw_folder(job), **_source(job)}
    return given(stamp=job.run.stamp(job.dataset), where=where)


def _reading_cost(job: Job) -> Cost:
    """Size a job by its raw files, which are not among its rule's inputs."""
    parts, users = job.run.parts(job.dataset), _parts_per_file(job.run, job.dataset)
    size = sum(megabytes([f]) / users[f] for f in set(map(on_disk, parts[job.part].files)))
    # A part lists no files if they were still to be downloaded when the run was planned.
    size = size or megabytes(_raw_folder(job).rglob("*")) / len(parts)
    return Cost(READING.mem_mb(size, 1), 0, READING.runtime(size, 1), 0)


@stage("datasets.preprocess:read_part", DATASET + "/parts/{part}", *TRIAL_FILES, cost=_reading_cost)
def preprocess(job: Job) -> Given:
    """Read one part."""
    where = {"folder": _raw_folder(job), "part": job.part}
    code = (source_module(job.study.source_name),)
    return given(raw_files(job), code=code, where=where, **_source(job))


@stage("datasets.preprocess:merge_parts", DATASET + "/trials", *TRIAL_FILES, cost=COMBINING)
def merge(job: Job) -> Given:
    """Join the parts."""
    return given(
        code=(source_module(job.study.source_name),),
        # A failed download leaves no manifest, and the old trials must not pass for current.
        reruns_with=job.run.stamp(job.dataset),
        parts=[preprocess(job, part=part) for part in job.run.parts(job.dataset)],
        **_source(job),
    )


@stage("features.alignment:write_aligned", DATASET + "/aligned", *TRIAL_FILES, cost=COMBINING)
def align(job: Job) -> Given:
    """Align each subject."""
    return given(trials=merge(job))


@stage("features.views.catalogue:write_views", DATASET + "/views/views.json", cost=COMBINING)
def views(job: Job) -> Given:
    """Compute the views, once for every fold and member."""
    return given(trials=trials(job))


@stage("data.protocols:write_splits", PROTOCOL + "/repeat{repeat}/splits.npz")
def split(job: Job) -> Given:
    """Cut one repeat's folds."""
    return given(
        trials=trials(job),
        protocol=job.protocol,
        settings=job.study.split.model_dump(include=_SPLIT_SETTINGS[job.protocol]),
        n_folds=job.n_folds(),
        final=job.is_final(),
        seed=job.seed("split"),
        stated=job.study.signal_profile,
    )


def trials(job: Job) -> Call:
    """Return the call that makes the trials which the members read."""
    return (align if job.study.alignment and "autobayes" in job.study.methods else merge)(job)


def with_views(job: Job, needed: bool | None = None) -> dict[str, Any]:
    """Return the arguments that open those trials, by default with views if any member has some."""
    needed = job.study.reads_views if needed is None else needed
    return {"trials": trials(job), "views": [views(job)] * needed}


def stored_fold(job: Job) -> tuple[Call, int, str]:
    """Return the argument that opens the job's ``Fold``."""
    return split(job), int(job.fold), job.path(FOLD)


def _raw_folder(job: Job) -> Path:
    return job.run.config.raw_dir / job.dataset


def _source(job: Job) -> dict[str, Any]:
    return {"source_name": job.study.source_name, "settings": job.study.data}


@cache
def _parts_per_file(run: Run, dataset: str) -> Counter[Path]:
    """An archive's size is shared among the parts in it."""
    parts = run.parts(dataset).values()
    return Counter(file for part in parts for file in set(map(on_disk, part.files)))
