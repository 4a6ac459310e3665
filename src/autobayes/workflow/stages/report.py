"""From scores to tables and the report. A data set's own tables wait for no other data set."""

from dataclasses import replace
from pathlib import Path

from autobayes.config.schema import About
from autobayes.reporting.results import DatasetResults
from autobayes.workflow.context import Job
from autobayes.workflow.layout import DATASET
from autobayes.workflow.stage import Call, Given, given, outputs_of, stage
from autobayes.workflow.stages.data import raw_files, trials
from autobayes.workflow.stages.evaluation import evaluations, experiments, score, verdict
from autobayes.workflow.stages.hbnn import figures

_MOST_PLANS_DRAWN = 200
_FORMS = ("csv", "md", "tex")
_TABLES = ("table1", "table2", "table4")
_TABLE_FILES = [f"{table}.{form}" for table in _TABLES for form in _FORMS]
_PAPER_TABLES = tuple(f"reporting/reference/autobayes_{table}.csv" for table in _TABLES)


@stage("reporting.paper_tables:write_tables", DATASET + "/tables", *_TABLE_FILES)
def dataset_tables(job: Job) -> Given:
    """Write the papers' tables for one data set."""
    return _tables([job], {})


@stage("reporting.paper_tables:write_tables", "{root}/tables", *_TABLE_FILES)
def tables(job: Job) -> Given:
    """Write the papers' tables for all data sets."""
    return _tables(job.datasets(), job.run.unavailable())


@stage("reporting.new_people:write_table", "{root}/tables", *(f"new_people.{f}" for f in _FORMS))
def new_people_table(job: Job) -> Given:
    """Write the table on new people."""
    protocols = [protocol for each in job.datasets() for protocol in each.protocols()]
    needs = (call for each in protocols for call in (verdict(each), *experiments(each)))
    return _tables(job.datasets(), job.run.unavailable(), *needs)


@stage("reporting.page:write_report", "{root}/report.html")
def html_report(job: Job) -> Given:
    """Write the report."""
    datasets = job.datasets()
    protocols = [protocol for each in datasets for protocol in each.protocols()]
    plans = dict.fromkeys(plan for each in protocols for plan in each.study.plans.values())
    return given(
        *(call for each in datasets for call in (raw_files(each), trials(each))),
        *(call for each in protocols for call in evaluations(each)),
        code=("reporting/report.html.j2", *_PAPER_TABLES),
        datasets=list(map(_reported, datasets)),
        not_run=job.run.unavailable(),
        pictures={each.dataset: figures(each) for each in datasets},
        experiments=[file for each in protocols for file in outputs_of(experiments(each))],
        plans=[plan.as_text() for plan in plans][:_MOST_PLANS_DRAWN],
        # A mirror's address may hold a password, and the report is made to be passed on.
        config=job.run.config.model_dump(exclude={"downloads", "device"}),
    )


def summaries(job: Job) -> list[Call]:
    """Return the calls that a run ends with."""
    drawn = [figure for each in job.datasets() for figure in figures(each)]
    scores = [call for figure in drawn for call in figure.needs]
    return [tables(job), html_report(job), *map(dataset_tables, job.datasets()), *scores, *drawn]


def results_of(job: Job) -> DatasetResults:
    """Describe a data set's results."""
    study = job.study
    return DatasetResults(
        name=job.dataset,
        title=study.source.title,
        modality=study.source.modality,
        credit=study.source.credit,
        preset=study.preset,
        data_changes=study.data_changes,
        protocols=tuple(each.protocol for each in job.protocols()),
        folder=Path(job.path(DATASET)),
        trials_folder=Path(trials(job).out),
        adaptation=study.adaptation,
    )


def _reported(job: Job) -> DatasetResults:
    """Add what the report alone says. The tables keep the names that their columns have."""
    about = job.run.config.about.get(job.dataset, About())
    return replace(
        results_of(job),
        title=about.title or job.study.source.title,
        preparation=about.preparation or "",
        n_folds={each.protocol: len(each.folds()) for each in job.protocols()},
        refit=dict(job.study.refit),
    )


def _tables(datasets: list[Job], not_run: dict[str, str], *more: Call) -> Given:
    needs = (call for each in datasets for call in (trials(each), *map(score, each.protocols())))
    results = list(map(results_of, datasets))
    return given(*needs, *more, code=_PAPER_TABLES, datasets=results, not_run=not_run)
