# Trials to splits, posteriors, ensembles and scores.

from autobayes.learners.catalogue import BASELINES
from autobayes.learners.plans import COMBINATIONS
from autobayes.workflow import models, search


rule align:
    input:
        trial_files(PATTERN.trials()),
    output:
        trial_files(PATTERN.aligned()),
    log:
        PATTERN.log("{dataset}/align"),
    threads: 1
    resources:
        **needs.sized(needs.COPYING),
    params:
        call=ask(models.align_call),
    shell:
        JOB


rule split:
    input:
        ask(model_trial_files),
    output:
        PATTERN.splits(),
    log:
        PATTERN.log("{dataset}/{protocol}/repeat{repeat}/split"),
    threads: 1
    resources:
        **needs.sized(needs.LIGHT),
    params:
        call=ask(models.split_call),
    shell:
        JOB


rule train:
    input:
        ask(model_trial_files),
        PATTERN.splits(),
        ask(search.finalist_inputs),
    output:
        inside(PATTERN.fold(), "{model}/weights.safetensors", "{model}/posteriors.npz"),
        inside(PATTERN.fold(), "{model}/curve.csv", "{model}/timings.json"),
    log:
        PATTERN.fold_log("{model}"),
    wildcard_constraints:
        model=RUNS.constraints()["model"],
    threads: ask(needs.training_threads)
    resources:
        **needs.training(ask),
    params:
        call=ask(models.train_call),
    shell:
        JOB


rule baseline:
    input:
        ask(model_trial_files),
        PATTERN.splits(),
    output:
        inside(PATTERN.fold(), "{baseline}/posteriors.npz"),
    log:
        PATTERN.fold_log("{baseline}"),
    wildcard_constraints:
        baseline="|".join(BASELINES),
    threads: 1
    resources:
        **needs.baseline(ask),
    params:
        call=ask(models.baseline_call),
    shell:
        JOB


rule combine:
    input:
        ask(model_trial_files),
        PATTERN.splits(),
        ask(models.member_files),
    output:
        inside(PATTERN.fold(), "{combination}/posteriors.npz"),
    log:
        PATTERN.fold_log("{combination}"),
    wildcard_constraints:
        combination="|".join(COMBINATIONS),
    threads: 1
    resources:
        **needs.sized(needs.COMBINING),
    params:
        call=ask(models.combine_call),
    shell:
        JOB


rule score:
    input:
        ask(models.scored_files),
    output:
        inside(PATTERN.protocol(), "scores.csv", "subjects.csv", "confusion.csv"),
    log:
        PATTERN.log("{dataset}/{protocol}/score"),
    threads: 1
    resources:
        **needs.sized(needs.COMBINING),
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
    threads: 1
    resources:
        **needs.sized(needs.COMBINING),
    params:
        call=ask(models.shares_call),
    shell:
        JOB
