# The model that learns from every trial, and the experiment on adapting it to a person.

from autobayes.workflow.calls import final

ADAPTATION_STEMS = ("adaptation", "adaptation_by_subject")


rule final_model:
    input:
        per_job(Job.trials),
        per_job(Job.views),
        f"{FINAL}/repeat0/splits.npz",
        per_job(lambda job: job.final_fold().ensemble_files()),
        per_job(final.measured_gains),
        changed(final.final_model),
    output:
        FINAL_MODEL,
    log:
        f"{LOGS}/final/model.log",
    resources:
        **sized(costs.FITTING),
    params:
        call=command(final.final_model),
    shell:
        CALL


rule adapt_fold:
    input:
        per_job(Job.trials),
        per_job(Job.views),
        SPLITS,
        per_job(Job.ensemble_files),
        changed(final.adapt_fold),
    output:
        ADAPTATION,
    log:
        f"{FOLD_LOGS}/adaptation.log",
    resources:
        **sized(costs.FITTING),
    params:
        call=command(final.adapt_fold),
    shell:
        CALL


rule adaptation_curves:
    input:
        per_job(Job.trials),
        per_job(final.adaptation_records),
        changed(final.adaptation_curves),
    output:
        [f"{PROTOCOL}/{stem}.csv" for stem in ADAPTATION_STEMS],
    log:
        f"{LOGS}/{{protocol}}/adaptation.log",
    wildcard_constraints:
        protocol="cross_subject",
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(final.adaptation_curves),
    shell:
        CALL


# With the key `calibration`, the same job also sets the picks of `suggest` beside random ones.
use rule adaptation_curves as adaptation_curves_with_picks with:
    output:
        [f"{PROTOCOL}/{stem}.csv" for stem in (*ADAPTATION_STEMS, "calibration")],
    wildcard_constraints:
        protocol="cross_subject",
        dataset=RUN.runs.constraints["with_picks"],


ruleorder: adaptation_curves_with_picks > adaptation_curves


rule live:
    input:
        per_job(Job.trials),
        per_job(lambda job: job.fold_paths(SPLITS)),
        per_job(lambda job: job.fold_paths(POSTERIORS, model=["ensemble"])),
        per_job(final.adaptation_records),
        changed(final.live),
    output:
        f"{PROTOCOL}/live.csv",
    log:
        f"{LOGS}/{{protocol}}/live.log",
    resources:
        **sized(costs.FITTING),
    params:
        call=command(final.live),
    shell:
        CALL
