"""Which channels and bands a protocol's ensembles rely on, and how far their confidence holds."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from autobayes.data.scaling import chunks
from autobayes.data.selection import class_balance
from autobayes.data.trials import Trials
from autobayes.evaluation.metrics import confidence_bins
from autobayes.evaluation.records import Record
from autobayes.features.views.spectral import band_edges
from autobayes.files import write_csv
from autobayes.model.ensemble import Ensemble
from autobayes.model.fold import Fold

_Swap = Callable[[np.ndarray, np.ndarray], np.ndarray]
_N_BANDS = 6
_MOST_GROUPS = 64
# All folds together predict about this many values, on a number of trials within these limits.
_VALUES = 2**21
_TRIALS = (80, 640)
# Of many parts, only this many get more than a first look, on a quarter of the trials.
_CONTENDERS = 16


def write_importance(
    trials: Trials, folds: list[Fold], permute: bool, seed: int, out: Path
) -> None:
    """Write ``reliability.csv`` and ``importance.csv``. Nothing is chosen by either."""
    rng = np.random.default_rng(seed)
    tested = [(fold.split.test, fold) for fold in folds]
    y = np.concatenate([trials.y[rows] for rows, _ in tested])
    task = np.concatenate([fold.posteriors("ensemble").task[rows] for rows, fold in tested])
    write_csv(out / "reliability.csv", _reliability(y, task))
    swaps = list(_swaps(trials)) if permute and trials.kind != "image" else []
    # The lower limit gives way in a small study, where it would cost more than the training.
    fewest = min(_TRIALS[0], len(trials) // 3)
    n_trials = np.clip(_VALUES // (trials.x[0].size * (len(swaps) + 1)), fewest, _TRIALS[1])
    size = max(len(trials.classes), -(-int(n_trials) // len(folds)))
    losses = [
        _losses(fold.ensemble(), trials, *_pairs(trials, rows, size, rng), swaps)
        for rows, fold in (tested if swaps else [])
    ]
    rows = [
        {"kind": kind, "name": name, "probability_lost": np.mean([fold[n] for fold in losses])}
        for n, (kind, name, _) in enumerate(swaps)
    ]
    write_csv(out / "importance.csv", rows or [dict.fromkeys(("kind", "name", "probability_lost"))])


def _reliability(y: np.ndarray, task: np.ndarray) -> list[Record]:
    bins, right = confidence_bins(task), task.argmax(axis=1) == y
    return [
        {
            "confidence": task[at].max(axis=1).mean(),
            "accuracy": right[at].mean(),
            "trials": at.sum(),
        }
        for at in (bins == number for number in np.unique(bins))
    ]


def _pairs(
    trials: Trials, rows: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``size`` of ``rows``, with the classes in turn, and a donor for each.

    A donor has another class. It is the same subject's where they have one, so that only what tells
    the classes apart is lost.
    """
    rows = rng.permutation(rows)
    y, subject, turn = trials.y[rows], trials.subject[rows], np.empty(len(rows))
    for label in np.unique(y):
        turn[y == label] = np.arange((y == label).sum())
    chosen, donors = np.argsort(turn, kind="stable")[:size], []
    for n in chosen:
        other = y != y[n]
        pools = (rows[other & (subject == subject[n])], rows[other])
        # A test set may hold one class, such as a single patient's.
        pool = next((pool for pool in pools if len(pool)), None)
        donors.append(rng.choice(np.flatnonzero(trials.y != y[n]) if pool is None else pool))
    return rows[chosen], np.array(donors)


def _losses(
    ensemble: Ensemble,
    trials: Trials,
    rows: np.ndarray,
    donors: np.ndarray,
    swaps: list[tuple[str, str, _Swap]],
) -> np.ndarray:
    """Return what the true class loses of its probability when each part comes from the donor."""
    x, given, y = trials.x[rows], trials.x[donors], trials.y[rows]

    def right(parts: np.ndarray, at: slice) -> np.ndarray:
        """Predict many parts in one call, which on small trials costs as much as one part."""
        found, n = [], len(y[at])
        for some in chunks(parts, x[at].size):
            swapped = [swaps[k][2](x[at], given[at]) if k >= 0 else x[at] for k in some]
            batch = trials.take(np.tile(rows[at], len(some)))
            task = ensemble.predict_proba(replace(batch, x=np.concatenate(swapped, dtype="f")))
            found.append(task[np.arange(len(task)), batch.y].reshape(-1, n))
        return np.concatenate(found)

    def lost(parts: np.ndarray, at: slice) -> np.ndarray:
        whole, *swapped = right(np.append(-1, parts), at)
        return whole - np.array(swapped)

    n_first = len(y) if len(swaps) <= 2 * _CONTENDERS else max(2, len(y) // 4)
    first = lost(np.arange(len(swaps)), slice(n_first))
    losses = first @ class_balance(y[:n_first])
    if n_first < len(y):
        # Chosen by size and not by sign, so that luck at the first look adds nothing on average.
        parts = np.argsort(np.abs(first).mean(axis=1))[-_CONTENDERS:]
        both = np.hstack([first[parts], lost(parts, slice(n_first, None))])
        losses[parts] = both @ class_balance(y)
    return losses


def _swaps(trials: Trials) -> Iterator[tuple[str, str, _Swap]]:
    n_chans = trials.x.shape[1]
    names = trials.channels or tuple(map(str, range(1, n_chans + 1)))
    for group in np.array_split(np.arange(n_chans), min(n_chans, _MOST_GROUPS)):
        name = " to ".join(dict.fromkeys((names[group[0]], names[group[-1]])))
        mask = np.isin(np.arange(n_chans), group).reshape(-1, *[1] * (trials.x.ndim - 2))
        yield "channel", name, partial(_swap_channels, mask)
    n_times = trials.x.shape[2] if trials.kind == "signal" else 0
    edges = [0, *band_edges(n_times, trials.sfreq, _N_BANDS, 2)[1:]] if n_times >= 8 else []
    unit, per_bin = "Hz" if trials.sfreq else "per sample", (trials.sfreq or 1) / max(n_times, 1)
    for low, high in pairwise(edges):
        name = f"{low * per_bin:.3g} to {min(high, n_times / 2) * per_bin:.3g} {unit}"
        yield "band", name, partial(_swap_band, slice(low, high))


def _swap_channels(mask: np.ndarray, x: np.ndarray, donor: np.ndarray) -> np.ndarray:
    return np.where(mask, donor, x)


def _swap_band(bins: slice, x: np.ndarray, donor: np.ndarray) -> np.ndarray:
    spectrum = np.fft.rfft(x)
    spectrum[..., bins] = np.fft.rfft(donor)[..., bins]
    return np.fft.irfft(spectrum, x.shape[2])
