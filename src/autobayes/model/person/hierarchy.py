"""The Gaussian hierarchy of people: graph D, Y → Z ← S, with a prior over S.

    z = μ[class] + b[person] + e[person, class] + noise

Everything is in a basis in which the noise is white and the covariance of e is diagonal.
"""

from dataclasses import dataclass

import numpy as np

_MAX_DIMENSIONS = 48
_NOISE_SHRINKAGE = 0.02
_INTERACTION_SHRINKAGE = 0.1
_OFFSET_SHRINKAGE = 0.3
_MIN_VARIANCE = 1e-3


@dataclass(frozen=True)
class ClassGaussians:
    """One person's class means, and how unsure they are: both (classes, dimensions)."""

    means: np.ndarray
    variances: np.ndarray

    def log_likelihood(self, z: np.ndarray) -> np.ndarray:
        """Return the (trials, classes) log predictive density, up to a constant."""
        precision = 1 / (1 + self.variances)
        constant = (self.means**2 * precision - np.log(precision)).sum(axis=1)
        return z @ (self.means * precision).T - 0.5 * (z**2 @ precision.T + constant)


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
        origin = features.mean(axis=0, dtype=np.float64)
        person = np.unique(subject, return_inverse=True)[1]
        cells, cell, sizes = np.unique(
            person * n_classes + y, return_inverse=True, return_counts=True
        )
        cell_person, cell_class = np.divmod(cells, n_classes)
        n_people = person.max() + 1

        centred = features - origin
        cell_means = _group_means(centred, cell, len(cells))
        whitener = _whitener(centred, centred - cell_means[cell], len(y) - len(cells))
        cell_means = cell_means @ whitener
        class_means = _group_means(cell_means, cell_class, n_classes)
        deviations = cell_means - class_means[cell_class]
        offsets = _group_means(deviations, cell_person, n_people)

        freedom = len(cells) - n_people - len(np.unique(y)) + 1
        covariance = _covariance(deviations - offsets[cell_person], freedom)
        variances, rotation = np.linalg.eigh(covariance)
        # A cell's mean also holds the noise of its few trials.
        variances = (variances - np.mean(1 / sizes)).clip(min=_MIN_VARIANCE)
        variances += _INTERACTION_SHRINKAGE * (variances.mean() - variances)

        covariance = _covariance(offsets @ rotation, n_people - 1)
        diagonal = np.diag(covariance.diagonal().clip(min=_MIN_VARIANCE))
        precision = np.linalg.inv(covariance + _OFFSET_SHRINKAGE * (diagonal - covariance))
        return cls(origin, whitener @ rotation, class_means @ rotation, precision, variances)

    def embed(self, features: np.ndarray) -> np.ndarray:
        """Return z."""
        return (features - self.origin) @ self.basis

    def offset(self, counts: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Return b's posterior mean, from a person's (classes, 1) counts and their class means."""
        precision = 1 / (self.interaction + 1 / counts)
        return np.linalg.solve(
            self.offset_precision + np.diag(precision.sum(axis=0)),
            (precision * (means - self.class_means)).sum(axis=0),
        )

    def posterior(self, z: np.ndarray, weights: np.ndarray) -> ClassGaussians:
        """Condition on a person's trials. ``weights`` gives each one's share in each class."""
        counts, means = class_statistics(z, weights)
        expected = self.class_means + self.offset(counts, means)
        gain = self.interaction / (self.interaction + 1 / counts)
        return ClassGaussians(expected + gain * (means - expected), self.interaction * (1 - gain))

    def log_evidence(self, z: np.ndarray, weights: np.ndarray) -> float:
        """Return log p(z | classes), less the terms that do not depend on the classes."""
        counts, means = class_statistics(z, weights)
        precision, gap = 1 / (self.interaction + 1 / counts), means - self.class_means
        offset_precision = self.offset_precision + np.diag(precision.sum(axis=0))
        explained = counts * means**2 - precision * gap * (gap - self.offset(counts, means))
        complexity = np.log1p(counts * self.interaction).sum()
        return 0.5 * float(explained.sum() - complexity - np.linalg.slogdet(offset_precision)[1])

    @property
    def typical(self) -> ClassGaussians:
        """The classes of a person with no offset."""
        return ClassGaussians(
            self.class_means, np.tile(self.interaction, (len(self.class_means), 1))
        )

    def centred(self, z: np.ndarray) -> ClassGaussians:
        """Return the classes of a person whose trials ``z`` hold every class alike."""
        means = self.class_means - self.class_means.mean(axis=0) + z.mean(axis=0)
        return ClassGaussians(means, self.typical.variances)


def class_statistics(z: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's count, as a column, and its mean."""
    counts = weights.sum(axis=0)[:, None] + 1e-9
    return counts, weights.T @ z / counts


def _group_means(values: np.ndarray, group: np.ndarray, n_groups: int) -> np.ndarray:
    sums = [np.bincount(group, column, n_groups) for column in values.T]
    return np.transpose(sums) / np.bincount(group, minlength=n_groups).clip(min=1)[:, None]


def _covariance(deviations: np.ndarray, freedom: int) -> np.ndarray:
    """With nothing to estimate it from, an effect is taken to be as large as the noise."""
    return deviations.T @ deviations / freedom if freedom > 0 else np.eye(deviations.shape[1])


def _whitener(centred: np.ndarray, noise: np.ndarray, freedom: int) -> np.ndarray:
    """Whiten the noise in the leading directions of the features, without the empty ones."""
    total = centred.std(axis=0)
    if freedom < 1:
        noise, freedom = centred, len(centred)
    scale = np.maximum(noise.std(axis=0), 1e-2 * total)
    scale[total == 0] = 1
    scaled = centred / scale
    values, directions = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    directions = (
        directions[:, values >= min(1e-6, values[-1])][:, -_MAX_DIMENSIONS:] / scale[:, None]
    )
    covariance = _covariance(noise @ directions, freedom)
    covariance += _NOISE_SHRINKAGE * (np.eye(len(covariance)) - covariance)
    return directions @ np.linalg.inv(np.linalg.cholesky(covariance)).T
