"""A user's scikit-learn estimator, as a learner."""

import inspect
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.learners.protocol import Fit, with_refits


@dataclass(frozen=True)
class FittedEstimator:
    """A fitted estimator, with the numbers of the classes that it met, out of ``n_classes``."""

    estimator: Any
    classes: np.ndarray
    n_classes: int

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Return (trials, classes). An estimator without probabilities is sure of its answer."""
        x, one_hot = np.array(trials.x, dtype=np.float64), np.eye(self.n_classes)
        if trials.binned_by:
            return trials.binned_by.around(np.asarray_chkfinite(self.estimator.predict(x)).ravel())
        if not hasattr(self.estimator, "predict_proba"):
            return one_hot[np.asarray(self.estimator.predict(x)).astype(int).reshape(len(x))]
        own = np.asarray(self.estimator.predict_proba(x)).reshape(len(x), -1)
        posterior = own @ one_hot[self.classes]
        if not (posterior >= 0).all() or not np.allclose(posterior.sum(axis=1), 1, atol=1e-3):
            raise ValueError("predict_proba gave rows that are not probabilities")
        return posterior


@dataclass(frozen=True)
class UserLearner:
    """Fits what ``make`` returns: a classifier or, for a measurement, a regressor.

    It predicts the validation and test trials alone.
    """

    make: Callable[[], Any]
    refit: bool = False

    def fit(self, trials: Trials, split: Split, seed: int) -> Fit:
        """Learn from the training trials and, with ``refit``, again with the validation trials."""

        def train(rows: np.ndarray) -> FittedEstimator:
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002 (scikit-learn draws from it without a random_state)
            estimator, y = self.make(), trials.labels[rows]
            takes_groups = "groups" in inspect.signature(estimator.fit).parameters
            groups = {"groups": trials.subject[rows]} if takes_groups else {}
            estimator.fit(np.array(trials.x[rows], dtype=np.float64), y, **groups)
            classes = np.asarray(getattr(estimator, "classes_", np.unique(y)))
            return FittedEstimator(estimator, classes, len(trials.classes))

        first, held_out = train(split.train), np.r_[split.validation, split.test]
        task = np.full((len(trials), len(trials.classes)), np.nan)
        task[held_out] = first.predict_proba(trials.take(held_out))
        refits = split.refits(trials, 0) if self.refit else []
        fit = with_refits(Fit(first, Posteriors(task)), train, refits, trials, split)
        # The user's object could be stored only as a pickle.
        return Fit(None, fit.posteriors)
