"""Baselines for any kind of data."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier

from autobayes.data.trials import Trials
from autobayes.features.maps import Features, plain_features
from autobayes.learners.baselines.stored import FittedBaseline, from_scikit_learn
from autobayes.learners.baselines.tuning import Candidates
from autobayes.learners.logistic import logistic, quietly

# Past this many feature values, a baseline tries fewer settings.
_LARGE = 2 * 10**7
# Windows of a signal are many, and much alike.
_TRIALS_PER_TREE = 2048


def majority(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Predict the training data's class frequencies."""
    return {"": partial(FittedBaseline.guessing, trials, train)}


def logistic_regression(trials: Trials, train: np.ndarray, seed: int) -> Candidates:
    """Fit a linear model on ``plain_features``, with a ridge penalty or, for a table, a lasso."""
    features = plain_features(trials, train)
    strengths = (1e-3, 1e-2, 1e-1) if _is_large(trials, features) else np.logspace(-4, 2, 7)
    models = {f"C={c:g}": logistic(c, class_weight="balanced") for c in strengths}
    if trials.kind == "table" and not _is_large(trials, features):
        models |= {
            f"lasso {penalty}": logistic(
                1 / (penalty * len(train)),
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
    options: dict[str, Any] = {"class_weight": "balanced", "random_state": seed}
    if trials.kind == "signal" and len(train) > _TRIALS_PER_TREE:
        options |= {"bootstrap": True, "max_samples": _TRIALS_PER_TREE}
    models = {
        f"leaves of {leaf}": ExtraTreesClassifier(150, min_samples_leaf=leaf, **options)
        for leaf in ((2,) if _is_large(trials, features) else (1, 5, 25, 125))
    }
    return candidates(models, lambda: features, trials, train)


def candidates(
    models: dict[str, Any], estimate: Callable[[], Features], trials: Trials, train: np.ndarray
) -> Candidates:
    """Offer scikit-learn models on features that are estimated once, when first needed."""

    @cache
    def prepared() -> tuple[Features, np.ndarray]:
        features = estimate()
        return features, features(trials.x, train)

    def fit(model: Any) -> FittedBaseline:
        features, seen = prepared()
        with quietly():
            fitted = clone(model).fit(seen, trials.y[train])
        return from_scikit_learn(fitted, features, len(trials.classes))

    return {choice: partial(fit, model) for choice, model in models.items()}


def _is_large(trials: Trials, features: Features) -> bool:
    return len(trials) * features(trials.x[:1]).size > _LARGE
