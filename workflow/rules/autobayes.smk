# Trials to splits, members, ensembles and scores.

from autobayes.learners.plans import COMBINATIONS
from autobayes.pipeline.registry import KINDS
from autobayes.workflow.calls import autobayes as stages

NETWORK_RESOURCES = {"gpu": per_job(costs.n_gpus), "trainings": per_job(costs.n_networks)}
MEMBER_RESOURCES = sized(costs.member_cost) | NETWORK_RESOURCES


rule split:
    input:
        per_job(Job.trials),
        changed(stages.split),
    output:
        SPLITS,
    log:
        f"{LOGS}/{{protocol}}/repeat{{repeat}}/split.log",
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(stages.split),
    shell:
        CALL


# The rules train, baseline, heads and learner: a job for each member and fold.
for kind in KINDS:

    rule:
        name:
            kind.rule
        input:
            per_job(Job.trials),
            per_job(Job.views),
            SPLITS,
            changed(stages.member),
        output:
            [f"{FOLD}/{file}" for file in kind.outputs],
        log:
            f"{FOLD_LOGS}/{{model}}.log",
        wildcard_constraints:
            model=RUN.runs.constraints[kind.rule],
        threads: per_job(costs.member_threads)
        resources:
            **MEMBER_RESOURCES,
        params:
            call=command(stages.member),
        shell:
            CALL


rule combine:
    input:
        per_job(Job.trials),
        SPLITS,
        per_job(lambda job: job.row_files(stages.combined_rows(job))),
        changed(stages.combine),
    output:
        f"{FOLD}/{{combination}}/posteriors.npz",
    log:
        f"{FOLD_LOGS}/{{combination}}.log",
    wildcard_constraints:
        combination="|".join(COMBINATIONS),
    resources:
        **sized(costs.COMBINING),
    params:
        call=command(stages.combine),
    shell:
        CALL


rule score:
    input:
        per_job(Job.trials),
        per_job(lambda job: job.fold_paths(SPLITS)),
        per_job(
            lambda job: [f for fold in job.folds() for f in fold.row_files(dict(job.study.rows))]
        ),
        changed(stages.score),
    output:
        [f"{PROTOCOL}/{stem}.csv" for stem in ("scores", "subjects", "confusion", "classes")],
    log:
        f"{LOGS}/{{protocol}}/score.log",
    resources:
        **sized(costs.COMBINING),
    params:
        call=command(stages.score),
    shell:
        CALL


rule semi_supervised:
    input:
        per_job(Job.trials),
        per_job(lambda job: job.fold_paths(SPLITS)),
        per_job(lambda job: job.fold_paths(POSTERIORS, model=job.study.plans)),
        per_job(lambda job: job.fold_paths(POSTERIORS, model=job.study.partly_labelled)),
        changed(stages.semi_supervised),
    output:
        f"{PROTOCOL}/semi_supervised.csv",
    log:
        f"{LOGS}/{{protocol}}/semi_supervised.log",
    resources:
        **sized(costs.COMBINING),
    params:
        call=command(stages.semi_supervised),
    shell:
        CALL


rule importance:
    input:
        per_job(Job.trials),
        per_job(lambda job: job.fold_paths(SPLITS)),
        per_job(lambda job: [file for fold in job.folds() for file in fold.ensemble_files()]),
        changed(stages.importance),
    output:
        [f"{PROTOCOL}/{stem}.csv" for stem in ("importance", "reliability")],
    log:
        f"{LOGS}/{{protocol}}/importance.log",
    resources:
        **sized(costs.FITTING),
    params:
        call=command(stages.importance),
    shell:
        CALL


rule physiology:
    input:
        per_job(Job.trials),
        per_job(lambda job: job.fold_paths(SPLITS)),
        per_job(lambda job: job.fold_paths(POSTERIORS, model=["ensemble"])),
        changed(stages.physiology),
    output:
        [f"{PROTOCOL}/{stem}.csv" for stem in ("patterns", "class_means")],
    log:
        f"{LOGS}/{{protocol}}/physiology.log",
    resources:
        **sized(costs.COMBINING),
    params:
        call=command(stages.physiology),
    shell:
        CALL


rule controls:
    input:
        per_job(Job.trials),
        per_job(lambda job: job.fold_paths(SPLITS)),
        per_job(lambda job: job.fold_paths(POSTERIORS, model=["ensemble"])),
        changed(stages.controls),
    output:
        f"{PROTOCOL}/controls.csv",
    log:
        f"{LOGS}/{{protocol}}/controls.log",
    resources:
        **sized(costs.FITTING),
    params:
        call=command(stages.controls),
    shell:
        CALL


rule verdict:
    input:
        per_job(Job.trials),
        [f"{PROTOCOL}/{stem}.csv" for stem in ("scores", "classes", "controls")],
        per_job(lambda job: [job.path(f"{PROTOCOL}/adaptation.csv")] * job.adapts()),
        changed(stages.verdict),
    output:
        VERDICT,
    log:
        f"{LOGS}/{{protocol}}/verdict.log",
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(stages.verdict),
    shell:
        CALL
