# Successive halving. The rule `train` finishes the finalists, which are then models like any other.


rule search_candidates:
    output:
        search.candidates_file(PATTERN),
    log:
        PATTERN.log("{dataset}/{protocol}/candidates"),
    threads: 1
    resources:
        **needs.sized(needs.LIGHT),
    params:
        call=ask(search.candidates_call),
    shell:
        JOB


rule search_rung:
    input:
        ask(model_trial_files),
        PATTERN.splits(),
        ask(search.rung_inputs),
    output:
        inside(PATTERN.fold(), "search/rung{rung}/job{job}.json"),
        directory(inside(PATTERN.fold(), "search/rung{rung}/job{job}")),
    log:
        PATTERN.fold_log("search/rung{rung}/job{job}"),
    wildcard_constraints:
        rung=r"\d+",
        job=r"\d+",
    threads: ask(needs.training_threads)
    resources:
        **needs.training(ask),
    params:
        call=ask(search.rung_call),
    shell:
        JOB


rule search_summary:
    input:
        ask(model_trial_files),
        ask(search.summarised_files),
    output:
        search.summary_files(PATTERN),
    log:
        PATTERN.log("{dataset}/{protocol}/search"),
    threads: 1
    resources:
        **needs.sized(needs.LIGHT),
    params:
        call=ask(search.summary_call),
    shell:
        JOB
