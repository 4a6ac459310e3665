"""The inputs and calls of the rules in ``report.smk``."""

from pathlib import Path

from autobayes.reporting.results import DatasetResults
from autobayes.workflow.calls import call
from autobayes.workflow.layout import trial_files
from autobayes.workflow.run import Run

_PUBLISHED = [f"reporting/reference/autobayes_table{number}.csv" for number in (1, 2, 4)]


def dataset_results(run: Run, dataset: str | None = None) -> list[DatasetResults]:
    """Describe one data set's results, or those of all that can be run."""
    studies = (run.studies[name] for name in ([dataset] if dataset else run.available()))
    return [
        DatasetResults(
            name=study.dataset,
            title=study.source.title,
            modality=study.source.modality,
            credit=study.source.credit,
            preset=study.preset,
            protocols=study.protocols if "autobayes" in study.methods else (),
            folder=Path(run.layout.dataset(study.dataset)),
        )
        for study in studies
    ]


def tabled_files(run: Run, dataset: str | None = None) -> list[str]:
    """Return what the tables of one data set, or of all, are made from."""
    files = []
    for results in dataset_results(run, dataset):
        files += trial_files(run.layout.trials(results.name))
        files += [f"{run.layout.protocol(results.name, p)}/scores.csv" for p in results.protocols]
    return files


def tables_call(run: Run, dataset: str | None = None) -> str:
    """Encode the job that renders the tables of one data set, or of all."""
    return call(
        "autobayes.reporting.paper_tables:write_tables",
        also=_PUBLISHED,
        datasets=dataset_results(run, dataset),
        not_run=[] if dataset else list(run.unavailable()),
        out=f"{run.layout.dataset(dataset) if dataset else run.layout.root}/tables",
    )
