"""EM for a new person's classes, from any mix of labelled and unlabelled trials."""

from dataclasses import dataclass

import numpy as np

from autobayes.data.logits import log_softmax
from autobayes.model.person.hierarchy import ClassGaussians, Hierarchy, class_statistics
from autobayes.model.person.order import responsibilities

UNLABELLED = -1
# Neighbouring windows are near copies, so a recording counts as this many trials a class at most.
_EFFECTIVE_TRIALS = 10
# Real classes have heavier tails than a Gaussian.
_TEMPERING = 0.5
_MIN_LIKELIHOOD = 1e-4
_WARM_UP_STEPS = 4
_BALANCING_STEPS = 10
_STEPS = 4
# In nats, what a label says about the class of its cluster.
_LABEL_EVIDENCE = 30.0
# In nats a class, the head start of clusters of equal size. Free ones often merge two classes.
_EVEN_EVIDENCE = 3.0


@dataclass(frozen=True)
class Inferred:
    """A person's classes, their trials' (trials, classes) posterior, and the evidence bound."""

    classes: ClassGaussians
    responsibilities: np.ndarray
    bound: float


def infer_person(hierarchy: Hierarchy, z: np.ndarray, y: np.ndarray, stickiness: float) -> Inferred:
    """Fit one person's trials, which are in time order. ``y`` may be ``UNLABELLED``.

    Unless every class has a label, EM starts once from clusters of equal size and once from free
    ones, and the better fit is kept. Either way it estimates the classes' shares.
    """
    n_classes, labelled = len(hierarchy.class_means), y != UNLABELLED
    one_hot = np.eye(n_classes)[y[labelled]]
    weight, weights = _weight(len(z), n_classes), trial_counts(y, n_classes)

    def start(balanced: bool) -> ClassGaussians:
        clusters = _clusters(hierarchy, z, weight, stickiness, balanced)
        order = _assignment(hierarchy, z, weight * clusters, clusters[labelled].T @ one_hot)
        return hierarchy.posterior(z, weight * clusters[:, order])

    def climb(classes: ClassGaussians) -> Inferred:
        shares = np.full(n_classes, 1 / n_classes)
        for _ in range(_STEPS):
            likelihood = _likelihood(classes, z)
            likelihood[labelled] = one_hot + 1e-12
            posterior = responsibilities(likelihood, shares, stickiness)
            shares = (posterior.mean(axis=0) + 1 / n_classes) / 2
            classes = hierarchy.posterior(z, weights * posterior)
        of_classes = (weights * posterior * np.log(shares / (posterior + 1e-12))).sum()
        return Inferred(
            classes, posterior, hierarchy.log_evidence(z, weights * posterior) + of_classes
        )

    if one_hot.any(axis=0).all():
        return climb(hierarchy.posterior(z[labelled], one_hot))
    even, free = climb(start(balanced=True)), climb(start(balanced=False))
    return even if even.bound + _EVEN_EVIDENCE * n_classes >= free.bound else free


def trial_counts(y: np.ndarray, n_classes: int) -> np.ndarray:
    """Return as a column how much each trial counts: 1 with a label, and else 1 at most."""
    return np.where(y != UNLABELLED, 1, _weight(len(y), n_classes))[:, None]


def _weight(n_trials: int, n_classes: int) -> float:
    return min(1, _EFFECTIVE_TRIALS * n_classes / n_trials)


def _clusters(
    hierarchy: Hierarchy, z: np.ndarray, weight: float, stickiness: float, balanced: bool
) -> np.ndarray:
    classes, n_classes = hierarchy.centred(z), len(hierarchy.class_means)
    even = np.full(n_classes, 1 / n_classes)
    for _ in range(_WARM_UP_STEPS):
        likelihood, scale = _likelihood(classes, z), np.ones(n_classes)
        for _ in range(_BALANCING_STEPS * balanced):  # Sinkhorn's iteration
            scale = 1 / (1 / (likelihood @ scale) @ likelihood)
        posterior = responsibilities(likelihood * scale, even, stickiness)
        classes = hierarchy.posterior(z, weight * posterior)
    return posterior


def _assignment(
    hierarchy: Hierarchy, z: np.ndarray, weights: np.ndarray, votes: np.ndarray
) -> np.ndarray:
    """Return each class's cluster. EM alone cannot swap two clusters that it has misnamed.

    ``votes`` counts the labels in each (cluster, class).
    """
    from scipy.optimize import linear_sum_assignment

    counts, means = class_statistics(z, weights)
    gaps = (means - hierarchy.offset(counts, means))[:, None] - hierarchy.class_means
    fit = -0.5 * (gaps**2 / (hierarchy.interaction + 1 / counts.mean())).sum(axis=2)
    return linear_sum_assignment((fit + _LABEL_EVIDENCE * votes).T, maximize=True)[1]


def _likelihood(classes: ClassGaussians, z: np.ndarray) -> np.ndarray:
    # With the short axis of classes first, sums over it are several times quicker.
    logits = np.ascontiguousarray(_TEMPERING * classes.log_likelihood(z).T)
    return np.exp(log_softmax(logits, axis=0)).T + _MIN_LIKELIHOOD
