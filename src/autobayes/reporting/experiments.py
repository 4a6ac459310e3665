"""Tables of a search and of the semi-supervised experiment."""

from collections import Counter
from collections.abc import Sequence

from autobayes.reporting.results import DatasetResults, Row, formatted, number, with_interval
from autobayes.reporting.table import Table

_PEERS = {"nearest_centroid": "Nearest centroid", "logistic_regression": "Logistic regression"}


def search_rungs(rows: Sequence[Row]) -> Table:
    """Count the candidates that each rung of ``search.csv`` trained."""
    n_folds, ended = len({row["fold"] for row in rows}), Counter(int(row["rung"]) for row in rows)
    cells = [
        [
            str(rung + 1),
            str(sum(count for last, count in ended.items() if last >= rung) // n_folds),
            str(max(int(row["epochs"]) for row in rows if int(row["rung"]) == rung)),
        ]
        for rung in sorted(ended)
    ]
    seconds = sum(number(row, "training_seconds") for row in rows)
    note = f"Training took {seconds:,.0f} s in all. Each cut keeps the lowest validation losses."
    return Table("The search's rungs", ["Rung", "Candidates a fold", "Epochs"], cells, [note])


def search_candidates(rows: Sequence[Row]) -> Table:
    """List what was tried in the first fold of ``search.csv``, from the best."""
    header = ["Model", "Drawn values", "Epochs", "Validation loss", "Validation accuracy", "Row"]
    cells = [
        [
            row["model"],
            row["changes"],
            row["epochs"],
            formatted(row, "val_task_loss", ".3g") or "diverged",
            formatted(row, "val_accuracy"),
            row["finalist"],
        ]
        for row in rows
        if row["fold"] == "0"
    ]
    return Table("Every candidate in the first fold", header, cells)


def search_edges(rows: Sequence[Row]) -> Table:
    """Rank the edges of ``search_edges.csv`` by the validation accuracy that went with them."""

    def gain(row: Row) -> float:
        return number(row, "val_accuracy_with") - number(row, "val_accuracy_without")

    def both(row: Row, column: str, shape: str) -> str:
        return " / ".join(formatted(row, f"{column}_{side}", shape) for side in ("with", "without"))

    varied = [row for row in rows if row["val_accuracy_with"] and row["val_accuracy_without"]]
    cells = [
        [
            row["edge"].replace("->", "→"),
            f"{100 * gain(row):+.1f}",
            both(row, "val_accuracy", ".1%"),
            both(row, "survived", ".0%"),
            both(row, "runs", ".0f"),
        ]
        for row in sorted(varied, key=gain, reverse=True)
    ]
    header = ["Edge", "Gain, points", "Accuracy", "Passed the first cut", "Runs"]
    note = (
        "Candidates with / without the edge, on validation data after the first rung. Edges come "
        "together and early scores favour quick learners, so this describes and does not prove."
    )
    return Table("Which edges went with better scores", header, cells, [note])


def known_shares(rows: Sequence[Row]) -> Table:
    """Show ``semi_supervised.csv``."""
    header = ["Model", "Subjects known", "Accuracy, %", "Against all known", "Nuisance accuracy"]
    cells = [
        [
            row["model"],
            f"{100 * number(row, 'known_share'):g}%",
            with_interval(row, "accuracy") if row["status"] == "ok" else row["status"],
            with_interval(row, "vs_all_known", sign="+") if row.get("vs_all_known") else "",
            formatted(row, "nuisance_accuracy"),
        ]
        for row in rows
    ]
    return Table("With the subjects of only some training trials known", header, cells)


def calibration_gains(results: DatasetResults) -> Table:
    """Show ``adaptation.csv``."""
    scenarios = {
        "later_half": "The earlier bouts, for the later",
        "later_session": "The first session, for the later ones",
        "whole_recording": "The scored trials (transductive)",
        "one_class": "One class alone, for the later bouts",
    }
    cells = []
    for scenario, text in scenarios.items():
        rows = results.by_budget(scenario)
        for (model, budget), row in rows.items():
            if model == "calibrated":
                peers = (rows.get((name, budget), {}) for name in _PEERS)
                scores = (with_interval(each, "balanced_accuracy", 1) for each in (row, *peers))
                gain, worst = with_interval(row, "gain", 1, "+"), formatted(row, "worst", ".0%")
                cells.append([text, budget, next(scores), gain, worst, *scores])
    header = ["Adapted on", "Labels per class", "Ensemble", "Gain, points", "Worst subject"]
    note = (
        "Balanced accuracy in %, as a mean over subjects who were never in training. Labels are "
        "drawn at random. The last two columns learn from the same labels and features alone."
    )
    return Table("What calibration gives", [*header, *_PEERS.values()], cells, [note])
