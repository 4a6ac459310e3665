# Trials to splits, posteriors, ensembles and scores.

from autobayes.baselines.catalogue import BASELINES
from autobayes.workflow import models, search

FOLD_LOG = "{dataset}/{protocol}/repeat{repeat}/fold{fold}/"


rule align:
    input:
        trial_files(PATTERN.trials()),
    output:
        trial_files(PATTERN.aligned()),
    log:
        PATTERN.log("{dataset}/align"),
    params:
        call=ask(models.align_call),
    shell:
        JOB


rule split:
    input:
        ask(models.model_trial_files),
    output:
        PATTERN.splits(),
    log:
        PATTERN.log("{dataset}/{protocol}/repeat{repeat}/split"),
    params:
        call=ask(models.split_call),
    shell:
        JOB


rule train:
    input:
        ask(models.model_trial_files),
        PATTERN.splits(),
        ask(search.finalist_inputs),
    output:
        PATTERN.fold() + "/{model}/weights.safetensors",
        PATTERN.fold() + "/{model}/posteriors.npz",
        PATTERN.fold() + "/{model}/curve.csv",
        PATTERN.fold() + "/{model}/timings.json",
    log:
        PATTERN.log(FOLD_LOG + "{model}"),
    wildcard_constraints:
        model=RUNS.constraints()["model"],
    params:
        call=ask(models.train_call),
    shell:
        JOB


rule baseline:
    input:
        ask(models.model_trial_files),
        PATTERN.splits(),
    output:
        PATTERN.fold() + "/{baseline}/posteriors.npz",
    log:
        PATTERN.log(FOLD_LOG + "{baseline}"),
    wildcard_constraints:
        baseline="|".join(BASELINES),
    params:
        call=ask(models.baseline_call),
    shell:
        JOB


rule combine:
    input:
        ask(models.model_trial_files),
        PATTERN.splits(),
        ask(models.member_files),
    output:
        PATTERN.fold() + "/{combination}/posteriors.npz",
    log:
        PATTERN.log(FOLD_LOG + "{combination}"),
    wildcard_constraints:
        combination="|".join(models.COMBINATIONS),
    params:
        call=ask(models.combine_call),
    shell:
        JOB


rule score:
    input:
        ask(models.scored_files),
    output:
        PATTERN.protocol() + "/scores.csv",
        PATTERN.protocol() + "/subjects.csv",
        PATTERN.protocol() + "/confusion.csv",
    log:
        PATTERN.log("{dataset}/{protocol}/score"),
    params:
        call=ask(models.scores_call),
    shell:
        JOB


rule semi_supervised:
    input:
        ask(models.partly_labelled_files),
    output:
        models.shares_file(PATTERN),
    log:
        PATTERN.log("{dataset}/{protocol}/semi_supervised"),
    params:
        call=ask(models.shares_call),
    shell:
        JOB
