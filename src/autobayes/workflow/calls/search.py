"""Successive halving."""

from pathlib import Path
from typing import Any

from autobayes.workflow import layout
from autobayes.workflow.call import Call
from autobayes.workflow.calls.autobayes import on_trials
from autobayes.workflow.context import Job


def search_candidates(job: Job) -> Call:
    """Draw the candidates."""
    study, out = job.study, job.path(layout.CANDIDATES)
    base = study.base_recipes[job.protocol]
    recipes = {name: study.recipes[job.protocol, name] for name in study.plans}
    settings = {
        "models": list(study.plans),
        "user_graphs": {n: p.as_text() for n, p in study.plans.items() if n in study.user_graphs},
        "n_nuisances": len(study.nuisances),
        "recipe": base,
        "overridden": {name: recipe for name, recipe in recipes.items() if recipe != base},
        "settings": study.search,
        "count": job.rungs[0].size,
        "seed": job.seed("candidates"),
    }
    return Call(
        "autobayes.learners.search.candidates:write_candidates", out, settings, {"out": out}
    )


def search_rung(job: Job) -> Call:
    """Train one job's share of a rung."""
    rung, out = job.rungs[int(job.rung)], job.path(layout.RUNG_JOB + ".json")
    settings = _settings(job) | {"ranks": rung.ranks(int(job.job)), "share": rung.reached}
    return Call("autobayes.learners.search.jobs:run_rung", out, settings, _places(job, out))


def search_finalist(job: Job) -> Call:
    """Train the finalist ``model`` to the end."""
    makes = job.path(layout.POSTERIORS)
    return Call(
        "autobayes.learners.search.jobs:train_finalist",
        makes,
        _settings(job) | {"rank": job.study.finalists.index(job.model), "refit": job.refit()},
        _places(job, Path(makes).parent),
        checkpoints=True,
    )


def search_summary(job: Job) -> Call:
    """Tell what became of each candidate."""
    out = job.path(layout.PROTOCOL)
    places = {"trials": job.trials_folder(), "candidates": job.path(layout.CANDIDATES)}
    return Call(
        "autobayes.learners.search.summary:write_summary",
        f"{out}/search.csv",
        {"labels": job.labels(), "folds": searched_folds(job)},
        places | {"out": out},
    )


def records_below(job: Job) -> list[str]:
    """Return the records of the rung below the job's. A finalist is on the last rung."""
    return job.rung_records(int(job.wildcards.get("rung", len(job.rungs) - 1)) - 1)


def searched_folds(job: Job) -> list[tuple[list[list[str]], list[str]]]:
    """Return each fold's records, by rung, and its finalists' folders."""
    return [
        (
            [fold.rung_records(rung) for rung in range(len(job.rungs) - 1)],
            fold.paths(layout.FOLD + "/{model}", model=job.study.finalists),
        )
        for fold in job.folds()
    ]


def _settings(job: Job) -> dict[str, Any]:
    seed = job.run.config.seed, str(job.repeat), str(job.fold)
    return {"nuisances": job.study.nuisances, "seed": seed}


def _places(job: Job, out: str | Path) -> dict[str, Any]:
    splits, number, _ = job.stored_fold()
    search = {"candidates": job.path(layout.CANDIDATES), "below": records_below(job)}
    where = {"splits": splits, "fold": number, "device": job.run.config.device, "out": out}
    return on_trials(job) | search | where
