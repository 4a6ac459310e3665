# The model that learns from every trial, and the experiment on calibrating it to a person.

from autobayes.workflow import final

FINAL = final.final_folder(PATTERN)


rule final_train:
    input:
        ask(model_trial_files),
        ask(final.first_curve),
    output:
        inside(FINAL, "{model}.safetensors"),
    log:
        PATTERN.log("{dataset}/final/{model}"),
    wildcard_constraints:
        model=RUNS.constraints()["model"],
    threads: ask(needs.training_threads)
    resources:
        **needs.training(ask),
    params:
        call=ask(final.train_call),
    shell:
        JOB


rule final_baseline:
    input:
        ask(model_trial_files),
        ask(final.fold_posteriors),
    output:
        inside(FINAL, "{baseline}.npz"),
    log:
        PATTERN.log("{dataset}/final/{baseline}"),
    wildcard_constraints:
        baseline="|".join(BASELINES),
    threads: 1
    resources:
        **needs.baseline(ask),
    params:
        call=ask(final.baseline_call),
    shell:
        JOB


rule final_ensemble:
    input:
        ask(model_trial_files),
        ask(final.member_files),
    output:
        inside(FINAL, "ensemble.json", "head.npz", "head.safetensors"),
    log:
        PATTERN.log("{dataset}/final/ensemble"),
    threads: 1
    resources:
        **needs.sized(needs.HBNN),
    params:
        call=ask(final.ensemble_call),
    shell:
        JOB


rule calibrate_fold:
    input:
        ask(model_trial_files),
        PATTERN.splits(),
        ask(final.calibrated_files),
    output:
        inside(PATTERN.fold(), "calibration.csv"),
    log:
        PATTERN.fold_log("calibration"),
    threads: 1
    resources:
        **needs.sized(needs.HBNN),
    params:
        call=ask(final.fold_curves_call),
    shell:
        JOB


rule calibration_curves:
    input:
        ask(model_trial_files),
        ask(final.fold_curve_files),
    output:
        final.calibration_file(PATTERN),
    log:
        PATTERN.log("{dataset}/cross_subject/calibration"),
    threads: 1
    resources:
        **needs.sized(needs.LIGHT),
    params:
        call=ask(final.curves_call),
    shell:
        JOB
