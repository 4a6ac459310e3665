# Trials to splits, posteriors, ensembles and scores.

from autobayes.config.recipe import Recipe
from autobayes.learners.catalogue import BASELINES
from autobayes.learners.plans import COMBINATIONS
from autobayes.workflow.digest import user_digest

PAPER_RECIPE = Recipe()
TRAINING_RESOURCES = {
    **costs.sized(per_job(costs.training_cost)),
    "gpu": per_job(costs.n_gpus),
    # What the `gpu` profile counts.
    "trainings": 1,
}


rule align:
    input:
        trials=trial_files(TRIALS),
    output:
        trials=trial_files(ALIGNED),
    log:
        f"{LOGS}/align.log",
    resources:
        **costs.sized(costs.COPYING),
    params:
        **tracked(entry=entry_point("autobayes.features.alignment:write_aligned")),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --out {output.trials:q} --log {log:q}"


rule views:
    input:
        trials=per_job(Job.trials),
    output:
        index=VIEWS,
    log:
        f"{LOGS}/views.log",
    resources:
        **costs.sized(costs.COMBINING),
    params:
        **tracked(entry=entry_point("autobayes.features.views.catalogue:write_views")),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --out {output.index:q} --log {log:q}"


rule split:
    input:
        trials=per_job(Job.trials),
    output:
        splits=SPLITS,
    log:
        f"{LOGS}/{{protocol}}/repeat{{repeat}}/split.log",
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **tracked(
            entry=entry_point("autobayes.data.splits:write_splits"),
            protocol=lambda job: job.protocol,
            split=Job.split_settings,
            n_folds=Job.n_folds,
            final=Job.is_final,
            seed=lambda job: job.seed("split"),
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --protocol {params.protocol}"
        " --settings {params.split:q} --n-folds {params.n_folds} --seed {params.seed}"
        " --final {params.final} --out {output.splits:q} --log {log:q}"


rule train:
    input:
        trials=per_job(Job.trials),
        views=per_job(Job.views),
        splits=SPLITS,
    output:
        weights=f"{FOLD}/{{model}}/weights.safetensors",
        posteriors=f"{FOLD}/{{model}}/posteriors.npz",
        curve=f"{FOLD}/{{model}}/curve.csv",
        timings=f"{FOLD}/{{model}}/timings.json",
    log:
        f"{FOLD_LOGS}/{{model}}.log",
    wildcard_constraints:
        model=RUNS.constraints["model"],
    threads: per_job(costs.training_threads)
    resources:
        **TRAINING_RESOURCES,
    params:
        **tracked(
            entry=entry_point("autobayes.learners.graph.jobs:train_model"),
            graph=lambda job: job.study.plans[job.graph].as_text(),
            preset=lambda job: job.preset_recipe().changes_from(PAPER_RECIPE),
            training=lambda job: job.recipe().changes_from(job.preset_recipe()),
            nuisances=lambda job: job.study.nuisances,
            refit=Job.refit,
            seed=lambda job: job.seed(job.graph),
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --views {input.views:q}"
        " --splits {input.splits:q}"
        " --fold {wildcards.fold} --plan {params.graph:q} --recipe {params.preset:q}"
        " {params.training:q} --nuisances {params.nuisances:q} --refit {params.refit}"
        " --seed {params.seed} --code {params.entry.digest} --device {DEVICE} --threads {threads}"
        " --out {output:q} --log {log:q}"


def baseline_module(job):
    return BASELINES[job.baseline].module


def stimulus_frequencies(job):
    return (job.study.frequencies or job.study.source.frequencies) if job.baseline == "cca" else ()


rule baseline:
    input:
        trials=per_job(Job.trials),
        splits=SPLITS,
    output:
        weights=f"{FOLD}/{{baseline}}/weights.npz",
        posteriors=f"{FOLD}/{{baseline}}/posteriors.npz",
    log:
        f"{FOLD_LOGS}/{{baseline}}.log",
    wildcard_constraints:
        baseline="|".join(BASELINES),
    resources:
        **costs.sized(costs.FITTING),
        gpu=per_job(costs.n_gpus),
    params:
        **tracked(
            entry=entry_point(
                "autobayes.learners.baselines.tuning:write_baseline", baseline_module
            ),
            refit=Job.refit,
            frequencies=stimulus_frequencies,
            seed=lambda job: job.seed(job.baseline),
        ),
    shell:
        "{JOB} {params.entry} --name {wildcards.baseline}"
        " --trials {input.trials:q} --splits {input.splits:q} --fold {wildcards.fold}"
        " --refit {params.refit} --frequencies {params.frequencies:q} --seed {params.seed}"
        " --device {DEVICE} --out {output:q} --log {log:q}"


# The heads share their inner folds and take a second together, so one job fits them all.
rule heads:
    input:
        trials=per_job(Job.trials),
        views=VIEWS,
        splits=SPLITS,
    output:
        index=HEADS,
    log:
        f"{FOLD_LOGS}/heads.log",
    resources:
        **costs.sized(costs.FITTING),
    params:
        **tracked(
            entry=entry_point("autobayes.learners.linear.heads:write_heads"),
            views=lambda job: job.study.views,
            refit=Job.refit,
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --views {input.views:q}"
        " --splits {input.splits:q} --fold {wildcards.fold} --names {params.views:q}"
        " --refit {params.refit} --out {output.index:q} --log {log:q}"


rule learner:
    input:
        trials=per_job(Job.trials),
        splits=SPLITS,
    output:
        posteriors=f"{FOLD}/{{learner}}/posteriors.npz",
    log:
        f"{FOLD_LOGS}/{{learner}}.log",
    wildcard_constraints:
        learner=RUNS.constraints["learner"],
    resources:
        **costs.sized(costs.FITTING),
    params:
        **tracked(
            entry=entry_point("autobayes.learners.user:write_user_learner"),
            factory=lambda job: job.study.learners[job.learner],
            factory_code=lambda job: user_digest(
                job.study.learners[job.learner].split(":")[0], job.run.config.learners_dir
            ),
            refit=Job.refit,
            seed=lambda job: job.seed(job.learner),
        ),
        **untracked(path=lambda job: job.run.config.learners_dir),
    shell:
        "{JOB} {params.entry} --factory {params.factory:q} --path {params.path:q}"
        " --trials {input.trials:q} --splits {input.splits:q} --fold {wildcards.fold}"
        " --refit {params.refit} --seed {params.seed} --out {output.posteriors:q}"
        " --log {log:q}"


def combined_baselines(job):
    return job.study.blended_baselines if job.combination == "ensemble" else ()


def combined_heads(job):
    return job.study.heads if job.combination == "ensemble" else ()


rule combine:
    input:
        trials=per_job(Job.trials),
        splits=SPLITS,
        models=per_job(lambda job: job.paths(POSTERIORS, model=job.study.models)),
        baselines=per_job(lambda job: job.paths(POSTERIORS, model=combined_baselines(job))),
        heads=per_job(lambda job: job.posteriors(combined_heads(job))),
    output:
        posteriors=f"{FOLD}/{{combination}}/posteriors.npz",
    log:
        f"{FOLD_LOGS}/{{combination}}.log",
    wildcard_constraints:
        combination="|".join(COMBINATIONS),
    resources:
        **costs.sized(costs.COMBINING),
    params:
        **tracked(
            entry=entry_point("autobayes.model.jobs:write_combination"),
            models=lambda job: job.study.models,
            baselines=combined_baselines,
            heads=combined_heads,
            stacking=lambda job: job.study.stacking if "meta" in job.combination else None,
            inner_folds=lambda job: (
                job.study.stacking.inner_folds if "ensemble" in job.combination else None
            ),
            seed=lambda job: job.seed(job.combination),
        ),
        folder=subpath(output.posteriors, ancestor=2),
    shell:
        "{JOB} {params.entry} --name {wildcards.combination} --trials {input.trials:q}"
        " --splits {input.splits:q} --fold {wildcards.fold} --folder {params.folder:q}"
        " --models {params.models:q} --baselines {params.baselines:q} --heads {params.heads:q}"
        " --stacking {params.stacking:q} --inner-folds {params.inner_folds} --seed {params.seed}"
        " --log {log:q}"


rule score:
    input:
        trials=per_job(Job.trials),
        splits=per_job(lambda job: job.fold_paths(SPLITS)),
        posteriors=per_job(
            lambda job: [f for fold in job.folds() for f in fold.posteriors(dict(job.study.rows))]
        ),
    output:
        scores=f"{PROTOCOL}/scores.csv",
        subjects=f"{PROTOCOL}/subjects.csv",
        confusion=f"{PROTOCOL}/confusion.csv",
    log:
        f"{LOGS}/{{protocol}}/score.log",
    resources:
        **costs.sized(costs.COMBINING),
    params:
        **tracked(
            entry=entry_point("autobayes.evaluation.scores:write_scores"),
            folds=Job.fold_table,
            models=lambda job: job.study.rows,
            nuisances=lambda job: job.study.nuisances,
            tuning_subjects=lambda job: (
                job.study.source.tuning_subjects if job.protocol == "cross_subject" else ()
            ),
            labels=lambda job: job.labels(
                seed=str(job.run.config.seed), data_settings=job.study.data_changes
            ),
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --folds {params.folds:q}"
        " --models {params.models:q} --nuisances {params.nuisances:q}"
        " --tuning-subjects {params.tuning_subjects:q} --labels {params.labels:q}"
        " --out {output:q} --log {log:q}"


rule semi_supervised:
    input:
        trials=per_job(Job.trials),
        splits=per_job(lambda job: job.fold_paths(SPLITS)),
        full=per_job(lambda job: job.fold_paths(POSTERIORS, model=job.study.plans)),
        partial=per_job(lambda job: job.fold_paths(POSTERIORS, model=job.study.partly_labelled)),
    output:
        scores=f"{PROTOCOL}/semi_supervised.csv",
    log:
        f"{LOGS}/{{protocol}}/semi_supervised.log",
    resources:
        **costs.sized(costs.COMBINING),
    params:
        **tracked(
            entry=entry_point("autobayes.evaluation.semi_supervised:write_shares"),
            folds=Job.fold_table,
            shares=Job.known_shares,
            labels=Job.labels,
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --folds {params.folds:q}"
        " --runs {params.shares:q} --labels {params.labels:q} --out {output.scores:q} --log {log:q}"
