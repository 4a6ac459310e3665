"""Which channels and bands a protocol's ensembles rely on, and how far their confidence holds."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from autobayes.data.scaling import chunks
from autobayes.data.selection import class_balance
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.metrics import reliability
from autobayes.evaluation.physiology import FEWEST_SAMPLES, bands
from autobayes.evaluation.ranges import in_ranges
from autobayes.evaluation.records import write_table
from autobayes.model.ensemble import Ensemble
from autobayes.model.fold import Fold
from autobayes.reading.channels import numbered

# From trials and their donors, to the trials with one part from the donors.
_Swap = Callable[[np.ndarray, np.ndarray], np.ndarray]
_MOST_GROUPS = 64
# All folds together predict about this many values, on a number of trials within these limits.
_VALUES = 2**21
_FEWEST_TRIALS, _MOST_TRIALS = 80, 640
# Of many parts, only this many get more than a first look, on a quarter of the trials.
_CONTENDERS = 16


def write_importance(
    trials: Trials, folds: list[Fold], permute: bool, seed: int, out: Path
) -> None:
    """Write ``reliability.csv`` and ``importance.csv``. Nothing is chosen by either."""
    trials, folds = in_ranges(trials, folds)
    cases = Cases(trials, (), [fold.split.test for fold in folds], single_trials=True)
    bins = reliability(cases.y, cases.pick(fold.posteriors("ensemble").task for fold in folds))
    write_table(
        out / "reliability.csv",
        [{"confidence": c, "accuracy": a, "trials": n} for c, a, n in zip(*bins, strict=True)],
    )
    parts, rows = dict(_swaps(trials)) if permute and trials.kind != "image" else {}, []
    if parts:
        # The lower limit gives way in a small study, where it would cost more than the training.
        fewest, rng = min(_FEWEST_TRIALS, len(trials) // 3), np.random.default_rng(seed)
        n_trials = np.clip(_VALUES // (trials.x[0].size * len(parts)), fewest, _MOST_TRIALS)
        size, swaps = max(len(trials.classes), n_trials // len(folds)), [*parts.values()]
        losses = [
            _losses(fold.ensemble(), trials, *_pairs(trials, fold.split.test, size, rng), swaps)
            for fold in folds
        ]
        rows = [
            {"kind": kind, "name": name, "probability_lost": lost}
            for (kind, name), lost in zip(parts, np.mean(losses, axis=0), strict=True)
        ]
    write_table(out / "importance.csv", rows, ("kind", "name", "probability_lost"))


def _pairs(
    trials: Trials, rows: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``size`` of ``rows``, with the classes in turn, and a donor for each.

    A donor has another class. It is the same subject's where they have one, so that only what tells
    the classes apart is lost.
    """
    y, rows = trials.y, rng.permutation(rows)
    turn = np.eye(y.max() + 1)[y[rows]].cumsum(axis=0)[np.arange(len(rows)), y[rows]]
    chosen, donors = rows[np.argsort(turn, kind="stable")[:size]], []
    for row in chosen:
        other = rows[y[rows] != y[row]]
        # A test set may hold one class, such as a single patient's.
        pools = other[trials.subject[other] == trials.subject[row]], other, np.where(y != y[row])[0]
        donors.append(rng.choice(next(filter(len, pools))))
    return chosen, np.array(donors)


def _losses(
    ensemble: Ensemble, trials: Trials, rows: np.ndarray, donors: np.ndarray, swaps: list[_Swap]
) -> np.ndarray:
    """Return what the true class loses of its probability when each part comes from the donor."""

    def lost(parts: np.ndarray, at: slice) -> np.ndarray:
        """Predict many parts in one call, which on small trials costs as much as one part."""
        x, given, right = trials.x[rows[at]], trials.x[donors[at]], []
        for some in chunks(np.append(-1, parts), x.size):
            swapped = [swaps[k](x, given) if k >= 0 else x for k in some]
            batch = trials.take(np.tile(rows[at], len(some)))
            task = ensemble.predict_proba(replace(batch, x=np.concatenate(swapped, dtype="f")))
            right += [*task[np.arange(len(task)), batch.y].reshape(len(some), -1)]
        return np.asarray(right[0] - right[1:])

    y = trials.y[rows]
    n_first = len(y) if len(swaps) <= 2 * _CONTENDERS else max(2, len(y) // 4)
    first = lost(np.arange(len(swaps)), slice(n_first))
    losses = first @ class_balance(y[:n_first])
    if n_first < len(y):
        # Chosen by size and not by sign, so that luck at the first look adds nothing on average.
        parts = np.argsort(np.abs(first).mean(axis=1))[-_CONTENDERS:]
        losses[parts] = np.c_[first[parts], lost(parts, slice(n_first, None))] @ class_balance(y)
    return losses


def _swaps(trials: Trials) -> Iterator[tuple[tuple[str, str], _Swap]]:
    """Yield the kind and name of each part, with the function that swaps it."""
    every = np.arange(trials.x.shape[1])
    names = trials.channels or numbered(len(every))
    for group in np.array_split(every, min(len(every), _MOST_GROUPS)):
        name = " to ".join(dict.fromkeys((names[group[0]], names[group[-1]])))
        yield ("channel", name), partial(_swap_channels, group)
    if trials.kind == "signal" and trials.x.shape[2] >= FEWEST_SAMPLES:
        for name, bins in bands(trials).items():
            yield ("band", name), partial(_swap_band, bins)


def _swap_channels(group: np.ndarray, x: np.ndarray, donor: np.ndarray) -> np.ndarray:
    swapped = x.copy()
    swapped[:, group] = donor[:, group]
    return swapped


def _swap_band(bins: slice, x: np.ndarray, donor: np.ndarray) -> np.ndarray:
    spectrum = np.fft.rfft(x)
    spectrum[..., bins] = np.fft.rfft(donor)[..., bins]
    return np.fft.irfft(spectrum, x.shape[2])
