"""Tells a recording that adaptation can trust from one that would mislead it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from autobayes.model.person.inference import UNLABELLED, Inferred
from autobayes.model.person.population import CENTRED_WAYS, Way

FEWEST_PER_CLASS = 3
# The least of the training people's usual share of the rarest class, and of their usual spread.
_COVERED = (0.3, 0.4)
_USUAL_MIX = (0.6, 0.5)


@dataclass(frozen=True)
class Coverage:
    """The share of a recording's rarest class, and the variance of its class scores."""

    share: float
    spread: float

    @classmethod
    def of(cls, logs: np.ndarray, inferred: Inferred) -> "Coverage":
        """Measure a recording, from the blend's log probabilities and from EM."""
        # EM may merge two classes, and the blend may miss one. A class is there if either sees it.
        predicted = np.bincount(logs.argmax(axis=1), minlength=logs.shape[1]) / len(logs)
        share = max(inferred.responsibilities.mean(axis=0).min(), predicted.min())
        return cls(float(share), float(logs.var(axis=0).sum()))

    @classmethod
    def usual(cls, recordings: Sequence["Coverage"]) -> "Coverage":
        """Return the medians."""
        return cls(*np.median([(each.share, each.spread) for each in recordings], axis=0).tolist())

    def reaches(self, usual: "Coverage", factors: tuple[float, float]) -> bool:
        """Tell whether both measures reach their share of the ``usual`` ones."""
        return self.share >= factors[0] * usual.share and self.spread >= factors[1] * usual.spread


def allowed_ways(
    coverage: Coverage, usual: Coverage, y: np.ndarray, n_classes: int
) -> tuple[tuple[Way, ...], str]:
    """Return the ways that are safe on a recording, and why any others are not."""
    n_named = len(np.unique(y[y != UNLABELLED]))
    ways = [way for way in get_args(Way) if way != "labels" or n_named == n_classes]
    ways = [way for way in ways if way != "head" or n_named]
    short = len(y) < FEWEST_PER_CLASS * n_classes
    if n_named < n_classes and short:
        return ("none",), (
            f"{len(y)} trials are too few. Give {FEWEST_PER_CLASS * n_classes} or more, or a "
            "label of every class."
        )
    all_labelled = UNLABELLED not in y
    if n_named < n_classes and (all_labelled or not coverage.reaches(usual, _COVERED)):
        return ("none",), (
            "The recording does not seem to cover every class, and adapting to it would do harm. "
            "Record every class, or label a trial of each."
        )
    if short or not coverage.reaches(usual, _USUAL_MIX):
        why = "is short" if short else "mixes the classes otherwise than those of training"
        return tuple(
            w for w in ways if w not in CENTRED_WAYS
        ), f"The recording {why}, so it is not centred."
    return tuple(ways), ""
