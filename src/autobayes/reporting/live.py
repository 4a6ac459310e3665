"""The chart of what a stream would decide, for those who are about to ship one."""

from autobayes.evaluation.records import Score
from autobayes.model.monitor.core import FAMILIAR
from autobayes.reporting.plotting import Chart, Dot, dot_chart
from autobayes.reporting.results import DatasetResults

_SERIES = ("right", "wrong", "withheld", "untaught_fires")


def decisions(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw the shares of a stream's decisions over ``familiar``, and over ``smooth``."""
    rows, panels = results.rows(protocol, "live"), dict[str, list[Dot]]()
    smooth = list(dict.fromkeys(row["smooth"] for row in rows))[:2][-1:]
    for varied, fixed, values in (
        ("familiar", "smooth", smooth),
        ("smooth", "familiar", [FAMILIAR]),
    ):
        for row in (row for row in rows if row[fixed] in values):
            name = f"{varied} off" if row[varied] is None else f"{varied} {row[varied]:.3g}"
            name += f", delay {row['delay']:.3g} s" if row["delay"] else ""
            title = f"{row['model'].replace('_', ' ')}, at {fixed} {row[fixed]:.3g}"
            dots = [(name, key, Score(row[key])) for key in _SERIES if row[key] is not None]
            panels.setdefault(title, []).extend(dots)
    chart = dot_chart(panels, "Decisions, %")
    return chart and Chart(chart.figure, rows)


def caption(results: DatasetResults, protocol: str) -> str:
    """Say how the chart was made. It is blank where there is none."""
    if not (rows := results.rows(protocol, "live")):
        return ""
    rest = f" but {rows[0]['rest']}" if rows[0]["rest"] else ""
    return (
        "What a stream would decide on the test windows, replayed in their order as one window "
        f"every {rows[0]['step']:.3g} s, with smooth in seconds. A calibrated model had the labels "
        "of the person's earlier bouts, and is scored on their later ones. For untaught_fires, "
        "which takes three classes, each is struck out of the fitted model in turn, and a decision "
        f"for any class{rest} fires. The delay is the median time from the start of a new class to "
        "the first right decision."
    )
