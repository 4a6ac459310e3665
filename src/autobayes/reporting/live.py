"""The chart of what a stream would decide, for those who are about to ship one."""

from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from autobayes.model.monitor.core import FAMILIAR
from autobayes.reporting.plotting import INK, STYLE, WIDTH, Chart, legend
from autobayes.reporting.results import DatasetResults, Row, number

_SERIES = {
    "right": ("right", "o", INK),
    "wrong": ("wrong", "x", "#b3401e"),
    "withheld": ("withheld", "s", "#8a8a8a"),
    "untaught_fires": ("an untaught class fires", "^", "#2e7d6b"),
}
_DELAYS_AT = 107


@matplotlib.rc_context(STYLE)
def decisions(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw the shares of a stream's decisions over ``familiar``, and over ``smooth``."""
    if not (rows := results.rows(protocol, "live")):
        return None
    smooth = list(dict.fromkeys(row["smooth"] for row in rows))[:2][-1]
    figure = Figure(figsize=(WIDTH, 3.7))
    left, right = figure.subplots(1, 2, sharey=True)
    _panel(left, [row for row in rows if row["smooth"] == smooth], "familiar")
    _panel(right, [row for row in rows if number(row, "familiar") == FAMILIAR], "smooth")
    left.set(xlabel=f"familiar, at smooth = {float(smooth):.3g} s", ylabel="Decisions, %")
    left.set(ylim=(-3, _DELAYS_AT + 13), yticks=range(0, 101, 25))
    right.set_xlabel(f"smooth, s, at familiar = {FAMILIAR}")
    legend(figure, 3)
    return Chart(figure, rows)


def caption(results: DatasetResults, protocol: str) -> str:
    """Say how the chart was made. It is blank where there is none."""
    if not (rows := results.rows(protocol, "live")):
        return ""
    calibrated = (
        "Solid lines and the delays are for a model calibrated with the labels of the person's "
        "earlier bouts, on their later ones. Dotted lines are for the model as fitted. "
        if rows[-1]["model"] == "calibrated"
        else "The model is as fitted, and not calibrated. "
    )
    rest = f"any class but {rows[0]['rest']}" if rows[0]["rest"] else "any class"
    untaught = (
        "For an untaught class, each class is struck out of the fitted model in turn, with no new "
        f"training, and a decision for {rest} fires. "
    ) * (rows[0]["untaught_fires"] is not None)
    return (
        "What a stream would decide on the test windows, replayed in their order as one window "
        f"every {number(rows[0], 'step'):.3g} s. {calibrated}"
        f"{untaught}The delay is the median time from the "
        "start of a new class to the first right decision."
    )


def _panel(axes: Axes, rows: Sequence[Row], setting: str) -> None:
    values = list(dict.fromkeys(row[setting] for row in rows))
    models = list(dict.fromkeys(row["model"] for row in rows))
    for model in models:
        own, leads = [row for row in rows if row["model"] == model], model == models[-1]
        places = [values.index(row[setting]) for row in own]
        for column, (label, marker, colour) in _SERIES.items():
            if own[0][column] is not None:
                shares = [100 * number(row, column) for row in own]
                style: dict[str, Any] = {"label": label} if leads else {"ls": ":", "mfc": "none"}
                axes.plot(places, shares, marker=marker, color=colour, ms=4, lw=1, **style)
        for place, row in zip(places, own, strict=True):
            if leads and row["delay"]:
                axes.text(place, _DELAYS_AT, f"{number(row, 'delay'):.3g}", ha="center", size=8)
    if len(models) > 1:
        axes.plot([], [], ":", color="#555555", label="not calibrated")
    axes.text((len(values) - 1) / 2, _DELAYS_AT + 7, "Delay, s", ha="center", size=8)
    axes.set_xticks(
        range(len(values)), [f"{float(v):.3g}" if v is not None else "off" for v in values]
    )
    axes.set_xlim(-0.4, len(values) - 0.6)
