"""What the classes look like, and the signed patterns that the ensemble's decisions follow.

A decoder's weights also serve to cancel noise, so they cannot be read as sources. The covariance of
each feature with its output can (Haufe et al. 2014), whatever the decoder is.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from autobayes.data.bouts import codes_of
from autobayes.data.design import group_means, is_between_people
from autobayes.data.logits import centred_logs
from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.metrics import decibels
from autobayes.evaluation.ranges import in_ranges
from autobayes.evaluation.records import Record, write_table
from autobayes.evaluation.statistics import TINY
from autobayes.features.views.spectral import band_edges
from autobayes.model.fold import Fold
from autobayes.reading.channels import numbered

FEWEST_SAMPLES = 8
_PATTERN_COLUMNS = ("class", "view", "feature", "channel", "pattern", "correlation")
_MEAN_COLUMNS = ("view", "channel", "class", "at", "mean", "standard_error")
# Delta, theta, alpha, beta and gamma, below the mains.
_EEG_BANDS_HZ = (1, 4, 8, 13, 30, 45)
_N_BANDS = 6
_WINDOW_SECONDS = 0.1
_MOST_WINDOWS = 20
# About this many values are read, but never fewer trials than this.
_VALUES, _FEWEST_TRIALS = 2**24, 512
_MOST_POINTS = 160
# Where the mean spectrum lies further below its peak, a filter has left nothing to see.
_SHOWN_DECIBELS = 35


def write_physiology(trials: Trials, folds: list[Fold], out: Path) -> None:
    """Write ``patterns.csv`` and ``class_means.csv``, from test trials. Only signals have rows."""
    (trials, folds), patterns, means = in_ranges(trials, folds), list[Record](), list[Record]()
    if trials.kind == "signal" and trials.x.shape[2] >= FEWEST_SAMPLES:
        cases = Cases(trials, (), [fold.split.test for fold in folds], single_trials=True)
        answers = cases.pick(fold.posteriors("ensemble").task for fold in folds)
        first = np.unique(cases.row, return_index=True)[1]
        kept = sample_rows(first, max(_FEWEST_TRIALS, _VALUES // trials.x[0].size))
        patterns, means = physiology(trials, cases.row[kept], centred_logs(answers[kept]))
    write_table(out / "patterns.csv", patterns, _PATTERN_COLUMNS)
    write_table(out / "class_means.csv", means, _MEAN_COLUMNS)


def physiology(
    trials: Trials, rows: np.ndarray, scores: np.ndarray
) -> tuple[list[Record], list[Record]]:
    """Return the patterns of (rows, classes) ``scores``, and the classes' means where they peak.

    A pattern is a feature's change for one standard deviation of a class's score. The features are
    each channel's mean in the time window that follows the scores most, and its power in bands.
    Where people have several classes, all is taken within people, whose offsets would swamp it.
    """
    y, people = trials.y[rows], codes_of(trials.subject[rows])
    groups = people * (not is_between_people(y, trials.subject[rows]))
    channels = trials.channels or numbered(trials.x.shape[1])
    # With two classes, one pattern is the other's negative.
    labels = [np.bincount(y).argmin()] if scores.shape[1] == 2 else range(scores.shape[1])
    decisions = _centred(scores[:, labels], groups)
    decisions /= decisions.std(axis=0) + TINY
    patterns, means = [], []
    for view, names, values in _features(trials, rows):
        centred = _centred(values, groups)
        pattern = np.tensordot(decisions.T, centred, 1).mT / len(rows)
        correlation = pattern / (centred.std(axis=0).T + TINY**2)
        strongest = np.square(correlation).sum(axis=(0, 2)).argmax()
        patterns += [
            (trials.classes[labels[k]], view, names[f], channels[c], value, correlation[k, f, c])
            for (k, f, c), value in np.ndenumerate(pattern)
            if view != "wave" or f == strongest
        ]
        for c in np.argsort(-abs(correlation[:, strongest]).max(axis=0))[:2]:
            at, curves = _curves(view, np.asarray(trials.x[rows, c], float), trials.sfreq or 1)
            # What a person has in common over their classes is no error (Cousineau 2005).
            curves = _centred(curves, groups) + curves.mean(axis=0)
            for label in np.unique(y):
                each = group_means(curves[y == label], codes_of(people[y == label]))
                error = each.std(axis=0) / np.sqrt(len(each) - 1 or np.nan)
                points = zip(at, each.mean(axis=0), error, strict=True)
                means += [(view, channels[c], trials.classes[label], *point) for point in points]
    return _records(_PATTERN_COLUMNS, patterns), _records(_MEAN_COLUMNS, means)


def bands(trials: Trials, edges: Sequence[float] = ()) -> dict[str, slice]:
    """Return the Fourier bins of each band by its name. By default, they cover all frequencies."""
    n_times, rate = trials.x.shape[2], trials.sfreq or 1
    per_bin, unit = rate / n_times, "Hz" if trials.sfreq else "per sample"
    edges = edges or (0, *per_bin * band_edges(n_times, trials.sfreq, _N_BANDS, 2)[1:])
    bins = np.searchsorted(per_bin * np.arange(n_times // 2 + 1), edges)
    return {
        f"{low:.3g} to {min(high, rate / 2):.3g} {unit}": slice(first, last)
        for (low, high), (first, last) in zip(pairwise(edges), pairwise(bins), strict=True)
        if first < last
    }


def _features(trials: Trials, rows: np.ndarray) -> Iterator[tuple[str, list[str], np.ndarray]]:
    """Yield each view with its features' names, and their (rows, channels, features) values."""
    n_times, rate = trials.x.shape[2], trials.sfreq or 1
    n_windows = int(np.clip(round(n_times / max(2, _WINDOW_SECONDS * rate)), 1, _MOST_WINDOWS))
    starts = np.arange(n_windows + 1) * n_times // n_windows
    named = ("eeg" in trials.channel_types and bands(trials, _EEG_BANDS_HZ)) or bands(trials)
    waves, powers = [], []
    for chunk in chunks(rows, trials.x[0].size):
        x = np.asarray(trials.x[chunk])
        waves.append(np.add.reduceat(x, starts[:-1], axis=2, dtype=float) / np.diff(starts))
        density = _density(x, rate)
        powers.append(np.stack([density[..., at].mean(axis=2) for at in named.values()], axis=2))
    unit = "s" if trials.sfreq else "samples"
    windows = [f"{low:.3g} to {high:.3g} {unit}" for low, high in pairwise(starts / rate)]
    yield "wave", windows, np.concatenate(waves)
    yield "spectrum", list(named), _levels(np.concatenate(powers))


def _density(x: np.ndarray, rate: float) -> np.ndarray:
    """Return the one-sided periodogram of the last axis, under a Hann window."""
    taper = np.hanning(x.shape[-1] + 2)[1:-1].astype(x.dtype)
    amplitude = np.abs(np.fft.rfft((x - x.mean(axis=-1, keepdims=True)) * taper)).astype(float)
    return amplitude**2 * (2 / (rate * float(taper @ taper)))


def _levels(power: np.ndarray) -> np.ndarray:
    """Return dB. A flat trial would be an outlier without end, so it stays near the others."""
    floor = 1e-4 * np.median(power, axis=0) + np.finfo(float).tiny
    return np.asarray(decibels(np.maximum(power, floor)))


def _centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    # Less the first row, what is constant is exactly zero, and not rounding noise.
    flat = (values - values[0]).reshape(len(values), -1)
    return np.reshape(flat - group_means(flat, groups)[groups], values.shape)


def _curves(view: str, x: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the times or frequencies, and the (trials, points) curves of one channel."""
    at: np.ndarray = np.arange(x.shape[1]) / rate
    if view == "spectrum":
        at, x = np.fft.rfftfreq(x.shape[1], 1 / rate)[1:], _levels(_density(x, rate)[:, 1:])
        level = x.mean(axis=0)
        shown = np.flatnonzero(level >= level.max() - _SHOWN_DECIBELS)
        at, x = at[shown[0] : shown[-1] + 1], x[:, shown[0] : shown[-1] + 1]
    merged = group_means(np.c_[at, x.T], np.arange(len(at)) // (len(at) // _MOST_POINTS + 1))
    return merged[:, 0], merged[:, 1:].T


def _records(columns: Sequence[str], rows: Sequence[tuple]) -> list[Record]:
    return [dict(zip(columns, row, strict=True)) for row in rows]
