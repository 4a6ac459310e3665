"""The folds that a run plans, and the paths that a fold's jobs share."""

from typing import Any

from autobayes.workflow.run import Run


def model_trials(run: Run, dataset: str) -> str:
    """Return the folder of the trials that graph models and baselines read."""
    return (run.layout.aligned if run.studies[dataset].alignment else run.layout.trials)(dataset)


def n_folds(run: Run, dataset: str, protocol: str) -> int:
    """Return the number of folds in each repeat."""
    folds = run.studies[dataset].split.folds if protocol == "cross_subject" else 1
    return len(run.subjects(dataset)) if folds == "each" else folds


def planned_folds(run: Run, dataset: str, protocol: str) -> list[tuple[str, int, str]]:
    """Return each fold's splits file, its number there, and its folder."""
    return [
        (
            run.layout.splits(dataset, protocol, str(repeat)),
            fold,
            run.layout.fold(dataset, protocol, str(repeat), str(fold)),
        )
        for repeat in range(run.studies[dataset].split.repeats)
        for fold in range(n_folds(run, dataset, protocol))
    ]


def places(run: Run, name: str, fold: dict[str, str]) -> dict[str, Any]:
    """Return the arguments that say where a fold's job reads and writes."""
    return {
        "trials": model_trials(run, fold["dataset"]),
        "splits": run.layout.splits(fold["dataset"], fold["protocol"], fold["repeat"]),
        "fold": int(fold["fold"]),
        "out": f"{run.layout.fold(**fold)}/{name}",
    }
