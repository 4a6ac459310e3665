"""The ways of adapting. Each is an object whose ``fit`` takes one person's recording.

A new one is such a class, with a line in ``DESCRIPTIONS`` and one in ``fitting``. Inner
cross-validation then tunes and ranks it, and ``calibrate`` offers it.
"""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from autobayes.model.person.hierarchy import ClassGaussians, Hierarchy, class_statistics
from autobayes.model.person.observed import UNLABELLED, Observed

DESCRIPTIONS = {
    "none": "Left the model as it was fitted",
    "person": "Fitted the model of the person",
    "recentring": "Recentred the signals on the person's own covariance",
    "labels": "Fitted the person's own labels",
}


class Adapted(Protocol):
    """One person's classifier."""

    @property
    def reads(self) -> str:
        """The part of what is observed that it needs."""

    def __call__(self, observed: Observed) -> tuple[np.ndarray, np.ndarray]:
        """Return the ensemble's (trials, classes) scores for this person, and its own."""


class Method(Protocol):
    """What has been learnt from the training people of one way of adapting."""

    def fit(self, given: Observed, y: np.ndarray) -> Adapted | None:
        """Adapt to a recording. ``y`` may be ``UNLABELLED``. None if it has too few labels."""


@dataclass(frozen=True)
class OwnClasses:
    """One person's Gaussian classes, in the space ``(features - origin) @ basis``."""

    origin: np.ndarray
    basis: np.ndarray
    classes: ClassGaussians

    reads: ClassVar[str] = "features"

    def __call__(self, observed: Observed) -> tuple[np.ndarray, np.ndarray]:
        """Return the ensemble's scores, and the log likelihoods."""
        z = (observed["features"] - self.origin) @ self.basis
        return observed["logs"], self.classes.log_likelihood(z)


@dataclass(frozen=True)
class PersonModel:
    """The method ``person``: EM under the hierarchy of people."""

    hierarchy: Hierarchy

    def fit(self, given: Observed, y: np.ndarray) -> OwnClasses:
        """Infer the person's classes."""
        people = self.hierarchy
        classes, _ = people.infer(given, y)
        return OwnClasses(people.origin, people.basis, classes)


@dataclass(frozen=True)
class OwnLabels:
    """The method ``labels``: the class means of the labelled trials, with no prior on them."""

    hierarchy: Hierarchy

    def fit(self, given: Observed, y: np.ndarray) -> OwnClasses | None:
        """Take the means, if every class has a label."""
        people, labelled = self.hierarchy, y != UNLABELLED
        known = np.eye(len(people.class_means))[y[labelled]]
        if not known.any(axis=0).all():
            return None
        counts, means = class_statistics(people.embed(given["features"][labelled]), known)
        classes = ClassGaussians(means, np.ones_like(means) / counts)
        return OwnClasses(people.origin, people.basis, classes)


def gaussian_methods(hierarchy: Hierarchy) -> dict[str, Method]:
    """Return the methods that suit any data, by name."""
    return {"person": PersonModel(hierarchy), "labels": OwnLabels(hierarchy)}
