"""The Gaussian hierarchy of people: graph D, Y → Z ← S, with a prior over S.

    z = μ[class] + b[person] + e[person, class] + noise

Everything is in a basis in which the noise is white and the covariance of e is diagonal. For a new
person, EM finds b and e from any mix of labelled and unlabelled trials.
"""

from dataclasses import dataclass

import numpy as np

from autobayes.data.bouts import codes_of
from autobayes.data.covariance import inverse_root, principal_axes
from autobayes.data.design import group_means
from autobayes.data.logits import log_softmax
from autobayes.model.person.observed import UNLABELLED, Observed

_MOST_DIMENSIONS = 48
_NOISE_SHRINKAGE, _INTERACTION_SHRINKAGE, _OFFSET_SHRINKAGE = 0.02, 0.1, 0.3
_SMALLEST = 1e-3
# Neighbouring windows are near copies, so unlabelled ones count as this many a class at most.
_EFFECTIVE_TRIALS = 10
_STEPS = 5


@dataclass(frozen=True)
class ClassGaussians:
    """One person's class means, and how unsure they are: both (classes, dimensions)."""

    means: np.ndarray
    variances: np.ndarray

    def log_likelihood(self, z: np.ndarray) -> np.ndarray:
        """Return the (trials, classes) log predictive density, up to a constant."""
        precision = 1 / (1 + self.variances)
        constant = (self.means**2 * precision - np.log(precision)).sum(axis=1)
        return z @ (self.means * precision).T - (z**2 @ precision.T + constant) / 2


@dataclass(frozen=True)
class Hierarchy:
    """``class_means`` is μ, ``offset_precision`` that of b, and ``interaction`` e's variances."""

    origin: np.ndarray
    basis: np.ndarray
    class_means: np.ndarray
    offset_precision: np.ndarray
    interaction: np.ndarray

    @classmethod
    def fit(
        cls, features: np.ndarray, y: np.ndarray, subject: np.ndarray, n_classes: int
    ) -> "Hierarchy":
        """Estimate by moments. A person may lack classes, and one person is enough."""
        origin = features.mean(axis=0)
        cells, cell = np.unique(codes_of(subject) * n_classes + y, return_inverse=True)
        person, label = np.divmod(cells, n_classes)
        centred = features - origin
        means = group_means(centred, cell)
        whitener = _whitener(centred, centred - means[cell], len(y) - len(cells))
        members = np.eye(n_classes)[label]
        class_means = class_statistics(means, members)[1]
        deviations = (means - class_means[label]) @ whitener
        offsets = group_means(deviations, person)

        freedom = len(cells) - len(offsets) - n_classes + 1
        interaction = _covariance(deviations - offsets[person], freedom)
        variances, rotation = principal_axes(interaction, len(interaction))
        # A cell's mean also holds the noise of its few trials.
        variances = (variances - np.mean(1 / np.bincount(cell))).clip(min=_SMALLEST)
        variances += _INTERACTION_SHRINKAGE * (variances.mean() - variances)

        between = _covariance(offsets @ rotation, len(offsets) - 1)
        between += _OFFSET_SHRINKAGE * (np.diag(between.diagonal().clip(min=_SMALLEST)) - between)
        basis = whitener @ rotation
        return cls(origin, basis, class_means @ basis, np.linalg.inv(between), variances)

    def embed(self, features: np.ndarray) -> np.ndarray:
        """Return z."""
        return (features - self.origin) @ self.basis

    def posterior(self, z: np.ndarray, weights: np.ndarray) -> ClassGaussians:
        """Condition on a person's trials. ``weights`` gives each one's count in each class."""
        counts, means = class_statistics(z, weights)
        precision = 1 / (self.interaction + 1 / counts)
        expected = self.class_means + np.linalg.solve(
            self.offset_precision + np.diag(precision.sum(axis=0)),
            (precision * (means - self.class_means)).sum(axis=0),
        )
        gain = self.interaction * precision
        return ClassGaussians(expected + gain * (means - expected), self.interaction * (1 - gain))

    def infer(self, given: Observed, y: np.ndarray) -> tuple[ClassGaussians, np.ndarray]:
        """Run EM on one person's trials. Return their classes, and the trials' posterior.

        It starts from the labels if every class has one, and otherwise from the ensemble's answers.
        """
        z, labelled = self.embed(given["features"]), (y != UNLABELLED)[:, None]
        known = y[:, None] == np.arange(len(self.class_means))
        share = min(1, _EFFECTIVE_TRIALS * known.shape[1] / len(z))
        posterior = np.exp(log_softmax(given["logs"])) * (not known.any(axis=0).all())
        for _ in range(_STEPS):
            classes = self.posterior(z, np.where(labelled, known, share * posterior))
            # Halved, since real classes have heavier tails than a Gaussian.
            posterior = np.exp(log_softmax(classes.log_likelihood(z) / 2))
        return classes, posterior


def class_statistics(z: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's count, as a column, and its mean."""
    counts = weights.sum(axis=0)[:, None].clip(min=_SMALLEST)
    return counts, weights.T @ z / counts


def _covariance(deviations: np.ndarray, freedom: int) -> np.ndarray:
    """With nothing to estimate it from, an effect is taken to be as large as the noise."""
    return deviations.T @ deviations / freedom if freedom > 0 else np.eye(deviations.shape[1])


def _whitener(centred: np.ndarray, noise: np.ndarray, freedom: int) -> np.ndarray:
    """Whiten the noise in the leading directions of the features, without the empty ones."""
    scale = np.maximum(noise.std(axis=0), _NOISE_SHRINKAGE * centred.std(axis=0))
    scale[scale == 0] = 1
    values, axes = principal_axes(_covariance(centred / scale, len(centred)), _MOST_DIMENSIONS)
    axes = axes[:, values >= min(_SMALLEST**2, values[0])] / scale[:, None]
    covariance = _covariance(noise @ axes, freedom)
    return axes @ inverse_root(covariance + _NOISE_SHRINKAGE * (np.eye(axes.shape[1]) - covariance))
