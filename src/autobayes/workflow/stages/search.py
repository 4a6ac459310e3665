"""Successive halving. Its finalists are then members like any other."""

import math
from dataclasses import replace
from typing import Any

from autobayes.learners.search.rungs import Rung
from autobayes.pipeline.member import Cost
from autobayes.pipeline.registry import KINDS
from autobayes.workflow.context import Job
from autobayes.workflow.layout import FOLD, PROTOCOL
from autobayes.workflow.stage import Call, Given, given, stage
from autobayes.workflow.stages.data import split, trials, with_views


@stage("learners.search.candidates:write_candidates", PROTOCOL + "/candidates.npz")
def search_candidates(job: Job) -> Given:
    """Draw the candidates."""
    study, base = job.study, job.study.base_recipes[job.protocol]
    recipes = {name: study.recipes[job.protocol, name] for name in study.plans}
    return given(
        models=list(study.plans),
        user_graphs={n: p.as_text() for n, p in study.plans.items() if n in study.user_graphs},
        n_nuisances=len(study.nuisances),
        recipe=base,
        overridden={name: recipe for name, recipe in recipes.items() if recipe != base},
        settings=study.search,
        count=_rungs(job)[0].size,
        seed=job.seed("candidates"),
    )


def _finalist_cost(job: Job) -> Cost:
    return job.members()[job.study.finalists[0]][1].demands


def _rung_cost(job: Job) -> Cost:
    rung, cost = _rungs(job)[int(job.rung)], _finalist_cost(job)
    n_trainings = (rung.reached - rung.begun) * math.ceil(rung.size / rung.n_jobs)
    return replace(cost, minutes_per_mb=n_trainings * cost.minutes_per_mb)


@stage("learners.search.jobs:run_rung", FOLD + "/search/rung{rung}/job{job}.npz", cost=_rung_cost)
def search_rung(job: Job) -> Given:
    """Train one job's share of a rung."""
    rung = _rungs(job)[int(job.rung)]
    return _training(job, int(job.rung), ranks=rung.ranks(int(job.job)), share=rung.reached)


@stage(
    "learners.search.jobs:train_finalist",
    FOLD + "/{model}",
    *(file.removeprefix("{model}/") for file in KINDS[0].outputs),
    cost=_finalist_cost,
)
def search_finalist(job: Job) -> Given:
    """Train the finalist ``model`` to the end."""
    rank, refit = job.study.finalists.index(job.model), job.study.refit[job.protocol]
    return _training(job, len(_rungs(job)) - 1, rank=rank, refit=refit or job.is_final())


@stage("learners.search.summary:write_summary", PROTOCOL, "search.csv", "search_edges.csv")
def search_summary(job: Job) -> Given:
    """Tell what became of each candidate, from each fold's rungs and finalists."""
    folds = [
        (
            [_rung_calls(fold, rung) for rung in range(len(_rungs(job)) - 1)],
            [search_finalist(fold, model=name) for name in job.study.finalists],
        )
        for fold in job.folds()
    ]
    candidates = search_candidates(job)
    return given(trials=trials(job), candidates=candidates, folds=folds, labels=job.labels())


def _training(job: Job, rung: int, **settings: Any) -> Given:
    return given(
        candidates=search_candidates(job),
        below=_rung_calls(job, rung - 1) if rung else [],
        splits=split(job),
        fold=int(job.fold),
        nuisances=job.study.nuisances,
        seed=(job.run.config.seed, job.repeat, job.fold),
        where={"device": job.run.config.device},
        **with_views(job),
        **settings,
    )


def _rungs(job: Job) -> list[Rung]:
    return job.study.rungs[job.protocol]


def _rung_calls(job: Job, rung: int) -> list[Call]:
    return [search_rung(job, rung=rung, job=number) for number in range(_rungs(job)[rung].n_jobs)]
