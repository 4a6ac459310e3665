"""The three panels of the hierarchical networks' Figure 1, drawn from their score tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from autobayes.evaluation.records import Record, Score, number, read_table
from autobayes.files import atomic, read_csv
from autobayes.reporting.plotting import STYLE, dot_chart, line_chart

Rows = Sequence[Record]

_PAPER = Path(__file__).parent / "reference" / "hbnn_figure1.csv"
_MODELS = {
    "logistic_regression": "Logistic regression",
    "hbmr": "HBMR",
    "hbnn_pooled": "HBNN-Pooled",
    "hbnn": "HBNN",
    "hbnn_unknown_subject": "HBNN, subject unknown",
}
# Each curve's methods. Ours start from no labels.
_CURVES = {"BALD": ("none", "bald"), "Random": ("none", "random"), "Yao et al.": ("yao_portfolio",)}
_ESTIMATORS = {"local": "Local", "weight_sampling": "Weight sampling"}


@rc_context(STYLE)
def draw(scores: Path, with_paper: bool, out: Path) -> None:
    """Draw a score table, beside the paper's figures if it is of the paper's data."""
    rows = read_table(scores)
    first, experiment = rows[0], rows[0]["experiment"]
    paper = [row for row in read_csv(_PAPER) if with_paper and row["experiment"] == experiment]
    panel, unit = _PANELS[experiment]
    figure = panel(rows, paper)
    scope = " ({scope})" if first["scope"] not in ("", first["dataset"]) else ""
    spread = "mean of {n} {unit}s, 95% interval" if first["n"] > 1 else "one {unit}"
    title = "{dataset}" + scope + ", preset {preset}\n{protocol}:\n" + spread
    figure.axes[0].set_title(title.format(unit=unit, **first), loc="left")
    with atomic(out) as scratch:
        figure.savefig(scratch, dpi=160)


def _comparison(rows: Rows, paper: Rows) -> Any:
    dots = [
        (_MODELS[row["method"]], series, score)
        for series, own in (("This run", rows), ("Paper", paper))
        for row in own
        if (score := Score.of(row, "f1"))
    ]
    chart = dot_chart({"": dots}, "Macro F1 (%)")
    return chart and chart.figure


def _personalization(rows: Rows, paper: Rows) -> Figure:
    lines = {
        name + whose: _series(own, methods, "examples_per_class", "f1")
        for whose, own in (("", rows), (", paper", paper))
        for name, methods in _CURVES.items()
        if any(row["method"] == methods[-1] for row in own)
    }
    _, *linear = _series(rows, ["logistic_regression"], "examples_per_class", "f1")
    lines["Logistic regression"] = [lines["BALD"][0], *linear]
    figure = line_chart({"": lines}, "Labels per class from the new person", "Macro F1")
    figure.axes[0].locator_params("x", integer=True)
    return figure


def _likelihood(rows: Rows, paper: Rows) -> Figure:
    samples = {row["method"]: row["samples"] for row in rows}
    lines = {
        f"{name}, samples: {samples[method]}": _series(
            rows, [method], "iteration", "log_likelihood"
        )
        for method, name in _ESTIMATORS.items()
    }
    figure = line_chart({"": lines}, "Iteration", "Held-out log likelihood per trial")
    worst, *_, best = sorted(row["log_likelihood"] for row in rows)
    # On a linear axis, the first epochs would flatten a curve that gains this much.
    if worst < 10 * best < 0:
        figure.axes[0].set_yscale("symlog", linthresh=-best / 2)
        figure.axes[0].set_ylim(2 * worst, best / 2)
        figure.axes[0].yaxis.set_major_formatter("{x:g}")
    return figure


def _series(rows: Rows, methods: Sequence[str], x: str, y: str) -> list[np.ndarray]:
    """Return the columns ``x`` and ``y`` of some methods' rows, and the error of ``y``."""
    own = [row for row in rows if row["method"] in methods]
    steps, means, low = (np.array([number(row, c) for row in own]) for c in (x, y, f"{y}_low"))
    return [steps, means, means - low]


_PANELS = {
    "comparison": (_comparison, "split"),
    "personalization": (_personalization, "subject"),
    "reparameterization": (_likelihood, "split"),
}
