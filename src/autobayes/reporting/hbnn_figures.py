"""The three panels of the hierarchical networks' Figure 1, drawn from their score tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from autobayes.evaluation.records import Record, number, read_table
from autobayes.files import atomic, read_csv
from autobayes.reporting.plotting import STYLE

Rows = Sequence[Record]

_PAPER = Path(__file__).parent / "reference" / "hbnn_figure1.csv"
_BLUE, _ORANGE, _GREY = "#08306b", "#e08214", "#666666"
_MODELS = {
    "logistic_regression": "Logistic\nregression",
    "hbmr": "HBMR",
    "hbnn_pooled": "HBNN-Pooled",
    "hbnn": "HBNN",
    "hbnn_unknown_subject": "HBNN, subject\nunknown",
}
# Markers tell the methods apart in grey, and the paper's are hollow.
_CURVES = {
    "bald": ("BALD", _BLUE, "o"),
    "random": ("Random", _ORANGE, "s"),
    "yao_portfolio": ("Yao et al.", _GREY, "^"),
}
_ESTIMATORS = {
    "local": ("Local reparameterisation", _BLUE, "-"),
    "weight_sampling": ("Weight sampling", _ORANGE, "--"),
}


@rc_context(STYLE)
def draw(scores: Path, with_paper: bool, out: Path) -> None:
    """Draw a score table, beside the paper's figures if it is of the paper's data."""
    rows = read_table(scores)
    first, figure = rows[0], Figure(layout="constrained")
    axes, experiment = figure.subplots(), first["experiment"]
    paper = [row for row in read_csv(_PAPER) if with_paper and row["experiment"] == experiment]
    panel, unit = _PANELS[experiment]
    panel(axes, rows, paper)
    scope = " ({scope})" if first["scope"] not in ("", first["dataset"]) else ""
    spread = "mean of {n} {unit}s, 95% interval" if first["n"] > 1 else "one {unit}"
    title = "{dataset}" + scope + ", preset {preset}\n{protocol}: " + spread
    axes.set_title(title.format(unit=unit, **first), loc="left")
    axes.grid(axis="y", color="#e5e5e5")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    with atomic(out) as scratch:
        figure.savefig(scratch, dpi=130)


def _comparison(axes: Axes, rows: Rows, paper: Rows) -> None:
    names, theirs = ([_MODELS[row["method"]] for row in each] for each in (rows, paper))
    axes.plot(names, _column(rows, "f1"), "o", color=_BLUE, label="This run")
    axes.vlines(names, _column(rows, "f1_low"), _column(rows, "f1_high"), _BLUE)
    for place, row in enumerate(rows):
        axes.text(place, row["f1"], f"   {row['f1']:.3f}", va="center")
    if paper:
        axes.plot(theirs, _column(paper, "f1"), "D", color=_GREY, mfc="none", label="Paper")
    axes.set(xmargin=0.15, ylabel="Macro F1")


def _personalization(axes: Axes, rows: Rows, paper: Rows) -> None:
    x = "examples_per_class"
    for method, (label, color, marker) in _CURVES.items():
        start = () if method == "yao_portfolio" else ("none",)
        if _of(rows, method):
            _curve(axes, _of(rows, *start, method), x, "f1", f"-{marker}", color, label)
        if _of(paper, method):
            theirs = _of(paper, *start, method)
            _curve(axes, theirs, x, "f1", f":{marker}", color, f"{label}, paper", mfc="white")
    linear = [row | {x: end[x]} for row in _of(rows, "logistic_regression") for end in rows]
    _curve(axes, linear, x, "f1", "--", _GREY, "Logistic regression, no labels")
    axes.locator_params("x", integer=True)
    axes.set(xlabel="Labels per class from the new person", ylabel="Macro F1")


def _likelihood(axes: Axes, rows: Rows, paper: Rows) -> None:
    for method, (label, color, line) in _ESTIMATORS.items():
        own = _of(rows, method)
        label = f"{label}, samples a step: {own[0]['samples']}"
        _curve(axes, own, "iteration", "log_likelihood", line, color, label)
    axes.set(xlabel="Iteration", ylabel="Held-out log likelihood per trial")
    means = _column(rows, "log_likelihood")
    # On a linear axis, the first epochs would flatten a curve that gains this much.
    if means.min() < 10 * means.max() < 0:
        axes.set_yscale("symlog", linthresh=-means.max() / 2)
        axes.set_ylim(2 * means.min(), means.max() / 2)
        axes.yaxis.set_major_formatter("{x:g}")


def _curve(
    axes: Axes, rows: Rows, x: str, y: str, line: str, color: str, label: str, **style: Any
) -> None:
    """Draw the column ``y`` over ``x``, with its interval as a band."""
    rows = sorted(rows, key=lambda row: number(row, x))
    steps, means, low, high = (_column(rows, name) for name in (x, y, f"{y}_low", f"{y}_high"))
    axes.plot(steps, means, line, color=color, label=label, **style)
    axes.fill_between(steps, low, high, color=color, alpha=0.12, lw=0)


def _of(rows: Rows, *methods: str) -> Rows:
    return [row for row in rows if row["method"] in methods]


def _column(rows: Rows, name: str) -> np.ndarray:
    return np.array([number(row, name) for row in rows])


_PANELS = {
    "comparison": (_comparison, "split"),
    "personalization": (_personalization, "subject"),
    "reparameterization": (_likelihood, "split"),
}
