"""A label that was recorded beside the signal, such as a goniometer's angle."""

from dataclasses import replace

import numpy as np

from autobayes.features.measurement import MOST_GRADES, numbers_of
from autobayes.reading import limits
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Events, Recording

MEASURED = "the measurement to predict"


def with_measurement(recording: Recording, column: str, options: InputOptions) -> Recording | None:
    """Take a column or a channel as the label of every sample, or return None if it holds classes.

    Classes last for a window, or are pulses among zeros. A measurement changes within most windows.
    Each stretch between breaks becomes one event, which is later cut into windows.
    """
    if options.target == "classes" or not (options.target or options.required):
        return None
    if column in recording.vectors:
        values = numbers_of(recording.vectors[column])
    else:
        values = np.asarray(recording.pick([column]).x, float)[0, 0]
        evidence = {name: kind for name, kind in recording.evidence.items() if name != column}
        excluded = {**recording.excluded, column: MEASURED}
        recording = replace(recording, excluded=excluded, evidence=evidence)
    known = values[np.isfinite(values)]
    starts = np.flatnonzero(np.diff(known, prepend=np.nan))
    n_values, lasting = len(np.unique(known[starts])), np.diff(starts, append=len(known))
    if not options.target and n_values <= limits.MOST_CLASSES:
        length = np.ptp(options.window or (0,)) * recording.rate
        # Of pulses, every other run is zero.
        if (
            n_values <= MOST_GRADES
            or 2 * np.median(lasting) >= length
            or np.mean(known[starts] == 0) > 1 / 3
        ):
            return None

    def measure(starts: np.ndarray, length: float) -> np.ndarray:
        ends = np.rint((starts + length) * recording.rate).astype(int).clip(1, len(values))
        size = round(length * recording.rate) if options.label_at == "mean" else 1
        labels = np.array([values[max(0, end - size) : end].mean() for end in ends])
        return np.where(np.isfinite(labels), np.char.mod("%.9g", labels), "")

    borders = recording.segments() / recording.rate
    stretches = Events.of([MEASURED] * (len(borders) - 1), borders[:-1], np.diff(borders))
    return replace(recording, events=stretches, measure=measure, per_sample=True).noting(
        f"Each window's label is the {options.label_at or 'last'} value of '{column}' in it."
    )
