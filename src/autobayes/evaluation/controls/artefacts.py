"""The controls ``eyes`` and ``mains``, which see an artefact in the signals as they were read."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from autobayes.data.scaling import bin_means, chunks
from autobayes.data.sensors import UNKNOWN_TYPE, standard_names
from autobayes.data.trials import Trials
from autobayes.evaluation.controls.adjusting import Audit
from autobayes.evaluation.controls.learners import out_of_fold, steady_discriminant
from autobayes.evaluation.verdict import ControlResult

# Left less right for the gaze, and front less behind for blinks. In each list, the first entry of
# which the cap has any electrode is taken.
_LEFT, _RIGHT = ("F7 AF7 F9 AF9", "Fp1"), ("F8 AF8 F10 AF10", "Fp2")
_ABOVE, _BEHIND = ("Fp1 Fp2 Fpz", "AF7 AF8", "AF3 AF4"), ("Fz", "F1 F2 F3 F4", "FCz Cz")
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
    if not len(derivations := eye_derivations(signals)):
        if "eeg" in signals.channel_types:
            audit.unchecked["eyes"] = "the recording has no EOG, and no channel near the eyes"
        return
    derived, n_times = _by_chunk(signals, lambda x: derivations @ x), signals.x.shape[2]
    n_bins = n_times / signals.sfreq / _BIN_SECONDS if signals.sfreq else _MOST_BINS
    n_bins = round(np.clip(n_bins, _FEWEST_BINS, _MOST_BINS))
    means = bin_means(derived, n_bins).reshape(len(derived), -1, len(derivations)).mT
    control = audit.judge("eyes", out_of_fold(audit.cases, _tamed(means), steady_discriminant))
    # Even white noise keeps bins / samples of its power in the bins' means.
    if 2 * n_times * means.var() < means.shape[2] * derived.var() and not control.confound:
        audit.unchecked["eyes"] = "the slow waves were filtered out before the signals were read"
    else:
        yield control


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

    def mean_of(choices: Sequence[str]) -> np.ndarray:
        found = max((np.isin(names, choice.split()) for choice in choices), key=np.any)
        return found / max(1, found.sum())

    # A bipolar channel from the forehead is such a derivation already.
    ready = [
        kind == "eog" or (name.startswith("Fp") and "-" in name)
        for name, kind in zip(names, trials.channel_types, strict=True)
    ]
    left, right, above, behind = map(mean_of, (_LEFT, _RIGHT, _ABOVE, _BEHIND))
    derivations = np.vstack([np.eye(len(names)), left - right, above - behind])
    return np.compress(np.r_[ready, left.any() & right.any(), above.any()], derivations, axis=0)


def _tamed(means: np.ndarray) -> np.ndarray:
    """Return (trials, derivations, bins) means with outliers tamed, and their log sizes."""
    level = means.mean(axis=2, keepdims=True)
    waves = np.concatenate([means - level, level], axis=2).reshape(len(means), -1)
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
    basis = np.r_[waves.real, waves.imag].T.astype(np.float32)
    parts = _by_chunk(trials, lambda x: x @ basis)
    power = np.square(parts).reshape(*parts.shape[:2], 2, *cycles.shape).sum(axis=2)
    line = _logs(power[..., 0])
    height = np.maximum(line - _logs(power[..., 1:].mean(axis=-1)), 0)
    dominant = np.median(height, axis=0) > np.log(_DOMINANT)
    return np.where(dominant, line, height).reshape(len(trials), -1)


def _by_chunk(trials: Trials, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    pieces = chunks(np.arange(len(trials)), trials.x[0].size)
    return np.concatenate([function(trials.x[rows]) for rows in pieces], dtype=float)


def _logs(sizes: np.ndarray) -> np.ndarray:
    """A flat trial would be an outlier without end, so it stays near the others."""
    return np.log(sizes + 1e-3 * np.median(sizes, axis=0) + np.finfo(float).tiny)
