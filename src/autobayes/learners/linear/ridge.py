"""Chooses the linear learner's penalty out of fold, and calibrates it.

The sums of squares are formed once, and serve every inner fold and penalty. The penalty is heavier
on the features, or the groups of features, that the class explains little of.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import add

import numpy as np

from autobayes.data.logits import fit_inverse_temperature
from autobayes.data.scaling import chunks, sample_rows
from autobayes.features.views.scaling import ViewScaler
from autobayes.learners.linear.lda import Linear, Moments, Scatter

# In place of an inner fold's number: rows that every fit learns from, that only the last does, and
# that none does.
NEVER_HELD_OUT, LAST_FIT_ONLY, UNUSED = range(-1, -4, -1)
_PENALTIES = 0.003 * 10.0 ** np.arange(6)
# A group keeps this share of what chance would explain of it, so that none is ruled out.
_LEAST_EXPLAINED = 0.1
_LINKS = ("discriminant", "regression")
_MOST_SELECTION_ROWS = 4096
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class RidgeFit:
    """A calibrated rule, and what was chosen.

    ``logits`` has a row for each trial: out of fold where it is in an inner fold, else the rule's.
    """

    linear: Linear
    logits: np.ndarray
    choice: str


def fit_ridge(
    x: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    folds: np.ndarray,
    *,
    refit: bool = True,
    n_groups: int = 0,
) -> RidgeFit:
    """Fit (trials, features) to (trials, classes) ``targets``, which are one-hot or soft.

    ``folds`` has each row's inner fold. Without ``refit``, the rule learns from the rows
    ``NEVER_HELD_OUT`` alone. With ``n_groups``, the features have one unit and fall into so many
    equal runs, such as frequency bands, which are weighed as wholes.
    """
    known = np.flatnonzero(folds != UNUSED)
    present = targets[known].sum(axis=0) > 0
    targets = targets[:, present]
    scaler = ViewScaler.fit(x, known if refit else np.flatnonzero(folds == NEVER_HELD_OUT))
    # An inner fit learns from about four fifths of the rows.
    as_rows, penalties = len(known) < x.shape[1], _PENALTIES[2:] if n_groups else _PENALTIES[:-1]
    own, mass = weights[known], weights[known] @ targets[known]
    by_chance = np.mean(own**2 @ targets[known] / mass**2) * (1 - 1 / len(mass))

    def pieces(mask: np.ndarray) -> Iterator[np.ndarray]:
        return chunks(np.flatnonzero(mask), x.shape[1])

    def rules(used: list[int], penalties: np.ndarray) -> Iterator[Linear]:
        scatter = reduce(add, (moments[fold] for fold in used)).scatter()
        relevance = _relevance(scatter, scaler.gain, n_groups, by_chance)
        for discriminant in scatter.discriminants(relevance, penalties):
            yield from (discriminant, scatter.as_regression(discriminant))

    moments = {
        fold: reduce(
            add,
            (
                Moments.of(scaler(x[at]), targets[at], weights[at], as_rows)
                for at in pieces(folds == fold)
            ),
        )
        for fold in np.unique(folds[known])
    }
    inner = {
        fold: list(rules([f for f in moments if f not in (fold, LAST_FIT_ONLY)], penalties))
        for fold in moments
        if fold >= 0
    }
    judged = sample_rows(np.flatnonzero(folds >= 0), _MOST_SELECTION_ROWS)
    z, scores = scaler(x[judged]), np.empty((2 * len(penalties), len(judged), len(mass)))
    for fold, candidates in inner.items():
        at = folds[judged] == fold
        held_out = z[at].astype(np.float64)
        scores[:, at] = [rule(held_out) for rule in candidates]
    balance = weights[judged] * (
        targets[judged] @ (1 / (weights[judged] @ targets[judged] + _TINY))
    )
    factors, losses = fit_inverse_temperature(scores, targets[judged], balance)
    best = int(losses.argmin())
    penalty, link = list(product(penalties, _LINKS))[best]
    last = list(rules(list(moments) if refit else [NEVER_HELD_OUT], np.array([penalty])))[best % 2]

    def calibrated(rule: Linear) -> Linear:
        return replace(rule.among(present, factors[best]), scaler=scaler)

    logits = np.empty((len(x), len(present)), dtype=np.float32)
    for fold in np.unique(folds):
        rule = calibrated(inner[fold][best] if fold >= 0 else last)
        for at in pieces(folds == fold):
            logits[at] = rule(x[at])
    return RidgeFit(calibrated(last), logits, f"{link}, penalty {penalty:g}")


def _relevance(scatter: Scatter, gain: np.ndarray, n_groups: int, by_chance: float) -> np.ndarray:
    """Weigh each feature by the share of its variance that the class explains, or of its group's.

    Grouped features get back their sizes, which the scaler's ``gain`` took from them.
    """
    between = np.square(scatter.means).sum(axis=0) / scatter.present.sum()
    explained = between / (between + scatter.variances + _TINY)
    if not n_groups:
        return explained / (explained.mean() + _TINY) + 1e-3
    excess = explained.reshape(n_groups, -1).mean(axis=1) - by_chance
    excess = excess.clip(min=_LEAST_EXPLAINED * by_chance + _TINY).repeat(len(gain) // n_groups)
    variance = np.where(gain > 0, gain.astype(np.float64), np.inf) ** -2
    return excess / excess.max() * variance / (variance.mean() or 1) + _TINY
