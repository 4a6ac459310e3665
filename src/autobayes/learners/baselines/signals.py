"""The field's linear baselines for signals."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from autobayes.data.scaling import Scaler
from autobayes.data.trials import Trials
from autobayes.features import maps
from autobayes.features.waves import lacks_slow_waves, sample_trials, upper_edge
from autobayes.learners.baselines.general import candidates
from autobayes.learners.baselines.tuning import Candidates, Unsuited
from autobayes.learners.logistic import logistic

# For EEG that ends near 40 Hz, the upper band is then that of the motor rhythms.
_BAND_RATIO = 5


def lda(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Fit shrinkage LDA on each channel's means in time bins."""
    offered: Candidates = {}
    for n_bins in (5, 15):
        models = _discriminants(f"{n_bins} bins, ", trials.y[train], "auto", 0.3, 0.7, 0.95)
        features = partial(maps.binned_features, trials, train, n_bins)
        offered |= candidates(models, features, trials, train)
    return offered


def hudgins(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Fit LDA on the usual features of EMG."""
    models = _discriminants("", trials.y[train], 1e-4, "auto")
    return candidates(models, partial(maps.hudgins_features, trials, train), trials, train)


def cca(trials: Trials, train: np.ndarray, seed: int, frequencies: Sequence[float]) -> Candidates:
    """Fit LDA on the correlations with the stimuli of an SSVEP."""
    if not trials.sfreq or max(frequencies) >= trials.sfreq / 2:
        raise Unsuited(f"needs a sampling rate above {2 * max(frequencies):g} Hz")
    features = partial(maps.cca_features, trials, train, frequencies)
    return candidates(_discriminants("", trials.y[train], 1e-4), features, trials, train)


def tangent_space(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Fit logistic regression on covariances in their tangent space (Barachant et al. 2012)."""
    edge = upper_edge(_sample(trials, train))
    offered: Candidates = {}
    for name, band in {"whole band": None, "upper band": (edge / _BAND_RATIO, edge)}.items():
        features = partial(maps.tangent_features, trials, train, band)
        offered |= candidates(_regressions(f"{name}, "), features, trials, train)
    return offered


def xdawn(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Fit logistic regression on xDAWN's covariances, the usual choice for evoked potentials."""
    if lacks_slow_waves(_sample(trials, train)):
        raise Unsuited("needs slow waves, and the signal has none")
    return candidates(_regressions(""), partial(maps.xdawn_features, trials, train), trials, train)


def _sample(trials: Trials, train: np.ndarray) -> np.ndarray:
    x = sample_trials(trials, train)
    return Scaler.fit(Trials.from_arrays(x), np.arange(len(x)))(x)


def _discriminants(prefix: str, y: np.ndarray, *shrinkages: float | str) -> dict[str, Any]:
    """Offer LDA with equal class priors."""
    priors = np.full(n_classes := len(np.unique(y)), 1 / n_classes)
    return {
        f"{prefix}shrinkage {shrinkage}": LinearDiscriminantAnalysis("lsqr", shrinkage, priors)
        for shrinkage in shrinkages
    }


def _regressions(prefix: str) -> dict[str, Any]:
    return {f"{prefix}C={c:g}": logistic(c, class_weight="balanced") for c in np.logspace(-3, 1, 5)}
