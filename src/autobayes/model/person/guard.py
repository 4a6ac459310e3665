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
from autobayes.model.person.population import DOMINANT

FEWEST_PER_CLASS = 3
# The wrong gain that the guard has to notice, as a factor either way.
_WRONG_GAIN = 10.0
# Spoilt recordings are told from whole ones by a measure of which they have under this much.
_GAP = 0.85
# How far a limit keeps from the most extreme whole recording, where spoilt ones look the same.
_MARGIN = 0.7
# The rarest class may fall to this much of its limit, where the classes keep this much contrast.
_MILD_SHARE, _MILD_CONTRAST = 0.55, 0.3
# Contrast is judged only if nearly all whole recordings have this much. Else a gap is luck.
_CLEAR_CONTRAST = 0.55
# What is left of the other classes in a recording that is mostly one.
_MINORITY = 0.15


@dataclass(frozen=True)
class Coverage:
    """How well a recording covers the classes, and how large its signals are.

    Attributes:
        share: That of its rarest class.
        largest: The size of its largest cluster, where an equal share of the trials is 1.
        spread: The deviation of the blend's class scores over its trials.
        contrast: The least difference of two of its classes, as a share of that in training. It is
            low where EM has split one class into two.
        log_amplitude: The median over its trials.
    """

    share: float
    spread: float
    contrast: float
    log_amplitude: float
    largest: float = 1.0

    @classmethod
    def of(cls, observed: Observed, inferred: Inferred, hierarchy: Hierarchy) -> "Coverage":
        """Measure a recording, given the classes that EM inferred in it under ``hierarchy``."""
        logs, posterior = observed.logs, inferred.responsibilities
        # EM may merge two classes, and the blend may miss one. A class is there if either sees it.
        shares = _shares(observed, inferred)
        share, largest = shares.min(axis=1).max(), shares[0].max() * logs.shape[1]
        means = class_statistics(hierarchy.embed(observed.features), posterior)[1]
        first, second = np.triu_indices(len(means), 1)
        own, usual = (each[first] - each[second] for each in (means, hierarchy.class_means))
        contrast = ((own * usual).sum(axis=1) / (np.square(usual).sum(axis=1) + 1e-12)).min()
        size = np.median(observed.log_amplitudes)
        return cls(float(share), spread_of(logs), float(contrast), float(size), float(largest))


@dataclass(frozen=True)
class Guard:
    """The limits on a recording's ``Coverage``.

    Attributes:
        share, spread: The least that a whole recording has.
        contrast: The least with every class there, however rare. None if it did not tell in the
            rehearsal, and then the other two decide.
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
        rarest: Sequence[float],
    ) -> "Guard":
        """Set the limits between ``whole`` recordings and spoilt ones.

        Those are ``lacking`` a class, ``skewed`` to one, or of a ``single`` class, whose spreads
        are given. With two classes, to lack one is to have a single one, and ``lacking`` is empty.
        ``rarest`` has each whole recording's true share of its rarest class.
        """
        sizes = np.array([each.log_amplitude for each in whole])
        usual, halfway = float(np.median(sizes)), math.log(_WRONG_GAIN) / 2
        low = min(usual - halfway, float(sizes.min()) + math.log(_MARGIN))
        high = max(usual + halfway, float(sizes.max()) - math.log(_MARGIN))
        spoilt = [each.share for each in (*lacking, *skewed)]
        share = _limit([each.share for each in whole], spoilt, 0.5)
        # A recording that is no more uneven than the study's own must pass.
        share = min(share, 0.95 * float(np.quantile(rarest, 0.1)))
        # Those whom the blend can hardly tell apart have a low spread, and the most to gain.
        spread = _limit([each.spread for each in whole], single, 0.25)
        # This one overrules the others, so it takes a gap that no spoilt one has entered.
        distinct = float(np.quantile([each.contrast for each in whole], 0.1))
        split = max((each.contrast for each in lacking), default=math.inf)
        contrast = (distinct + split) / 2 if distinct > max(split, _CLEAR_CONTRAST) else None
        return cls(share, spread, contrast, (low, usual, high))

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
            if self._lacks_a_class(coverage) or UNLABELLED not in y:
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

    def doubtful_classes(self, observed: Observed, inferred: Inferred) -> np.ndarray:
        """Return the classes that an uneven recording may lack: those rare to EM or the blend."""
        shares = _shares(observed, inferred)
        is_uneven = shares.min(axis=1).max() < self.share and self.contrast is None
        return np.flatnonzero(is_uneven & (shares.min(axis=0) < self.share))

    def _lacks_a_class(self, coverage: Coverage) -> bool:
        if self.contrast is not None:
            return coverage.contrast < self.contrast
        # Whole recordings are a little uneven too. Their doubtful classes stay as they were fitted.
        mild = coverage.largest < DOMINANT and coverage.contrast >= _MILD_CONTRAST
        return coverage.spread < self.spread or coverage.share < self.share * (
            _MILD_SHARE if mild else 1
        )

    def _odd_gain(self, log_amplitude: float) -> float | None:
        if not self.log_amplitudes:
            return None
        low, usual, high = self.log_amplitudes
        return None if low <= log_amplitude <= high else math.exp(log_amplitude - usual)


def _shares(observed: Observed, inferred: Inferred) -> np.ndarray:
    """Return (2, classes): each class's share of the trials according to EM, and to the blend."""
    predicted = np.bincount(observed.logs.argmax(axis=1), minlength=observed.logs.shape[1])
    return np.stack([inferred.responsibilities.mean(axis=0), predicted / len(observed)])


def spread_of(logs: np.ndarray) -> float:
    """Return the root of the summed variances of (trials, classes) scores."""
    return float(np.sqrt(logs.var(axis=0).sum()))


def mostly(y: np.ndarray, label: int) -> np.ndarray:
    """Return the rows of a recording with all of one class, and the start of each other."""
    rank = np.eye(y.max() + 1)[y].cumsum(axis=0)[np.arange(len(y)), y]
    return np.flatnonzero((y == label) | (rank <= np.ceil(_MINORITY * np.bincount(y)[y])))


def _limit(whole: Sequence[float], spoilt: Sequence[float], margin: float) -> float:
    """Return a point ``margin`` of the way up the gap or, with no gap, one under ``whole``."""
    # There are few of either, and one or two that EM got wrong must not close the gap.
    typical = float(np.quantile(whole, 0.3))
    lower = [value for value in spoilt if value < _GAP * typical]
    if len(lower) >= 0.75 * len(spoilt):
        highest = float(np.quantile(lower, 0.9))
        return highest + margin * (typical - highest)
    return _MARGIN * float(np.quantile(whole, 0.05))
