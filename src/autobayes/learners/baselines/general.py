"""Baselines for any kind of data."""

from functools import partial
from typing import Any

import numpy as np

from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.features.maps import Features, plain_features
from autobayes.learners.baselines.candidates import (
    Candidates,
    Trained,
    as_equals,
    on_features,
    on_trials,
)
from autobayes.learners.baselines.stored import FittedBaseline

# Past this many feature values, a baseline tries fewer settings.
_LARGE = 2 * 10**7
# Windows of a signal are many, and much alike.
_TRIALS_PER_TREE = 2048


def majority(trials: Trials, split: Split, seed: int) -> Candidates:
    """Predict the training data's class frequencies."""
    return [{"": on_trials(trials, partial(FittedBaseline.guessing, trials))}]


def logistic_regression(trials: Trials, split: Split, seed: int) -> Candidates:
    """Fit a linear model on ``plain_features``, with a ridge penalty or, for a table, a lasso."""
    from autobayes.learners.logistic import logistic, quietly

    features = plain_features(trials, split.train)
    strengths = (1e-3, 1e-2, 1e-1) if _is_large(trials, features) else np.logspace(-4, 2, 7)
    models = {f"C={c:g}": partial(logistic, c) for c in strengths}
    if trials.kind == "table" and not _is_large(trials, features):
        lasso = partial(logistic, l1_ratio=1, solver="saga", tol=1e-3, random_state=seed)
        for penalty in (0.01, 0.03):
            models[f"lasso {penalty}"] = partial(lasso, 1 / (penalty * len(split.train)))
    offered = on_features(trials, lambda: features, models)

    def fit(choice: str, rows: np.ndarray) -> Trained:
        with quietly():
            return offered[choice](rows)

    return as_equals({choice: partial(fit, choice) for choice in offered})


def extra_trees(trials: Trials, split: Split, seed: int) -> Candidates:
    """Fit extremely randomised trees on ``plain_features``."""
    from sklearn.ensemble import ExtraTreesClassifier

    features = plain_features(trials, split.train)
    options: dict[str, Any] = {"random_state": seed}
    if trials.kind == "signal" and len(split.train) > _TRIALS_PER_TREE:
        options |= {"bootstrap": True, "max_samples": _TRIALS_PER_TREE}
    models = {
        f"leaves of {leaf}": partial(ExtraTreesClassifier, 150, min_samples_leaf=leaf, **options)
        for leaf in ((2,) if _is_large(trials, features) else (1, 5, 25, 125))
    }
    return as_equals(on_features(trials, lambda: features, models))


def _is_large(trials: Trials, features: Features) -> bool:
    return len(trials) * features(trials.x[:1]).size > _LARGE
