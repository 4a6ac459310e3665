"""What the classes look like, and the signed patterns that the ensemble's decisions follow.

A decoder's weights also serve to cancel noise, so they cannot be read as sources. The covariance of
each feature with its output can (Haufe et al. 2014), whatever the decoder is.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np

from autobayes.data.logits import centred_logs
from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.trials import Trials
from autobayes.evaluation.records import Record
from autobayes.features.views.spectral import band_edges
from autobayes.files import write_csv
from autobayes.model.fold import Fold

_PATTERN_COLUMNS = ("class", "view", "feature", "channel", "pattern", "correlation")
_MEAN_COLUMNS = ("view", "channel", "class", "at", "mean", "standard_error")
# Delta, theta, alpha, beta and gamma, below the mains.
_EEG_BANDS_HZ = (1, 4, 8, 13, 30, 45)
_WINDOW_SECONDS = 0.1
_MOST_WINDOWS = 20
_FEWEST_SAMPLES = 8
# About this many values are read, but never fewer trials than this.
_VALUES, _FEWEST_TRIALS = 2**24, 512
_MOST_POINTS = 160
# Where the mean spectrum lies further below its peak, a filter has left nothing to see.
_SHOWN_DECIBELS = 35


def write_physiology(trials: Trials, folds: list[Fold], out: Path) -> None:
    """Write ``patterns.csv`` and ``class_means.csv``, from test trials. Only signals have rows."""
    patterns: list[Record] = []
    means: list[Record] = []
    if trials.kind == "signal" and trials.x.shape[2] >= _FEWEST_SAMPLES:
        task = np.full((len(trials), len(trials.classes)), np.nan)
        for fold in folds:
            task[fold.split.test] = fold.posteriors("ensemble").task[fold.split.test]
        tested = np.flatnonzero(~np.isnan(task[:, 0]))
        rows = sample_rows(tested, max(_FEWEST_TRIALS, _VALUES // trials.x[0].size))
        patterns, means = physiology(trials, rows, centred_logs(task[rows]))
    write_csv(out / "patterns.csv", patterns or [dict.fromkeys(_PATTERN_COLUMNS)])
    write_csv(out / "class_means.csv", means or [dict.fromkeys(_MEAN_COLUMNS)])


def physiology(
    trials: Trials, rows: np.ndarray, scores: np.ndarray
) -> tuple[list[Record], list[Record]]:
    """Return the patterns of (rows, classes) ``scores``, and the classes' means where they peak.

    A pattern is a feature's change for one standard deviation of a class's score. The features are
    each channel's mean in the time window that follows the scores most, and its power in bands.
    Where people have several classes, all is taken within people, whose offsets would swamp it.
    """
    y, people = trials.y[rows], np.unique(trials.subject[rows], return_inverse=True)[1]
    within = len(np.unique(people * len(trials.classes) + y)) > people.max() + 1
    groups = people if within else np.zeros_like(people)
    channels = trials.channels or tuple(map(str, range(1, trials.x.shape[1] + 1)))
    # With two classes, one pattern is the other's negative.
    counts = np.bincount(y, minlength=2)
    labels = [int(counts.argmin())] if scores.shape[1] == 2 else list(range(scores.shape[1]))
    decisions = _centred(scores[:, labels], groups)
    decisions /= decisions.std(axis=0) + 1e-12
    patterns: list[Record] = []
    means: list[Record] = []
    for view, (names, values) in _features(trials, rows).items():
        centred = _centred(values, groups)
        pattern = np.einsum("nk,ncf->kfc", decisions, centred, optimize=True) / len(rows)
        spread = centred.std(axis=0).T
        correlation = np.divide(pattern, spread, np.zeros_like(pattern), where=spread > 0)
        strongest = int((correlation**2).sum(axis=(0, 2)).argmax())
        patterns += [
            {"class": trials.classes[label], "view": view, "feature": names[f], "channel": channel}
            | {"pattern": pattern[k, f, c], "correlation": correlation[k, f, c]}
            for k, label in enumerate(labels)
            for f in ([strongest] if view == "wave" else range(len(names)))
            for c, channel in enumerate(channels)
        ]
        for c in _telling_channels(correlation[:, strongest]):
            at, curves = _curves(view, np.asarray(trials.x[rows, c], float), trials.sfreq or 1.0)
            for label, (mean, error) in _class_means(curves, y, people, groups).items():
                about = {"view": view, "channel": channels[c], "class": trials.classes[label]}
                points = zip(at, mean, error, strict=True)
                means += [about | {"at": a, "mean": m, "standard_error": e} for a, m, e in points]
    return patterns, means


def _features(trials: Trials, rows: np.ndarray) -> dict[str, tuple[list[str], np.ndarray]]:
    """Return each view's feature names, and its (rows, channels, features) values."""
    n_times, rate = trials.x.shape[2], trials.sfreq or 1.0
    length = max(2, _WINDOW_SECONDS * rate)
    n_windows = int(np.clip(round(n_times / length), 1, _MOST_WINDOWS))
    starts = np.arange(n_windows + 1) * n_times // n_windows
    bands = _bands(trials)
    waves, powers = [], []
    for chunk in chunks(rows, trials.x[0].size):
        x = np.asarray(trials.x[chunk])
        waves.append(np.add.reduceat(x, starts[:-1], axis=2, dtype=float) / np.diff(starts))
        density = _density(x, rate)
        powers.append(np.stack([density[..., at].mean(axis=2) for at in bands.values()], axis=2))
    unit = "s" if trials.sfreq else "samples"
    windows = [f"{low / rate:.3g} to {high / rate:.3g} {unit}" for low, high in pairwise(starts)]
    return {
        "wave": (windows, np.concatenate(waves)),
        "spectrum": (list(bands), _decibels(np.concatenate(powers))),
    }


def _bands(trials: Trials) -> dict[str, slice]:
    """Return the Fourier bins of each band, by its name."""
    n_times, rate = trials.x.shape[2], trials.sfreq or 1.0
    frequencies = np.fft.rfftfreq(n_times, 1 / rate)

    def between(edges: np.ndarray) -> dict[str, slice]:
        unit, bins = "Hz" if trials.sfreq else "per sample", np.searchsorted(frequencies, edges)
        return {
            f"{low:.3g} to {min(high, rate / 2):.3g} {unit}": slice(first, last)
            for (low, high), (first, last) in zip(pairwise(edges), pairwise(bins), strict=True)
            if first < last
        }

    named = between(np.array(_EEG_BANDS_HZ)) if "eeg" in trials.channel_types else {}
    return named or between((band_edges(n_times, trials.sfreq, 5, 2) - 1e-6) * rate / n_times)


def _density(x: np.ndarray, rate: float) -> np.ndarray:
    """Return the one-sided periodogram of the last axis, under a Hann window."""
    taper = np.hanning(x.shape[-1] + 2)[1:-1].astype(x.dtype)
    amplitude = np.abs(np.fft.rfft((x - x.mean(axis=-1, keepdims=True)) * taper)).astype(float)
    return amplitude**2 * (2 / (rate * float(taper @ taper)))


def _decibels(power: np.ndarray) -> np.ndarray:
    """A flat trial would be an outlier without end, so it stays near the channel's others."""
    floor = np.maximum(1e-4 * np.median(power, axis=0), np.finfo(float).tiny)
    return 10 * np.log10(np.maximum(power, floor))


def _group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.stack([values[groups == group].mean(axis=0) for group in np.unique(groups)])


def _centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    # Less the first row, what is constant is exactly zero, and not rounding noise.
    values = values - values[0]
    return values - _group_means(values, groups)[groups]


def _telling_channels(correlation: np.ndarray) -> list[int]:
    """Return the strongest channel of (classes, channels), and the other pole or the runner-up."""
    row = correlation[np.abs(correlation).max(axis=1).argmax()]
    first, *others = np.argsort(-np.abs(row)).tolist()
    opposite = [c for c in others if row[c] * row[first] < -(row[first] ** 2) / 3]
    return [first, *(opposite or others)[:1]]


def _curves(view: str, x: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the times or frequencies, and the (trials, points) curves of one channel."""
    at: np.ndarray = np.arange(x.shape[1]) / rate
    if view == "spectrum":
        at, x = np.fft.rfftfreq(x.shape[1], 1 / rate)[1:], _decibels(_density(x, rate)[:, 1:])
        level = x.mean(axis=0)
        shown = np.flatnonzero(level >= level.max() - _SHOWN_DECIBELS)
        at, x = at[shown[0] : shown[-1] + 1], x[:, shown[0] : shown[-1] + 1]
    firsts = np.arange(0, len(at), -(-len(at) // _MOST_POINTS))
    sizes = np.diff(firsts, append=len(at))
    return np.add.reduceat(at, firsts) / sizes, np.add.reduceat(x, firsts, axis=1) / sizes


def _class_means(
    curves: np.ndarray, y: np.ndarray, people: np.ndarray, groups: np.ndarray
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Return each class's mean over people, and its standard error, which one person lacks.

    What a person has in common over their classes is no part of it (Cousineau 2005).
    """
    curves = _centred(curves, groups) + curves.mean(axis=0)
    result = {}
    for label in np.unique(y).tolist():
        each = _group_means(curves[y == label], people[y == label])
        spread = each.std(axis=0, ddof=1) if len(each) > 1 else np.full(curves.shape[1], np.nan)
        result[label] = each.mean(axis=0), spread / np.sqrt(len(each))
    return result
