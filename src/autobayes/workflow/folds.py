"""The folds that a run plans, and the paths that a fold's jobs share."""

from itertools import product
from typing import Any

from autobayes.workflow.layout import trial_files
from autobayes.workflow.run import Run


def model_trials(run: Run, dataset: str) -> str:
    """Return the folder of the trials that graph models and baselines read."""
    return (run.layout.aligned if run.studies[dataset].alignment else run.layout.trials)(dataset)


def model_trial_files(run: Run, dataset: str, **_: str) -> list[str]:
    """Return the files of those trials."""
    return trial_files(model_trials(run, dataset))


def n_folds(run: Run, dataset: str, protocol: str) -> int:
    """Return the number of folds in each repeat."""
    folds = run.studies[dataset].split.folds if protocol == "cross_subject" else 1
    return len(run.subjects(dataset)) if folds == "each" else folds


def fold_wildcards(run: Run, dataset: str, protocol: str) -> list[dict[str, str]]:
    """Return the wildcards of each of a protocol's folds."""
    repeats, folds = run.studies[dataset].split.repeats, n_folds(run, dataset, protocol)
    return [
        {"dataset": dataset, "protocol": protocol, "repeat": str(repeat), "fold": str(fold)}
        for repeat, fold in product(range(repeats), range(folds))
    ]


def planned_folds(run: Run, dataset: str, protocol: str) -> list[tuple[str, int, str]]:
    """Return each fold's splits file, its number there, and its folder."""
    return [
        (run.layout.splits(dataset, protocol, w["repeat"]), int(w["fold"]), run.layout.fold(**w))
        for w in fold_wildcards(run, dataset, protocol)
    ]


def places(run: Run, name: str, fold: dict[str, str]) -> dict[str, Any]:
    """Return the arguments that say where a fold's job reads and writes."""
    return {
        "trials": model_trials(run, fold["dataset"]),
        "splits": run.layout.splits(fold["dataset"], fold["protocol"], fold["repeat"]),
        "fold": int(fold["fold"]),
        "out": f"{run.layout.fold(**fold)}/{name}",
    }
