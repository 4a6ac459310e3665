# Trials to the three experiments of Figure 1 in the paper on hierarchical networks.

from autobayes.workflow.calls import hbnn

HBNN_RESOURCES = sized(costs.hbnn_cost) | NETWORK_RESOURCES


rule hbnn_comparison:
    input:
        trial_files(TRIALS),
        changed(hbnn.hbnn_comparison),
    output:
        COMPARISON,
    log:
        f"{LOGS}/hbnn/comparison/split{{split}}.log",
    wildcard_constraints:
        split=r"\d+",
    resources:
        **HBNN_RESOURCES,
    params:
        call=command(hbnn.hbnn_comparison),
    shell:
        CALL


rule hbnn_reparameterization:
    input:
        trial_files(TRIALS),
        changed(hbnn.hbnn_reparameterization),
    output:
        REPARAMETERIZATION,
    log:
        f"{LOGS}/hbnn/reparameterization/split{{split}}.log",
    wildcard_constraints:
        split=r"\d+",
    resources:
        **HBNN_RESOURCES,
    params:
        call=command(hbnn.hbnn_reparameterization),
    shell:
        CALL


rule hbnn_personalization:
    input:
        trial_files(TRIALS),
        changed(hbnn.hbnn_personalization),
    output:
        PERSONALIZATION,
    log:
        f"{LOGS}/hbnn/personalization/fold{{fold}}.log",
    resources:
        **HBNN_RESOURCES,
    params:
        call=command(hbnn.hbnn_personalization),
    shell:
        CALL


rule hbnn_scores:
    input:
        trial_files(TRIALS),
        per_job(lambda job: hbnn.split_records(job, COMPARISON)),
        changed(hbnn.hbnn_scores),
    output:
        f"{HBNN}/scores.csv",
        f"{HBNN}/scores_by_split.csv",
    log:
        f"{LOGS}/hbnn/scores.log",
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(hbnn.hbnn_scores),
    shell:
        CALL


rule hbnn_log_likelihood:
    input:
        trial_files(TRIALS),
        per_job(lambda job: hbnn.split_records(job, REPARAMETERIZATION)),
        changed(hbnn.hbnn_log_likelihood),
    output:
        f"{HBNN}/log_likelihood.csv",
    log:
        f"{LOGS}/hbnn/log_likelihood.log",
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(hbnn.hbnn_log_likelihood),
    shell:
        CALL


rule hbnn_personalization_scores:
    input:
        trial_files(TRIALS),
        per_job(hbnn.fold_records),
        changed(hbnn.hbnn_personalization_scores),
    output:
        f"{HBNN}/personalization.csv",
        f"{HBNN}/personalization_by_subject.csv",
    log:
        f"{LOGS}/hbnn/personalization_scores.log",
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(hbnn.hbnn_personalization_scores),
    shell:
        CALL


rule hbnn_figure:
    input:
        f"{HBNN}/{{stem}}.csv",
        changed(hbnn.hbnn_figure),
    output:
        f"{HBNN}/{{stem}}.png",
    log:
        f"{LOGS}/hbnn/{{stem}}_figure.log",
    wildcard_constraints:
        stem="|".join(HBNN_STEMS.values()),
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(hbnn.hbnn_figure),
    shell:
        CALL
