"""The charts of what calibration gives, what carries the result, and how sure it may be."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from autobayes.reporting.charts import INK, STYLE, WIDTH, Chart, largest, legend, name_rows
from autobayes.reporting.results import DatasetResults, Row, number

_SCORE = "balanced_accuracy"
_WARM = "#b3401e"
_PEERS = {"nearest_centroid": "s--", "logistic_regression": "^:"}
_MOST_BARS = 16


@matplotlib.rc_context(STYLE)
def calibration(results: DatasetResults) -> Chart:
    """Draw the score over labels per class, with a line for each subject."""
    means, people = results.curves("later_half"), results.curves("later_half", by_subject=True)
    budgets = sorted({row["labels_per_class"] for row in means}, key=int)

    def line(rows: Sequence[Row], models: Sequence[str]) -> tuple[list[int], list[float]]:
        chosen = [row for row in rows if row["model"] in models]
        ticks = [budgets.index(r["labels_per_class"]) + (r["model"] != "as_fitted") for r in chosen]
        return ticks, [100 * number(row, _SCORE) for row in chosen]

    figure, ours = Figure(figsize=(WIDTH, 3.6)), ("as_fitted", "calibrated")
    axes = figure.subplots()
    names = dict.fromkeys(row["subject"] for row in people)
    lines = {name: line([row for row in people if row["subject"] == name], ours) for name in names}
    # One line with breaks is far quicker to draw than one for each subject.
    joined = np.hstack([np.c_[np.array(each), [np.nan] * 2] for each in lines.values()])
    axes.plot(*joined, color="#cfcfcf", lw=0.7, label="each subject")
    worst = min(lines, key=lambda name: lines[name][1][0])
    axes.plot(*lines[worst], "x-", color=_WARM, lw=1, label=f"worst as fitted: {worst}")
    for peer, style in _PEERS.items():
        axes.plot(*line(means, [peer]), style, color="#555555", ms=4, label=peer.replace("_", " "))
    axes.plot(*line(means, ours), "D-", color=INK, lw=2, ms=5, label="ensemble, mean")
    axes.set_xticks(range(len(budgets) + 1), ["As fitted", *budgets])
    axes.set(xlabel="Labels per class", ylabel="Balanced accuracy on later bouts, %")
    legend(figure, 2)
    return Chart(figure, [*({"subject": "", **row} for row in means), *people])


@matplotlib.rc_context(STYLE)
def reliability(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw how often the ensemble is right against how sure it is."""
    if not (rows := results.rows(protocol, "reliability")):
        return None
    sure, right, counts = (np.array([number(row, key) for row in rows]) for key in rows[0])
    figure = Figure(figsize=(WIDTH, 3.2))
    axes = figure.subplots()
    axes.plot([0, 100], [0, 100], ":", color="#8a8a8a", label="perfect")
    axes.plot(100 * sure, 100 * right, color=INK, lw=1)
    sizes = 8 + 150 * counts / counts.max()
    axes.scatter(100 * sure, 100 * right, sizes, color=INK, label="ensemble; area: trials")
    axes.set(xlabel="Highest probability, %", ylabel="Accuracy, %")
    legend(figure)
    return Chart(figure, rows)


@matplotlib.rc_context(STYLE)
def bars(values: dict[str, float], what: str, column: str, label: str) -> Chart:
    """Draw the largest of ``values``, which are fractions, in their own order."""
    shown = {name: 100 * values[name] for name in largest(values, _MOST_BARS)}
    figure = Figure(figsize=(WIDTH, 0.7 + 0.19 * len(shown)))
    axes = figure.subplots()
    axes.barh(range(len(shown)), list(shown.values()), color=INK)
    name_rows(axes, list(shown), lines=False)
    axes.set_xlabel(label)
    return Chart(figure, [{what: name, column: value} for name, value in values.items()])
