# Successive halving. Its finalists are then models like any other.

from autobayes.workflow.calls import search


def checkpoints_below(job):
    return [file.removesuffix(".json") for file in search.records_below(job)]


def searched_files(job):
    records = [f for rungs, _ in search.searched_folds(job) for rung in rungs for f in rung]
    files = dict(model=job.study.finalists, file=["curve.csv", "timings.json"])
    return records + job.fold_paths(f"{FOLD}/{{model}}/{{file}}", **files)


rule search_candidates:
    input:
        changed(search.search_candidates),
    output:
        CANDIDATES,
    log:
        f"{LOGS}/{{protocol}}/candidates.log",
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(search.search_candidates),
    shell:
        CALL


rule search_rung:
    input:
        per_job(Job.trials),
        per_job(Job.views),
        SPLITS,
        CANDIDATES,
        per_job(search.records_below),
        per_job(checkpoints_below),
        changed(search.search_rung),
    output:
        f"{RUNG_JOB}.json",
        directory(RUNG_JOB),
    log:
        f"{FOLD_LOGS}/search/rung{{rung}}/job{{job}}.log",
    wildcard_constraints:
        rung=r"\d+",
        job=r"\d+",
    threads: per_job(costs.member_threads)
    resources:
        **MEMBER_RESOURCES,
    params:
        call=command(search.search_rung),
    shell:
        CALL


ruleorder: search_finalist > train


rule search_finalist:
    input:
        per_job(Job.trials),
        per_job(Job.views),
        SPLITS,
        CANDIDATES,
        per_job(search.records_below),
        per_job(checkpoints_below),
        changed(search.search_finalist),
    output:
        [f"{FOLD}/{file}" for file in KINDS[0].outputs],
    log:
        f"{FOLD_LOGS}/{{model}}.log",
    wildcard_constraints:
        model=r"search\d+",
    threads: per_job(costs.member_threads)
    resources:
        **MEMBER_RESOURCES,
    params:
        call=command(search.search_finalist),
    shell:
        CALL


rule search_summary:
    input:
        per_job(Job.trials),
        CANDIDATES,
        per_job(searched_files),
        changed(search.search_summary),
    output:
        [f"{PROTOCOL}/{stem}.csv" for stem in ("search", "search_edges")],
    log:
        f"{LOGS}/{{protocol}}/search.log",
    resources:
        **sized(costs.LIGHT),
    params:
        call=command(search.search_summary),
    shell:
        CALL
