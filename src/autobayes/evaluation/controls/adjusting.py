"""Holds a decoder against a control: what is left of its score, and whether that is a confound.

The cases are cut into strata by what the control sees. Inside a stratum the control knows nothing
more, so what the decoder still tells there it has from elsewhere. This is the Mantel-Haenszel
estimate of a difference in rates, over all pairs of classes. It needs no second training.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat

import numpy as np
from scipy.special import stdtr

from autobayes.data.bouts import codes_of
from autobayes.data.design import group_means
from autobayes.data.logits import centred_logs
from autobayes.data.selection import class_balance
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.learners import discriminant, fitted, lookup, out_of_fold
from autobayes.evaluation.records import SIGNIFICANT
from autobayes.evaluation.statistics import TINY, Estimate, Proportion
from autobayes.evaluation.verdict import ControlResult

# Shares of the decoder's lead over chance: a confound leaves under HALF of it, and a partial one
# under MOST. A control that has MOST of it does about as well as the decoder.
HALF, MOST = 0.5, 0.8
# As a share of a perfect lead: 95% of two classes.
ALL_BUT_PERFECT = 0.9
_MOST_STRATA = 10
_CASES_PER_STRATUM = 8
# More units would add time to the jackknife, and nothing to its precision.
_MOST_UNITS = 128
_MOST_INDICATORS = 64


@dataclass(frozen=True)
class Audit:
    """A decoder's ``answers`` to the ``cases``, with what the controls could not check so far."""

    cases: Cases
    answers: np.ndarray
    unchecked: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def score(self) -> Proportion:
        """The decoder's own score."""
        return self.cases.score(self.answers)

    def keeps(self, left: Proportion | None, share: float = HALF) -> bool:
        """Tell whether a score has this share of the decoder's lead over chance."""
        return left is not None and left.lead >= share * self.score.lead

    def result(
        self, name: str, alone: Proportion, left: Proportion | None, confound: bool
    ) -> ControlResult:
        """Return a control's result. A decoder at chance has no lead to explain."""
        above = self.score.above_chance
        partial = above and left is not None and alone.above_chance and not self.keeps(left, MOST)
        return ControlResult(
            name,
            above and confound,
            alone.score,
            left.score if left else None,
            partial and not confound,
        )

    def judge(
        self,
        name: str,
        control: np.ndarray,
        strata: np.ndarray | None = None,
        propensity: np.ndarray | None = None,
    ) -> ControlResult:
        """Hold the decoder against the answers of a ``control``, by default in strata of those.

        It is a confound if it takes half of the lead, or if it does about as well as the decoder
        and what is left cannot be told from chance. For ``propensity``, see ``nuisance``.
        """
        # With a model for each person, a value may stand for another class in each.
        if strata is None or self.cases.separate:
            strata = _strata_of_answers(control)
        strata = codes_of(strata)
        alone, left = self.cases.score(control), self.adjusted(self.answers, strata)
        stands = left is not None and left.above_chance
        # Small strata lose some of any lead by luck, so a control that knows little is no cause.
        knows = self.keeps(alone, HALF if alone.above_chance else 1)
        if propensity is not None and knows and left:
            recentred = self._recentred(propensity, strata)
            if recentred is not None and not (stands and self.keeps(left)):
                left = self.adjusted(recentred, strata)
            stands = recentred is not None
        explains = not self.keeps(left) or (self.keeps(alone, MOST) and not stands)
        return self.result(name, alone, left, knows and explains)

    def nuisance(self, name: str, features: np.ndarray) -> ControlResult:
        """Judge a control that sees its nuisance exactly: as a level, or as rows of features.

        Its answers when fitted on all cases are the propensity score, which sums the nuisance up.
        How the decoder ranks cases of one propensity cannot be the nuisance's doing.
        """
        cases, every = self.cases, np.concatenate(self.cases.rows)
        learner = lookup if features.ndim == 1 else discriminant
        propensity = cases.pick(
            repeat(
                fitted(cases, features, learner, every, np.arange(len(features))), len(cases.rows)
            )
        )
        # A level is a stratum, unless a person who is scored once has several.
        by_level = learner is lookup and not (
            cases.by_person and joint(cases.person, features).max() > cases.person.max()
        )
        strata = features[cases.row] if by_level else _strata_of_answers(propensity)
        return self.judge(name, out_of_fold(cases, features, learner), strata, propensity)

    def adjusted(self, answers: np.ndarray, strata: np.ndarray) -> Proportion | None:
        """Return the score that is left inside the strata, or None if none holds two classes.

        With a single stratum it is the plain balanced accuracy.
        """
        cases, named = self.cases, self.cases.target.decode(answers)
        units, weights = cases.units % _MOST_UNITS, class_balance(cases.y)
        # For each unit, stratum and class: the weight that has it, is given it, and both.
        table = np.zeros((units.max() + 1, 3, strata.max() + 1, answers.shape[1]))
        for n, (label, counts) in enumerate([(cases.y, 1), (named, 1), (named, named == cases.y)]):
            np.add.at(table[:, n], (units, strata, label), weights * counts)

        def excess_and_room(sums: np.ndarray) -> tuple[float, float]:
            """Return the hits beyond those that the strata explain, and the most there could be."""
            had, said, hits = sums
            shares = had / (had.sum(axis=1, keepdims=True) + TINY**2)
            return (hits - shares * said).sum(), (had * (1 - shares)).sum()

        def score(sums: np.ndarray) -> float:
            excess, room = excess_and_room(sums)
            lead = excess / room if room > TINY else 0
            return float(np.clip(cases.chance + (1 - cases.chance) * lead, 0, 1))

        if (room := excess_and_room(table.sum(axis=0))[1]) <= TINY:
            return None
        n_cases = room / (1 - cases.chance) / np.square(weights).sum()
        return cases.proportion(Estimate.of(score, table), n_cases)

    def _recentred(self, propensity: np.ndarray, strata: np.ndarray) -> np.ndarray | None:
        """Return the decoder's logits less the nuisance's part, if the class then shows in them.

        A decoder that has learnt both a real effect and a site may name the site's usual class for
        nearly everyone there, yet be less sure of those who lack it. So this is an analysis of
        covariance: the logits are regressed on the class, the stratum and the propensity, with a
        slope for each fold's model and for each range of it. It is None unless the class's
        coefficient is clearly positive, since the logits that it returns have seen the labels.
        """
        cases, truth = self.cases, self.cases.target.encode(self.cases.y)
        given = np.log(propensity + TINY**2)
        given -= given.mean(axis=1, keepdims=True)
        slopes = indicators(_strata_of_answers(propensity)) * given.max(axis=1, keepdims=True)
        given[:, 0] = 1  # Centred logits have one column to spare, which takes the fold's offset.
        by_fold = (indicators(cases.fold)[..., None] * given[:, None]).reshape(len(truth), -1)
        design = centred(np.c_[by_fold, slopes], strata)
        both = centred(np.c_[centred_logs(self.answers), truth], strata)
        coefficients, _, rank, _ = np.linalg.lstsq(design, both, rcond=1e-6)
        logs, unexplained = np.split(both - design @ coefficients, 2, axis=1)
        products, size = (logs * unexplained).sum(axis=1), np.square(unexplained).sum() + TINY
        effect = products.sum() / size
        logs -= effect * unexplained
        free = max(0, len(truth) - strata.max() - rank - 2) * (truth.shape[1] - 1)
        error = np.sqrt(np.square(logs).sum() / size / max(free, 1)) + TINY
        # Where cases are trials, those of one person are not independent.
        in_people = cases.by_person or above_zero(np.bincount(cases.units, products))
        clear = in_people and stdtr(free, -effect / error) < SIGNIFICANT / 2
        return np.asarray(logs + effect * truth) if clear else None


def above_zero(values: np.ndarray) -> bool:
    """Tell whether the interval of the mean of one value per unit lies above zero."""
    return Estimate.mean(values).interval()[0] > 0


def centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each row less the mean of its group."""
    return values - group_means(values, groups)[groups]


def indicators(levels: np.ndarray) -> np.ndarray:
    """Return which of the commonest levels each row has."""
    return levels[:, None] == np.argsort(-np.bincount(levels))[:_MOST_INDICATORS]


def joint(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Number the combinations of several columns of levels, which are numbers from 0."""
    for levels in others:
        first = codes_of(first * (levels.max() + 1) + levels)
    return first


def strata_of_values(values: np.ndarray, most: int = _MOST_STRATA) -> np.ndarray:
    """Cut numbers at their quantiles."""
    n_strata = int(np.clip(len(values) // _CASES_PER_STRATUM, 2, most))
    return np.searchsorted(np.quantile(values, np.arange(1, n_strata) / n_strata), values)


def _strata_of_answers(answers: np.ndarray) -> np.ndarray:
    """Cut a control's answers by the class that it names, and by how sure it is of that."""
    strata = answers.argmax(axis=1) * _MOST_STRATA
    # The odds, which unlike the probability do not round to 1.
    doubt = np.partition(answers, -2, axis=1)[:, -2] / answers.max(axis=1)
    for own in [strata == first for first in np.unique(strata)]:
        strata[own] += strata_of_values(doubt[own], _MOST_STRATA // 2)
    return strata
