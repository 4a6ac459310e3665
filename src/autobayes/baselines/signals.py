"""The field's linear baselines for signals."""

from functools import partial

import numpy as np
from scipy.signal import butter, sosfiltfilt
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from autobayes.baselines.features import bin_means, map_trials
from autobayes.baselines.general import candidates
from autobayes.baselines.tuning import Candidates
from autobayes.data.trials import Trials

_RHYTHMS = (8.0, 30.0)
_COVARIANCE_SHRINKAGE = 0.01
_MOST_LDA_FEATURES = 4096
_MOST_REFERENCE_TRIALS = 256


def lda(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Fit shrinkage LDA on each channel's means in time bins, with equal class priors."""
    n_classes = len(np.unique(trials.y[train]))
    found: Candidates = {}
    for n_bins in (5, 15):
        if found and n_bins * trials.x.shape[1] > _MOST_LDA_FEATURES:
            continue
        models = {
            f"{n_bins} bins, shrinkage {shrinkage}": LinearDiscriminantAnalysis(
                "lsqr", shrinkage, priors=np.full(n_classes, 1 / n_classes)
            )
            for shrinkage in ("auto", 0.3, 0.7, 0.95)
        }
        features = partial(map_trials, partial(bin_means, n_bins=n_bins), trials, train)
        found |= candidates(models, features, trials, train)
    return found


def tangent_space(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Fit logistic regression on covariances in their tangent space (Barachant et al. 2012)."""
    bands: dict[str, tuple[float, float] | None] = {"whole band": None}
    if trials.sfreq is not None and trials.sfreq > 2 * _RHYTHMS[1]:
        bands["8-30 Hz"] = _RHYTHMS
    found: Candidates = {}
    for name, band in bands.items():
        models = {
            f"{name}, C={c:g}": LogisticRegression(C=c, class_weight="balanced")
            for c in np.logspace(-3, 1, 5)
        }
        found |= candidates(models, partial(_tangent_vectors, trials, train, band), trials, train)
    return found


def _tangent_vectors(
    trials: Trials, train: np.ndarray, band: tuple[float, float] | None
) -> np.ndarray:
    from pyriemann.tangentspace import TangentSpace

    def covariances(x: np.ndarray) -> np.ndarray:
        if band is not None:
            sections = butter(4, band, "bandpass", fs=trials.sfreq, output="sos")
            x = sosfiltfilt(sections, x, padlen=min(27, x.shape[2] - 1))
        centred = x - x.mean(axis=2, keepdims=True, dtype=np.float64)
        sample = centred @ centred.transpose(0, 2, 1) / x.shape[2]
        # Shrinkage keeps them positive definite with flat channels or an average reference.
        scale = np.trace(sample, axis1=1, axis2=2)[:, None, None] / x.shape[1] + 1e-12
        return sample + _COVARIANCE_SHRINKAGE * scale * np.eye(x.shape[1])

    matrices = map_trials(covariances, trials, train)
    reference = train[:: max(1, len(train) // _MOST_REFERENCE_TRIALS)]
    return TangentSpace().fit(matrices[reference]).transform(matrices).astype(np.float32)
