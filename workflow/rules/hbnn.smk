# Trials to the three experiments of Figure 1 in the paper on hierarchical networks.

from autobayes.workflow.stages import hbnn


# One random split, to the scores of each model.
rule hbnn_comparison:
    input:
        inputs(hbnn.hbnn_comparison),
    output:
        hbnn.hbnn_comparison.outputs,
    log:
        f"{LOGS}/hbnn/comparison/split{{split}}.log",
    wildcard_constraints:
        split=r"\d+",
    resources:
        **resources(hbnn.hbnn_comparison),
    params:
        call=command(hbnn.hbnn_comparison),
    shell:
        CALL


# One random split, to the likelihood under each estimator.
rule hbnn_reparameterization:
    input:
        inputs(hbnn.hbnn_reparameterization),
    output:
        hbnn.hbnn_reparameterization.outputs,
    log:
        f"{LOGS}/hbnn/reparameterization/split{{split}}.log",
    wildcard_constraints:
        split=r"\d+",
    resources:
        **resources(hbnn.hbnn_reparameterization),
    params:
        call=command(hbnn.hbnn_reparameterization),
    shell:
        CALL


# One fold's new subjects, to their scores by the number of labels.
rule hbnn_personalization:
    input:
        inputs(hbnn.hbnn_personalization),
    output:
        hbnn.hbnn_personalization.outputs,
    log:
        f"{LOGS}/hbnn/personalization/fold{{fold}}.log",
    resources:
        **resources(hbnn.hbnn_personalization),
    params:
        call=command(hbnn.hbnn_personalization),
    shell:
        CALL


# Every comparison, to scores.csv.
rule hbnn_scores:
    input:
        inputs(hbnn.hbnn_scores),
    output:
        hbnn.hbnn_scores.outputs,
    log:
        f"{LOGS}/hbnn/scores.log",
    resources:
        **resources(hbnn.hbnn_scores),
    params:
        call=command(hbnn.hbnn_scores),
    shell:
        CALL


# Every trace, to log_likelihood.csv.
rule hbnn_log_likelihood:
    input:
        inputs(hbnn.hbnn_log_likelihood),
    output:
        hbnn.hbnn_log_likelihood.outputs,
    log:
        f"{LOGS}/hbnn/log_likelihood.log",
    resources:
        **resources(hbnn.hbnn_log_likelihood),
    params:
        call=command(hbnn.hbnn_log_likelihood),
    shell:
        CALL


# Every fold, to personalization.csv.
rule hbnn_personalization_scores:
    input:
        inputs(hbnn.hbnn_personalization_scores),
    output:
        hbnn.hbnn_personalization_scores.outputs,
    log:
        f"{LOGS}/hbnn/personalization_scores.log",
    resources:
        **resources(hbnn.hbnn_personalization_scores),
    params:
        call=command(hbnn.hbnn_personalization_scores),
    shell:
        CALL


# An experiment's scores, to its figure.
rule hbnn_figure:
    input:
        inputs(hbnn.hbnn_figure),
    output:
        hbnn.hbnn_figure.outputs,
    log:
        f"{LOGS}/hbnn/{{stem}}_figure.log",
    wildcard_constraints:
        stem="|".join(stem for stem, _ in hbnn.SUMMARIES.values()),
    resources:
        **resources(hbnn.hbnn_figure),
    params:
        call=command(hbnn.hbnn_figure),
    shell:
        CALL
