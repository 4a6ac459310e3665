"""Scores to tables. Each data set has its own, which a failure elsewhere cannot hold up."""

from autobayes.workflow import report as reporting
from autobayes.workflow.layout import table_files


rule dataset_tables:
    input:
        ask(reporting.tabled_files),
    output:
        table_files(PATTERN.dataset()),
    log:
        PATTERN.log("{dataset}/tables"),
    params:
        call=ask(reporting.tables_call),
    shell:
        JOB


rule tables:
    input:
        ask(reporting.tabled_files),
    output:
        table_files(PATTERN.root),
    log:
        PATTERN.log("tables"),
    params:
        call=ask(reporting.tables_call),
    shell:
        JOB
