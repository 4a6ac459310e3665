"""Tells a recording that calibration can trust from one that would mislead it.

The limits lie between the rehearsal's whole recordings and spoilt copies of them: with a class
missing, with one class dominant, with one class alone, and at another gain.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autobayes.model.person.features import Observed
from autobayes.model.person.hierarchy import Hierarchy, class_statistics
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
        contrast: The least difference of two of its classes, as a share of that in training. It is
            low where EM has split one class into two.
        log_amplitude: The median over its trials.
    """

    share: float
    spread: float
    contrast: float
    log_amplitude: float

    @classmethod
    def of(cls, observed: Observed, inferred: Inferred, hierarchy: Hierarchy) -> "Coverage":
        """Measure a recording, given the classes that EM inferred in it under ``hierarchy``."""
        logs, posterior = observed.logs, inferred.responsibilities
        # EM may merge two classes, and the blend may miss one. A class is there if either sees it.
        predicted = np.bincount(logs.argmax(axis=1), minlength=logs.shape[1]) / len(logs)
        share = max(posterior.mean(axis=0).min(), predicted.min())
        means = class_statistics(hierarchy.embed(observed.features), posterior)[1]
        first, second = np.triu_indices(len(means), 1)
        own, usual = (each[first] - each[second] for each in (means, hierarchy.class_means))
        contrast = ((own * usual).sum(axis=1) / (np.square(usual).sum(axis=1) + 1e-12)).min()
        size = np.median(observed.log_amplitudes)
        return cls(float(share), spread_of(logs), float(contrast), float(size))


@dataclass(frozen=True)
class Guard:
    """The limits on a recording's ``Coverage``.

    Attributes:
        share, spread: The least that a whole recording has.
        contrast: The least with every class there, however rare. None if it did not tell in the
            rehearsal. A recording under either of the other limits then counts as lacking a class.
        log_amplitudes: The lowest, the usual and the highest. Empty if they are not known.
    """

    share: float
    spread: float = 0.0
    contrast: float | None = None
    log_amplitudes: Sequence[float] = ()

    @classmethod
    def fit(
        cls,
        whole: Sequence[Coverage],
        lacking: Sequence[Coverage],
        skewed: Sequence[Coverage],
        single: Sequence[float],
    ) -> "Guard":
        """Set the limits between ``whole`` recordings and spoilt ones.

        Those are ``lacking`` a class, ``skewed`` to one, or of a ``single`` class, whose spreads
        are given. With two classes, to lack one is to have a single one, and ``lacking`` is empty.
        """
        sizes = np.array([each.log_amplitude for each in whole])
        usual, halfway = float(np.median(sizes)), math.log(_WRONG_GAIN) / 2
        low = min(usual - halfway, float(sizes.min()) + math.log(_MARGIN))
        high = max(usual + halfway, float(sizes.max()) - math.log(_MARGIN))
        share = _limit([each.share for each in whole], [each.share for each in (*lacking, *skewed)])
        # This one overrules the others, so it takes a gap that no spoilt one has entered.
        distinct = float(np.quantile([each.contrast for each in whole], 0.1))
        split = max((each.contrast for each in lacking), default=math.inf)
        contrast = (distinct + split) / 2 if split < distinct else None
        return cls(share, _limit([c.spread for c in whole], single), contrast, (low, usual, high))

    def safe_methods(
        self, coverage: Coverage, y: np.ndarray, n_classes: int
    ) -> tuple[tuple[Method, ...], str]:
        """Return the methods that are safe on a recording, and why any others are not.

        ``y`` may be ``UNLABELLED``. A label of every class outweighs any doubt that all are there.
        """
        short = len(y) < FEWEST_PER_CLASS * n_classes
        uneven = coverage.share < self.share or coverage.spread < self.spread
        if len(np.unique(y[y != UNLABELLED])) < n_classes:
            if short:
                return (), (
                    f"{len(y)} trials are too few. Give {FEWEST_PER_CLASS * n_classes} or more, or "
                    "a label of every class."
                )
            if UNLABELLED in y and (factor := self._odd_gain(coverage.log_amplitude)):
                return (), (
                    f"The recording's amplitude is {factor:.2g} times that of the training people, "
                    "and adapting to it would do harm. Check the gain and the units, and that it "
                    "covers every class. If all is as it will be in use, label a trial of each."
                )
            lacks = uneven if self.contrast is None else coverage.contrast < self.contrast
            if lacks or UNLABELLED not in y:
                return (), (
                    "The recording does not seem to cover every class as those of training do, and "
                    "adapting to it would do harm. Record every class for about as long as in "
                    "training, or label a trial of each."
                )
        if short or uneven:
            why = "is short" if short else "mixes the classes otherwise than those of training"
            uncentred = tuple(method for method in METHODS if method not in CENTRED)
            return uncentred, f"The recording {why}, so it is not centred."
        return METHODS, ""

    def _odd_gain(self, log_amplitude: float) -> float | None:
        if not self.log_amplitudes:
            return None
        low, usual, high = self.log_amplitudes
        return None if low <= log_amplitude <= high else math.exp(log_amplitude - usual)


def spread_of(logs: np.ndarray) -> float:
    """Return the root of the summed variances of (trials, classes) scores."""
    return float(np.sqrt(logs.var(axis=0).sum()))


def mostly(y: np.ndarray, label: int) -> np.ndarray:
    """Return the rows of a recording with all of one class, and the start of each other."""
    rank = np.eye(y.max() + 1)[y].cumsum(axis=0)[np.arange(len(y)), y]
    return np.flatnonzero((y == label) | (rank <= np.ceil(_MINORITY * np.bincount(y)[y])))


def _limit(whole: Sequence[float], spoilt: Sequence[float]) -> float:
    """Return the middle of the gap between the two or, with no gap, a value under the whole."""
    lowest_whole, highest_spoilt = np.quantile(whole, 0.3), np.quantile(spoilt, 0.9)
    if highest_spoilt < lowest_whole:
        return float(lowest_whole + highest_spoilt) / 2
    return _MARGIN * float(np.quantile(whole, 0.05))
