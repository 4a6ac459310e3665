"""From scores to tables and the report."""

from autobayes.workflow import layout, targets
from autobayes.workflow.call import Call
from autobayes.workflow.context import Job

_MOST_PLANS_DRAWN = 200
_PAPER_TABLES = tuple(f"reporting/reference/autobayes_table{number}.csv" for number in (1, 2, 4))


def dataset_tables(job: Job) -> Call:
    """Write the papers' tables for one data set."""
    return _tables(job.path(layout.DATASET), [job], {})


def tables(job: Job) -> Call:
    """Write the papers' tables for all data sets."""
    return _tables(job.run.root, targets.per_dataset(job.run), job.run.unavailable())


def new_people_table(job: Job) -> Call:
    """Write the table on new people. ``job`` belongs to the run on them."""
    run = job.run
    results = list(map(targets.dataset_results, targets.per_dataset(run)))
    return Call(
        "autobayes.reporting.new_people:write_table",
        job.path(layout.NEW_PEOPLE[0]),
        {"datasets": results, "not_run": run.unavailable()},
        {"out": f"{run.root}/tables"},
    )


def html_report(job: Job) -> Call:
    """Write the report."""
    datasets, out = targets.per_dataset(job.run), job.path(layout.REPORT)
    studies = (each.study for each in datasets if targets.per_protocol(each))
    plans = dict.fromkeys(plan for study in studies for plan in study.plans.values())
    return Call(
        "autobayes.reporting.page:write_report",
        out,
        {
            "datasets": list(map(targets.reported_results, datasets)),
            "not_run": job.run.unavailable(),
            "pictures": {each.dataset: targets.hbnn_files(each, "png") for each in datasets},
            "experiments": [f for each in datasets for f in targets.all_experiment_files(each)],
            "plans": [plan.as_text() for plan in plans][:_MOST_PLANS_DRAWN],
            # A mirror's address may hold a password, and the report is made to be passed on.
            "config": job.run.config.model_dump(exclude={"downloads", "device"}),
        },
        {"out": out},
        ("reporting/report.html.j2", *_PAPER_TABLES),
    )


def _tables(folder: str, datasets: list[Job], not_run: dict[str, str]) -> Call:
    return Call(
        "autobayes.reporting.paper_tables:write_tables",
        layout.table_files(folder)[0],
        {"datasets": list(map(targets.dataset_results, datasets)), "not_run": not_run},
        {"out": f"{folder}/tables"},
        _PAPER_TABLES,
    )
