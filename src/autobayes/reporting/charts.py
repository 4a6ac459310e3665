"""The report's charts. Series differ by marker or line style, so that they read in grey."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path
from matplotlib.ticker import AutoLocator

from autobayes.files import read_csv
from autobayes.reporting.paper_tables import published
from autobayes.reporting.results import DatasetResults, Row, number

# Users' names may hold dollar signs, which are not mathematics.
STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.hashsalt": "autobayes",
    # Text stays text: it can be edited, and the browser has fonts for any script.
    "svg.fonttype": "none",
    "axes.titley": 1.0,
}
WIDTH = 5.2
INK = "#14406b"
# In points: a line of text, and one of a legend.
_LINE = 14
_GRID = "#e6e6e6"
_ROW = "_row"
_ROLES = {"graph": ("o", INK), "combination": ("D", "#000000"), "baseline": ("s", "#8a8a8a")}
_ROLES |= {"head": ("^", "#2e7d6b"), "user": ("P", "#b3401e")}
_FIGURE_2 = {
    "A": "Standard classifier (A)",
    "Ez-var": "A-CVAE (Ez-var)",
    "best": "Best of AutoBayes",
    "meta_lr": "Meta-LR",
    "meta_mlp": "Meta-MLP",
    "ensemble": "Our ensemble",
}


@dataclass(frozen=True)
class Chart:
    """A figure, and the numbers that it shows."""

    figure: Figure
    rows: Sequence[Mapping[str, Any]]

    @matplotlib.rc_context(STYLE)
    def svg(self) -> bytes:
        """Render the figure."""
        stream = io.BytesIO()
        if self.figure.get_layout_engine() is None and self.figure.axes[0].get_subplotspec():
            _fit_margins(self.figure)
        self.figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
        return stream.getvalue()


def _fit_margins(figure: Figure) -> None:
    """Make room for the labels of one row of panels, and for a legend above.

    Matplotlib's constrained layout does that for any figure, but more than doubles its cost.
    """
    width, height = 72 * figure.get_size_inches()
    first, font = figure.axes[0], figure.axes[0].yaxis.label.get_fontproperties()
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(locator := axis.get_major_locator(), AutoLocator):
                locator.set_params(nbins=5)
    rows = (text for text in first.texts if text.get_label() == _ROW)
    ticks = [text.get_text() for text in (*first.get_yticklabels(), *rows)]
    sizes = [text_to_path.get_text_width_height_descent(t, font, False)[0] for t in ticks if t]
    ticks_width = min(max(sizes, default=0) + 10, width / 2)
    left, right = ticks_width + _LINE * bool(first.get_ylabel()), _LINE
    top = height * (1 - figure.subplotpars.top) if figure.legends else 6
    top += _LINE * any(axes.get_title() for axes in figure.axes)
    bottom = 20 + _LINE * bool(first.get_xlabel())
    figure.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height, 0.12)
    # A label with a fixed place spares measuring every tick again.
    first.yaxis.set_label_coords(-ticks_width / (first.get_position().width * width), 0.5)
    for axes in figure.axes:
        axes.xaxis.set_label_coords(0.5, -20 / (height - top - bottom))


@matplotlib.rc_context(STYLE)
def across_datasets(datasets: Sequence[DatasetResults]) -> Chart:
    """Draw the paper's Figure 2: the main models on each data set."""
    studies = [(results, protocol) for results in datasets for protocol in results.protocols]
    figure = Figure(figsize=(WIDTH, 0.4 + 1.75 * len(studies)), layout="constrained")
    panels = figure.subplots(len(studies), squeeze=False)[:, 0]
    shown: list[dict[str, Any]] = []
    for axes, (results, protocol) in zip(panels, studies, strict=True):
        scores = results.scores(protocol)
        rows = [scores[name] for name in _FIGURE_2 if name in scores]
        dots = _dots(axes, rows, "accuracy", _papers_accuracy(results, protocol))
        shown += [{"dataset": results.label, "protocol": protocol, **dot} for dot in dots]
        name_rows(axes, [_FIGURE_2[row["model"]] for row in rows])
        axes.set_title(f"{results.label}, {protocol}", fontsize=9, loc="right", wrap=True)
    panels[-1].set_xlabel("Test accuracy, %, with 95% interval")
    legend(figure)
    return Chart(figure, shown)


@matplotlib.rc_context(STYLE)
def across_models(results: DatasetResults, protocol: str) -> Chart:
    """Draw the paper's Figure 8: every model on one data set."""
    # The majority class would squeeze all other rows into a corner.
    rows = [row for name, row in results.scores(protocol).items() if name != "majority"]
    rows = [row for row in rows if not row["status"].startswith("not applicable")]
    figure = Figure(figsize=(WIDTH, 1 + 0.17 * len(rows)))
    axes = figure.subplots()
    # The paper gives plain accuracy.
    paper = _papers_accuracy(results, protocol)
    shown = _dots(axes, rows, "accuracy" if paper else "balanced_accuracy", paper)
    states = (f"{row['model']} ({row['status'].split(':')[0]})" for row in rows)
    name_rows(axes, [state.removesuffix(" (ok)") for state in states])
    axes.set_xlabel(f"{'Accuracy' if paper else 'Balanced accuracy'}, %, with 95% interval")
    legend(figure)
    return Chart(figure, shown)


@matplotlib.rc_context(STYLE)
def by_subject(results: DatasetResults, protocol: str) -> Chart:
    """Draw each subject's score, from the worst."""
    baseline = results.scores(protocol)["ensemble"].get("best_baseline")
    ranked = sorted(
        results.subjects(protocol, "ensemble"), key=lambda r: number(r, "balanced_accuracy")
    )
    names = [row["subject"] for row in ranked]
    named = len(names) <= 40
    figure = Figure(figsize=(WIDTH, 1 + 0.17 * len(names) if named else 4))
    axes = figure.subplots()
    shown: list[dict[str, Any]] = [{"subject": name} for name in names]
    for model, role in ((baseline, "baseline"), ("ensemble", "combination")):
        if model:
            rows = {row["subject"]: row for row in results.subjects(protocol, model)}
            values = [100 * number(rows[name], "balanced_accuracy") for name in names]
            shown = [row | {model: value} for row, value in zip(shown, values, strict=True)]
            marker, colour = _ROLES[role]
            axes.plot(
                values, range(len(names)), marker, color=colour, ms=4 if named else 2, label=model
            )
    if named:
        name_rows(axes, names)
        axes.invert_yaxis()
    else:
        axes.set_ylabel("Subjects, by rank")
    axes.grid(color=_GRID)
    one_class_each = results.verdict(protocol).design == "between_people"
    axes.set_xlabel("Trials that are right, %" if one_class_each else "Balanced accuracy, %")
    legend(figure)
    return Chart(figure, shown)


@matplotlib.rc_context(STYLE)
def learning_curves(results: DatasetResults, protocol: str) -> Chart:
    """Draw each graph model's task loss in the first fold, in a panel of its own."""
    models = [name for name, row in results.scores(protocol).items() if row["role"] == "graph"]
    n_columns = min(5, len(models))
    n_rows = -(-len(models) // n_columns)
    figure = Figure(figsize=(WIDTH, 1.1 + 0.8 * n_rows), layout="constrained")
    panels = figure.subplots(n_rows, n_columns, sharex=True, sharey=True, squeeze=False).ravel()
    shown: list[dict[str, Any]] = []
    for axes, model in zip(panels, models, strict=False):
        curve = read_csv(results.curve_file(protocol, model))
        shown += [{"model": model} | {key: number(row, key) for key in row} for row in curve]
        epochs = [number(row, "epoch") for row in curve]
        for column, label, style in (
            ("task_loss", "training", ":"),
            ("val_task_loss", "validation", "-"),
        ):
            axes.plot(
                epochs, [number(row, column) for row in curve], style, color=INK, lw=1, label=label
            )
        axes.set_title(model, fontsize=8, pad=2)
        axes.tick_params(labelsize=7)
    for axes in panels[len(models) :]:
        axes.set_axis_off()
    panels[0].set_ylim(0, 1.5 * np.log(len(results.trials.classes)))
    figure.supxlabel("Epoch", fontsize=9)
    figure.supylabel("Task loss", fontsize=9)
    legend(figure)
    return Chart(figure, shown)


def _papers_accuracy(results: DatasetResults, protocol: str) -> dict[str, float]:
    if protocol != "paper":
        return {}
    rows = published(4, "dataset", "model") | published(2, "dataset", "method")
    return {
        name: number(row, "task_accuracy_pct")
        for (dataset, name), row in rows.items()
        if dataset == results.name
    }


def _dots(
    axes: Axes, rows: Sequence[Row], score: str, paper: dict[str, float]
) -> list[dict[str, Any]]:
    shown = []
    for tick, row in enumerate(rows):
        value, low, high = (100 * number(row, score + end) for end in ("", "_low", "_high"))
        shown.append({"model": row["model"], score: value, "low": low, "high": high})
        shown[-1] |= {"paper": paper.get(row["model"])} if paper else {}
        marker, colour = _ROLES[row["role"]]
        axes.plot([low, high], [tick, tick], color=colour, lw=1)
        axes.plot(value, tick, marker, color=colour, ms=4, label=row["role"])
        if row["model"] in paper:
            axes.plot(paper[row["model"]], tick, "x", color="#b3401e", ms=5, label="the paper")
    axes.grid(color=_GRID)
    return shown


def name_rows(axes: Axes, names: Sequence[str], lines: bool = True) -> None:
    """Label the rows 0, 1, ... from the top. Ticks would do so too, at several times the cost."""
    across = axes.get_yaxis_transform()
    for row, name in enumerate(map(shortened, names)):
        axes.text(-0.015, row, name, transform=across, ha="right", va="center", label=_ROW)
    if lines:
        axes.hlines(range(len(names)), 0, 1, _GRID, transform=across, lw=0.8, zorder=0)
    axes.set(yticks=[], ylim=(len(names) - 0.4, -0.6))


def legend(figure: Figure, n_columns: int = 4) -> None:
    """Name every series once, above the panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    labels = list(map(shortened, entries))
    # A column is its longest label and a handle of about seven letters.
    letters = 72 * figure.get_figwidth() / (0.58 * STYLE["font.size"])
    n_columns = max(1, min(n_columns, int(letters / (max(map(len, labels), default=0) + 7))))
    figure.legend(
        entries.values(), labels, loc="outside upper right", ncols=n_columns, frameon=False
    )
    if figure.get_layout_engine() is None:
        points = 12 + _LINE * -(-len(labels) // n_columns)
        figure.subplots_adjust(top=1 - points / (72 * figure.get_figheight()))


def shortened(label: str, most: int = 36) -> str:
    """Cut the middle out of a name that would leave no room for the chart."""
    # SVG cannot hold control characters.
    label = "".join(letter if letter.isprintable() else " " for letter in label)
    return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}"


def largest(sizes: Mapping[str, float], most: int) -> list[str]:
    """Return the names of the ``most`` largest values, in their own order."""
    kept = sorted(sizes, key=sizes.__getitem__)[-most:]
    return [name for name in sizes if name in kept]
