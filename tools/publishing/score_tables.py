"""The paper's Table 2, and the tables on people who were in training."""

from functools import partial

from autobayes.reporting.paper_tables import published
from publishing.committed import Committed, Result
from publishing.markdown import (
    BALANCED,
    NOT_RUN,
    Block,
    Cell,
    interval,
    made_by,
    named,
    percent,
    table,
)

_NO_FILES = {
    "rsvp": "No files at hand",
    "errp": "No signals at hand",
    "faces_basic": "No files at hand",
    "faces_noisy": "No files at hand",
    "asl": "No files at hand",
}
_TABLE_2 = {
    "meta_mlp": "Meta-MLP",
    "meta_lr": "Meta-LR",
    "best": "Best of AutoBayes",
    "prior_work": "Our best baseline (the paper's state of the art)",
}
_PAPER_PRESET = {"stress": "paper_preset/stress/paper"}


def _theirs(dataset: str, model: str) -> str:
    return published(2, "dataset", "method").get((dataset, model), {}).get("task_accuracy_pct", "")


def _beside(ours: str, theirs: str) -> str:
    return f"{ours or NOT_RUN} ({theirs})" if theirs else ours or NOT_RUN


def _score(model: str, column: str = BALANCED) -> Cell:
    return lambda result: interval(result.scores.get(model, {}), column) or NOT_RUN


def _lead(model: str) -> Cell:
    def cell(result: Result) -> str:
        row = result.scores.get(model, {}) if result.best_baseline() else {}
        return interval(row, "vs_baseline", sign="+")

    return cell


def _table_2(results: Committed, only_run: bool = False) -> str:
    rows, used = [], []
    for dataset in dict.fromkeys(dataset for dataset, _ in published(2, "dataset", "method")):
        for name in filter(None, [f"{dataset}/paper", _PAPER_PRESET.get(dataset)]):
            result = results[name]
            ours = result.scores | {"prior_work": result.best_baseline()}
            cells = [
                _beside(percent(ours.get(model, {}), "accuracy", 2), _theirs(dataset, model))
                for model in _TABLE_2
            ]
            run = f"Preset `{result.column('preset')}`, {len(result.graphs())} models"
            how = run if result.scores else _NO_FILES.get(dataset, NOT_RUN)
            if result.scores or not only_run:
                rows.append([result.label(), how, *cells])
                used.append(result)
    note = "In round brackets: the paper's figure, on the whole data set."
    return table(["Accuracy, %", "Our run", *_TABLE_2.values()], rows, made_by(used), note)


CORNER = "Balanced accuracy, %"
ENSEMBLE: dict[str, Cell] = {"`ensemble`": _score("ensemble")}
AGAINST_BASELINE: dict[str, Cell] = {
    "Best baseline": lambda result: named(result.best_baseline()),
    "`ensemble` − that": _lead("ensemble"),
    "`ensemble_graphs` − that": _lead("ensemble_graphs"),
}

BLOCKS: dict[str, Block] = {
    "table2": _table_2,
    "table2_run": partial(_table_2, only_run=True),
}
