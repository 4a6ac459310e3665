"""The report's charts of scores. Each is None where there is nothing to draw."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from autobayes.evaluation.records import Score, number
from autobayes.features.views.catalogue import FIXED_VIEWS
from autobayes.reporting.advice import what_it_sees
from autobayes.reporting.paper_tables import published
from autobayes.reporting.plotting import PALE, Chart, Dot, dot_chart, largest, line_chart
from autobayes.reporting.results import DatasetResults

_FIGURE_2 = {
    "A": "Standard classifier (A)",
    "Ez-var": "A-CVAE (Ez-var)",
    "best": "Best of AutoBayes",
    "meta_lr": "Meta-LR",
    "meta_mlp": "Meta-MLP",
    "ensemble": "Our ensemble",
}
_MOST_PARTS = 16
_INTERVAL = "with 95% interval"


def across_datasets(datasets: Sequence[DatasetResults]) -> Chart | None:
    """Draw the paper's Figure 2: the main models on each data set."""
    panels = {
        f"{results.label}, {protocol}": [
            (_FIGURE_2[name], role, score)
            for name, role, score in _models(results, protocol, "accuracy")
            if name in _FIGURE_2
        ]
        for results in datasets
        for protocol in results.protocols
    }
    return dot_chart(panels, f"Test accuracy, %, {_INTERVAL}")


def across_models(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw the paper's Figure 8: every model on one data set."""
    scores = results.scores[protocol]
    # The paper gives plain accuracy.
    metric = scores.target.metrics[0 if _papers_accuracy(results, protocol) else -1]
    label = f"{scores.axis(metric.title)}, {_INTERVAL}"
    return dot_chart({"": _models(results, protocol, metric.name)}, label)


def controls(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw what each control scores alone, and what the ensemble keeps when adjusted for it."""
    found = results.verdicts[protocol]
    title = "Ranges told apart" if found.ranges else "Balanced accuracy"
    dots = [("the ensemble", "the ensemble", found.ranges or found.score)] * bool(found.controls)
    for control in found.controls:
        seen = what_it_sees(control.name, results.trials.kind)
        dots.append((f"{seen} alone", "a control", control.alone))
        if control.balanced:
            dots.append((f"adjusted for {seen}", "the ensemble", control.balanced))
    return dot_chart({"": dots}, f"{title}, %, {_INTERVAL}", ("chance", found.controls_chance))


def by_subject(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw each subject's score, from the best."""
    scores = results.scores[protocol]
    metric, names = scores.target.metric, [*scores.subjects]
    dots = [
        (names[n], model, scores.kind(scores.models[model].subjects[metric.name][n]))
        for model in filter(None, ("ensemble", scores.best_baseline))
        for n in np.argsort(scores.ensemble.subjects[metric.name] * (-1 if metric.perfect else 1))
    ]
    one_class_each = results.verdicts[protocol].design == "between_people" and metric.balanced
    return dot_chart({"": dots}, scores.axis("Trials that are right" * one_class_each))


def weights(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw the members' weights in the ensemble. Graphs that see the same inputs are added up."""
    shares: Counter[str] = Counter()
    for model in results.scores[protocol].models.values():
        inputs = model.inputs.replace(" ".join(FIXED_VIEWS), "all views")
        shares.update({f"graphs on {inputs}" if inputs else model.name: model.weight or 0})
    return _largest_parts(+shares, "Weight in the ensemble, %")


def importance(results: DatasetResults, protocol: str, kind: str) -> Chart | None:
    """Draw what each ``channel`` or ``band`` is worth."""
    rows = results.rows(protocol, "importance")
    lost = {row["name"]: row["probability_lost"] for row in rows if row["kind"] == kind}
    return _largest_parts(lost, "Points of probability lost")


def reliability(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw how often the ensemble is right against how sure it is."""
    if results.scores[protocol].agreement:
        return None
    rows = results.rows(protocol, "reliability")
    sure, right, counts = np.transpose([[*row.values()] for row in rows])
    error = np.sqrt(right * (1 - right) / counts)
    lines = {"ensemble, with its standard error": (sure, right, error), "perfect": (sure, sure, 0)}
    return Chart(line_chart({"": lines}, "Highest probability", "Share that is right"), rows)


def learning_curves(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw each graph model's task loss in the first fold, in a panel of its own."""
    panels, rows = {}, []
    for model in results.scores[protocol].with_role("graph"):
        curve = results.rows(protocol, f"repeat0/fold0/{model.name}/curve")
        rows += [{"model": model.name} | row for row in curve]
        epochs, training, validation = (
            [number(row, key) for row in curve] for key in ("epoch", "task_loss", "val_task_loss")
        )
        panels[model.name] = {
            "validation": (epochs, validation, 0),
            "training": (epochs, training, 0),
        }
    if not panels:
        return None
    figure = line_chart(panels, "Epoch", "Task loss")
    # One diverging model would flatten all the others.
    figure.axes[0].set_ylim(0, 2 * np.log(len(results.scores[protocol].target.classes)))
    return Chart(figure, rows)


def calibration(results: DatasetResults) -> Chart:
    """Draw the score over labels per class, with a pale line for each subject."""
    means, lines = results.gains("later_half"), dict[str, list[tuple]]()
    for (model, budget), row in means.items():
        lines.setdefault(model.replace("_", " "), []).append((budget, row["balanced_accuracy"], 0))
    figure = line_chart(
        {"": {name: np.transpose(points) for name, points in lines.items()}},
        "Labels per class",
        "Balanced accuracy on later bouts",
    )
    people: dict[str, list[tuple[float, float]]] = {}
    for row in results.rows("cross_subject", "adaptation_by_subject"):
        if (row["scenario"], row["model"]) == ("later_half", "calibrated"):
            point = row["labels_per_class"], row["balanced_accuracy"]
            people.setdefault(row["subject"], [(np.nan, np.nan)]).append(point)
    # One line with breaks is far quicker to draw than one for each subject.
    figure.axes[0].plot(*np.concatenate([*people.values()]).T, "-", color=PALE, zorder=0)
    return Chart(figure, [*means.values()])


def _largest_parts(values: Mapping[str, float], label: str) -> Chart | None:
    dots = [(name, "", Score(values[name])) for name in largest(values, _MOST_PARTS)]
    return dot_chart({"": dots}, label, ("", 0))


def _models(results: DatasetResults, protocol: str, metric: str) -> list[Dot]:
    """Return the models' scores, and the paper's. Guessing would squeeze them aside."""
    models, theirs = results.scores[protocol].models, _papers_accuracy(results, protocol)
    dots = [
        (name, model.role, model.scores[metric])
        for name, model in models.items()
        if metric in model.scores and name not in ("majority", "median")
    ]
    return dots + [(name, "the paper", score) for name, score in theirs.items() if name in models]


def _papers_accuracy(results: DatasetResults, protocol: str) -> dict[str, Score]:
    rows = published(4, "dataset", "model") | published(2, "dataset", "method")
    return {
        name: Score(number(row, "task_accuracy_pct") / 100)
        for (dataset, name), row in rows.items()
        if dataset == results.name and protocol == "paper"
    }
