"""How people differ, and the Gaussian methods of adapting to one of them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from autobayes.model.person.features import Observed
from autobayes.model.person.hierarchy import ClassGaussians, Hierarchy, class_statistics
from autobayes.model.person.inference import UNLABELLED, Inferred, infer_person, trial_counts
from autobayes.model.person.methods import CENTRED, Method

# Of the typical deviation. It keeps a feature that is flat in one recording from being blown up.
_SMALLEST_SCALE = 0.1
# Sizes of a cluster, where an equal share of the trials is 1.
_EVEN, DOMINANT = 0.8, 2.0


@dataclass(frozen=True)
class Person:
    """One person's classes, in the space ``(features - origin) @ basis``."""

    origin: np.ndarray
    basis: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def log_likelihood(self, features: np.ndarray) -> np.ndarray:
        """Return (trials, classes), less each trial's mean."""
        classes = ClassGaussians(self.means, self.variances)
        logs = classes.log_likelihood((features - self.origin) @ self.basis)
        return logs - logs.mean(axis=1, keepdims=True)


@dataclass(frozen=True)
class Population:
    """A hierarchy on the features as they are, and one after standardising each person's.

    ``scale`` is the typical deviation within a person, and ``stickiness`` that of the classes.
    """

    plain: Hierarchy
    centred: Hierarchy
    scale: np.ndarray
    stickiness: float

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        y: np.ndarray,
        subject: np.ndarray,
        n_classes: int,
        stickiness: float,
    ) -> "Population":
        """Estimate from out-of-fold features, in time order."""
        people = [subject == name for name in np.unique(subject)]
        scale = np.mean([features[rows].std(axis=0) for rows in people], axis=0) + 1e-9
        standardised = np.empty_like(features)
        for rows in people:
            mean, deviation = _moments(features[rows], scale)
            standardised[rows] = (features[rows] - mean) / deviation
        plain, centred = (Hierarchy.fit(x, y, subject, n_classes) for x in (features, standardised))
        return cls(plain, centred, scale, stickiness)

    def infer(self, features: np.ndarray, y: np.ndarray) -> Inferred:
        """Run EM on one person's features as they are.

        If one cluster comes out small and none dominates, EM may have merged two classes. It is
        then run on the centred features too, whose clusters are taken if they are even.
        """
        z, n_classes = self.plain.embed(features), len(self.plain.class_means)
        inferred = infer_person(self.plain, z, y, self.stickiness)
        sizes = n_classes * inferred.responsibilities.mean(axis=0)
        if sizes.min() >= _EVEN or sizes.max() >= DOMINANT or (y != UNLABELLED).any():
            return inferred
        mean, deviation = _moments(features, self.scale)
        centred = self.centred.embed((features - mean) / deviation)
        second = infer_person(self.centred, centred, y, self.stickiness).responsibilities
        if n_classes * second.mean(axis=0).min() < _EVEN:
            return inferred
        classes = self.plain.posterior(z, trial_counts(y, n_classes) * second)
        return replace(inferred, classes=classes, responsibilities=second)

    def adapt(
        self, method: Method, observed: Observed, y: np.ndarray, inferred: Inferred
    ) -> Person:
        """Adapt by a Gaussian ``method``. ``inferred`` is what ``infer`` gave."""
        features = observed.features
        origin, basis, classes = self.plain.origin, self.plain.basis, inferred.classes
        if method == "labels":
            labelled = y != UNLABELLED
            one_hot = np.eye(len(classes.means))[y[labelled]]
            counts, means = class_statistics(self.plain.embed(features[labelled]), one_hot)
            classes = ClassGaussians(means, np.broadcast_to(1 / counts, means.shape))
        elif method in CENTRED:
            mean, deviation = _moments(features, self.scale)
            origin = mean + deviation * self.centred.origin
            basis, classes = self.centred.basis / deviation[:, None], self.centred.typical
            if method == "centred_person":
                z = (features - origin) @ basis
                own = infer_person(self.centred, z, y, self.stickiness).responsibilities
                # Either run of EM may have misnamed two clusters. The blend is a third opinion.
                best = max(own, inferred.responsibilities, key=partial(np.vdot, observed.logs))
                classes = self.centred.posterior(z, trial_counts(y, len(classes.means)) * best)
        return Person(origin, basis, classes.means, classes.variances)


def _moments(features: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return features.mean(axis=0), np.maximum(features.std(axis=0), _SMALLEST_SCALE * scale)
