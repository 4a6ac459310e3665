"""Intervals and paired tests, with the subject as the unit.

A score is computed on the pooled trials. Its standard error comes from the jackknife: the score is
recomputed without each subject in turn. Where the score is a plain mean over subjects, this is
exactly Student's t interval and the paired t test.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

CONFIDENCE = 0.95
# Each fold trains on what the others test. On noise, a linear classifier's folds then covary by
# this share of their variance. The more the folds' classifiers agree, the less they do.
_FOLD_COVARIANCE = 2 / math.pi
_Z = float(ndtri((1 + CONFIDENCE) / 2))
_ROUNDS = 12


@dataclass(frozen=True)
class Estimate:
    """A value, and what it would be without each subject."""

    value: float
    without_each: np.ndarray

    @classmethod
    def of(cls, score: Callable[[np.ndarray], float], counts: np.ndarray) -> "Estimate":
        """Estimate ``score`` of the sum of ``counts``, whose first axis is the subject."""
        total = counts.sum(axis=0)
        rests = [score(total - subject) for subject in counts] if len(counts) > 1 else []
        return cls(score(total), np.array(rests))

    @classmethod
    def leaving_out(cls, score: Callable[[np.ndarray], float], units: np.ndarray) -> "Estimate":
        """Estimate ``score``, which takes a mask of the cases to keep."""
        names = np.unique(units)
        rests = [score(units != name) for name in names] if len(names) > 1 else []
        return cls(score(np.ones(len(units), dtype=bool)), np.array(rests))

    @classmethod
    def mean(cls, values: np.ndarray) -> "Estimate":
        """Estimate the mean of one value per subject, which is NaN where there is none."""
        if not len(values):
            return cls(math.nan, values)
        return cls.of(lambda sums: sums[0] / sums[1], np.c_[values, np.ones(len(values))])

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.without_each - other.without_each)

    @property
    def standard_error(self) -> float:
        """NaN with fewer than two subjects."""
        n = len(self.without_each)
        return math.sqrt((n - 1) * self.without_each.var()) if n else math.nan

    def interval(self, overlap: float = 0.0) -> tuple[float, float]:
        """Return the 95% interval.

        Random splits share trials, so their scores vary less than independent ones would.
        ``overlap``, test trials over training trials, widens it for that (Nadeau and Bengio 2003).
        """
        n = len(self.without_each)
        error = self.standard_error * math.sqrt(1 + n * overlap)
        half = stdtrit(n - 1, (1 + CONFIDENCE) / 2) * error
        return self.value - half, self.value + half

    def columns(
        self, name: str, limits: tuple[float, float] = (-math.inf, math.inf), overlap: float = 0.0
    ) -> dict[str, float]:
        """Return a score file's columns ``name``, ``name_low`` and ``name_high``."""
        low, high = np.clip(self.interval(overlap), *limits)
        return {name: self.value, f"{name}_low": low, f"{name}_high": high}

    def p_value(self) -> float:
        """Return the two-sided p value for a true value of zero."""
        if self.standard_error < 1e-12:
            return float(abs(self.value) < 1e-12)
        return float(2 * stdtr(len(self.without_each) - 1, -abs(self.value) / self.standard_error))


@dataclass(frozen=True)
class Proportion:
    """A share of right answers, with an interval that can be held against chance.

    A few subjects may agree by luck, or all be right. So the interval is never narrower than
    Wilson's for ``n_cases`` independent cases. If ``cross_validated``, it is widened for the
    covariance of the folds, which is largest at ``chance`` and gone when all answers are right.
    """

    estimate: Estimate
    n_cases: float
    chance: float
    cross_validated: bool

    @property
    def value(self) -> float:
        """The share."""
        return self.estimate.value

    @property
    def lead(self) -> float:
        """How far it lies from chance towards perfect: 0 at the one, and 1 at the other."""
        return (self.value - self.chance) / max(1 - self.chance, 1e-12)

    def interval(self) -> tuple[float, float]:
        """Return the 95% interval."""
        low, high = self._widened().interval()
        low, high = np.fmin(low, self._wilson(-1)), np.fmax(high, self._wilson(1))
        return max(0.0, float(low)), min(1.0, float(high))

    def p_value(self) -> float:
        """Return the two-sided p value against chance: under 0.05 if the interval excludes it."""
        variance = self._inflation(self.chance) * self.chance * (1 - self.chance) / self.n_cases
        binomial = 2 * ndtr(-abs(self.value - self.chance) / max(math.sqrt(variance), 1e-12))
        over_units = Estimate(self.value - self.chance, self._widened().without_each).p_value()
        return float(np.fmax(binomial, over_units))

    def columns(self, name: str) -> dict[str, float]:
        """Return a score file's columns ``name``, ``name_low`` and ``name_high``."""
        low, high = self.interval()
        return {name: self.value, f"{name}_low": low, f"{name}_high": high}

    def _inflation(self, share: float) -> float:
        """Return by how much the folds' covariance multiplies the variance of such a share."""
        wrong = min(1.0, (1 - share) / max(1 - self.chance, 1e-12))
        return 1 + self.cross_validated * _FOLD_COVARIANCE * wrong

    def _widened(self) -> Estimate:
        factor = math.sqrt(self._inflation(self.value))
        return Estimate(self.value, self.estimate.without_each * factor)

    def _wilson(self, side: int) -> float:
        """Return one end. Wilson's variance is that at the end itself, so a few rounds find it."""
        end, value = self.value, min(1.0, self.value)
        for _ in range(_ROUNDS):
            spread = _Z**2 * self._inflation(end) / self.n_cases
            half = math.sqrt(spread * value * (1 - value) + spread**2 / 4)
            end = (value + spread / 2 + side * half) / (1 + spread)
        return end


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Correct p values for multiple comparisons, by Holm's step-down method."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)]
