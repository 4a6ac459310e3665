"""A control's result, and what a decoder keeps on cases that are balanced for a control.

The cases are cut into strata by what the control sees. Inside a stratum the control knows nothing
more, so what the decoder still tells there it has from elsewhere. This is the Mantel-Haenszel
estimate of a difference in rates, over all pairs of classes. It needs no second training.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from autobayes.data.design import group_means
from autobayes.data.logits import centred_logs
from autobayes.data.selection import class_balance
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.statistics import CONFIDENCE, Estimate, Proportion

# A confound takes away more than this share of the decoder's lead over chance.
HALF = 0.5
_MOST_STRATA = 10
_CASES_PER_STRATUM = 8
_FEWEST_PER_CELL = 3
# More units would add time to the jackknife, and nothing to its precision.
_MOST_UNITS = 128


@dataclass(frozen=True)
class Control:
    """What one control found.

    Attributes:
        name: ``eyes``, ``time``, ``recording``, ``nuisance:NAME`` or ``channel:NAME``.
        alone: The control's own balanced accuracy.
        balanced: The decoder's on cases that are balanced for it, or None if no stratum holds two
            classes. For a channel or recording it may be that of the best head without it.
        confound: Whether the control explains over half of the decoder's lead over chance.
    """

    name: str
    alone: Proportion
    balanced: Proportion | None
    confound: bool


def judge(
    name: str, cases: Cases, decoder: np.ndarray, control: np.ndarray, strata: np.ndarray
) -> Control:
    """Hold the ``decoder``'s answers against a ``control``'s. Each case is in one of ``strata``."""
    whole, alone = cases.balanced_accuracy(decoder), cases.balanced_accuracy(control)
    balanced = balanced_for(cases, decoder, strata)
    # Small strata lose some of any lead by luck. A control that knows little cannot be the cause.
    knows = alone.lead >= HALF * whole.lead and (alone.lead >= whole.lead or _is_clear(alone))
    takes = balanced is None or balanced.lead < HALF * whole.lead
    return Control(name, alone, balanced, bool(knows and takes and whole.lead > 0))


def balanced_for(cases: Cases, decoder: np.ndarray, strata: np.ndarray) -> Proportion | None:
    """Return the balanced accuracy that is left inside the strata, or None if none has two classes.

    With a single stratum it is the plain balanced accuracy.
    """
    n_classes, strata = decoder.shape[1], np.unique(strata, return_inverse=True)[1]
    true, guessed = strata * n_classes + cases.y, strata * n_classes + decoder.argmax(axis=1)
    balance, size = class_balance(cases.y), (strata.max() + 1) * n_classes

    def excess_and_room(weights: np.ndarray) -> tuple[float, float]:
        """Return the hits beyond those that the strata explain, and the most there could be."""
        had, said = (np.bincount(c, weights, size).reshape(-1, n_classes) for c in (true, guessed))
        shares = had / had.sum(axis=1, keepdims=True).clip(min=1e-300)
        return weights @ (true == guessed) - (shares * said).sum(), (had * (1 - shares)).sum()

    def score(kept: np.ndarray) -> float:
        excess, room = excess_and_room(balance * kept)
        lead = excess / room if room > 1e-12 else 0.0
        return float(max(0.0, cases.chance + (1 - cases.chance) * lead))

    if (room := excess_and_room(balance)[1]) <= 1e-12:
        return None
    n_cases = cases.balanced_accuracy(decoder).n_cases * room / (1 - cases.chance)
    return cases.proportion(Estimate.leaving_out(score, few_units(cases)), n_cases)


def recentred(cases: Cases, decoder: np.ndarray, strata: np.ndarray) -> Proportion | None:
    """Return the balanced score with each stratum's own threshold, if the decoder ranks its cases.

    A decoder that has learnt both a real effect and a site's usual class names that class for
    nearly everyone at the site, yet is less sure of those who lack it. Its offset in each stratum
    is taken off here. That uses the labels, so it counts only if the ranking is beyond chance.
    """
    strata = np.unique(strata, return_inverse=True)[1]
    # Each fold's model has offsets of its own.
    by_fold = np.unique(strata * len(cases.rows) + cases.fold, return_inverse=True)[1]
    if len(strata) >= _FEWEST_PER_CELL * (by_fold.max() + 1):
        strata = by_fold
    members = np.eye(decoder.shape[1])[cases.y]
    logs, truth = centred(centred_logs(decoder), strata), centred(members, strata)
    if strata is by_fold:
        logs /= np.sqrt(np.bincount(cases.fold, np.square(logs).sum(axis=1)) + 1e-12)[
            cases.fold, None
        ]
    products, n_free = (logs * truth).sum(axis=1), len(strata) - strata.max() - 2
    if n_free < 1 or products.sum() <= 0:
        return None
    effect = products.sum() / np.square(truth).sum()
    noise = np.square(logs - effect * truth).sum() / (n_free * (decoder.shape[1] - 1))
    error = np.sqrt(noise / np.square(truth).sum())
    over_units = Estimate.mean(np.bincount(cases.units, products))
    if effect <= stdtrit(n_free, (1 + CONFIDENCE) / 2) * error or not (
        cases.by_person or over_units.interval()[0] > 0
    ):
        return None
    return balanced_for(cases, logs + effect * (members - truth), strata)


def centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each row less the mean of its group."""
    return values - group_means(values, groups)[groups]


def few_units(cases: Cases) -> np.ndarray:
    """Return the cases' units, merged where they are very many."""
    return cases.units % _MOST_UNITS


def strata_of_values(values: np.ndarray, most: int = _MOST_STRATA) -> np.ndarray:
    """Cut numbers at their quantiles."""
    n_strata = int(np.clip(len(values) // _CASES_PER_STRATUM, 2, most))
    return np.searchsorted(np.quantile(values, np.arange(1, n_strata) / n_strata), values)


def strata_of_answers(answers: np.ndarray) -> np.ndarray:
    """Cut a control's answers by the class that it names, and by how sure it is of that."""
    named, strata = answers.argmax(axis=1), np.zeros(len(answers), dtype=np.int64)
    # The odds, which unlike the probability do not round to 1.
    doubt = np.partition(answers, -2, axis=1)[:, -2] / answers.max(axis=1)
    for label in np.unique(named):
        own = named == label
        strata[own] = label * _MOST_STRATA + strata_of_values(doubt[own], _MOST_STRATA // 2)
    return strata


def _is_clear(score: Proportion) -> bool:
    return score.interval()[0] > score.chance
