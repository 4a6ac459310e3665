"""Inner cross-validation of the methods of calibrating: each training person is held out in turn.

Nothing that scores a person has learnt from them: not the members, whose scores are out of fold,
and not the features or the methods.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autobayes.data.logits import fit_inverse_temperature, log_softmax
from autobayes.data.selection import class_balance
from autobayes.model.person.calibration import Tuning
from autobayes.model.person.halves import draw_labels
from autobayes.model.person.methods import Method
from autobayes.model.person.observed import Observed

# Labels per class.
BUDGETS = (0, 1, 5, 20)
_WEIGHTS = np.array([0.1, 0.25, 0.5, 0.75, 0.95])
# Calibrated probabilities are raised to this power, which brings the loss near the error rate.
_DECISIVENESS = 3.0


@dataclass(frozen=True)
class HeldOut:
    """A training person in the place of a new one, with ``methods`` that were fitted without them.

    They are calibrated on ``given``, whose classes are ``given_y``, and judged on ``scored``.
    """

    given: Observed
    given_y: np.ndarray
    scored: Observed
    scored_y: np.ndarray
    methods: Mapping[str, Method]


def tunings(
    people: Sequence[HeldOut], budgets: Iterable[int], rng: np.random.Generator
) -> Iterator[Tuning]:
    """Yield the settings and the score of doing nothing, and of each method, at each budget."""
    truths = [person.scored_y for person in people]
    _, _, accuracy, before = _tune([(person.scored["logs"],) * 2 for person in people], truths)
    for budget in budgets:
        yield Tuning("none", budget, accuracy=accuracy)
        shown = [draw_labels(person.given_y, budget, rng) for person in people]
        for name in people[0].methods:
            fits = (p.methods[name].fit(p.given, y) for p, y in zip(people, shown, strict=True))
            if scores := [fit(p.scored) for fit, p in zip(fits, people, strict=True) if fit]:
                weight, inverse_temperature, reached, after = _tune(scores, truths)
                gains = before - after
                score = gains.mean() - gains.std(ddof=1) / np.sqrt(len(gains))
                yield Tuning(name, budget, weight, inverse_temperature, score, reached)


def _tune(
    scores: Sequence[tuple[np.ndarray, ...]], truths: Sequence[np.ndarray]
) -> tuple[float, float, float, np.ndarray]:
    """Return the best mixing weight, its inverse temperature and accuracy, and each person's loss.

    The loss is a smooth error rate. On a few dozen trials a person, the plain one is too noisy to
    choose by, while a proper score such as Brier's rewards hedging at the cost of accuracy.
    """
    ensemble, own = map(np.concatenate, zip(*scores, strict=True))
    y, balance = np.concatenate(truths), np.concatenate([*map(class_balance, truths)])
    mixed = ensemble + _WEIGHTS[:, None, None] * (own - ensemble)
    factors = fit_inverse_temperature(mixed, y, balance)[0].clip(min=1e-3)
    decisive = log_softmax(_DECISIVENESS * factors[:, None, None] * mixed)
    errors = (1 - np.exp(decisive[:, np.arange(len(y)), y])) * balance
    best = errors.sum(axis=1).argmin()
    person = np.repeat(np.arange(len(truths)), [*map(len, truths)])
    accuracy = np.average(mixed[best].argmax(axis=1) == y, weights=balance)
    return _WEIGHTS[best], float(factors[best]), accuracy, np.bincount(person, errors[best])
