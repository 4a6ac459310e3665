"""The report's tables of every model, of a search, and of the further experiments."""

from collections.abc import Callable, Sequence

from autobayes.evaluation.records import Score
from autobayes.evaluation.scores import ModelScores, Scores
from autobayes.reporting.results import DatasetResults, Row, formatted, number, shown, with_interval
from autobayes.reporting.table import Table

_PEERS = {"nearest_centroid": "Nearest centroid", "logistic_regression": "Logistic regression"}


def every_model(scores: Scores) -> Table:
    """Show ``scores.csv``, without the columns that apply to no model."""

    def against(other: str) -> Callable[[ModelScores], str]:
        def cell(model: ModelScores) -> str:
            lead = model.against.get(other)
            if not lead or lead.score.low is None:
                return shown(lead and lead.score, sign="+")
            return f"{shown(lead.score, sign='+')}, corrected p={lead.p_holm:.2g}"

        return cell

    def figure(column: str, shape: str = ".1%") -> Callable[[ModelScores], str]:
        return lambda model: formatted(model.figures, column, shape)

    def probes(model: ModelScores) -> str:
        found = ((k.replace("probe_", ""), v) for k, v in model.figures.items() if "probe_" in k)
        return ", ".join(f"{name} {value:.0%}" for name, value in found)

    metric = scores.target.metric
    columns = {
        "Model": lambda model: model.name,
        f"{metric.title}, %": lambda model: shown(scores.main(model.name)) or model.status,
        "On validation": figure(f"val_{metric.name}"),
        "Against A": against("a"),
        f"Against {scores.best_baseline}": against("baseline"),
        "Against ensemble": against("ensemble"),
        "AUC": figure("auc", ".3f"),
        "Calibration error": figure("calibration_error"),
        "Weight": lambda model: formatted(vars(model), "weight", ".0%"),
        "Shown": lambda model: model.inputs,
        "Probes": probes,
        "Chosen": lambda model: model.choice,
    }
    models = scores.models.values()
    filled = {name: cell for name, cell in columns.items() if any(map(cell, models))}
    note = (
        "Intervals are 95%, as in the verdict. Differences are paired, in points, and their p "
        "values are corrected by Holm's method. A probe is a fresh linear or kernel classifier "
        "that names the subject, or another nuisance, from the latent z of test trials."
    )
    return Table(
        "Every model", [*filled], [[f(m) for f in filled.values()] for m in models], [note]
    )


def confusions(scores: Scores) -> list[Table]:
    """Show the confusion matrices of the ensemble and of the best baseline."""
    classes = scores.target.classes
    return [
        Table(
            f"Confusion matrix of {model.name}: test trials by true class (rows) and prediction",
            ["", *classes],
            [[name, *counts] for name, counts in zip(classes, model.confusion, strict=True)],
        )
        for model in scores.models.values()
        if model.name in ("ensemble", scores.best_baseline) and model.confusion is not None
    ]


def search_rungs(rows: Sequence[Row]) -> Table:
    """Count the candidates that each rung of ``search.csv`` trained."""
    n_folds, epochs = len({row["fold"] for row in rows}), {r["rung"]: 0 for r in rows}
    for row in rows:
        epochs[row["rung"]] = max(epochs[row["rung"]], row["epochs"])
    cells = [
        [rung + 1, sum(row["rung"] >= rung for row in rows) // n_folds, epochs[rung]]
        for rung in sorted(epochs)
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
        if row["fold"] == 0
    ]
    return Table("Every candidate in the first fold", header, cells)


def search_edges(rows: Sequence[Row]) -> Table:
    """Rank the edges of ``search_edges.csv`` by the validation accuracy that went with them."""

    def gain(row: Row) -> float:
        return number(row, "val_accuracy_with") - number(row, "val_accuracy_without")

    def both(row: Row, column: str, shape: str) -> str:
        return " / ".join(formatted(row, f"{column}_{side}", shape) for side in ("with", "without"))

    varied = [row for row in rows if row["runs_with"] and row["runs_without"]]
    cells = [
        [
            row["edge"].replace("->", "→"),
            shown(Score(gain(row)), sign="+"),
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
            formatted(row, "known_share"),
            with_interval(row, "accuracy") if row["status"] == "ok" else row["status"],
            with_interval(row, "vs_all_known", sign="+"),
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
        rows = results.gains(scenario)
        for (model, budget), row in rows.items():
            if model == "calibrated":
                peers = (rows.get((name, budget), {}) for name in _PEERS)
                scores = (with_interval(each, "balanced_accuracy") for each in (row, *peers))
                gain, worst = with_interval(row, "gain", sign="+"), formatted(row, "worst", ".0%")
                cells.append([text, budget, next(scores), gain, worst, *scores])
    header = ["Adapted on", "Labels per class", "Ensemble", "Gain, points", "Worst subject"]
    note = (
        "Balanced accuracy in %, as a mean over subjects who were never in training. Labels are "
        "drawn at random. The last two columns learn from the same labels and features alone."
    )
    return Table("What calibration gives", [*header, *_PEERS.values()], cells, [note])
