"""Intervals and paired tests, with the subject as the unit.

A score is computed on the pooled trials. Its standard error comes from the jackknife: the score is
recomputed without each subject in turn. Where the score is a plain mean over subjects, this is
exactly Student's t interval and the paired t test.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from autobayes.data.target import Metric, Target
from autobayes.evaluation.records import SIGNIFICANT, Amount, Record, Score

# Each fold trains on what the others test. On noise, a linear classifier's folds then covary by
# this share of their variance. The more the folds' classifiers agree, the less they do.
_FOLD_COVARIANCE = 2 / math.pi
_UPPER = 1 - SIGNIFICANT / 2
_ROUNDS = 12
# Anything smaller is rounding.
TINY = 1e-12
_NO_LIMITS = (-math.inf, math.inf)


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
    def mean(cls, values: np.ndarray) -> "Estimate":
        """Estimate the mean of one value per subject."""
        return cls.of(mean_of_groups, tabulate(values, np.arange(len(values))))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.without_each - other.without_each)

    @property
    def standard_error(self) -> float:
        """NaN with fewer than two subjects."""
        n = len(self.without_each)
        return math.sqrt((n - 1) * self.without_each.var()) if n else math.nan

    def with_error_at_least(self, least: float) -> "Estimate":
        """Return the same value, from as many subjects, with no smaller a standard error."""
        spread = Estimate(self.value, np.arange(len(self.without_each), dtype=float))
        scaled = Estimate(self.value, spread.without_each * least / spread.standard_error)
        return max(self, scaled, key=lambda each: each.standard_error)

    def interval(self, overlap: float = 0.0) -> tuple[float, float]:
        """Return the 95% interval.

        Random splits share trials, so their scores vary less than independent ones would.
        ``overlap``, test trials over training trials, widens it for that (Nadeau and Bengio 2003).
        """
        n = len(self.without_each)
        half = stdtrit(n - 1, _UPPER) * self.standard_error * math.sqrt(1 + n * overlap)
        return self.value - half, self.value + half

    def columns(
        self, name: str, limits: tuple[float, float] = _NO_LIMITS, overlap: float = 0.0
    ) -> Record:
        """Return a score file's columns ``name``, ``name_low`` and ``name_high``."""
        return Score.within(self.value, *np.clip(self.interval(overlap), *limits)).columns(name)

    def p_value(self) -> float:
        """Return the two-sided p value for a true value of zero."""
        t = abs(self.value) / np.maximum(self.standard_error, TINY)
        return float(2 * stdtr(len(self.without_each) - 1, -t))


def tabulate(values: np.ndarray, units: np.ndarray, groups: np.ndarray | int = 0) -> np.ndarray:
    """Return the sum and the number of the values, by unit and group: (units, groups, 2).

    Units and groups are numbers from 0. A unit without values is left out.
    """
    table = np.zeros((units.max(initial=0) + 1, np.max(groups) + 1, 2))
    np.add.at(table, (units, np.asarray(groups)), np.c_[values, np.ones(len(values))])
    return table[np.unique(units)]


def mean_of_groups(table: np.ndarray) -> float:
    """Return the mean of the groups' means, from one unit's row of ``tabulate`` or their sum."""
    sums, counts = table[table[:, 1] > 0].T
    return float(np.mean(sums / counts)) if len(sums) else math.nan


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
    metric: Metric = Target.metric

    shown_as: ClassVar[type[Score]] = Score

    @property
    def merit(self) -> Estimate:
        """The estimate with the sign by which higher is better, for paired differences."""
        return self.estimate

    @property
    def value(self) -> float:
        """The share."""
        return self.estimate.value

    @property
    def lead(self) -> float:
        """How far it lies from chance towards perfect: 0 at the one, and 1 at the other."""
        return self.metric.lead(self.value, self.chance)

    @property
    def above_chance(self) -> bool:
        """Whether the whole interval is better than chance."""
        return all(self.metric.lead(end, self.chance) > 0 for end in self.interval())

    @property
    def score(self) -> Score:
        """The share with its interval."""
        return self.shown_as.within(self.value, *self.interval())

    def interval(self) -> tuple[float, float]:
        """Return the 95% interval."""
        low, high = self.widened().interval()
        return max(0, np.fmin(low, self._wilson(-1))), min(1, np.fmax(high, self._wilson(1)))

    def p_value(self) -> float:
        """Return the two-sided p value against chance: under 0.05 if the interval excludes it."""
        variance = self._inflation(self.chance) * self.chance * (1 - self.chance) / self.n_cases
        binomial = 2 * ndtr(-abs(self.value - self.chance) / math.sqrt(variance + TINY))
        return float(np.fmax(binomial, self.widened(self.chance).p_value()))

    def _inflation(self, share: float) -> float:
        """Return by how much the folds' covariance multiplies the variance of such a share."""
        lead = max(0, self.metric.lead(share, self.chance))
        return 1 + self.cross_validated * _FOLD_COVARIANCE * (1 - lead)

    def widened(self, origin: float = 0) -> Estimate:
        """Return the estimate less ``origin``, with its error widened for the folds' covariance."""
        factor = math.sqrt(self._inflation(self.value))
        return Estimate(self.value - origin, self.estimate.without_each * factor)

    def _wilson(self, side: int) -> float:
        """Return one end. Wilson's variance is that at the end itself, so a few rounds find it."""
        end = value = min(1, self.value)
        for _ in range(_ROUNDS):
            spread = ndtri(_UPPER) ** 2 * self._inflation(end) / self.n_cases
            half = math.sqrt(spread * value * (1 - value) + (spread / 2) ** 2)
            end = (value + spread / 2 + side * half) / (1 + spread)
        return end


@dataclass(frozen=True)
class Error(Proportion):
    """A mean error. ``guess`` is that of the training median, which is ``chance``.

    Some people are far from any prediction, so the test against chance is paired.
    """

    guess: Estimate = field(kw_only=True)

    shown_as: ClassVar[type[Score]] = Amount

    @property
    def merit(self) -> Estimate:
        """By how much the error is under that of guessing."""
        return self.guess - self.estimate

    @property
    def above_chance(self) -> bool:
        """Whether the error is clearly under that of guessing."""
        return self.lead > 0 and self.p_value() < SIGNIFICANT

    def interval(self) -> tuple[float, float]:
        """Return the 95% interval."""
        low, high = self.widened().interval()
        return np.maximum(0, low), high

    def p_value(self) -> float:
        """Return the two-sided p value against chance."""
        merit, factor = self.merit, math.sqrt(self._inflation(self.chance))
        return Estimate(merit.value, merit.without_each * factor).p_value()


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Correct p values for multiple comparisons, by Holm's step-down method."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)]
