# Scores to tables and the report. A data set's own tables wait for no other data set.

import uuid

from autobayes.workflow import report as reporting
from autobayes.workflow.layout import table_files


rule dataset_tables:
    input:
        ask(reporting.tabled_files),
    output:
        table_files(PATTERN.dataset()),
    log:
        PATTERN.log("{dataset}/tables"),
    threads: 1
    resources:
        **needs.sized(needs.LIGHT),
    params:
        call=ask(reporting.tables_call),
    shell:
        JOB


rule tables:
    input:
        ask(reporting.tabled_files),
    output:
        [report(file, category="Tables") for file in table_files(PATTERN.root)],
    log:
        PATTERN.log("tables"),
    threads: 1
    resources:
        **needs.sized(needs.LIGHT),
    params:
        call=ask(reporting.tables_call),
    shell:
        JOB


rule html_report:
    input:
        ask(reporting.reported_files),
    output:
        report(PATTERN.report(), category="Report"),
    log:
        PATTERN.log("report"),
    threads: 1
    resources:
        **needs.sized(needs.LIGHT),
    params:
        call=ask(reporting.report_call),
    shell:
        JOB


rule partial:
    output:
        touch("{root}/logs/partial"),
    localrule: True
    params:
        always_new=uuid.uuid4().hex,
