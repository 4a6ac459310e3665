# Successive halving. The rule `train` finishes the finalists, which are then models like any other.

RUNG = "search/rung{rung}/job{job}"


rule search_candidates:
    output:
        search.candidates_file(PATTERN),
    log:
        PATTERN.log("{dataset}/{protocol}/candidates"),
    params:
        call=ask(search.candidates_call),
    shell:
        JOB


rule search_rung:
    input:
        ask(models.model_trial_files),
        PATTERN.splits(),
        ask(search.rung_inputs),
    output:
        PATTERN.fold() + "/" + RUNG + ".json",
        directory(PATTERN.fold() + "/" + RUNG),
    log:
        PATTERN.log(FOLD_LOG + RUNG),
    wildcard_constraints:
        rung=r"\d+",
        job=r"\d+",
    params:
        call=ask(search.rung_call),
    shell:
        JOB


rule search_summary:
    input:
        ask(models.model_trial_files),
        ask(search.summarised_files),
    output:
        search.summary_files(PATTERN),
    log:
        PATTERN.log("{dataset}/{protocol}/search"),
    params:
        call=ask(search.summary_call),
    shell:
        JOB
