# Successive halving. Its finalists are then members like any other.

from autobayes.workflow.stages import search


# The config, to the graphs and settings to try.
rule search_candidates:
    input:
        inputs(search.search_candidates),
    output:
        search.search_candidates.outputs,
    log:
        f"{LOGS}/{{protocol}}/candidates.log",
    resources:
        **resources(search.search_candidates),
    params:
        call=command(search.search_candidates),
    shell:
        CALL


# The survivors of the rung below, to their next checkpoints and scores.
rule search_rung:
    input:
        inputs(search.search_rung),
    output:
        search.search_rung.outputs,
    log:
        f"{FOLD_LOGS}/search/rung{{rung}}/job{{job}}.log",
    wildcard_constraints:
        rung=r"\d+",
        job=r"\d+",
    threads: asking(search.search_rung, "threads")
    resources:
        **resources(search.search_rung),
    params:
        call=command(search.search_rung),
    shell:
        CALL


ruleorder: search_finalist > train


# The last rung's checkpoint, to a trained graph model.
rule search_finalist:
    input:
        inputs(search.search_finalist),
    output:
        search.search_finalist.outputs,
    log:
        f"{FOLD_LOGS}/{{model}}.log",
    wildcard_constraints:
        model=r"search\d+",
    threads: asking(search.search_finalist, "threads")
    resources:
        **resources(search.search_finalist),
    params:
        call=command(search.search_finalist),
    shell:
        CALL


# Every fold's rungs, to search.csv.
rule search_summary:
    input:
        inputs(search.search_summary),
    output:
        search.search_summary.outputs,
    log:
        f"{LOGS}/{{protocol}}/search.log",
    resources:
        **resources(search.search_summary),
    params:
        call=command(search.search_summary),
    shell:
        CALL
