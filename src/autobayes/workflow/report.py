"""The inputs and calls of the rules in ``report.smk``."""

from pathlib import Path

from autobayes.reporting.results import DatasetResults
from autobayes.workflow.calls import call
from autobayes.workflow.data import manifest_file
from autobayes.workflow.folds import model_trials
from autobayes.workflow.hbnn import hbnn_targets
from autobayes.workflow.layout import trial_files
from autobayes.workflow.models import shares_file
from autobayes.workflow.run import Run
from autobayes.workflow.search import summary_files

_MOST_PLANS_DRAWN = 200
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
            data_changes=study.data_changes,
            protocols=study.protocols if "autobayes" in study.methods else (),
            folder=Path(run.layout.dataset(study.dataset)),
            trials_folder=Path(
                model_trials(run, study.dataset)
                if "autobayes" in study.methods
                else run.layout.trials(study.dataset)
            ),
        )
        for study in studies
    ]


def tabled_files(run: Run, dataset: str | None = None) -> list[str]:
    """Return what the tables of one data set, or of all, are made from."""
    files = []
    for results in dataset_results(run, dataset):
        files += trial_files(results.trials_folder.as_posix())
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


def reported_files(run: Run) -> list[str]:
    """Return what the report is made from."""
    files = tabled_files(run)
    for results in dataset_results(run):
        files += [manifest_file(run.layout, results.name), *_pictures(run, results.name)]
        for protocol in results.protocols:
            folder = run.layout.protocol(results.name, protocol)
            files += [f"{folder}/subjects.csv", f"{folder}/confusion.csv"]
            models = run.studies[results.name].models
            files += _experiments(run, results.name, protocol)
            files += [results.curve_file(protocol, model).as_posix() for model in models]
    return files


def report_call(run: Run) -> str:
    """Encode the job that renders the report."""
    datasets = dataset_results(run)
    studies = (run.studies[results.name] for results in datasets if results.protocols)
    plans = dict.fromkeys(plan for study in studies for plan in study.plans.values())
    return call(
        "autobayes.reporting.page:write_report",
        also=[*_PUBLISHED, "reporting/report.html.j2"],
        datasets=datasets,
        pictures={results.name: _pictures(run, results.name) for results in datasets},
        plans=[plan.as_text() for plan in plans][:_MOST_PLANS_DRAWN],
        experiments=[
            file for d in datasets for p in d.protocols for file in _experiments(run, d.name, p)
        ],
        not_run=list(run.unavailable()),
        # A mirror's address may hold a password, and the report is made to be passed on.
        config=run.config.model_dump(exclude={"downloads", "device"}),
        out=run.layout.report(),
    )


def _experiments(run: Run, dataset: str, protocol: str) -> list[str]:
    study = run.studies[dataset]
    if study.search:
        return summary_files(run.layout, dataset, protocol)
    return [shares_file(run.layout, dataset, protocol)] if study.semi_supervised else []


def _pictures(run: Run, dataset: str) -> list[str]:
    targets = hbnn_targets(run, dataset) if "hbnn" in run.studies[dataset].methods else []
    return [file for file in targets if file.endswith(".png")]
