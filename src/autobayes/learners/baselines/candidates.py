"""What a baseline offers for tuning: its settings, each ready to be fitted on any rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from autobayes.data.design import trial_weights
from autobayes.data.trials import Trials
from autobayes.features.maps import Features
from autobayes.learners.baselines.stored import FittedBaseline, from_scikit_learn


class Unsuited(Exception):
    """Why a baseline stands down."""


@dataclass(frozen=True)
class Trained:
    """A fitted baseline. ``predict`` classifies rows of the trials that it was fitted among."""

    model: FittedBaseline
    predict: Callable[[np.ndarray], np.ndarray]


# Fits one setting on the rows that it is given.
Candidate = Callable[[np.ndarray], Trained]
# Families of candidates, each by its setting in words. A family's first is the field's usual one,
# and the others are its variations.
Candidates = list[dict[str, Candidate]]


def as_equals(candidates: Mapping[str, Candidate]) -> Candidates:
    """Offer settings of which none is the usual one."""
    return [{choice: candidate} for choice, candidate in candidates.items()]


def on_trials(trials: Trials, fit: Callable[[np.ndarray], FittedBaseline]) -> Candidate:
    """Return a candidate that computes its features anew in each fit."""

    def candidate(rows: np.ndarray) -> Trained:
        model = fit(rows)
        return Trained(model, partial(model.predict_rows, trials))

    return candidate


def on_features(
    trials: Trials, estimate: Callable[[], Features], models: Mapping[str, Callable[[], Any]]
) -> dict[str, Candidate]:
    """Return a candidate for each of ``models``, which make classifiers in scikit-learn's manner.

    ``estimate`` must read no label: it is called once, when first needed, and every fit then shares
    its features of all trials.
    """

    @cache
    def prepared() -> tuple[Features, np.ndarray]:
        features = estimate()
        return features, features(trials.x)

    def candidate(make: Callable[[], Any], rows: np.ndarray) -> Trained:
        features, seen = prepared()
        model = fit_classifier(make(), features, seen[rows], trials, rows)
        return Trained(model, lambda at: model.classify(seen[at]))

    return {choice: partial(candidate, make) for choice, make in models.items()}


def fit_classifier(
    classifier: Any, features: Features, seen: np.ndarray, trials: Trials, rows: np.ndarray
) -> FittedBaseline:
    """Fit on ``seen``, the features of ``rows``. Classes count alike, and so may people."""
    y = trials.y[rows]
    classifier.fit(seen, y, sample_weight=len(y) * trial_weights(y, trials.subject[rows]))
    return from_scikit_learn(classifier, features, len(trials.classes))
