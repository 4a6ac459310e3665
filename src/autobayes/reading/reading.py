"""What one file gave for training, and the spec that all of them add up to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.reading.batch import Batch
from autobayes.reading.channels import numbered
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.sheet import classify

_TRIALS_SAMPLED = 200


@dataclass(frozen=True)
class Reading:
    """A file's trials, and what of their making new data must repeat.

    ``events`` maps the file's events or labels to classes. ``tmin`` is where epochs start.
    ``windows`` says that the trials are stretches of a file with one label. ``offered`` names
    the channels that the file had, and ``metadata`` the columns of an epochs file.
    """

    trials: Trials
    file: Path
    events: Mapping[str, str] = field(default_factory=dict)
    tmin: float | None = None
    windows: bool = False
    label: str | None = None
    subject: str | None = None
    array_sfreq: float | None = None
    offered: Sequence[str] = ()
    metadata: Sequence[str] = ()

    @classmethod
    def of(cls, batch: Batch, trials: Trials, options: InputOptions) -> "Reading":
        """Describe trials that came ready cut."""
        return cls(
            trials=trials,
            file=batch.path,
            events=classes_of(batch.labels.tolist(), options.classes),
            tmin=batch.tmin,
            label=batch.label_column,
            subject=batch.subject_column,
            array_sfreq=batch.sfreq if batch.tmin is None else None,
        )


def classes_of(names: Sequence[str], classes: Mapping[str, str] | None) -> dict[str, str]:
    """Return the class of each event that has one."""
    distinct = sorted(set(names))
    labels = classify(distinct, classes)[0].tolist()
    return {name: label for name, label in zip(distinct, labels, strict=True) if label}


def spec_of(trials: Trials, readings: Sequence[Reading], options: InputOptions) -> InputSpec:
    """Describe how the joined ``trials`` were read."""
    readings = [reading for reading in readings if len(reading.trials)]
    events: dict[str, str] = {}
    for reading in readings:
        for name, label in reading.events.items():
            events[name] = label if events.get(name, label) == label else ""
    unnamed = trials.channels == numbered(trials.x.shape[1])
    first = readings[0]
    shared = {
        "shape": trials.x.shape[1:],
        "classes": trials.classes,
        "channels": None
        if unnamed and not (options.channels or options.ignore)
        else trials.channels,
        "label": first.label or options.label,
        "subject": first.subject or options.subject,
        "events": dict(sorted(events.items())),
        "nuisances": tuple(trials.nuisances)[1:],
    }
    if trials.kind == "table":
        return InputSpec.parse({"kind": "table", **shared})
    length = trials.x.shape[2] / (trials.sfreq or 1.0)
    windows = all(reading.windows for reading in readings)
    signal = {
        "sfreq": trials.sfreq,
        "band": options.band if options.band and any(options.band) else None,
        "window": options.window or _epochs_window(readings, length, trials.sfreq or 1.0),
        "step": (options.step or length) if windows else None,
        "recorded_sfreq": options.recorded_sfreq or first.array_sfreq,
        "variable": options.variable,
        "axes": options.axes,
        "amplitude": amplitude_of(trials.x),
    }
    return InputSpec.parse({"kind": "signal", **shared, **signal})


def amplitude_of(x: np.ndarray) -> float | None:
    """Return the median spread of a channel within a trial, or None if that is zero."""
    sampled = x[:: len(x) // _TRIALS_SAMPLED + 1].astype(np.float64)
    return float(f"{np.median(sampled.std(axis=2)):.3g}") or None


def _epochs_window(
    readings: Sequence[Reading], length: float, sfreq: float
) -> tuple[float, float] | None:
    starts = sorted((r.tmin, r.file) for r in readings if r.tmin is not None)
    if not starts:
        return None
    (earliest, one), (latest, other) = starts[0], starts[-1]
    if latest - earliest > 1 / sfreq:
        raise UserError(
            f"The trials in {one} start at {earliest:g} s, and those in {other} at {latest:g} s. "
            "Set a `window` that both cover."
        )
    return earliest, earliest + length
