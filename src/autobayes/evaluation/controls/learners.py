"""The controls' learners. The cheap ones have no setting to choose, and cost one fit per fold."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from autobayes.data.design import trial_weights
from autobayes.data.logits import log_softmax
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.statistics import Proportion
from autobayes.features.views.catalogue import FIXED_VIEWS
from autobayes.learners.linear.heads import fit_heads

# From the training features, classes and weights, and the features to classify, to class logits.
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
_NEIGHBOURS = 5


def out_of_fold(cases: Cases, features: np.ndarray, learner: Learner) -> np.ndarray:
    """Return the answers of a learner that is fitted in each fold, on the trials' features."""
    trials, posteriors = cases.trials, []
    for learned, rows in zip(cases.learned, cases.rows, strict=True):
        present, y = np.unique(trials.y[learned], return_inverse=True)
        weights = trial_weights(y, trials.subject[learned])
        posterior = np.zeros((len(rows), len(trials.classes)))
        logits = learner(features[learned], y, weights, features[rows])
        posterior[:, present] = np.exp(log_softmax(logits))
        posteriors.append(posterior)
    return cases.answers(posteriors)


def discriminant(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, new: np.ndarray, shrinkage: float = 0.1
) -> np.ndarray:
    """Return the logits of a linear discriminant, whose covariance is shrunk to its diagonal."""
    centre = weights @ x
    means = class_means(x, y, weights) - centre
    residual = (x - centre - means[y]) * np.sqrt(weights)[:, None]
    covariance = residual.T @ residual
    # A marker has no variance inside a class, and a dead channel has none at all.
    floor = 1e-6 * np.square(means).mean(axis=0) + 1e-300
    spread = np.sqrt(covariance.diagonal() + floor)
    matrix = (1 - shrinkage) * covariance / np.outer(spread, spread)
    np.fill_diagonal(matrix, 1)
    coef = np.linalg.solve(matrix, (means / spread).T) / spread[:, None]
    return (new - centre) @ coef - np.einsum("kf,fk->k", means, coef) / 2


def lookup(x: np.ndarray, y: np.ndarray, weights: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return the logits that each level, a whole number, has in training. A new level has zeros."""
    mass = np.zeros((max(x.max(), new.max()) + 1, y.max() + 1))
    np.add.at(mass, (x, y), weights)
    return np.log(mass[new] + 0.5 / len(y))


def neighbours(x: np.ndarray, y: np.ndarray, weights: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return the logits that the nearest training values give to each single number."""
    order = np.argsort(x, kind="stable")
    ranked = x[order].astype(np.float64)
    # Among equal values, the middle one.
    middle = (np.searchsorted(ranked, ranked) + np.searchsorted(ranked, ranked, "right")) // 2
    nearest = middle[np.searchsorted((ranked[1:] + ranked[:-1]) / 2, new)]
    around = (nearest[:, None] + np.arange(_NEIGHBOURS) - _NEIGHBOURS // 2).clip(0, len(x) - 1)
    return np.log(np.eye(y.max() + 1)[y[order][around]].sum(axis=1) + 0.1)


def head_posteriors(trials: Trials, split: Split) -> dict[str, np.ndarray]:
    """Fit the linear heads, and return each one's posterior for every trial."""
    fits = fit_heads(trials, split, FIXED_VIEWS, refit=True)
    return {name: fit.posteriors.task for name, fit in fits.items() if fit.predictor}


def best_head(cases: Cases, folds: Sequence[Mapping[str, np.ndarray]]) -> Proportion | None:
    """Return the best head's score, from each head's posterior on the rows of each fold."""
    answers = (cases.answers(fold[name] for fold in folds) for name in folds[0])
    return max(map(cases.balanced_accuracy, answers), key=lambda score: score.value, default=None)


def class_means(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the rows of each class, where every class has some."""
    members = np.eye(y.max() + 1)[y] * weights[:, None]
    return members.T @ x / members.sum(axis=0)[:, None]
