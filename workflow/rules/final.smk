# The model that learns from every trial, and the experiment on calibrating it to a person.


rule final_train:
    input:
        weights=f"{FINAL_FOLD}/{{model}}/weights.safetensors",
    output:
        weights=f"{FINAL}/{{model}}.safetensors",
    log:
        f"{LOGS}/final/{{model}}.log",
    wildcard_constraints:
        model=RUNS.constraints["model"],
    resources:
        **costs.sized(costs.LIGHT),
    shell:
        "{JOB} autobayes.files:copy_file --source {input.weights:q} --out {output.weights:q}"
        " --log {log:q}"


use rule final_train as final_baseline with:
    input:
        weights=f"{FINAL_FOLD}/{{model}}/weights.npz",
    output:
        weights=f"{FINAL}/{{model}}.npz",
    wildcard_constraints:
        model="|".join(BASELINES),


def member_files(job, pattern):
    """Fill in `{model}` and `{suffix}` for each member of the ensemble."""
    graphs = job.paths(pattern, model=job.study.models, suffix=["safetensors"])
    return graphs + job.paths(pattern, model=job.study.blended_baselines, suffix=["npz"])


def fold_model(job):
    """The files of a fold's ensemble."""
    weights = member_files(job, f"{FOLD}/{{model}}/weights.{{suffix}}")
    return weights + job.posteriors([*job.study.members, "ensemble"])


rule final_model:
    input:
        trials=per_job(Job.trials),
        views=per_job(Job.views),
        splits=f"{FINAL}/repeat0/splits.npz",
        members=per_job(lambda job: fold_model(job.at(protocol=FINAL_PROTOCOL, repeat=0, fold=0))),
    output:
        model=FINAL_MODEL,
    log:
        f"{LOGS}/final/model.log",
    resources:
        **costs.sized(costs.FITTING),
    params:
        **tracked(
            entry=entry_point("autobayes.model.final:write_model"),
            alignment=lambda job: job.study.alignment,
            seed=lambda job: job.seed("final"),
        ),
        folder=FINAL_FOLD,
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --views {input.views:q}"
        " --splits {input.splits:q} --folder {params.folder:q} --aligned {params.alignment}"
        " --seed {params.seed} --out {output.model:q} --log {log:q}"


rule final_ensemble:
    input:
        model=FINAL_MODEL,
        members=per_job(lambda job: member_files(job, f"{FINAL}/{{model}}.{{suffix}}")),
    output:
        ensemble=f"{FINAL}/ensemble.json",
        head=[f"{FINAL}/head.npz", f"{FINAL}/head.safetensors"],
    log:
        f"{LOGS}/final/ensemble.log",
    resources:
        **costs.sized(costs.LIGHT),
    shell:
        "{JOB} autobayes.model.final:copy_ensemble --model {input.model:q} --out {output:q}"
        " --log {log:q}"


rule calibrate_fold:
    input:
        trials=per_job(Job.trials),
        views=per_job(Job.views),
        splits=SPLITS,
        members=per_job(fold_model),
    output:
        curves=f"{FOLD}/calibration.csv",
    log:
        f"{FOLD_LOGS}/calibration.log",
    resources:
        **costs.sized(costs.FITTING),
    params:
        **tracked(
            entry=entry_point("autobayes.evaluation.calibration:write_fold_curves"),
            calibration=lambda job: job.study.calibration,
            seed=lambda job: job.seed("calibration"),
        ),
        folder=subpath(output.curves, parent=True),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --views {input.views:q}"
        " --splits {input.splits:q} --fold {wildcards.fold} --folder {params.folder:q}"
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


rule adapt_fold:
    input:
        trials=per_job(Job.trials),
        views=per_job(Job.views),
        splits=SPLITS,
        members=per_job(fold_model),
    output:
        records=f"{FOLD}/adaptation.json",
    log:
        f"{FOLD_LOGS}/adaptation.log",
    resources:
        **costs.sized(costs.FITTING),
    params:
        **tracked(
            entry=entry_point("autobayes.evaluation.adaptation:write_fold"),
            seed=lambda job: job.seed("adaptation"),
        ),
        folder=subpath(output.records, parent=True),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --views {input.views:q}"
        " --fold {input.splits:q} {wildcards.fold} {params.folder:q}"
        " --seed {params.seed} --out {output.records:q} --log {log:q}"


rule adaptation_curves:
    input:
        trials=per_job(Job.trials),
        folds=per_job(lambda job: job.fold_paths(f"{FOLD}/adaptation.json")),
    output:
        means=f"{PROTOCOL}/adaptation.csv",
        by_subject=f"{PROTOCOL}/adaptation_by_subject.csv",
    log:
        f"{LOGS}/{{protocol}}/adaptation.log",
    wildcard_constraints:
        protocol="cross_subject",
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **tracked(
            entry=entry_point("autobayes.evaluation.adaptation:write_curves"),
            tuning_subjects=lambda job: job.study.source.tuning_subjects,
            labels=Job.labels,
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --folds {input.folds:q}"
        " --tuning-subjects {params.tuning_subjects:q} --labels {params.labels:q}"
        " --out {output:q} --log {log:q}"


rule importance:
    input:
        trials=per_job(Job.trials),
        splits=per_job(lambda job: job.fold_paths(SPLITS)),
        members=per_job(lambda job: [file for fold in job.folds() for file in fold_model(fold)]),
    output:
        importance=f"{PROTOCOL}/importance.csv",
        reliability=f"{PROTOCOL}/reliability.csv",
    log:
        f"{LOGS}/{{protocol}}/importance.log",
    resources:
        **costs.sized(costs.FITTING),
    params:
        **tracked(
            entry=entry_point("autobayes.evaluation.importance:write_importance"),
            folds=Job.fold_table,
            # The paper's networks take too long to predict once for every channel.
            permute=lambda job: job.study.preset == "fast" or job.study.source.kind == "table",
            seed=lambda job: job.seed("importance"),
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --folds {params.folds:q}"
        " --permute {params.permute} --seed {params.seed} --out {output:q} --log {log:q}"
