"""The charts of each class's mean wave and spectrum, and of signed patterns on the scalp."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from autobayes.evaluation.records import Record
from autobayes.reporting import scalp
from autobayes.reporting.plotting import (
    COLOURS,
    STYLE,
    WIDTH,
    Chart,
    largest,
    line_chart,
    shortened,
)
from autobayes.reporting.results import DatasetResults

_MOST_PATTERNS = 4
# The colour scale reaches at least this far, so that noise stays pale.
_WEAKEST_SCALE = 0.3
# From one head's centre to the next: in radii, and in inches.
_STEP, _INCHES = 2.5, 1.4
# Each view's vertical axis, and its horizontal one without and with a sampling rate.
_AXES = {
    "wave": ("Amplitude, in the data's unit", "Samples", "Seconds into the trial"),
    "spectrum": ("Power density, dB", "Cycles per sample", "Hz"),
}


def class_means(results: DatasetResults, protocol: str, view: str) -> Chart | None:
    """Draw each class's mean ``wave`` or ``spectrum``, with a panel for each channel."""
    rows = [row for row in results.rows(protocol, "class_means") if row["view"] == view]
    if not rows:
        return None
    panels = {
        channel: {
            name: np.transpose([(row["at"], row["mean"], row["standard_error"]) for row in points])
            for name, points in _grouped(own, "class").items()
        }
        for channel, own in _grouped(rows, "channel").items()
    }
    first = panels[rows[0]["channel"]]
    average = np.mean([curve[1] for curve in first.values()], axis=0)
    shown = largest({name: abs(c[1] - average).sum() for name, c in first.items()}, len(COLOURS))
    panels = {channel: {name: own[name] for name in shown} for channel, own in panels.items()}
    y_label, *x_labels = _AXES[view]
    return Chart(line_chart(panels, x_labels[bool(results.trials.sfreq)], y_label), rows)


@matplotlib.rc_context(STYLE)
def patterns(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw a head for each class and feature, if enough channels have a place on it."""
    rows = results.rows(protocol, "patterns")
    places = scalp.places(results.trials) if rows else {}
    by_class = _grouped([r for r in rows if r["channel"] in places], "class")
    if not by_class or len(places) <= 2:
        return None
    strengths = {name: sum(r["correlation"] ** 2 for r in own) for name, own in by_class.items()}
    classes = largest(strengths, _MOST_PATTERNS)
    rows = [row for name in classes for row in by_class[name]]
    features = _grouped(rows, "feature")
    at = np.array([places[name] for name in _grouped(rows, "channel")])
    at /= max(1, abs(at).max())
    values = np.reshape([row["correlation"] for row in rows], (-1, len(at)))
    images, opacity = scalp.maps(at, values)
    reach = max(_WEAKEST_SCALE, abs(values).max())

    # All heads share one pair of axes, since each further pair takes as long as a whole chart.
    centres = _STEP * (np.arange(len(features)) - 1j * np.arange(len(classes))[:, None])
    figure = Figure(figsize=(2 * WIDTH, _INCHES * len(classes) + 1), layout="constrained")
    axes = figure.subplots()
    for centre, image in zip(centres.flat, images, strict=True):
        box = centre.real - 1, centre.real + 1, centre.imag - 1, centre.imag + 1
        shown = axes.imshow(image, "RdBu_r", vmin=-reach, vmax=reach, alpha=opacity, extent=box)
    for points, style in ((scalp.outline(), "k-"), (at, "k.")):
        drawn = np.add.outer(centres, points).ravel()
        axes.plot(drawn.real, drawn.imag, style, ms=1)
    for centre, (feature, own) in zip(centres[0], features.items(), strict=True):
        title = f"{'Wave' if own[0]['view'] == 'wave' else 'Power'}\n{feature}"
        axes.text(centre.real, _STEP / 2, title, ha="center", va="bottom")
    for centre, name in zip(centres[:, 0], classes, strict=True):
        axes.text(-_STEP / 2, centre.imag, f"Class\n{shortened(name)}", ha="right", va="center")
    axes.autoscale()
    axes.set_axis_off()
    figure.colorbar(shown, label="Correlation", ticks=[-reach, 0, reach], format="%.1f")
    return Chart(figure, rows)


def _grouped(rows: Sequence[Record], key: str) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {}
    for row in rows:
        groups.setdefault(row[key], []).append(row)
    return groups
