"""The controls ``eyes`` and ``mains``, which see an artefact in the signals as they were read."""

from collections.abc import Iterator, Sequence

import numpy as np

from autobayes.data.scaling import chunks
from autobayes.data.sensors import UNKNOWN_TYPE, standard_names
from autobayes.data.trials import Trials
from autobayes.evaluation.controls.adjusting import Audit
from autobayes.evaluation.controls.learners import out_of_fold, steady_discriminant
from autobayes.evaluation.verdict import ControlResult

# In each list, the first entry of which the cap has any electrode is taken.
_LEFT_AND_RIGHT = (
    (("F7", "AF7", "F9", "AF9"), ("F8", "AF8", "F10", "AF10")),
    (("Fp1",), ("Fp2",)),
)
_ABOVE = (("Fp1", "Fp2", "Fpz"), ("AF7", "AF8"), ("AF3", "AF4"))
_BEHIND = (("Fz",), ("F1", "F2", "F3", "F4"), ("FCz", "Cz"))
_BIN_SECONDS = 0.2
_FEWEST_BINS, _MOST_BINS = 4, 25
# In median deviations. Beyond it, a wave is tamed as an outlier.
_LARGE = 3
_MAINS_HZ = (50, 60)
# A line is set against the spectrum this many Fourier bins to either side, beyond its own peak.
_BESIDE = 3
# A line that is usually this many times as strong is hum and little else.
_DOMINANT = 10


def eye_control(audit: Audit, signals: Trials) -> Iterator[ControlResult]:
    """Yield the control that sees the slow waves in which gaze and blinks show most."""
    if len(derivations := eye_derivations(signals)):
        waves = _slow_waves(signals, derivations)
        yield audit.judge("eyes", out_of_fold(audit.cases, waves, steady_discriminant))
    elif "eeg" in signals.channel_types:
        audit.unchecked["eyes"] = "the recording has no EOG, and no channel near the eyes"


def mains_control(audit: Audit, signals: Trials) -> Iterator[ControlResult]:
    """Yield the control that sees how far the lines at 50 and 60 Hz stand out in each channel."""
    if not signals.sfreq:
        if set(signals.channel_types) - {UNKNOWN_TYPE}:
            audit.unchecked["mains"] = "the sampling rate is not known"
        return
    # At a lower rate the signals cannot hold the line.
    lines = np.array([hz for hz in _MAINS_HZ if 2 * hz < signals.sfreq]) / signals.sfreq
    if len(lines) and lines[0] * signals.x.shape[2] < 2 * _BESIDE:
        audit.unchecked["mains"] = "the trials are too short to tell a line from its neighbours"
    elif len(lines):
        heights = _line_heights(signals, lines)
        yield audit.judge("mains", out_of_fold(audit.cases, heights, steady_discriminant))


def eye_derivations(trials: Trials) -> np.ndarray:
    """Return (derivations, channels) weights: any EOG, left less right, and front less behind."""
    names = standard_names(trials.channels)

    def mean_of(wanted: Sequence[str]) -> np.ndarray:
        found = np.isin(names, wanted)
        return found / max(1, found.sum())

    def first_of(choices: Sequence[Sequence[str]]) -> np.ndarray:
        return next((w for w in map(mean_of, choices) if w.any()), np.zeros(len(names)))

    # A bipolar channel from the forehead is such a derivation already.
    ready = [
        kind == "eog" or (name.startswith("Fp") and "-" in name)
        for name, kind in zip(names, trials.channel_types, strict=True)
    ]
    derivations = list(np.eye(len(names))[ready])
    sides = ((mean_of(left), mean_of(right)) for left, right in _LEFT_AND_RIGHT)
    derivations += [left - right for left, right in sides if left.any() and right.any()][:1]
    if (above := first_of(_ABOVE)).any():
        derivations.append(above - first_of(_BEHIND))
    return np.array(derivations)


def _slow_waves(trials: Trials, derivations: np.ndarray) -> np.ndarray:
    """Return the derivations' means in time bins, with outliers tamed, and their log sizes."""
    n_times = trials.x.shape[2]
    n_bins = round(n_times / trials.sfreq / _BIN_SECONDS) if trials.sfreq else _MOST_BINS
    n_bins = min(n_times, int(np.clip(n_bins, _FEWEST_BINS, _MOST_BINS)))
    bins = np.eye(n_bins)[np.arange(n_times) * n_bins // n_times]
    means = derivations @ _projected(trials, bins / bins.sum(axis=0))
    level = means.mean(axis=2, keepdims=True)
    waves = np.concatenate([means - level, level], axis=2).reshape(len(trials), -1)
    waves -= np.median(waves, axis=0)
    typical = np.median(np.abs(waves), axis=0)
    waves = np.tanh(waves / (_LARGE * np.where(typical > 0, typical, 1)))
    sizes = np.c_[means.std(axis=2), np.abs(np.diff(means)).max(axis=2, initial=0)]
    return np.c_[waves, _logs(sizes)]


def _line_heights(trials: Trials, lines: np.ndarray) -> np.ndarray:
    """Return each channel's log power at ``lines``, which are in cycles per sample.

    Unless the hum dominates there, it is taken relative to the spectrum beside it, so that muscle
    activity does not pass for hum. The trough that a notch filter leaves is none either.
    """
    n_times = trials.x.shape[2]
    cycles = lines[:, None] + np.array([0, -_BESIDE, _BESIDE]) / n_times
    waves = np.hanning(n_times) * np.exp(2j * np.pi * cycles.reshape(-1, 1) * np.arange(n_times))
    # A large offset would leak into every bin.
    waves -= waves.mean(axis=1, keepdims=True)
    parts = _projected(trials, np.r_[waves.real, waves.imag].T)
    power = np.square(parts).reshape(*parts.shape[:2], 2, *cycles.shape).sum(axis=2)
    line = _logs(power[..., 0])
    height = np.maximum(line - _logs(power[..., 1:].mean(axis=-1)), 0)
    dominant = np.median(height, axis=0) > np.log(_DOMINANT)
    return np.where(dominant, line, height).reshape(len(trials), -1)


def _projected(trials: Trials, basis: np.ndarray) -> np.ndarray:
    """Return the signals times a (times, components) matrix, a chunk of trials at a time."""
    pieces = chunks(np.arange(len(trials)), trials.x[0].size)
    products = [trials.x[rows[0] : rows[-1] + 1] @ basis.astype(np.float32) for rows in pieces]
    return np.concatenate(products, dtype=float)


def _logs(sizes: np.ndarray) -> np.ndarray:
    """A flat trial would be an outlier without end, so it stays near the others."""
    return np.log(sizes + 1e-3 * np.median(sizes, axis=0) + np.finfo(float).tiny)
