"""Baselines for any kind of data."""

import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from autobayes.baselines.features import plain_features
from autobayes.baselines.tuning import Candidates
from autobayes.data.trials import Trials

# Past this many feature values, a baseline tries fewer settings.
_LARGE = 2 * 10**7


def majority(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Predict the training data's class frequencies."""
    counts = np.bincount(trials.y[train], minlength=len(trials.classes))
    return {"": lambda: np.tile(counts / counts.sum(), (len(trials), 1))}


def logistic_regression(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Fit a linear model on ``plain_features``, with a ridge penalty or, for a table, a lasso."""
    features = plain_features(trials, train)
    strengths = (1e-3, 1e-2, 1e-1) if features.size > _LARGE else np.logspace(-4, 2, 7)
    models = {f"C={c:g}": LogisticRegression(C=c, class_weight="balanced") for c in strengths}
    if trials.kind == "table" and features.size <= _LARGE:
        models |= {
            f"lasso {penalty}": LogisticRegression(
                C=1 / (penalty * len(train)),
                l1_ratio=1,
                solver="saga",
                tol=1e-3,
                class_weight="balanced",
                random_state=seed,
            )
            for penalty in (0.01, 0.03)
        }
    return candidates(models, lambda: features, trials, train)


def extra_trees(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Fit extremely randomised trees on ``plain_features``."""
    features = plain_features(trials, train)
    models = {
        f"leaves of {leaf}": ExtraTreesClassifier(
            150, min_samples_leaf=leaf, class_weight="balanced", random_state=seed
        )
        for leaf in ((2,) if features.size > _LARGE else (1, 5, 25, 125))
    }
    return candidates(models, lambda: features, trials, train)


def candidates(
    models: dict[str, Any], features: Callable[[], np.ndarray], trials: Trials, train: np.ndarray
) -> Candidates:
    """Offer scikit-learn models on features that are computed once, when first needed."""
    once = cache(features)

    def fit(model: Any) -> np.ndarray:
        with warnings.catch_warnings():
            # Stopping early only regularises further, and validation judges the result.
            warnings.simplefilter("ignore", ConvergenceWarning)
            fitted = clone(model).fit(once()[train], trials.y[train])
        posterior = np.zeros((len(trials), len(trials.classes)))
        posterior[:, fitted.classes_] = fitted.predict_proba(once())
        return posterior

    return {choice: partial(fit, model) for choice, model in models.items()}
