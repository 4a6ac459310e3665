"""The controls' learners. The cheap ones have no setting to choose, and cost one fit per fold."""

from collections.abc import Callable
from functools import partial

import numpy as np

from autobayes.data.design import trial_weights
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.statistics import Proportion
from autobayes.features.views.catalogue import FIXED_VIEWS
from autobayes.learners.linear.heads import fit_heads
from autobayes.learners.linear.lda import fit_lda
from autobayes.learners.personal import fit_as_split

# From the training features, targets and weights, and the features to classify, to a posterior.
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def discriminant(
    x: np.ndarray, targets: np.ndarray, weights: np.ndarray, new: np.ndarray, shrinkage: float = 0.1
) -> np.ndarray:
    """Return the posterior of a linear discriminant, whose covariance is shrunk to its diagonal."""
    centre = weights @ x
    return fit_lda(x - centre, targets, weights, shrinkage).probabilities(new - centre)


# Noise in the weights on an artefact's many features would leave some of it inside each stratum.
steady_discriminant = partial(discriminant, shrinkage=0.5)


def lookup(x: np.ndarray, targets: np.ndarray, weights: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return the classes' shares at each level in training. A level is a whole number."""
    # Half a trial of each class gives a new level equal shares.
    mass = np.full((max(x.max(), new.max()) + 1, targets.shape[1]), 1 / (2 * len(x)))
    np.add.at(mass, x, targets * weights[:, None])
    return np.asarray((mass / mass.sum(axis=1, keepdims=True))[new])


def out_of_fold(cases: Cases, features: np.ndarray, learner: Learner = discriminant) -> np.ndarray:
    """Return the answers of a learner that is fitted in each fold, on the trials' features."""
    return cases.answers(
        fitted(cases, features, learner, learned, rows)
        for learned, rows in zip(cases.learned, cases.rows, strict=True)
    )


def fitted(
    cases: Cases, features: np.ndarray, learner: Learner, learned: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Return the posterior on ``rows`` of a learner that is fitted on the rows ``learned``.

    Where the decoder is fitted on each person by themselves, so is this learner.
    """
    group, n_classes = cases.person * cases.separate, len(cases.trials.classes)
    posterior = np.full((len(rows), n_classes), 1 / n_classes)
    for number in np.intersect1d(group[learned], group[rows]):
        own, asked = learned[group[learned] == number], group[rows] == number
        posterior[asked] = _fitted(cases, features, learner, own, rows[asked])
    return posterior


def _fitted(
    cases: Cases, features: np.ndarray, learner: Learner, learned: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    y = cases.trials.y[learned]
    weights = trial_weights(y, cases.trials.subject[learned])
    return learner(features[learned], cases.target.encode(y), weights, features[rows])


def best_head(cases: Cases) -> Proportion | None:
    """Fit a linear model on each fixed view in each fold, and return the best one's score."""
    # Inner folds share one split, whose linear models predict them all out of fold.
    distinct = {id(split): split for split in cases.splits}
    heads = partial(fit_heads, views=FIXED_VIEWS, refit=True)
    fits = {key: fit_as_split(heads, cases.trials, each) for key, each in distinct.items()}
    folds = [fits[id(split)] for split in cases.splits]
    working = (name for name, fit in folds[0].items() if fit.predictor)
    answers = (cases.pick(fold[name].posteriors.task for fold in folds) for name in working)
    return max(map(cases.score, answers), key=lambda score: score.lead, default=None)
