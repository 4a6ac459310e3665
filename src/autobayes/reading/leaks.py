"""Warnings of what would make the scores on new people too high, whatever its source."""

from typing import Any

import numpy as np

from autobayes.data.copies import find_copies
from autobayes.data.trials import WARNING, Trials
from autobayes.errors import some
from autobayes.reading.channels import numbered
from autobayes.reading.recording import AT_ONCE

_N_TRIALS = (200, 2000)
_FEWEST_PER_CLASS = 4
_GIVES_AWAY = 0.97
_MOST_CODES = 32
_MOST_MARKERS = 8


def leak_warnings(trials: Trials) -> list[str]:
    """Name the channels or columns that give the class away, and the people who share trials."""
    warnings = []
    names = _giving_away(trials)
    # A task that many channels solve is merely easy.
    if 0 < len(names) <= max(1, min(_MOST_MARKERS, trials.x.shape[1] // 2)):
        what = "column" if trials.kind == "table" else "channel"
        warnings.append(
            f"{WARNING}a single {what} gives a class away: {some(names)}. If that is a marker, "
            "a clock or the stimulus, the scores mean nothing. Leave it out with --ignore."
        )
    if (copies := find_copies(trials)).shared:
        warnings.append(
            f"{WARNING}some subjects have identical trials: {copies.named()}. They are taken for "
            "one person, and stay on one side of every split. Check the files."
        )
    return warnings


def _giving_away(trials: Trials) -> list[str]:
    """Try each channel's simplest features in a nearest-neighbour rule, across people."""
    most = np.clip(2 * AT_ONCE // trials.x[0].size, *_N_TRIALS)
    rows = np.random.default_rng(0).permutation(len(trials))[:most]
    x, y = np.asarray(trials.x[rows]), np.unique(trials.y[rows], return_inverse=True)[1]
    person = np.unique(trials.subject[rows], return_inverse=True)[1]
    half = (person if person.any() else np.arange(len(y))) % 2 == 0
    features = [x] if x.ndim == 2 else [x.mean(2), x.max(2), x.min(2), x.std(2), x[..., 0]]
    # Among many columns, some would separate a few trials by chance.
    bits = len(y) * np.log2(y.max() + 1) - np.log2(len(features) * x.shape[1])
    if np.bincount(y).min() < _FEWEST_PER_CLASS or bits < 12 or half.all():
        return []
    names = trials.channels or numbered(x.shape[1])
    return [n for at, n in enumerate(names) if any(_tells(f[:, at], y, half) for f in features)]


def _tells(values: np.ndarray, y: np.ndarray, half: np.ndarray) -> Any:
    guess = np.empty_like(y)
    for known in (half, ~half):
        ranked = np.sort(values[known]).astype(float)
        nearest = ((ranked[1:] + ranked[:-1]) / 2).searchsorted(values[~known])
        guess[~known] = y[known][values[known].argsort(kind="stable")][nearest]
    hits, sizes = (np.bincount(y, weights) for weights in (guess == y, None))
    # A code may mark just one class of several. So may a posture, but not with a few exact values.
    is_code = len(set(values)) <= min(_MOST_CODES, len(y) / 4) and sizes.mean() >= 10
    is_marked = hits >= _GIVES_AWAY * np.maximum(sizes, np.bincount(guess, minlength=len(sizes)))
    return (hits / sizes).mean() >= _GIVES_AWAY or (is_code and is_marked.any())
