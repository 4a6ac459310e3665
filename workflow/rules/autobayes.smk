"""Trials to splits, posteriors, ensembles and scores."""

from autobayes.config.study import BASELINES
from autobayes.workflow import models

FOLD_LOG = "{dataset}/{protocol}/repeat{repeat}/fold{fold}/"
BASELINE_NAMES = sorted(set().union(*BASELINES.values()))


rule split:
    input:
        trial_files(PATTERN.trials()),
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
        trial_files(PATTERN.trials()),
        PATTERN.splits(),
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
        trial_files(PATTERN.trials()),
        PATTERN.splits(),
    output:
        PATTERN.fold() + "/{baseline}/posteriors.npz",
    log:
        PATTERN.log(FOLD_LOG + "{baseline}"),
    wildcard_constraints:
        baseline="|".join(BASELINE_NAMES),
    params:
        call=ask(models.baseline_call),
    shell:
        JOB


rule combine:
    input:
        trial_files(PATTERN.trials()),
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
