"""What a run has to make, and what its tables and report are made from."""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

from autobayes.config.schema import About
from autobayes.reporting.results import DatasetResults
from autobayes.workflow import layout
from autobayes.workflow.context import Job
from autobayes.workflow.run import Run


@cache
def final_files(run: Run) -> list[str]:
    """Return the files that a run ends with. Say which data sets it lacks, and stop if all."""
    _check_available(run)
    files = [*layout.table_files(run.root), layout.REPORT.format(root=run.root)]
    for job in per_dataset(run):
        files += layout.table_files(job.path(layout.DATASET))
        files += hbnn_files(job, "csv", "png")
    return files


@cache
def new_people_files(run: Run) -> list[str]:
    """Return the same for the run on new people."""
    _check_available(run)
    return [pattern.format(root=run.root) for pattern in layout.NEW_PEOPLE]


def _check_available(run: Run) -> None:
    for reason in run.unavailable().values():
        print(f"autobayes: {reason}", file=sys.stderr)
    if not run.available():
        sys.exit(1)


def per_dataset(run: Run) -> list[Job]:
    """Return a job for each data set that can be run."""
    return [Job(run, {"dataset": dataset}) for dataset in run.available()]


def per_protocol(job: Job) -> list[Job]:
    """Return a job for each protocol that is run on its data set."""
    protocols = job.study.protocols if "autobayes" in job.study.methods else ()
    return [job.at(protocol=protocol) for protocol in protocols]


def hbnn_files(job: Job, *suffixes: str) -> list[str]:
    """Return the score files or figures of the experiments on hierarchical networks."""
    experiments = job.study.hbnn.experiments if "hbnn" in job.study.methods else ()
    stems = [layout.HBNN_STEMS[experiment] for experiment in experiments]
    return job.paths(layout.HBNN + "/{stem}.{suffix}", stem=stems, suffix=suffixes)


def experiment_files(job: Job) -> list[str]:
    """Return the files of a protocol's further experiments."""
    stems = ["search", "search_edges"] if job.study.search else []
    stems += ["semi_supervised"] if job.study.semi_supervised else []
    if job.adapts():
        stems += [
            "adaptation",
            "adaptation_by_subject",
            *["calibration"] * bool(job.study.calibration),
        ]
    return job.paths(layout.PROTOCOL + "/{stem}.csv", stem=stems)


def all_experiment_files(job: Job) -> list[str]:
    """Return those of every protocol."""
    return [file for protocol in per_protocol(job) for file in experiment_files(protocol)]


def tabled_files(job: Job) -> list[str]:
    """Return what a data set's rows in the tables are made from."""
    return job.trials() + [p.path(layout.PROTOCOL + "/scores.csv") for p in per_protocol(job)]


def verdict_files(job: Job) -> list[str]:
    """Return each protocol's verdict."""
    return [protocol.path(layout.VERDICT) for protocol in per_protocol(job)]


def reported_files(job: Job) -> list[str]:
    """Return what a data set's part of the report is made from."""
    files = [
        *tabled_files(job),
        *verdict_files(job),
        job.path(layout.MANIFEST),
        *hbnn_files(job, "png"),
    ]
    for protocol in per_protocol(job):
        stems = ["subjects", "confusion", "importance", "reliability", "patterns", "class_means"]
        stems += ["classes", "controls", *["live"] * protocol.streams()]
        files += protocol.paths(layout.PROTOCOL + "/{stem}.csv", stem=stems)
        files += protocol.folds()[0].paths(layout.FOLD + "/{m}/curve.csv", m=job.study.models)
    return files


def dataset_results(job: Job) -> DatasetResults:
    """Describe a data set's results."""
    return DatasetResults(
        name=job.dataset,
        title=job.study.source.title,
        modality=job.study.source.modality,
        credit=job.study.source.credit,
        preset=job.study.preset,
        data_changes=job.study.data_changes,
        protocols=tuple(each.protocol for each in per_protocol(job)),
        folder=Path(job.path(layout.DATASET)),
        trials_folder=Path(job.trials_folder()),
        adaptation=job.study.adaptation,
    )


def reported_results(job: Job) -> DatasetResults:
    """Add what the report alone says. The tables keep the names that their columns have."""
    about, study = job.run.config.about.get(job.dataset, About()), job.study
    return replace(
        dataset_results(job),
        title=about.title or study.source.title,
        preparation=about.preparation or "",
        n_folds={each.protocol: len(each.folds()) for each in per_protocol(job)},
        refit=dict(study.refit),
    )
