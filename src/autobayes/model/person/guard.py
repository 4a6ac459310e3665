"""Tells a recording that calibration can trust without labels from one that would mislead it.

Its main limit lies in the gap between held-out subjects' intact recordings and single classes of
them. Where there is no such gap, the guard is blind, and says so.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autobayes.model.person.hierarchy import Hierarchy
from autobayes.model.person.observed import UNLABELLED, Observed

FEWEST_PER_CLASS = 3
# A log amplitude passes this far from the usual one: halfway to a gain of ten.
_REACH = math.log(10) / 2
# The share of the recordings on either side of a gap that may lie in it.
_OUTLIERS = 0.1
# The rarest class may fall to this much of what nearly all intact recordings have.
_SHARE_MARGIN = 0.7
BLIND = (
    "In this study a recording of one class cannot be told from one of all, and adapting to it "
    "would do harm. If this one holds every class in its usual share, add `--covers-classes`, or "
    "`covers_classes=True` in Python. Or label a trial of each class."
)


def spread_of(logs: np.ndarray) -> float:
    """Return the root of the summed variances of (trials, classes) scores."""
    return float(np.sqrt(logs.var(axis=0).sum()))


def rarest_share(observed: Observed, hierarchy: Hierarchy) -> float:
    """Return the share of a recording's rarest class, by EM or the ensemble, whichever is more."""
    scores = hierarchy.fit(observed, np.full(len(observed["logs"]), UNLABELLED))(observed)
    counts = (np.bincount(each.argmax(axis=1), minlength=each.shape[1]) for each in scores)
    return max(each.min() / each.sum() for each in counts)


@dataclass(frozen=True)
class Guard:
    """The limits on a recording that has no label of some class.

    Attributes:
        least_spread: Of the ensemble's scores, which vary little over the trials of one class.
        log_amplitudes: The lowest, the usual and the highest.
        least_share: Of the rarest class.
        blind: Whether a recording of one class would pass.
    """

    least_spread: float = 0.0
    log_amplitudes: tuple[float, ...] = (-math.inf, 0, math.inf)
    least_share: float = 0.0
    blind: bool = False

    @classmethod
    def fit(
        cls,
        intact: Sequence[float],
        single: Sequence[float],
        sizes: Sequence[float],
        shares: Sequence[float],
    ) -> "Guard":
        """Learn from the spreads of ``intact`` recordings, and of a ``single`` class of each.

        ``sizes`` are the intact ones' log amplitudes, and ``shares`` their ``rarest_share``.
        """
        bottom, top = np.quantile(single, 1 - _OUTLIERS), np.quantile(intact, _OUTLIERS)
        usual = np.median(sizes)
        limits = min(usual - _REACH, *sizes), usual, max(usual + _REACH, *sizes)
        return cls(
            (bottom + top) / 2 * (bottom < top),
            limits,
            _SHARE_MARGIN * np.quantile(shares, _OUTLIERS),
            bool(bottom >= top),
        )

    def objection(
        self, observed: Observed, y: np.ndarray, hierarchy: Hierarchy, covers_classes: bool
    ) -> str:
        """Say why adapting to a recording would do harm, or nothing if it is safe."""
        fewest = FEWEST_PER_CLASS * observed["logs"].shape[1]
        if len(y) < fewest:
            return f"{len(y)} trials are too few. Give {fewest} or more, or a label of every class."
        size, (low, usual, high) = np.median(observed["amplitudes"]), self.log_amplitudes
        if UNLABELLED in y and not low <= size <= high:
            return (
                f"The recording's amplitude is {math.exp(size - usual):.2g} times that of the "
                "training people, and adapting to it would do harm. Check the gain and the units, "
                "and that it covers every class. If all is as in use, label a trial of each."
            )
        is_narrow = spread_of(observed["logs"]) < self.least_spread
        is_uneven = is_narrow or rarest_share(observed, hierarchy) < self.least_share
        if UNLABELLED not in y or (is_uneven and not covers_classes):
            return (
                "The recording does not seem to cover every class as those of training do, and "
                "adapting to it may do harm. Record every class for about as long as in training, "
                "or label a trial of each. If it does cover them, add `--covers-classes`."
            )
        return BLIND if self.blind and not covers_classes else ""
