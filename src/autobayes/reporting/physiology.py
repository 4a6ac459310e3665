"""The charts of each class's mean wave and spectrum, and of signed patterns on the scalp."""

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from autobayes.reporting import scalp
from autobayes.reporting.charts import STYLE, WIDTH, Chart, largest, legend, shortened
from autobayes.reporting.results import DatasetResults, Row, number

# Okabe and Ito's colours, which most colour-blind readers tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8a8a8a")
_DASHES = ("-", "--", "-.", ":")
_MOST_CURVES = len(_COLOURS)
_MOST_PATTERNS = 4
_FEWEST_SENSORS = 3
# The colour scale reaches at least this far, so that noise stays pale.
_WEAKEST_SCALE = 0.3
_GAP = 1.25


@matplotlib.rc_context(STYLE)
def class_means(results: DatasetResults, protocol: str, view: str) -> Chart | None:
    """Draw each class's mean ``wave`` or ``spectrum``, with a panel for each channel."""
    rows = [row for row in results.rows(protocol, "class_means") if row["view"] == view]
    if not rows:
        return None
    curves: dict[str, dict[str, np.ndarray]] = {}
    for (channel, name), points in _grouped(rows, "channel", "class").items():
        table = [[number(row, key) for row in points] for key in ("at", "mean", "standard_error")]
        curves.setdefault(channel, {})[name] = np.array(table)
    first = next(iter(curves.values()))
    average = np.mean([curve[1] for curve in first.values()], axis=0)
    distances = {name: np.abs(curve[1] - average).sum() for name, curve in first.items()}
    figure = Figure(figsize=(WIDTH, 2.7 + 0.5 * (len(first) > 4)))
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for axes, (channel, by_class) in zip(panels, curves.items(), strict=True):
        for n, name in enumerate(largest(distances, _MOST_CURVES)):
            (at, mean, error), colour = by_class[name], _COLOURS[n]
            axes.fill_between(at, mean - error, mean + error, color=colour, alpha=0.18, lw=0)
            axes.plot(at, mean, _DASHES[n % len(_DASHES)], color=colour, lw=1.1, label=name)
        timed = bool(results.trials.sfreq)
        along = {
            "wave": "s into the trial" if timed else "samples",
            "spectrum": "Hz" if timed else "cycles per sample",
        }
        axes.set_xlabel(f"{shortened(channel, 12)}, {along[view]}")
        axes.margins(x=0)
    panels[0].set_ylabel("Amplitude, in the data's unit" if view == "wave" else "Power density, dB")
    legend(figure)
    return Chart(figure, rows)


@matplotlib.rc_context(STYLE)
def patterns(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw a head for each class and feature, if enough channels have a place on it."""
    places = scalp.places(results.trials)
    rows = [row for row in results.rows(protocol, "patterns") if row["channel"] in places]
    if not rows or len(places) < _FEWEST_SENSORS:
        return None
    strengths = {
        name: sum(number(row, "correlation") ** 2 for row in group)
        for (name,), group in _grouped(rows, "class").items()
    }
    classes = largest(strengths, _MOST_PATTERNS)
    # The heads are drawn class by class, and the file goes view by view.
    rows = [row for name in classes for row in rows if row["class"] == name]
    features = list(_grouped(rows, "view", "feature"))
    at = np.array([places[name] for (name,) in _grouped(rows, "channel")])
    values = np.array([number(row, "correlation") for row in rows]).reshape(-1, len(at))
    radius = max(1.0, float(np.abs(at).max()))
    images, opacity = scalp.maps(at, values, radius)
    reach = max(_WEAKEST_SCALE, float(np.abs(values).max()))

    # All heads share one pair of axes, since each further pair takes as long as a whole chart.
    step = 2 * radius * _GAP
    centres = (np.arange(len(features)) - 1j * np.arange(len(classes))[:, None]).ravel() * step
    figure = Figure(figsize=(2 * WIDTH, 0.45 + 1.4 * len(classes)))
    axes = figure.add_axes((0.1, 0, 0.82, 1 - 0.45 / figure.get_figheight()))
    for centre, image in zip(centres, images, strict=True):
        box = np.repeat([centre.real, centre.imag], 2) + radius * np.array([-1, 1, -1, 1])
        style = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach, "interpolation": "bilinear"}
        shown = axes.imshow(image, alpha=opacity, extent=tuple(box), **style)  # type: ignore[arg-type]
    heads, dots = ((centres[:, None] + points).ravel() for points in (scalp.outline(), at))
    axes.plot(heads.real, heads.imag, color="#333333", lw=0.8)
    axes.plot(dots.real, dots.imag, ".", color="#333333", ms=1.5, mew=0)
    for n, (view, feature) in enumerate(features):
        title = f"{'Wave' if view == 'wave' else 'Power'}\n{feature}"
        axes.text(n * step, step / 2, title, ha="center", va="bottom")
    for n, name in enumerate(classes):
        axes.text(-step / 2, -n * step, f"Class\n{shortened(name, 16)}", ha="right", va="center")
    axes.set(xlim=(-step / 2, (len(features) - 0.5) * step))
    axes.set(ylim=((0.5 - len(classes)) * step, step / 2))
    axes.set_axis_off()
    bar = figure.add_axes((0.93, 0.12, 0.012, 0.7))
    figure.colorbar(shown, cax=bar, label="Correlation", ticks=[-reach, 0, reach], format="%.1f")
    return Chart(figure, rows)


def _grouped(rows: list[Row], *keys: str) -> dict[tuple[str, ...], list[Row]]:
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return groups
