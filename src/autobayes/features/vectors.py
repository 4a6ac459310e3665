"""Trials of any kind as standardised feature vectors."""

import numpy as np

from autobayes.data.scaling import Scaler, bin_means, chunks
from autobayes.data.trials import Trials

N_FRAMES = 10
# A pixel that is almost always blank in training would otherwise reach hundreds of deviations.
_CLIP = 10.0


def feature_vectors(trials: Trials) -> np.ndarray:
    """Flatten tables and images, and summarise signals. No trial depends on another.

    As the paper does with gestures, a signal is brought to 10 frames, here by averaging. That
    removes rhythms, so each channel's log variance is added.
    """
    if trials.kind != "signal":
        return trials.x.reshape(len(trials), -1)
    pieces = chunks(np.arange(len(trials)), trials.x[0].size)
    return np.concatenate([_summarise(trials.x[rows]) for rows in pieces])


def fit_scaler(x: np.ndarray, train: np.ndarray) -> Scaler:
    """Fit to the rows ``train``. A feature that is constant there is zero in every trial."""
    scaler = Scaler.fit(Trials.from_arrays(x), train)
    varies = np.ptp(x[train], axis=0) > 0
    return Scaler(scaler.mean, np.where(varies, scaler.deviation, np.inf))


def scale_and_clip(x: np.ndarray, scaler: Scaler) -> np.ndarray:
    """Return feature vectors as the networks read them."""
    scaled = scaler(x)
    return scaled.clip(-_CLIP, _CLIP, out=scaled)


def standardise(x: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Scale all rows by the mean and deviation of the rows ``train``."""
    return scale_and_clip(x, fit_scaler(x, train))


def _summarise(signals: np.ndarray) -> np.ndarray:
    power = np.log(np.maximum(signals.var(axis=-1), np.finfo(np.float32).tiny))
    return np.hstack([bin_means(signals, N_FRAMES), power])
