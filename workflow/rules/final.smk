# The model that learns from every trial, and the experiment on calibrating it to a person.


rule final_train:
    input:
        trials=per_job(Job.trials),
        curve=per_job(lambda job: job.folds()[0].path(f"{FOLD}/{{model}}/curve.csv")),
        weights=per_job(lambda job: job.folds()[0].path(f"{FOLD}/{{model}}/weights.safetensors")),
    output:
        weights=f"{FINAL}/{{model}}.safetensors",
    log:
        f"{LOGS}/final/{{model}}.log",
    wildcard_constraints:
        model=RUNS.constraints["model"],
    threads: per_job(costs.training_threads)
    resources:
        **TRAINING_RESOURCES,
    params:
        **tracked(
            entry=entry_point("autobayes.learners.graph.jobs:train_final_model"),
            seed=lambda job: job.seed(job.model, "final"),
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --model {input.weights:q}"
        " --curve {input.curve:q} --seed {params.seed} --code {params.entry.digest}"
        " --device {DEVICE} --threads {threads} --out {output.weights:q} --log {log:q}"


rule final_baseline:
    input:
        trials=per_job(Job.trials),
        posteriors=per_job(lambda job: job.fold_paths(POSTERIORS, model=[job.baseline])),
    output:
        model=f"{FINAL}/{{baseline}}.npz",
    log:
        f"{LOGS}/final/{{baseline}}.log",
    wildcard_constraints:
        baseline="|".join(BASELINES),
    resources:
        **costs.sized(costs.FITTING),
        gpu=per_job(costs.n_gpus),
    params:
        **tracked(
            entry=entry_point(
                "autobayes.learners.baselines.tuning:write_final_baseline", baseline_module
            ),
            source=baseline_module,
            seed=lambda job: job.seed(job.baseline, "final"),
        ),
        folds=per_job(lambda job: job.fold_paths(f"{FOLD}/{{baseline}}")),
    shell:
        "{JOB} {params.entry} --module {params.source} --name {wildcards.baseline}"
        " --trials {input.trials:q} --folds {params.folds:q} --seed {params.seed}"
        " --device {DEVICE} --out {output.model:q} --log {log:q}"


def final_members(job):
    graphs = {name: f"{name}.safetensors" for name in job.study.models}
    return graphs | {name: f"{name}.npz" for name in job.study.blended_baselines}


rule final_ensemble:
    input:
        trials=per_job(Job.trials),
        splits=per_job(lambda job: job.fold_paths(SPLITS)),
        posteriors=per_job(lambda job: job.fold_paths(POSTERIORS, model=final_members(job))),
        members=per_job(lambda job: job.paths(f"{FINAL}/{{f}}", f=final_members(job).values())),
    output:
        ensemble=f"{FINAL}/ensemble.json",
        head=[f"{FINAL}/head.npz", f"{FINAL}/head.safetensors"],
    log:
        f"{LOGS}/final/ensemble.log",
    resources:
        **costs.sized(costs.FITTING),
    params:
        **tracked(
            entry=entry_point("autobayes.model.final:write_final"),
            folds=Job.fold_table,
            members=final_members,
            baselines=lambda job: job.study.blended_baselines,
            inner_folds=lambda job: job.study.stacking.inner_folds,
            seed=lambda job: job.seed("final"),
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --folds {params.folds:q}"
        " --files {params.members:q} --baselines {params.baselines:q}"
        " --inner-folds {params.inner_folds} --seed {params.seed} --out {output:q} --log {log:q}"


rule calibrate_fold:
    input:
        trials=per_job(Job.trials),
        splits=SPLITS,
        ensemble=f"{FOLD}/ensemble/posteriors.npz",
        posteriors=per_job(lambda job: job.paths(POSTERIORS, model=job.study.models)),
        weights=per_job(
            lambda job: job.paths(f"{FOLD}/{{model}}/weights.safetensors", model=job.study.models)
        ),
    output:
        curves=f"{FOLD}/calibration.csv",
    log:
        f"{FOLD_LOGS}/calibration.log",
    resources:
        **costs.sized(costs.FITTING),
    params:
        **tracked(
            entry=entry_point("autobayes.evaluation.calibration:write_fold_curves"),
            models=lambda job: job.study.models,
            calibration=lambda job: job.study.calibration,
            seed=lambda job: job.seed("calibration"),
        ),
        folder=subpath(output.curves, parent=True),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --splits {input.splits:q}"
        " --fold {wildcards.fold} --folder {params.folder:q} --models {params.models:q}"
        " --settings {params.calibration:q} --seed {params.seed} --out {output.curves:q}"
        " --log {log:q}"


rule calibration_curves:
    input:
        trials=per_job(Job.trials),
        folds=per_job(lambda job: job.fold_paths(f"{FOLD}/calibration.csv")),
    output:
        curves=f"{PROTOCOL}/calibration.csv",
    log:
        f"{LOGS}/{{protocol}}/calibration.log",
    wildcard_constraints:
        protocol="cross_subject",
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **tracked(
            entry=entry_point("autobayes.evaluation.calibration:write_curves"),
            tuning_subjects=lambda job: job.study.source.tuning_subjects,
            labels=Job.labels,
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --folds {input.folds:q}"
        " --tuning-subjects {params.tuning_subjects:q} --labels {params.labels:q}"
        " --out {output.curves:q} --log {log:q}"
