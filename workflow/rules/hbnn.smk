# Trials to the three experiments of Figure 1 in the paper on hierarchical networks.

from autobayes.config import hbnn

COMPARISON = f"{HBNN}/comparison/split{{split}}.json"
REPARAMETERIZATION = f"{HBNN}/reparameterization/split{{split}}.json"
PERSONALIZATION = f"{HBNN}/personalization/fold{{fold}}.json"

HBNN_PARAMS = tracked(
    hbnn=lambda job: job.study.hbnn.only(hbnn.HbnnRecipe),
    seed=lambda job: job.run.config.seed,
)
HBNN_RESOURCES = {
    **costs.sized(per_job(costs.hbnn_cost)),
    "gpu": per_job(costs.n_gpus),
    "trainings": 1,
}
PRESET = tracked(preset=lambda job: job.study.preset)


rule hbnn_comparison:
    input:
        trials=trial_files(TRIALS),
    output:
        records=COMPARISON,
    log:
        f"{LOGS}/hbnn/comparison/split{{split}}.log",
    wildcard_constraints:
        split=r"\d+",
    resources:
        **HBNN_RESOURCES,
    params:
        **HBNN_PARAMS,
        **tracked(
            entry=entry_point("autobayes.evaluation.hbnn.comparison:compare_models"),
            pooled_kl_weight=lambda job: job.study.hbnn.pooled_kl_weight,
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --split {wildcards.split}"
        " --recipe {params.hbnn:q} --pooled-kl-weight {params.pooled_kl_weight}"
        " --seed {params.seed}"
        " --code {params.entry.digest} --device {DEVICE} --out {output.records:q} --log {log:q}"


rule hbnn_reparameterization:
    input:
        trials=trial_files(TRIALS),
    output:
        records=REPARAMETERIZATION,
    log:
        f"{LOGS}/hbnn/reparameterization/split{{split}}.log",
    wildcard_constraints:
        split=r"\d+",
    resources:
        **HBNN_RESOURCES,
    params:
        **HBNN_PARAMS,
        **tracked(
            entry=entry_point("autobayes.evaluation.hbnn.comparison:trace_likelihood"),
            weight_samples=lambda job: job.study.hbnn.weight_samples,
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --split {wildcards.split}"
        " --recipe {params.hbnn:q} --weight-samples {params.weight_samples} --seed {params.seed}"
        " --code {params.entry.digest} --device {DEVICE} --out {output.records:q} --log {log:q}"


rule hbnn_personalization:
    input:
        trials=trial_files(TRIALS),
    output:
        records=PERSONALIZATION,
    log:
        f"{LOGS}/hbnn/personalization/fold{{fold}}.log",
    resources:
        **HBNN_RESOURCES,
    params:
        **HBNN_PARAMS,
        **tracked(
            entry=entry_point("autobayes.evaluation.hbnn.new_person:personalize_fold"),
            n_folds=Job.n_hbnn_folds,
            adaptation=lambda job: job.study.hbnn.only(hbnn.Adaptation),
            budgets=lambda job: job.study.hbnn.only(hbnn.Budgets),
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --fold {wildcards.fold}"
        " --n-folds {params.n_folds} --recipe {params.hbnn:q} --adaptation {params.adaptation:q}"
        " --budgets {params.budgets:q} --seed {params.seed}"
        " --code {params.entry.digest} --device {DEVICE} --out {output.records:q} --log {log:q}"


rule hbnn_scores:
    input:
        trials=trial_files(TRIALS),
        records=per_job(lambda job: job.paths(COMPARISON, split=range(job.study.hbnn.splits))),
    output:
        scores=f"{HBNN}/scores.csv",
        by_split=f"{HBNN}/scores_by_split.csv",
    log:
        f"{LOGS}/hbnn/scores.log",
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **PRESET,
        **tracked(entry=entry_point("autobayes.evaluation.hbnn.summary:summarise_comparison")),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --records {input.records:q}"
        " --dataset {wildcards.dataset:q} --preset {params.preset} --out {output.scores:q}"
        " --by-unit {output.by_split:q} --log {log:q}"


rule hbnn_log_likelihood:
    input:
        trials=trial_files(TRIALS),
        records=per_job(
            lambda job: job.paths(REPARAMETERIZATION, split=range(job.study.hbnn.splits))
        ),
    output:
        scores=f"{HBNN}/log_likelihood.csv",
    log:
        f"{LOGS}/hbnn/log_likelihood.log",
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **PRESET,
        **tracked(
            entry=entry_point("autobayes.evaluation.hbnn.summary:summarise_reparameterization")
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --records {input.records:q}"
        " --dataset {wildcards.dataset:q} --preset {params.preset} --out {output.scores:q}"
        " --log {log:q}"


rule hbnn_personalization_scores:
    input:
        trials=trial_files(TRIALS),
        records=per_job(lambda job: job.paths(PERSONALIZATION, fold=range(job.n_hbnn_folds()))),
    output:
        scores=f"{HBNN}/personalization.csv",
        by_subject=f"{HBNN}/personalization_by_subject.csv",
    log:
        f"{LOGS}/hbnn/personalization_scores.log",
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **PRESET,
        **tracked(
            entry=entry_point("autobayes.evaluation.hbnn.summary:summarise_personalization"),
            tuning_subjects=lambda job: job.study.source.tuning_subjects,
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --records {input.records:q}"
        " --dataset {wildcards.dataset:q} --preset {params.preset}"
        " --tuning-subjects {params.tuning_subjects:q} --out {output.scores:q}"
        " --by-unit {output.by_subject:q} --log {log:q}"


rule hbnn_figure:
    input:
        scores=f"{HBNN}/{{stem}}.csv",
    output:
        figure=f"{HBNN}/{{stem}}.png",
    log:
        f"{LOGS}/hbnn/{{stem}}_figure.log",
    wildcard_constraints:
        stem="|".join(HBNN_STEMS.values()),
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **tracked(
            entry=entry_point(
                "autobayes.reporting.hbnn_figures:draw", "reporting/reference/hbnn_figure1.csv"
            ),
            with_paper=lambda job: job.study.source_name == "msrc12",
        ),
    shell:
        "{JOB} {params.entry} --scores {input.scores:q} --with-paper {params.with_paper}"
        " --out {output.figure:q} --log {log:q}"
