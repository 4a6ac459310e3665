# Scores to tables and the report.

from autobayes.workflow.stages import report as summaries


# One data set's scores, to its own tables/.
rule dataset_tables:
    input:
        inputs(summaries.dataset_tables),
    output:
        summaries.dataset_tables.outputs,
    log:
        f"{LOGS}/tables.log",
    resources:
        **resources(summaries.dataset_tables),
    params:
        call=command(summaries.dataset_tables),
    shell:
        CALL


# Every data set's scores, to the papers' tables.
rule tables:
    input:
        inputs(summaries.tables),
    output:
        [report(file, category="Tables") for file in summaries.tables.outputs],
    log:
        "{root}/logs/tables.log",
    resources:
        **resources(summaries.tables),
    params:
        call=command(summaries.tables),
    shell:
        CALL


# The scores and verdicts on new people, to their table.
rule new_people_table:
    input:
        inputs(summaries.new_people_table),
    output:
        [report(file, category="Tables") for file in summaries.new_people_table.outputs],
    log:
        "{root}/logs/new_people.log",
    resources:
        **resources(summaries.new_people_table),
    params:
        call=command(summaries.new_people_table),
    shell:
        CALL


# Everything, to report.html and figures/.
rule html_report:
    input:
        inputs(summaries.html_report),
    output:
        report(summaries.html_report.out, category="Report"),
    log:
        "{root}/logs/report.log",
    resources:
        **resources(summaries.html_report),
    params:
        call=command(summaries.html_report),
    shell:
        CALL
