"""Raw files to trials."""

from autobayes.workflow import data


rule preprocess:
    input:
        ask(data.raw_files),
    output:
        temp(trial_files(PATTERN.dataset() + "/parts/{part}")),
    log:
        PATTERN.log("{dataset}/preprocess/{part}"),
    params:
        call=ask(data.preprocess_call),
    shell:
        JOB


rule merge:
    input:
        ask(data.part_files),
    output:
        trial_files(PATTERN.trials()),
    log:
        PATTERN.log("{dataset}/merge"),
    params:
        call=ask(data.merge_call),
    shell:
        JOB
