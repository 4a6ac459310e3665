# Raw files to trials and their views.

from autobayes.workflow.calls import data


# Its input is always newer than its output. A job that must run again takes that output as an input.
rule outdated:
    input:
        f"{RUN.marker}.since",
    output:
        touch(RUN.marker),
    localrule: True


rule raw_files:
    input:
        changed(data.raw_files),
    output:
        MANIFEST,
    log:
        f"{LOGS}/raw_files.log",
    # Compute nodes often have no network.
    localrule: True
    params:
        call=command(data.raw_files),
    shell:
        CALL


rule preprocess:
    input:
        MANIFEST,
        changed(data.preprocess),
    output:
        temp(trial_files(PART)),
    log:
        f"{LOGS}/preprocess/{{part}}.log",
    resources:
        **sized(costs.reading_cost),
    params:
        call=command(data.preprocess),
    shell:
        CALL


rule merge:
    input:
        per_job(lambda job: [f for part in data.part_folders(job) for f in trial_files(part)]),
        changed(data.merge),
    output:
        trial_files(TRIALS),
    log:
        f"{LOGS}/merge.log",
    resources:
        **sized(costs.COPYING),
    params:
        call=command(data.merge),
    shell:
        CALL


rule align:
    input:
        trial_files(TRIALS),
        changed(data.align),
    output:
        trial_files(ALIGNED),
    log:
        f"{LOGS}/align.log",
    resources:
        **sized(costs.COPYING),
    params:
        call=command(data.align),
    shell:
        CALL


rule views:
    input:
        per_job(Job.trials),
        changed(data.views),
    output:
        VIEWS,
    log:
        f"{LOGS}/views.log",
    resources:
        **sized(costs.COMBINING),
    params:
        call=command(data.views),
    shell:
        CALL
