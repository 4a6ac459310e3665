"""Fixed features for the baselines. Whatever is estimated sees the rows ``train`` alone."""

from collections.abc import Callable

import numpy as np

from autobayes.data.scaling import Scaler, chunks
from autobayes.data.trials import Trials

_TIME_BINS = 15


def plain_features(trials: Trials, train: np.ndarray) -> np.ndarray:
    """Return standardised columns or pixels, or a signal's bin means and log variances."""
    if trials.kind != "signal":
        return Scaler.fit(trials, train)(np.asarray(trials.x)).reshape(len(trials), -1)

    def summarise(x: np.ndarray) -> np.ndarray:
        return np.hstack([bin_means(x, _TIME_BINS), np.log(x.var(axis=2) + 1e-6)])

    features = map_trials(summarise, trials, train)
    return (features - features[train].mean(axis=0)) / (features[train].std(axis=0) + 1e-6)


def bin_means(x: np.ndarray, n_bins: int) -> np.ndarray:
    """Return (trials, bins × channels) means over consecutive time bins."""
    pieces = np.array_split(x, min(n_bins, x.shape[2]), axis=2)
    return np.hstack([piece.mean(axis=2) for piece in pieces])


def map_trials(
    function: Callable[[np.ndarray], np.ndarray], trials: Trials, train: np.ndarray
) -> np.ndarray:
    """Apply ``function`` to all trials, standardised, a chunk at a time."""
    scaler = Scaler.fit(trials, train)
    pieces = chunks(np.arange(len(trials)), trials.x[0].size)
    return np.concatenate([function(scaler(np.asarray(trials.x[rows]))) for rows in pieces])
