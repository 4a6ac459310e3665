"""The field's linear baselines for signals."""

from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from autobayes.data.trials import Trials
from autobayes.features.maps import binned_features, tangent_features
from autobayes.learners.baselines.general import candidates
from autobayes.learners.baselines.tuning import Candidates

_RHYTHMS = (8.0, 30.0)
_MOST_LDA_FEATURES = 4096


def lda(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Fit shrinkage LDA on each channel's means in time bins, with equal class priors."""
    n_classes = len(np.unique(trials.y[train]))
    offered: Candidates = {}
    for n_bins in (5, 15):
        if offered and n_bins * trials.x.shape[1] > _MOST_LDA_FEATURES:
            continue
        models = {
            f"{n_bins} bins, shrinkage {shrinkage}": LinearDiscriminantAnalysis(
                "lsqr", shrinkage, priors=np.full(n_classes, 1 / n_classes)
            )
            for shrinkage in ("auto", 0.3, 0.7, 0.95)
        }
        features = partial(binned_features, trials, train, n_bins)
        offered |= candidates(models, features, trials, train)
    return offered


def tangent_space(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Fit logistic regression on covariances in their tangent space (Barachant et al. 2012)."""
    bands: dict[str, tuple[float, float] | None] = {"whole band": None}
    if trials.sfreq is not None and trials.sfreq > 2 * _RHYTHMS[1]:
        bands["8-30 Hz"] = _RHYTHMS
    offered: Candidates = {}
    for name, band in bands.items():
        models = {
            f"{name}, C={c:g}": LogisticRegression(C=c, class_weight="balanced")
            for c in np.logspace(-3, 1, 5)
        }
        offered |= candidates(models, partial(tangent_features, trials, train, band), trials, train)
    return offered
