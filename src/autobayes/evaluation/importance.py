"""Which channels and bands a protocol's ensembles rely on, and how far their confidence holds."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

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
# Each fold predicts about this many values in all, within these numbers of trials.
_VALUES = 2**20
_TRIALS = (32, 256)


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
    size = int(np.clip(_VALUES // (trials.x[0].size * (len(swaps) + 1)), *_TRIALS))
    losses = [
        _losses(fold.ensemble(), trials.take(np.sort(rng.permutation(rows)[:size])), swaps, rng)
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


def _losses(
    ensemble: Ensemble,
    trials: Trials,
    swaps: list[tuple[str, str, _Swap]],
    rng: np.random.Generator,
) -> list[float]:
    """Return what the true class loses of its probability when a part comes from another trial.

    That is one of the same subject, so that only what tells the classes apart is lost.
    """
    donors = np.arange(len(trials))
    for rows in (np.flatnonzero(trials.subject == name) for name in np.unique(trials.subject)):
        donors[rows] = rng.permutation(rows)

    def right(x: np.ndarray) -> float:
        task = ensemble.predict_proba(replace(trials, x=x.astype(np.float32)))
        return float(class_balance(trials.y) @ task[np.arange(len(x)), trials.y])

    x = np.asarray(trials.x)
    before = right(x)
    return [before - right(swap(x, x[donors])) for _, _, swap in swaps]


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
