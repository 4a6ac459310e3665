# Successive halving. Its finalists are then models like any other.


rule search_candidates:
    output:
        candidates=CANDIDATES,
    log:
        f"{LOGS}/{{protocol}}/candidates.log",
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **tracked(
            entry=entry_point("autobayes.learners.search.candidates:write_candidates"),
            models=lambda job: list(job.study.plans),
            graphs=lambda job: {
                name: plan.as_text()
                for name, plan in job.study.plans.items()
                if name in job.study.user_graphs
            },
            n_nuisances=lambda job: len(job.study.nuisances),
            training=Job.recipe,
            per_model=lambda job: {
                name: recipe
                for name in job.study.plans
                if (recipe := job.at(model=name).recipe()) != job.recipe()
            },
            search=lambda job: job.study.search,
            n_candidates=lambda job: job.rungs[0].size,
            seed=lambda job: job.seed("candidates"),
        ),
    shell:
        "{JOB} {params.entry} --models {params.models:q} --user-graphs {params.graphs:q}"
        " --n-nuisances {params.n_nuisances} --recipe {params.training:q}"
        " --overridden {params.per_model:q} --settings {params.search:q}"
        " --count {params.n_candidates} --seed {params.seed} --out {output.candidates:q}"
        " --log {log:q}"


def rung_number(job):
    """A finalist's job is on the last rung."""
    return int(job.wildcards.get("rung", len(job.rungs) - 1))


def records_below(job):
    return job.rung_records(rung_number(job) - 1)


SEARCH_INPUT = dict(
    trials=per_job(Job.trials),
    views=per_job(Job.views),
    splits=SPLITS,
    candidates=CANDIDATES,
    below=per_job(records_below),
    checkpoints=per_job(lambda job: [file.removesuffix(".json") for file in records_below(job)]),
)
SEARCH_PARAMS = tracked(
    nuisances=lambda job: job.study.nuisances,
    seed=lambda job: (job.run.config.seed, job.repeat, job.fold),
)


rule search_rung:
    input:
        **SEARCH_INPUT,
    output:
        records=f"{RUNG_JOB}.json",
        checkpoints=directory(RUNG_JOB),
    log:
        f"{FOLD_LOGS}/search/rung{{rung}}/job{{job}}.log",
    wildcard_constraints:
        rung=r"\d+",
        job=r"\d+",
    threads: per_job(costs.training_threads)
    resources:
        **TRAINING_RESOURCES,
    params:
        **SEARCH_PARAMS,
        **tracked(
            entry=entry_point("autobayes.learners.search.jobs:run_rung"),
            ranks=lambda job: job.rungs[rung_number(job)].ranks(int(job.job)),
            share=lambda job: job.rungs[rung_number(job)].reached,
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --views {input.views:q}"
        " --splits {input.splits:q}"
        " --fold {wildcards.fold} --candidates {input.candidates:q} --below {input.below:q}"
        " --ranks {params.ranks:q} --share {params.share} --nuisances {params.nuisances:q}"
        " --seed {params.seed:q} --device {DEVICE} --threads {threads} --out {output.records:q}"
        " --log {log:q}"


ruleorder: search_finalist > train


rule search_finalist:
    input:
        **SEARCH_INPUT,
    output:
        weights=f"{FOLD}/{{model}}/weights.safetensors",
        posteriors=f"{FOLD}/{{model}}/posteriors.npz",
        curve=f"{FOLD}/{{model}}/curve.csv",
        timings=f"{FOLD}/{{model}}/timings.json",
    log:
        f"{FOLD_LOGS}/{{model}}.log",
    wildcard_constraints:
        model=r"search\d+",
    threads: per_job(costs.training_threads)
    resources:
        **TRAINING_RESOURCES,
    params:
        **SEARCH_PARAMS,
        **tracked(
            entry=entry_point("autobayes.learners.search.jobs:train_finalist"),
            rank=lambda job: job.study.finalists.index(job.model),
            refit=Job.refit,
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --views {input.views:q}"
        " --splits {input.splits:q}"
        " --fold {wildcards.fold} --candidates {input.candidates:q} --below {input.below:q}"
        " --rank {params.rank} --nuisances {params.nuisances:q} --refit {params.refit}"
        " --seed {params.seed:q} --code {params.entry.digest} --device {DEVICE} --threads {threads}"
        " --out {output:q} --log {log:q}"


def searched_folds(job):
    """Each fold's records, by rung, and its finalists' folders."""
    return [
        (
            [fold.rung_records(rung) for rung in range(len(job.rungs) - 1)],
            fold.paths(f"{FOLD}/{{model}}", model=job.study.finalists),
        )
        for fold in job.folds()
    ]


rule search_summary:
    input:
        trials=per_job(Job.trials),
        candidates=CANDIDATES,
        records=per_job(
            lambda job: [f for rungs, _ in searched_folds(job) for rung in rungs for f in rung]
        ),
        finalists=per_job(
            lambda job: job.fold_paths(
                f"{FOLD}/{{model}}/{{file}}",
                model=job.study.finalists,
                file=["curve.csv", "timings.json"],
            )
        ),
    output:
        candidates=f"{PROTOCOL}/search.csv",
        edges=f"{PROTOCOL}/search_edges.csv",
    log:
        f"{LOGS}/{{protocol}}/search.log",
    resources:
        **costs.sized(costs.LIGHT),
    params:
        **tracked(
            entry=entry_point("autobayes.learners.search.summary:write_summary"),
            folds=searched_folds,
            labels=Job.labels,
        ),
    shell:
        "{JOB} {params.entry} --trials {input.trials:q} --candidates {input.candidates:q}"
        " --folds {params.folds:q} --labels {params.labels:q} --out {output:q} --log {log:q}"
