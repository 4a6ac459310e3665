# Raw files to trials, their views and their splits.

from autobayes.workflow.stages import data


# Its input is always newer than its output. A job that must run again takes that output as an input.
rule outdated:
    input:
        f"{RUN.marker}.since",
    output:
        touch(RUN.marker),
    localrule: True


# Downloads, to raw.json. Compute nodes often have no network.
rule raw_files:
    input:
        inputs(data.raw_files),
    output:
        data.raw_files.outputs,
    log:
        f"{LOGS}/raw_files.log",
    localrule: True
    resources:
        **resources(data.raw_files),
    params:
        call=command(data.raw_files),
    shell:
        CALL


# One part's raw files, such as a subject's, to trials.
rule preprocess:
    input:
        inputs(data.preprocess),
    output:
        temp(data.preprocess.outputs),
    log:
        f"{LOGS}/preprocess/{{part}}.log",
    resources:
        **resources(data.preprocess),
    params:
        call=command(data.preprocess),
    shell:
        CALL


# The parts, to trials/.
rule merge:
    input:
        inputs(data.merge),
    output:
        data.merge.outputs,
    log:
        f"{LOGS}/merge.log",
    resources:
        **resources(data.merge),
    params:
        call=command(data.merge),
    shell:
        CALL


# trials/, to aligned/.
rule align:
    input:
        inputs(data.align),
    output:
        data.align.outputs,
    log:
        f"{LOGS}/align.log",
    resources:
        **resources(data.align),
    params:
        call=command(data.align),
    shell:
        CALL


# The trials, to the feature sets in views/.
rule views:
    input:
        inputs(data.views),
    output:
        data.views.outputs,
    log:
        f"{LOGS}/views.log",
    resources:
        **resources(data.views),
    params:
        call=command(data.views),
    shell:
        CALL


# The trials, to a repeat's splits.npz.
rule split:
    input:
        inputs(data.split),
    output:
        data.split.outputs,
    log:
        f"{LOGS}/{{protocol}}/repeat{{repeat}}/split.log",
    resources:
        **resources(data.split),
    params:
        call=command(data.split),
    shell:
        CALL
