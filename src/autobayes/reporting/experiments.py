"""The report's tables of every model, of a search, and of the further experiments."""

from collections.abc import Sequence

from autobayes.evaluation.records import Amount, Score
from autobayes.evaluation.scores import Scores
from autobayes.reporting.results import DatasetResults, Row, number
from autobayes.reporting.table import Table

_SCENARIOS = {
    "later_half": "The earlier bouts, for the later",
    "later_session": "The first session, for the later ones",
    "whole_recording": "The scored trials (transductive)",
    "one_class": "One class alone, for the later bouts",
}


def every_model(scores: Scores) -> Table:
    """Show ``scores.csv``."""
    metric, rows = scores.target.metric, [model.columns() for model in scores.models.values()]
    columns = {
        "Model": "model",
        scores.axis(): f"{metric.name}:ci",
        "On validation": f"val_{metric.name}:ci",
        "Against A": "vs_a:+ci",
        "p against A": "vs_a_p_holm:.2g",
        f"Against {scores.best_baseline}": "vs_baseline:+ci",
        "p against that": "vs_baseline_p_holm:.2g",
        "Against ensemble": "vs_ensemble:+ci",
        "R²": "r2:.2f",
        "AUC": "auc:.3f",
        "Calibration error": "calibration_error:.1%",
        "Weight": "weight:.0%",
        "Shown": "inputs",
        **{key: f"{key}:.0%" for row in rows for key in row if "probe_" in key},
        "Chosen": "choice",
        "Status": "status",
    }
    note = (
        "Intervals are 95%, as in the verdict. Leads are paired, in the score's unit, and their p "
        "values are corrected by Holm's method. A probe is a fresh linear or kernel classifier "
        "that names the subject, or another nuisance, from a latent z of the test trials."
    )
    return Table.of("Every model", rows, columns, note, kind=scores.kind)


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
    columns = {
        "Model": "model",
        "Drawn values": "changes",
        "Epochs": "epochs",
        "Validation loss": "val_task_loss:.3g",
        "Validation accuracy": "val_accuracy:.1%",
        "Row": "finalist",
    }
    first = [row for row in rows if not row["fold"]]
    note = "A candidate without a loss diverged."
    return Table.of("Every candidate in the first fold", first, columns, note)


def search_edges(rows: Sequence[Row]) -> Table:
    """Rank the edges of ``search_edges.csv`` by the validation accuracy that went with them."""
    varied = [
        {**row, "gain": row["val_accuracy_with"] - row["val_accuracy_without"]}
        | {"edge": row["edge"].replace("->", "→")}
        for row in rows
        if row["runs_with"] and row["runs_without"]
    ]
    columns = {
        "Edge": "edge",
        "Gain, points": "gain:+ci",
        "Accuracy with": "val_accuracy_with:.1%",
        "Accuracy without": "val_accuracy_without:.1%",
        "Passed the first cut with": "survived_with:.0%",
        "Passed it without": "survived_without:.0%",
        "Runs with": "runs_with",
        "Runs without": "runs_without",
    }
    note = (
        "Candidates with and without the edge, on validation data after the first rung. Edges come "
        "together and early scores favour quick learners, so this describes and does not prove."
    )
    ranked = sorted(varied, key=lambda row: -row["gain"])
    return Table.of("Which edges went with better scores", ranked, columns, note)


def known_shares(rows: Sequence[Row]) -> Table:
    """Show ``semi_supervised.csv``."""
    columns = {
        "Model": "model",
        "Subjects known": "known_share:.1%",
        "Accuracy, %": "accuracy:ci",
        "Mean absolute error": "mae:ci",
        "Against all known": "vs_all_known:+ci",
        "Nuisance accuracy": "nuisance_accuracy:.1%",
        "Status": "status",
    }
    title = "With the subjects of only some training trials known"
    return Table.of(title, rows, columns, kind=Amount if any("mae" in r for r in rows) else Score)


def calibration_gains(results: DatasetResults) -> Table:
    """Show ``adaptation.csv``."""
    rows = [
        row | {"scenario": text}
        for scenario, text in _SCENARIOS.items()
        for row in results.gains(scenario).values()
    ]
    columns = {
        "Adapted on": "scenario",
        "Model": "model",
        "Labels per class": "labels_per_class",
        "Balanced accuracy, %": "balanced_accuracy:ci",
        "Gain, points": "gain:+ci",
        "Worst subject": "worst:.0%",
    }
    note = (
        "Means over subjects who were never in training. Labels are drawn at random. The nearest "
        "centroid and the logistic regression learn from the same labels and features alone."
    )
    return Table.of("What calibration gives", rows, columns, note)
