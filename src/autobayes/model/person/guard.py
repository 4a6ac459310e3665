"""Tells a recording that calibration can trust from one that would mislead it.

The limits lie between the rehearsal's whole recordings and spoilt copies of them: with a class
missing, with one class dominant, with one class alone, and at another gain.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autobayes.model.person.features import Observed
from autobayes.model.person.inference import UNLABELLED, Inferred
from autobayes.model.person.methods import CENTRED, METHODS, Method

FEWEST_PER_CLASS = 3
# The wrong gain that the guard has to notice, as a factor either way.
_WRONG_GAIN = 10.0
# How far a limit keeps from the most extreme whole recording, where spoilt ones look the same.
_MARGIN = 0.7
# What is left of the other classes in a recording that is mostly one.
_MINORITY = 0.15


@dataclass(frozen=True)
class Coverage:
    """How well a recording covers the classes, and how large its signals are.

    Attributes:
        share: That of its rarest class.
        spread: The deviation of the blend's class scores over its trials.
        log_amplitude: The median over its trials.
    """

    share: float
    spread: float
    log_amplitude: float

    @classmethod
    def of(cls, observed: Observed, inferred: Inferred) -> "Coverage":
        """Measure a recording, given the classes that EM inferred in it."""
        logs = observed.logs
        # EM may merge two classes, and the blend may miss one. A class is there if either sees it.
        predicted = np.bincount(logs.argmax(axis=1), minlength=logs.shape[1]) / len(logs)
        share = max(inferred.responsibilities.mean(axis=0).min(), predicted.min())
        return cls(float(share), spread_of(logs), float(np.median(observed.log_amplitudes)))


@dataclass(frozen=True)
class Guard:
    """The least share and spread of a whole recording.

    ``log_amplitudes`` are the lowest, the usual and the highest, or empty if they are not known.
    """

    share: float
    spread: float = 0.0
    log_amplitudes: Sequence[float] = ()

    @classmethod
    def fit(
        cls, whole: Sequence[Coverage], shares: Sequence[float], spreads: Sequence[float]
    ) -> "Guard":
        """Set the limits from ``whole`` recordings, and from the measures of spoilt ones."""
        sizes = np.array([each.log_amplitude for each in whole])
        usual, halfway = float(np.median(sizes)), math.log(_WRONG_GAIN) / 2
        low = min(usual - halfway, float(sizes.min()) + math.log(_MARGIN))
        high = max(usual + halfway, float(sizes.max()) - math.log(_MARGIN))
        share = _limit([each.share for each in whole], shares)
        return cls(share, _limit([each.spread for each in whole], spreads), (low, usual, high))

    def safe_methods(
        self, coverage: Coverage, y: np.ndarray, n_classes: int
    ) -> tuple[tuple[Method, ...], str]:
        """Return the methods that are safe on a recording, and why any others are not.

        ``y`` may be ``UNLABELLED``. Only a label of every class outweighs an objection.
        """
        every_class = len(np.unique(y[y != UNLABELLED])) == n_classes
        short = len(y) < FEWEST_PER_CLASS * n_classes
        uneven = coverage.share < self.share or coverage.spread < self.spread
        if every_class:
            if not (short or uneven):
                return METHODS, ""
            why = "is short" if short else "mixes the classes otherwise than those of training"
            uncentred = tuple(method for method in METHODS if method not in CENTRED)
            return uncentred, f"The recording {why}, so it is not centred."
        if short:
            return (), (
                f"{len(y)} trials are too few. Give {FEWEST_PER_CLASS * n_classes} or more, or a "
                "label of every class."
            )
        if UNLABELLED in y and (factor := self._odd_gain(coverage.log_amplitude)):
            return (), (
                f"The recording's amplitude is {factor:.2g} times that of the training people, and "
                "adapting to it would do harm. Check the gain and the units, and that it covers "
                "every class. If all is as it will be in use, label a trial of each class."
            )
        if uneven or UNLABELLED not in y:
            return (), (
                "The recording does not seem to cover every class as those of training do, and "
                "adapting to it would do harm. Record every class for about as long as in "
                "training, or label a trial of each."
            )
        return METHODS, ""

    def _odd_gain(self, log_amplitude: float) -> float | None:
        if not self.log_amplitudes:
            return None
        low, usual, high = self.log_amplitudes
        return None if low <= log_amplitude <= high else math.exp(log_amplitude - usual)


def spread_of(logs: np.ndarray) -> float:
    """Return the root of the summed variances of (trials, classes) scores."""
    return float(np.sqrt(logs.var(axis=0).sum()))


def lacking(y: np.ndarray, label: int) -> np.ndarray:
    """Return the rows of a recording without one class."""
    return np.flatnonzero(y != label)


def mostly(y: np.ndarray, label: int) -> np.ndarray:
    """Return the rows of a recording with all of one class, and the start of each other."""
    rank = np.eye(y.max() + 1)[y].cumsum(axis=0)[np.arange(len(y)), y]
    return np.flatnonzero((y == label) | (rank <= np.ceil(_MINORITY * np.bincount(y)[y])))


def _limit(whole: Sequence[float], spoilt: Sequence[float]) -> float:
    """Return the middle of the gap between the two or, with no gap, a value under the whole."""
    lowest_whole, highest_spoilt = np.quantile(whole, 0.2), np.quantile(spoilt, 0.9)
    if highest_spoilt < lowest_whole:
        return float(lowest_whole + highest_spoilt) / 2
    return _MARGIN * float(np.quantile(whole, 0.05))
