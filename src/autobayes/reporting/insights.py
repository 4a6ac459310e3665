"""The charts of what calibration gives, what carries the result, and how sure it may be."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from autobayes.data.mirror import on_scalp
from autobayes.reporting.charts import INK, STYLE, WIDTH, Chart, legend
from autobayes.reporting.results import DatasetResults, Row, number

_SCORE = "balanced_accuracy"
_WARM = "#b3401e"
_PEERS = {"nearest_centroid": "s--", "logistic_regression": "^:"}
_MOST_BARS = 16
_FEWEST_ELECTRODES = 4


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
    for ticks, values in lines.values():
        axes.plot(ticks, values, color="#cfcfcf", lw=0.7, label="each subject")
    worst = min(lines, key=lambda name: lines[name][1][0])
    axes.plot(*lines[worst], "x-", color=_WARM, lw=1, label=f"worst as fitted: {worst}")
    for peer, style in _PEERS.items():
        axes.plot(*line(means, [peer]), style, color="#555555", ms=4, label=peer.replace("_", " "))
    axes.plot(*line(means, ours), "D-", color=INK, lw=2, ms=5, label="ensemble, mean")
    axes.set_xticks(range(len(budgets) + 1), ["As fitted", *budgets])
    axes.set(xlabel="Labels per class", ylabel="Balanced accuracy on the later half, %")
    legend(figure, 2)
    return Chart(figure, [*({"subject": "", **row} for row in means), *people])


@matplotlib.rc_context(STYLE)
def reliability(results: DatasetResults, protocol: str) -> Chart:
    """Draw how often the ensemble is right against how sure it is."""
    rows = results.rows(protocol, "reliability")
    sure, right, counts = (np.array([number(row, key) for row in rows]) for key in rows[0])
    figure = Figure(figsize=(WIDTH, 3.2))
    axes = figure.subplots()
    axes.plot([0, 100], [0, 100], ":", color="#8a8a8a", label="perfect")
    axes.plot(100 * sure, 100 * right, color=INK, lw=1)
    sizes = 8 + 150 * counts / counts.max()
    axes.scatter(
        100 * sure, 100 * right, sizes, color=INK, label="ensemble; the area counts trials"
    )
    axes.set(xlabel="Highest probability, %", ylabel="Accuracy, %")
    legend(figure)
    return Chart(figure, rows)


@matplotlib.rc_context(STYLE)
def bars(values: dict[str, float], what: str, column: str, label: str) -> Chart:
    """Draw the largest of ``values``, which are fractions, in their own order."""
    largest = sorted(values, key=values.__getitem__)[-_MOST_BARS:]
    shown = {name: 100 * value for name, value in values.items() if name in largest}
    figure = Figure(figsize=(WIDTH, 0.7 + 0.19 * len(shown)))
    axes = figure.subplots()
    axes.barh(range(len(shown)), list(shown.values()), color=INK)
    axes.set_yticks(range(len(shown)), list(shown))
    axes.set(xlabel=label, ylim=(len(shown) - 0.4, -0.6))
    return Chart(figure, [{what: name, column: value} for name, value in values.items()])


@matplotlib.rc_context(STYLE)
def scalp(values: dict[str, float], label: str) -> Chart | None:
    """Draw the channels on a head, if enough of them have names of the 10-05 system."""
    if sum(map(on_scalp, values)) < _FEWEST_ELECTRODES:
        return None
    import mne

    montage = mne.channels.make_standard_montage("standard_1005")
    known = {name.lower(): name for name in montage.ch_names}
    placed = {
        known[key]: v for name, v in values.items() if (key := name.lower().rstrip(".")) in known
    }
    if len(placed) < _FEWEST_ELECTRODES:
        return None
    info = mne.create_info(list(placed), 1.0, "eeg").set_montage(montage)
    figure = Figure(figsize=(WIDTH, 3.2))
    axes, percent = figure.subplots(), 100 * np.array(list(placed.values())).clip(min=0)
    options = {"cmap": "Blues", "contours": 0, "extrapolate": "local", "show": False}
    image, _ = mne.viz.plot_topomap(
        percent, info, axes=axes, vlim=(0, percent.max() or 1), **options
    )
    figure.colorbar(image, label=label)
    return Chart(figure, [{"channel": name, "probability_lost": v} for name, v in placed.items()])
