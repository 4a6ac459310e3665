"""The three panels of the hierarchical networks' Figure 1, drawn from their score files."""

import math
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from autobayes.files import atomic, read_csv

Rows = list[dict[str, str]]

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
_STRATEGIES = {
    "bald": ("BALD", _BLUE, "o"),
    "random": ("Random", _ORANGE, "s"),
    "yao_portfolio": ("Yao et al.", _GREY, "^"),
}
_ESTIMATORS = {
    "local": ("Local reparameterisation", _BLUE, "-"),
    "weight_sampling": ("Weight sampling", _ORANGE, "--"),
}


def draw(scores: Path, with_paper: bool, out: Path) -> None:
    """Draw a score file, beside the paper's figures if it is of the paper's data."""
    rows = read_csv(scores)
    first = rows[0]
    experiment = first["experiment"]
    paper = [row for row in read_csv(_PAPER) if with_paper and row["experiment"] == experiment]
    figure = Figure(figsize=(7, 4.4), dpi=130, layout="constrained")
    axes = figure.subplots()
    if experiment == "comparison":
        _draw_comparison(axes, rows, paper)
    elif experiment == "personalization":
        _draw_personalization(axes, rows, paper)
    else:
        _draw_likelihood(axes, rows)
    scope = f" ({first['scope']})" if first["scope"] not in ("", first["dataset"]) else ""
    unit = "subject" if experiment == "personalization" else "split"
    spread = f"mean of {first['n']} {unit}s, 95% interval" if first["n"] != "1" else f"one {unit}"
    title = f"{first['dataset']}{scope}, preset {first['preset']}\n{first['protocol']}: {spread}"
    axes.set_title(title, fontsize=10, loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e5e5")
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    with atomic(out) as scratch, rc_context({"svg.hashsalt": "autobayes"}):
        figure.savefig(scratch, metadata={"Date": None} if out.suffix == ".svg" else None)


def _draw_comparison(axes: Axes, rows: Rows, paper: Rows) -> None:
    def ticks(chosen: Rows) -> list[int]:
        return [list(_MODELS).index(row["method"]) for row in chosen]

    f1 = _column(rows, "f1")
    axes.errorbar(ticks(rows), f1, _errors(rows), fmt="o", color=_BLUE, capsize=4, label="This run")
    for tick, value in zip(ticks(rows), f1, strict=True):
        axes.annotate(f"{value:.3f}", (tick, value), (8, -3), textcoords="offset points", size=9)
    if paper:
        beside = np.array(ticks(paper)) - 0.15
        axes.plot(beside, _column(paper, "f1"), "D", color=_GREY, mfc="white", label="Paper")
    axes.set_xticks(range(len(_MODELS)), _MODELS.values())
    axes.set(xlim=(-0.5, len(_MODELS) - 0.4), ylabel="Macro F1")


def _draw_personalization(axes: Axes, rows: Rows, paper: Rows) -> None:
    for index, (method, (label, color, marker)) in enumerate(_STRATEGIES.items()):
        if _of(rows, method):
            ours = _of(rows, "none") + _of(rows, method)
            # A nudge keeps the two methods' bars apart.
            counts = _column(ours, "examples_per_class") + 0.06 * (index - 0.5)
            f1, errors = _column(ours, "f1"), _errors(ours)
            axes.errorbar(counts, f1, errors, color=color, marker=marker, capsize=3, label=label)
        if theirs := _of(paper, method):
            theirs = theirs if method == "yao_portfolio" else _of(paper, "none") + theirs
            curve = _column(theirs, "examples_per_class"), _column(theirs, "f1")
            axes.plot(*curve, f":{marker}", color=color, mfc="white", label=f"{label}, paper")
    (linear,) = _of(rows, "logistic_regression")
    label = "Logistic regression, no labels"
    axes.axhline(float(linear["f1"]), color=_GREY, linestyle="--", label=label)
    if linear["f1_low"]:
        axes.axhspan(
            float(linear["f1_low"]), float(linear["f1_high"]), color=_GREY, alpha=0.1, lw=0
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Labels per class from the new person", ylabel="Macro F1")


def _draw_likelihood(axes: Axes, rows: Rows) -> None:
    for method, (label, color, line) in _ESTIMATORS.items():
        curve = _of(rows, method)
        steps = _column(curve, "iteration")
        low, high = (_column(curve, f"log_likelihood_{end}") for end in ("low", "high"))
        samples = "1 sample" if curve[0]["samples"] == "1" else f"{curve[0]['samples']} samples"
        mean = _column(curve, "log_likelihood")
        axes.plot(steps, mean, line, color=color, label=f"{label}, {samples}")
        axes.fill_between(steps, low, high, color=color, alpha=0.18, lw=0)
    axes.set(xlabel="Iteration", ylabel="Held-out log likelihood per trial")
    means = _column(rows, "log_likelihood")
    # On a linear axis, the first epochs would flatten a curve that gains this much.
    if means.min() < 10 * means.max() < 0:
        axes.set_yscale(
            "symlog", linthresh=10 ** math.floor(math.log10(-means.max() / 2)), subs=(2, 5)
        )
        axes.set_ylim(1.5 * means.min(), means.max() / 2)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("{x:g}")


def _of(rows: Rows, method: str) -> Rows:
    return [row for row in rows if row["method"] == method]


def _column(rows: Rows, name: str) -> np.ndarray:
    return np.array([float(row[name] or math.nan) for row in rows])


def _errors(rows: Rows) -> np.ndarray:
    return np.abs(
        np.array([_column(rows, "f1_low"), _column(rows, "f1_high")]) - _column(rows, "f1")
    )
