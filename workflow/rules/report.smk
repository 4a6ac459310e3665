# Scores to tables and the report. A data set's own tables wait for no other data set.

from autobayes.workflow.calls import report as summaries


def from_datasets(files, run=None):
    """The `files` of every data set."""
    return per_job(lambda job: [f for j in targets.per_dataset(run or job.run) for f in files(j)])


def on_new_people(job):
    return summaries.new_people_table(Job(RUN.runs.new_people, job.wildcards))


rule dataset_tables:
    input:
        per_job(targets.tabled_files),
        changed(summaries.dataset_tables),
    output:
        table_files(DATASET),
    log:
        f"{LOGS}/tables.log",
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(summaries.dataset_tables),
    shell:
        CALL


rule tables:
    input:
        from_datasets(targets.tabled_files),
        changed(summaries.tables),
    output:
        [report(file, category="Tables") for file in table_files("{root}")],
    log:
        "{root}/logs/tables.log",
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(summaries.tables),
    shell:
        CALL


rule new_people_table:
    input:
        from_datasets(targets.tabled_files, RUN.runs.new_people),
        from_datasets(targets.all_experiment_files, RUN.runs.new_people),
        from_datasets(targets.verdict_files, RUN.runs.new_people),
        changed(on_new_people),
    output:
        [report(file, category="Tables") for file in NEW_PEOPLE],
    log:
        "{root}/logs/new_people.log",
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(on_new_people),
    shell:
        CALL


rule html_report:
    input:
        from_datasets(targets.reported_files),
        from_datasets(targets.all_experiment_files),
        changed(summaries.html_report),
    output:
        report(REPORT, category="Report"),
    log:
        "{root}/logs/report.log",
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(summaries.html_report),
    shell:
        CALL
