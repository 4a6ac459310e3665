"""The inputs and calls of the rules in ``search.smk``, and those of a search's finalists."""

from typing import Any

from autobayes.seeds import derive_seed
from autobayes.workflow.calls import call, code_digest
from autobayes.workflow.folds import model_trials, places, planned_folds
from autobayes.workflow.layout import Layout
from autobayes.workflow.run import Run


def candidates_file(
    layout: Layout, dataset: str = "{dataset}", protocol: str = "{protocol}"
) -> str:
    """Return the file of what a protocol's search tries."""
    return f"{layout.protocol(dataset, protocol)}/candidates.json"


def summary_files(
    layout: Layout, dataset: str = "{dataset}", protocol: str = "{protocol}"
) -> list[str]:
    """Return the files that say how a protocol's search went."""
    return [
        f"{layout.protocol(dataset, protocol)}/{stem}.csv" for stem in ("search", "search_edges")
    ]


def candidates_call(run: Run, dataset: str, protocol: str) -> str:
    """Encode the job that draws the candidates. Names keep it short enough for a command line."""
    study = run.studies[dataset]
    recipes = {name: study.recipes[protocol, name] for name in study.plans}
    usual = study.usual_recipes[protocol]
    return call(
        "autobayes.learners.search.candidates:write_candidates",
        models=list(study.plans),
        own={name: plan.as_text() for name, plan in study.plans.items() if name in study.own},
        n_nuisances=len(study.nuisances),
        recipe=usual,
        overridden={name: recipe for name, recipe in recipes.items() if recipe != usual},
        settings=study.search,
        count=study.rungs[protocol][0].size,
        seed=derive_seed(run.config.seed, "candidates"),
        out=candidates_file(run.layout, dataset, protocol),
    )


def rung_inputs(run: Run, rung: str, job: str = "", **fold: str) -> list[str]:
    """Return the candidates, and the records and checkpoints of the rung below."""
    below = _records(run, fold["dataset"], fold["protocol"], run.layout.fold(**fold), int(rung) - 1)
    listed = candidates_file(run.layout, fold["dataset"], fold["protocol"])
    return [listed, *below, *(file.removesuffix(".json") for file in below)]


def rung_call(run: Run, rung: str, job: str, **fold: str) -> str:
    """Encode one job of a rung."""
    own = run.studies[fold["dataset"]].rungs[fold["protocol"]][int(rung)]
    return call(
        "autobayes.learners.search.jobs:run_rung",
        places=list(range(int(job), own.size, own.n_jobs)),
        share=own.reached,
        **_shared(run, int(rung), f"search/rung{rung}/job{job}.json", fold),
    )


def finalist_inputs(run: Run, model: str, **fold: str) -> list[str]:
    """Return what the rule ``train`` also reads, where ``model`` is a search's finalist."""
    study = run.studies[fold["dataset"]]
    if model not in study.finalists:
        return []
    return rung_inputs(run, str(len(study.rungs[fold["protocol"]]) - 1), **fold)


def finalist_call(run: Run, model: str, **fold: str) -> str:
    """Encode the job that finishes training a finalist."""
    study = run.studies[fold["dataset"]]
    return call(
        "autobayes.learners.search.jobs:train_finalist",
        place=study.finalists.index(model),
        refit=study.refit[fold["protocol"]],
        code=code_digest("autobayes.learners.search.jobs"),
        **_shared(run, len(study.rungs[fold["protocol"]]) - 1, model, fold),
    )


def summarised_files(run: Run, dataset: str, protocol: str) -> list[str]:
    """Return every rung's records, and the finalists' curves and timings."""
    files = [candidates_file(run.layout, dataset, protocol)]
    for rungs, finalists in _folds(run, dataset, protocol):
        files += [file for jobs in rungs for file in jobs]
        files += [f"{own}/{name}" for own in finalists for name in ("curve.csv", "timings.json")]
    return files


def summary_call(run: Run, dataset: str, protocol: str) -> str:
    """Encode the job that lists what was tried."""
    return call(
        "autobayes.learners.search.summary:write_summary",
        trials=model_trials(run, dataset),
        candidates=candidates_file(run.layout, dataset, protocol),
        folds=_folds(run, dataset, protocol),
        labels={"dataset": dataset, "protocol": protocol, "preset": run.studies[dataset].preset},
        out=run.layout.protocol(dataset, protocol),
    )


def _shared(run: Run, rung: int, name: str, fold: dict[str, str]) -> dict[str, Any]:
    dataset, protocol = fold["dataset"], fold["protocol"]
    return places(run, name, fold) | {
        "candidates": candidates_file(run.layout, dataset, protocol),
        "below": _records(run, dataset, protocol, run.layout.fold(**fold), rung - 1),
        "nuisances": run.studies[dataset].nuisances,
        "seed": (run.config.seed, fold["repeat"], fold["fold"]),
    }


def _records(run: Run, dataset: str, protocol: str, folder: str, rung: int) -> list[str]:
    n_jobs = run.studies[dataset].rungs[protocol][rung].n_jobs if rung >= 0 else 0
    return [f"{folder}/search/rung{rung}/job{job}.json" for job in range(n_jobs)]


def _folds(run: Run, dataset: str, protocol: str) -> list[tuple[list[list[str]], list[str]]]:
    study = run.studies[dataset]
    cuts = range(len(study.rungs[protocol]) - 1)
    return [
        (
            [_records(run, dataset, protocol, folder, rung) for rung in cuts],
            [f"{folder}/{name}" for name in study.finalists],
        )
        for _, _, folder in planned_folds(run, dataset, protocol)
    ]
