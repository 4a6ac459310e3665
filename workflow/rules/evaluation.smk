# A protocol's folds to its scores, its controls and its verdict.

from autobayes.workflow.stages import evaluation


# Every row's posteriors, to scores.csv.
rule score:
    input:
        inputs(evaluation.score),
    output:
        evaluation.score.outputs,
    log:
        f"{LOGS}/{{protocol}}/score.log",
    resources:
        **resources(evaluation.score),
    params:
        call=command(evaluation.score),
    shell:
        CALL


# The ensemble's posteriors, to predictions.csv.
rule predictions:
    input:
        inputs(evaluation.predictions),
    output:
        evaluation.predictions.outputs,
    log:
        f"{LOGS}/{{protocol}}/predictions.log",
    resources:
        **resources(evaluation.predictions),
    params:
        call=command(evaluation.predictions),
    shell:
        CALL


# The runs with few known subjects, to semi_supervised.csv.
rule semi_supervised:
    input:
        inputs(evaluation.semi_supervised),
    output:
        evaluation.semi_supervised.outputs,
    log:
        f"{LOGS}/{{protocol}}/semi_supervised.log",
    resources:
        **resources(evaluation.semi_supervised),
    params:
        call=command(evaluation.semi_supervised),
    shell:
        CALL


# The folds' ensembles, to importance.csv and reliability.csv.
rule importance:
    input:
        inputs(evaluation.importance),
    output:
        evaluation.importance.outputs,
    log:
        f"{LOGS}/{{protocol}}/importance.log",
    resources:
        **resources(evaluation.importance),
    params:
        call=command(evaluation.importance),
    shell:
        CALL


# The ensembles' posteriors, to patterns.csv and class_means.csv.
rule physiology:
    input:
        inputs(evaluation.physiology),
    output:
        evaluation.physiology.outputs,
    log:
        f"{LOGS}/{{protocol}}/physiology.log",
    resources:
        **resources(evaluation.physiology),
    params:
        call=command(evaluation.physiology),
    shell:
        CALL


# The trials and the ensembles' posteriors, to controls.csv.
rule controls:
    input:
        inputs(evaluation.controls),
    output:
        evaluation.controls.outputs,
    log:
        f"{LOGS}/{{protocol}}/controls.log",
    resources:
        **resources(evaluation.controls),
    params:
        call=command(evaluation.controls),
    shell:
        CALL


# A fold's ensemble, to what calibrating gives each of its test subjects.
rule adapt_fold:
    input:
        inputs(evaluation.adapt_fold),
    output:
        evaluation.adapt_fold.outputs,
    log:
        f"{FOLD_LOGS}/adaptation.log",
    resources:
        **resources(evaluation.adapt_fold),
    params:
        call=command(evaluation.adapt_fold),
    shell:
        CALL


# Those of every fold, to adaptation.csv.
rule adaptation_curves:
    input:
        inputs(evaluation.adaptation_curves),
    output:
        evaluation.adaptation_curves.outputs,
    log:
        f"{LOGS}/{{protocol}}/adaptation.log",
    wildcard_constraints:
        protocol="cross_subject",
    resources:
        **resources(evaluation.adaptation_curves),
    params:
        call=command(evaluation.adaptation_curves),
    shell:
        CALL


ruleorder: adaptation_curves_with_picks > adaptation_curves


# The same with the key `calibration`, which adds calibration.csv.
rule adaptation_curves_with_picks:
    input:
        inputs(evaluation.adaptation_curves_with_picks),
    output:
        evaluation.adaptation_curves_with_picks.outputs,
    log:
        f"{LOGS}/{{protocol}}/adaptation.log",
    wildcard_constraints:
        protocol="cross_subject",
        dataset=RUN.runs.constraints["with_picks"],
    resources:
        **resources(evaluation.adaptation_curves_with_picks),
    params:
        call=command(evaluation.adaptation_curves_with_picks),
    shell:
        CALL


# The ensembles' posteriors along time, to context.npz.
rule context:
    input:
        inputs(evaluation.context),
    output:
        evaluation.context.outputs,
    log:
        f"{LOGS}/{{protocol}}/context.log",
    resources:
        **resources(evaluation.context),
    params:
        call=command(evaluation.context),
    shell:
        CALL


# The folds' test trials as a stream, to live.csv.
rule live:
    input:
        inputs(evaluation.live),
    output:
        evaluation.live.outputs,
    log:
        f"{LOGS}/{{protocol}}/live.log",
    resources:
        **resources(evaluation.live),
    params:
        call=command(evaluation.live),
    shell:
        CALL


# The scores, the controls and the gains of calibrating, to verdict.json.
rule verdict:
    input:
        inputs(evaluation.verdict),
    output:
        evaluation.verdict.outputs,
    log:
        f"{LOGS}/{{protocol}}/verdict.log",
    resources:
        **resources(evaluation.verdict),
    params:
        call=command(evaluation.verdict),
    shell:
        CALL
