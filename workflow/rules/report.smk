# Scores to tables and the report. A data set's own tables wait for no other data set.

import uuid

MOST_PLANS_DRAWN = 200
PAPER_TABLES = [f"reporting/reference/autobayes_table{number}.csv" for number in (1, 2, 4)]
WRITE_TABLES = entry_point("autobayes.reporting.paper_tables:write_tables", *PAPER_TABLES)


def from_datasets(files):
    """The `files` of every data set."""
    return per_job(lambda job: [f for each in targets.per_dataset(job.run) for f in files(each)])


rule dataset_tables:
    input:
        scores=per_job(targets.tabled_files),
    output:
        tables=table_files(DATASET),
    log:
        f"{LOGS}/tables.log",
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **tracked(entry=WRITE_TABLES, datasets=lambda job: [targets.dataset_results(job)]),
    shell:
        "{JOB} {params.entry} --datasets {params.datasets:q} --not-run '{{}}'"
        " --out {output.tables:q} --log {log:q}"


ALL_DATASETS = tracked(
    datasets=lambda job: list(map(targets.dataset_results, targets.per_dataset(job.run))),
    not_run=lambda job: job.run.unavailable(),
)


rule tables:
    input:
        scores=from_datasets(targets.tabled_files),
    output:
        tables=[report(file, category="Tables") for file in table_files("{root}")],
    log:
        "{root}/logs/tables.log",
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **ALL_DATASETS,
        **tracked(entry=WRITE_TABLES),
    shell:
        "{JOB} {params.entry} --datasets {params.datasets:q} --not-run {params.not_run:q}"
        " --out {output.tables:q} --log {log:q}"


def on_new_people(function):
    return [function(job) for job in targets.per_dataset(RUNS.new_people)]


rule new_people_table:
    input:
        scores=lambda _: sum(on_new_people(targets.tabled_files), []),
        curves=lambda _: sum(on_new_people(targets.all_experiment_files), []),
    output:
        tables=[report(file, category="Tables") for file in NEW_PEOPLE],
    log:
        "{root}/logs/new_people.log",
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **tracked(
            entry=entry_point("autobayes.reporting.new_people:write_table"),
            datasets=lambda _: on_new_people(targets.dataset_results),
            not_run=lambda _: RUNS.new_people.unavailable(),
        ),
    shell:
        "{JOB} {params.entry} --datasets {params.datasets:q} --not-run {params.not_run:q}"
        " --out {output.tables:q} --log {log:q}"


def drawn_plans(job):
    studies = (each.study for each in targets.per_dataset(job.run) if targets.per_protocol(each))
    plans = dict.fromkeys(plan for study in studies for plan in study.plans.values())
    return [plan.as_text() for plan in plans][:MOST_PLANS_DRAWN]


rule html_report:
    input:
        results=from_datasets(targets.reported_files),
        experiments=from_datasets(targets.all_experiment_files),
    output:
        page=report(REPORT, category="Report"),
    log:
        "{root}/logs/report.log",
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **tracked(
            datasets=lambda job: list(map(targets.reported_results, targets.per_dataset(job.run))),
            entry=entry_point(
                "autobayes.reporting.page:write_report", "reporting/report.html.j2", *PAPER_TABLES
            ),
            pictures=lambda job: {
                each.dataset: targets.hbnn_files(each, "png")
                for each in targets.per_dataset(job.run)
            },
            graphs=drawn_plans,
            # A mirror's address may hold a password, and the report is made to be passed on.
            config=lambda job: job.run.config.model_dump(exclude={"downloads", "device"}),
        ),
        not_run=ALL_DATASETS["not_run"],
    shell:
        "{JOB} {params.entry} --datasets {params.datasets:q} --not-run {params.not_run:q}"
        " --pictures {params.pictures:q} --experiments {input.experiments:q}"
        " --plans {params.graphs:q} --config {params.config:q} --out {output.page:q} --log {log:q}"


# With nothing to do Snakemake skips `onsuccess`, and a run that lacks a data set would end as a
# success. So such a run asks for this file, which is never up to date.
rule partial:
    output:
        touch("{root}/logs/partial"),
    localrule: True
    params:
        always_new=uuid.uuid4().hex,
