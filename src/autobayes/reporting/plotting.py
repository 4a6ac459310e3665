"""The two kinds of chart that the report is drawn with: dots in rows, and lines.

Series differ by marker or by line style as well as by colour, so that they read in grey.
"""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler

from autobayes.evaluation.records import Score

WIDTH = 5.2
INK, GREY, PALE = "#14406b", "#8a8a8a", "#e6e6e6"
# After the first, these are Okabe and Ito's colours, which most colour-blind readers tell apart.
COLOURS = (INK, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", GREY)
STYLE: Any = {
    # Users' names may hold dollar signs, which are not mathematics.
    "text.parse_math": False,
    "font.size": 9,
    "lines.linewidth": 1,
    "lines.markersize": 4,
    "axes.prop_cycle": cycler(color=COLOURS, linestyle=["-", "--", "-.", ":"] * 2),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "axes.titley": 1,
    "figure.labelsize": "medium",
    "svg.hashsalt": "autobayes",
    # Text stays text: it can be edited, and the browser has fonts for any script.
    "svg.fonttype": "none",
}
# In inches: a row of dots, and a panel of lines that has the whole width.
_ROW, _PANEL = 0.19, 2.4
_MOST_NAMED = 64
_MOST_COLUMNS = _MOST_TICKS = 5
_LONGEST_NAME = 36

# A row's name, a series' name and a score.
Dot = tuple[str, str, Score]


@dataclass(frozen=True)
class Chart:
    """A figure, and the numbers that it shows."""

    figure: Figure
    rows: Sequence[Mapping[str, Any]]

    @matplotlib.rc_context(STYLE)
    def svg(self) -> bytes:
        """Render the figure."""
        stream = io.BytesIO()
        # Ticks take most of the time, and a layout left to savefig would draw them all twice.
        for axes in self.figure.axes:
            axes.locator_params(nbins=_MOST_TICKS)
        ConstrainedLayoutEngine().execute(self.figure)
        self.figure.set_layout_engine(None)
        self.figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
        return stream.getvalue()


@matplotlib.rc_context(STYLE)
def dot_chart(
    panels: Mapping[str, Sequence[Dot]], label: str, mark: tuple[str, float] | None = None
) -> Chart | None:
    """Draw scores with their intervals, a panel below another, if there are any.

    ``mark`` is the name and value of a vertical line, such as chance.
    """
    if not any(panels.values()):
        return None
    names = [[*dict.fromkeys(name for name, _, _ in dots)] for dots in panels.values()]
    series = [*dict.fromkeys(kind for dots in panels.values() for _, kind, _ in dots)]
    scale = next(score.scale for dots in panels.values() for *_, score in dots)
    heights = [min(len(rows), _MOST_NAMED) + 2 for rows in names]
    figure = Figure(figsize=(WIDTH, 1 + _ROW * sum(heights)), layout="constrained")
    grid = figure.subplots(len(panels), height_ratios=heights, squeeze=False).ravel()
    for axes, rows, (title, dots) in zip(grid, names, panels.items(), strict=True):
        for kind, marker, colour in zip(series, "osD^vPX*", COLOURS, strict=False):
            own = [(rows.index(n), s.value, s.low, s.high) for n, k, s in dots if k == kind]
            at, *cells = np.array(own, dtype=float).reshape(-1, 4).T
            value, low, high = scale * np.array(cells)
            axes.hlines(at, low, high, colour)
            axes.plot(value, at, marker, color=colour, label=kind)
        if mark:
            axes.axvline(scale * mark[1], color=GREY, label=mark[0])
        _name_rows(axes, rows)
        axes.set_title(title, loc="right")
    axes.set_xlabel(label)
    legend(figure)
    shown = [
        {"panel": title, "row": name, "series": kind} | score.columns("value")
        for title, dots in panels.items()
        for name, kind, score in dots
    ]
    return Chart(figure, shown)


@matplotlib.rc_context(STYLE)
def line_chart(panels: Mapping[str, Mapping[str, Any]], x_label: str, y_label: str) -> Figure:
    """Draw panels side by side. A series is its x, its y and, to be shaded, y's error or NaN."""
    n_columns = min(_MOST_COLUMNS, len(panels))
    n_rows = -(-len(panels) // n_columns)
    figure = Figure(figsize=(WIDTH, 1 + _PANEL * n_rows / n_columns**0.5), layout="constrained")
    first = None
    for n, (title, lines) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(n_rows, n_columns, n, title=shortened(title), sharey=first)
        axes.tick_params(labelleft=(n - 1) % n_columns == 0)
        first = first or axes
        for name, series in lines.items():
            x, y, error = np.broadcast_arrays(*series)
            (line,) = axes.plot(x, y, marker="o" * (len(x) < len(COLOURS)), label=name)
            axes.fill_between(x, y - error, y + error, color=line.get_color(), alpha=0.2, lw=0)
    figure.supxlabel(x_label)
    figure.supylabel(y_label)
    legend(figure)
    return figure


def legend(figure: Figure, n_columns: int = _MOST_COLUMNS) -> None:
    """Name every series once, above the panels."""
    entries = {
        shortened(label): handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if len(entries) > 1:
        # Two of the longest names fill the width, and a handle takes about seven letters.
        fitting = 2 * _LONGEST_NAME // (max(map(len, entries)) + 7)
        figure.set_layout_engine("constrained")
        n_columns, handles = min(n_columns, fitting), entries.values()
        figure.legend(handles, entries, loc="outside upper right", ncols=n_columns, frameon=False)


def shortened(label: str, most: int = _LONGEST_NAME) -> str:
    """Cut the middle out of a name that would leave no room for the chart."""
    # SVG cannot hold control characters.
    label = "".join(letter if letter.isprintable() else " " for letter in label)
    return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}"


def largest(sizes: Mapping[str, float], most: int) -> list[str]:
    """Return the names of the ``most`` largest values, in their own order."""
    kept = sorted(sizes, key=sizes.__getitem__)[-most:]
    return [name for name in sizes if name in kept]


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the rows 0, 1, ... from the top. Ticks would do so too, at several times the cost."""
    axes.set(yticks=[], ylim=(len(names), -1))
    if len(names) <= _MOST_NAMED:
        across = axes.get_yaxis_transform()
        for row, name in enumerate(names):
            axes.text(
                0, row, f"{shortened(name)}\N{NBSP}", transform=across, ha="right", va="center"
            )
        axes.hlines(range(len(names)), 0, 1, PALE, transform=across, zorder=0)
