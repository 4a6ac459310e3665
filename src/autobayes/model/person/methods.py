"""The ways of adapting. Each is an object whose ``fit`` takes one person's recording.

A new one is such a class, with a line in ``DESCRIPTIONS`` and one in ``fitting``. Inner
cross-validation then tunes and ranks it, and ``calibrate`` offers it.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from autobayes.model.person.hierarchy import Hierarchy, OwnClasses
from autobayes.model.person.observed import Observed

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
class OwnLabels:
    """The method ``labels``: the class means of the labelled trials, with no prior on them."""

    hierarchy: Hierarchy

    def fit(self, given: Observed, y: np.ndarray) -> OwnClasses | None:
        """Take the means, if every class has a label."""
        known = y[:, None] == np.arange(len(self.hierarchy.class_means))
        flat = replace(self.hierarchy, interaction=np.inf * self.hierarchy.interaction)
        return flat.given(given["features"], known) if known.any(axis=0).all() else None
