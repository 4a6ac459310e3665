"""Tries each method of calibrating on the training people, as if each were new.

Nothing that a person is scored with has learnt from them: not the members, whose scores are out of
fold, and not the features, the population, the recentred classifier or the regression.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from autobayes.data.logits import fit_inverse_temperature, log_softmax
from autobayes.data.selection import class_balance
from autobayes.model.person.features import Observed
from autobayes.model.person.guard import Coverage, Guard, mostly, spread_of
from autobayes.model.person.halves import draw_labels
from autobayes.model.person.inference import UNLABELLED, Inferred
from autobayes.model.person.methods import GAUSSIAN, UNSUPERVISED, Method
from autobayes.model.person.population import Population
from autobayes.model.person.recentring import Recentring

if TYPE_CHECKING:
    from autobayes.model.person.regression import Regression

# Labels per class.
BUDGETS = (0, 1, 5, 20)
_TRUST = (0.1, 0.25, 0.5, 0.75, 0.95)
_N_SPOILT = 16
# Calibrated probabilities are sharpened by this power, which brings the loss near the error rate.
_DECISIVENESS = 3.0


@dataclass(frozen=True)
class Rehearsal:
    """A method's settings for ``budget`` labels per class, and how it did on ``n_people``.

    Attributes:
        trust: The share of the adapted scores in their mean with the blend's.
        sharpness: The inverse temperature of that mean.
        score: What methods are ranked by: the mean gain less its standard error. Doing nothing has
            0. The best of several flatters itself, so no user is shown it.
        accuracy: The balanced accuracy that the people reached.
    """

    method: Method
    budget: int = 0
    trust: float = 0.5
    sharpness: float = 1.0
    score: float = 0.0
    accuracy: float = 0.0
    n_people: int = 0


@dataclass(frozen=True)
class StandIn:
    """A training person in the place of a new one, with what was fitted without them.

    They are calibrated on ``given``, whose classes are ``given_y``, and judged on ``scored``.
    ``part`` observes some rows of ``given`` as a recording of their own.
    """

    given: Observed
    given_y: np.ndarray
    scored: Observed
    scored_y: np.ndarray
    part: Callable[[np.ndarray], Observed]
    population: Population
    recentring: Recentring | None
    regression: "Regression | None"


# By the number of a stand-in: the blend's scores on their scored trials, and the adapted ones.
_Attempts = dict[int, tuple[np.ndarray, np.ndarray]]
# A method's settings, and each stand-in's loss under them.
_Tuned = tuple[Rehearsal, dict[int, float]]


def rehearse(
    people: Sequence[StandIn], usual_logs: np.ndarray, budgets: Iterable[int], seed: int
) -> tuple[list[Rehearsal], Guard]:
    """Return each method's result at each budget, and the guard. It takes two or more people.

    ``usual_logs`` is the mean of the blend's scores in a typical person's recording.
    """
    rng, n_classes = np.random.default_rng(seed), len(usual_logs)
    truths = [person.scored_y for person in people]
    rehearsals: list[Rehearsal] = []
    whole: list[Coverage] = []
    tuned: dict[Method, _Tuned] = {}
    for budget in budgets:
        able = [n for n, person in enumerate(people) if budget * n_classes <= len(person.given)]
        if len(able) < 2:
            break
        attempts: dict[Method, _Attempts] = {}
        for number in able:
            person = people[number]
            shown = draw_labels(person.given_y, budget, rng)
            inferred = person.population.infer(person.given.features, shown)
            if not budget:
                whole.append(Coverage.of(person.given, inferred, person.population.plain))
            for method, scores in _attempts(person, shown, inferred, usual_logs, seed):
                attempts.setdefault(method, {})[number] = scores
        # A method that reads no label does the same at every budget.
        tuned = {method: each for method, each in tuned.items() if method in UNSUPERVISED}
        tuned |= {m: _tune(m, tried, truths) for m, tried in attempts.items() if len(tried) > 1}
        rehearsals += [replace(_ranked(method, tuned), budget=budget) for method in tuned]
    return rehearsals, _guard(people, whole, rng)


def _attempts(
    person: StandIn, shown: np.ndarray, inferred: Inferred, usual_logs: np.ndarray, seed: int
) -> Iterator[tuple[Method, tuple[np.ndarray, np.ndarray]]]:
    """Yield each method that the labels ``shown`` bear on, with the blend's scores and its own."""
    given, scored, labelled = person.given, person.scored, (shown != UNLABELLED).any()
    if not labelled:
        yield "none", (scored.logs, scored.logs)
    for method in GAUSSIAN:
        if method != ("centring" if labelled else "labels"):
            adapted = person.population.adapt(method, given, shown, inferred)
            yield method, (scored.logs, adapted.log_likelihood(scored.features))
    if person.recentring and not labelled:
        centred = scored.logs - given.logs.mean(axis=0) + usual_logs
        recentred = person.recentring.fitted_to(given.covariances)
        yield "recentring", (centred, recentred(scored.covariances))
    if person.regression and labelled:
        fitted = person.regression.calibrated(given.regression_inputs, shown, seed)
        yield "regression", (scored.logs, fitted.scores(scored.regression_inputs))


def _tune(method: Method, attempts: _Attempts, truths: Sequence[np.ndarray]) -> _Tuned:
    """Choose the trust and the sharpness, and return them with each person's loss.

    The loss is a smooth error rate. On a few dozen trials a person, the plain one is too noisy to
    choose by, while a proper score such as Brier's rewards hedging at the cost of accuracy.
    """
    # The regression holds the blend already.
    trusts = np.array(_TRUST if method not in ("none", "regression") else [1.0])[:, None, None]
    blend, adapted = map(np.concatenate, zip(*attempts.values(), strict=True))
    y = np.concatenate([truths[number] for number in attempts])
    weights = np.concatenate([class_balance(truths[number]) for number in attempts])
    mixed = (1 - trusts) * blend + trusts * adapted
    sharpness = fit_inverse_temperature(mixed, y, weights)[0].clip(min=1e-3)
    decisive = np.ascontiguousarray(mixed.mT) * _DECISIVENESS * sharpness[:, None, None]
    errors = 1 - np.exp(log_softmax(decisive, axis=1)[:, y, np.arange(len(y))])
    starts = np.cumsum([0, *(len(truths[number]) for number in attempts)])[:-1]
    losses = np.add.reduceat(errors * weights, starts, axis=1)
    best = int(losses.mean(axis=1).argmin())
    accuracy = float(weights @ (mixed[best].argmax(axis=1) == y)) / len(attempts)
    settings = float(trusts[best, 0, 0]), float(sharpness[best])
    rehearsal = Rehearsal(method, 0, *settings, accuracy=accuracy, n_people=len(attempts))
    return rehearsal, dict(zip(attempts, losses[best].tolist(), strict=True))


def _ranked(method: Method, tuned: Mapping[Method, _Tuned]) -> Rehearsal:
    """Return a method's rehearsal with its ``score``."""
    rehearsal, own = tuned[method]
    gains = np.array([tuned["none"][1][number] - loss for number, loss in own.items()])
    score = float(gains.mean() - gains.std(ddof=1) / np.sqrt(len(gains)))
    if method == "regression":
        # It meets fewer people than the others, so it has to lead them on just those.
        totals = {m: sum(losses[number] for number in own) for m, (_, losses) in tuned.items()}
        score = score if totals[method] == min(totals.values()) else min(score, 0.0)
    return replace(rehearsal, score=score)


def _guard(people: Sequence[StandIn], whole: Sequence[Coverage], rng: np.random.Generator) -> Guard:
    """Spoil the people's recordings, and return the guard that tells those from the ``whole``."""

    def coverage(person: StandIn, rows: np.ndarray) -> Coverage:
        given = person.part(rows)
        inferred = person.population.infer(given.features, np.full(len(given), UNLABELLED))
        return Coverage.of(given, inferred, person.population.plain)

    lacking, skewed, single = [], [], []
    # With few people, each is spoilt more than once.
    for number, person in zip(range(_N_SPOILT), cycle(people), strict=False):
        y = person.given_y
        label, alone = rng.choice(np.unique(y), 2)
        single.append(spread_of(person.part(np.flatnonzero(y == alone)).logs))
        if not number % 4:
            skewed.append(coverage(person, mostly(y, label)))
        elif y.max() > 1:
            lacking.append(coverage(person, np.flatnonzero(y != label)))
    rarest = [np.bincount(person.given_y).min() / len(person.given) for person in people]
    return Guard.fit(whole, lacking, skewed, single, rarest)
