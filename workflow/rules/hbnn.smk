# Trials to the three experiments of Figure 1 in the paper on hierarchical networks.

from autobayes.workflow import hbnn

HBNN = hbnn.folder(PATTERN)


rule hbnn_comparison:
    input:
        trial_files(PATTERN.trials()),
    output:
        inside(HBNN, "comparison/split{split}.json"),
    log:
        PATTERN.log("{dataset}/hbnn/comparison/split{split}"),
    wildcard_constraints:
        split=r"\d+",
    threads: 1
    resources:
        **needs.sized(needs.HBNN),
    params:
        call=ask(hbnn.comparison_call),
    shell:
        JOB


rule hbnn_reparameterization:
    input:
        trial_files(PATTERN.trials()),
    output:
        inside(HBNN, "reparameterization/split{split}.json"),
    log:
        PATTERN.log("{dataset}/hbnn/reparameterization/split{split}"),
    wildcard_constraints:
        split=r"\d+",
    threads: 1
    resources:
        **needs.sized(needs.HBNN),
    params:
        call=ask(hbnn.reparameterization_call),
    shell:
        JOB


rule hbnn_personalization:
    input:
        trial_files(PATTERN.trials()),
    output:
        inside(HBNN, "personalization/fold{fold}.json"),
    log:
        PATTERN.log("{dataset}/hbnn/personalization/fold{fold}"),
    wildcard_constraints:
        fold=r"\d+",
    threads: 1
    resources:
        **needs.sized(needs.HBNN),
    params:
        call=ask(hbnn.personalization_call),
    shell:
        JOB


rule hbnn_scores:
    input:
        trial_files(PATTERN.trials()),
        ask(hbnn.comparison_files),
    output:
        inside(HBNN, "scores.csv", "scores_by_split.csv"),
    log:
        PATTERN.log("{dataset}/hbnn/scores"),
    threads: 1
    resources:
        **needs.sized(needs.LIGHT),
    params:
        call=ask(hbnn.scores_call),
    shell:
        JOB


rule hbnn_log_likelihood:
    input:
        trial_files(PATTERN.trials()),
        ask(hbnn.reparameterization_files),
    output:
        inside(HBNN, "log_likelihood.csv"),
    log:
        PATTERN.log("{dataset}/hbnn/log_likelihood"),
    threads: 1
    resources:
        **needs.sized(needs.LIGHT),
    params:
        call=ask(hbnn.log_likelihood_call),
    shell:
        JOB


rule hbnn_personalization_scores:
    input:
        trial_files(PATTERN.trials()),
        ask(hbnn.personalization_files),
    output:
        inside(HBNN, "personalization.csv", "personalization_by_subject.csv"),
    log:
        PATTERN.log("{dataset}/hbnn/personalization_scores"),
    threads: 1
    resources:
        **needs.sized(needs.LIGHT),
    params:
        call=ask(hbnn.personalization_scores_call),
    shell:
        JOB


rule hbnn_figure:
    input:
        inside(HBNN, "{stem}.csv"),
    output:
        inside(HBNN, "{stem}.png"),
    log:
        PATTERN.log("{dataset}/hbnn/{stem}_figure"),
    wildcard_constraints:
        stem="|".join(hbnn.STEMS.values()),
    threads: 1
    resources:
        **needs.sized(needs.LIGHT),
    params:
        call=ask(hbnn.figure_call),
    shell:
        JOB
