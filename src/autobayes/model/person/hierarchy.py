"""The Gaussian hierarchy of people: graph D, Y → Z ← S, with a prior over S.

    z = μ[class] + b[person] + e[person, class] + noise

Everything is in a basis in which the noise is white and the covariance of e is diagonal. For a new
person, EM finds b and e from any mix of labelled and unlabelled trials.
"""

from dataclasses import dataclass
from typing import ClassVar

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
class OwnClasses:
    """One person's Gaussian classes, in the space ``(features - origin) @ basis``.

    ``means`` and ``variances``, which say how unsure those are, are (classes, dimensions).
    """

    origin: np.ndarray
    basis: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    reads: ClassVar[str] = "features"

    def __call__(self, observed: Observed) -> tuple[np.ndarray, np.ndarray]:
        """Return the ensemble's scores, and the log predictive densities up to a constant."""
        z, precision = (observed["features"] - self.origin) @ self.basis, 1 / (1 + self.variances)
        constant = (self.means**2 * precision - np.log(precision)).sum(axis=1)
        own = z @ (self.means * precision).T - (z**2 @ precision.T + constant) / 2
        return observed["logs"], own


@dataclass(frozen=True)
class Hierarchy:
    """The method ``person``. ``class_means`` is μ, ``offset_precision`` that of b, and
    ``interaction`` has the variances of e.
    """

    origin: np.ndarray
    basis: np.ndarray
    class_means: np.ndarray
    offset_precision: np.ndarray
    interaction: np.ndarray

    @classmethod
    def of(
        cls, features: np.ndarray, y: np.ndarray, subject: np.ndarray, n_classes: int
    ) -> "Hierarchy":
        """Estimate by moments. A person may lack classes, and one person is enough."""
        origin = features.mean(axis=0)
        cells, cell = np.unique(codes_of(subject) * n_classes + y, return_inverse=True)
        means = group_means(centred := features - origin, cell)
        whitener = _whitener(centred, centred - means[cell], len(y) - len(cells))
        members = np.eye(n_classes)[cells % n_classes]
        class_means = members.T @ means / members.sum(axis=0)[:, None].clip(min=1)
        deviations = (means - members @ class_means) @ whitener
        offsets = group_means(deviations, person := cells // n_classes)
        freedom = len(cells) - len(offsets) - n_classes + 1
        interaction = _covariance(deviations - offsets[person], freedom)
        variances, rotation = principal_axes(interaction, len(interaction))
        # A cell's mean also holds the noise of its few trials.
        variances = (variances - np.mean(1 / np.bincount(cell))).clip(min=_SMALLEST)
        variances += _INTERACTION_SHRINKAGE * (variances.mean() - variances)
        between = _covariance(offsets @ rotation, len(offsets) - 1)
        between += _OFFSET_SHRINKAGE * (np.diag(between.diagonal() + _SMALLEST) - between)
        basis = whitener @ rotation
        return cls(origin, basis, class_means @ basis, np.linalg.inv(between), variances)

    def fit(self, given: Observed, y: np.ndarray) -> OwnClasses:
        """Run EM on one person's trials. ``y`` may be ``UNLABELLED``.

        It starts from the labels if every class has one, and otherwise from the ensemble's answers.
        """
        known = y[:, None] == np.arange(len(self.class_means))
        share = min(1, _EFFECTIVE_TRIALS * known.shape[1] / len(y)) * (y == UNLABELLED)[:, None]
        posterior = np.exp(log_softmax(given["logs"])) * (not known.any(axis=0).all())
        for _ in range(_STEPS):
            classes = self.given(given["features"], known + share * posterior)
            # Halved, since real classes have heavier tails than a Gaussian.
            posterior = np.exp(log_softmax(classes(given)[1] / 2))
        return classes

    def given(self, features: np.ndarray, weights: np.ndarray) -> OwnClasses:
        """Condition on a person's trials. ``weights`` gives each one's count in each class."""
        counts = weights.sum(axis=0)[:, None]
        gaps = weights.T @ (features - self.origin) @ self.basis - counts * self.class_means
        # How much of the prior is left in each class's mean.
        prior = 1 / (1 + counts * self.interaction)
        precision = self.offset_precision + np.diag((prior * counts).sum(axis=0))
        offset = np.linalg.solve(precision, (prior * gaps).sum(axis=0))
        variances = 1 / (1 / self.interaction + counts)
        means = self.class_means + prior * offset + variances * gaps
        return OwnClasses(self.origin, self.basis, means, variances)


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
