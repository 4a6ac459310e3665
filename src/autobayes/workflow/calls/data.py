"""From raw files to trials and their views."""

from typing import Any

from autobayes.datasets.source import source_module
from autobayes.workflow import layout
from autobayes.workflow.call import Call
from autobayes.workflow.context import Job


def raw_files(job: Job) -> Call:
    """Download what is missing, and list the raw files."""
    config, out = job.run.config, job.path(layout.MANIFEST)
    places = {"downloads": config.downloads if config.download else None, "out": out}
    # Only the files count here. The jobs that read them track their code and settings.
    return Call(
        "autobayes.datasets.manifest:collect_files",
        out,
        {"stamp": job.run.stamp(job.dataset)},
        places | {"folder": config.raw_dir / job.dataset, **_source(job)},
    )


def preprocess(job: Job) -> Call:
    """Read one part."""
    out = job.path(layout.PART)
    return Call(
        "autobayes.datasets.preprocess:read_part",
        f"{out}/trials.json",
        _source(job),
        {"folder": job.run.config.raw_dir / job.dataset, "part": job.part, "out": out},
        (source_module(job.study.source_name),),
    )


def merge(job: Job) -> Call:
    """Join the parts."""
    out = job.path(layout.TRIALS)
    return Call(
        "autobayes.datasets.preprocess:merge_parts",
        f"{out}/trials.json",
        _source(job),
        {"parts": part_folders(job), "out": out},
        (source_module(job.study.source_name),),
        # A failed download leaves no manifest, and the old trials must not pass for current.
        {"raw_files": job.run.stamp(job.dataset)},
    )


def align(job: Job) -> Call:
    """Align each subject."""
    out = job.path(layout.ALIGNED)
    places = {"trials": job.path(layout.TRIALS), "out": out}
    return Call("autobayes.features.alignment:write_aligned", f"{out}/trials.json", {}, places)


def views(job: Job) -> Call:
    """Compute the views, once for every fold and member."""
    out = job.path(layout.VIEWS)
    places = {"trials": job.trials_folder(), "out": out}
    return Call(
        "autobayes.features.views.catalogue:write_views", out, {}, places, (), job.trials_stamp()
    )


def part_folders(job: Job) -> list[str]:
    """Return the folder of each part."""
    return job.paths(layout.PART, part=job.run.parts(job.dataset))


def _source(job: Job) -> dict[str, Any]:
    return {"source_name": job.study.source_name, "settings": job.study.data}
