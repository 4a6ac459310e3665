"""Tries each way of calibrating on the training people, as if each were new."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from autobayes.data.logits import fit_sharpness
from autobayes.data.scaling import sample_rows
from autobayes.data.selection import class_balance
from autobayes.model.person.features import Observed
from autobayes.model.person.guard import Coverage
from autobayes.model.person.inference import UNLABELLED
from autobayes.model.person.population import GAUSSIAN_WAYS, Population, Way

# Labels per class.
BUDGETS = (0, 1, 2, 5, 20)
_TRUST = np.array([0.1, 0.25, 0.5, 0.75, 0.95])
_FOLDS = 3
_MOST_PEOPLE = 24
# The head takes a hundred steps of gradient descent for each.
_MOST_PEOPLE_FOR_HEAD = 6
_MOST_SCORED = 200

# From the head's inputs to adapt on, their labels and the inputs to score, to log probabilities.
HeadWay = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Plan:
    """A way of calibrating with ``budget`` labels per class, and what it gained in rehearsal.

    The person's log likelihood gets the share ``trust`` and the blend the rest, and ``sharpness``
    calibrates their sum. ``error`` is the standard error of ``gain``, over ``n_people``,
    and ``accuracy`` what they reached.
    """

    way: Way
    budget: int = 0
    trust: float = 0.5
    sharpness: float = 1.0
    gain: float = 0.0
    error: float = 0.0
    n_people: int = 0
    accuracy: float = 0.0

    @property
    def merit(self) -> float:
        """The gain that can be counted on. Doing nothing has 0."""
        return self.gain - self.error


@dataclass(frozen=True)
class _Attempt:
    """One person's later trials: their classes, and the blend's and the adapted scores."""

    person: str
    y: np.ndarray
    blend: np.ndarray
    adapted: np.ndarray

    def mixed(self, trust: float) -> np.ndarray:
        return (1 - trust) * self.blend + trust * self.adapted

    def gain(self, trust: float) -> float:
        right = [logs.argmax(axis=1) == self.y for logs in (self.mixed(trust), self.blend)]
        return float(class_balance(self.y) @ (right[0].astype(float) - right[1]))


def halves(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Divide trials that are in time order into the earlier and the later half of each class."""
    earlier = np.zeros(len(y), dtype=bool)
    for rows in (np.flatnonzero(y == label) for label in np.unique(y)):
        earlier[rows[: len(rows) // 2]] = True
    return np.flatnonzero(earlier), np.flatnonzero(~earlier)


def draw_labels(y: np.ndarray, per_class: int, rng: np.random.Generator) -> np.ndarray:
    """Hide all labels but up to ``per_class`` of each class."""
    shown = np.full(len(y), UNLABELLED)
    for label in np.unique(y):
        shown[rng.permutation(np.flatnonzero(y == label))[:per_class]] = label
    return shown


def rehearse(
    observed: Observed, y: np.ndarray, subject: np.ndarray, head: HeadWay | None, seed: int
) -> tuple[list[Plan], Coverage | None]:
    """Return a plan for each budget and way, and the usual coverage of a recording.

    Each person adapts on the earlier half of each class, with a population that lacks them.
    """
    rng, n_classes = np.random.default_rng(seed), observed.logs.shape[1]
    attempts: dict[tuple[Way, int], list[_Attempt]] = {}
    coverages: list[Coverage] = []
    for name, population in _held_out_people(observed, y, subject, rng):
        rows = np.flatnonzero(subject == name)
        earlier, later = (rows[half] for half in halves(y[rows]))
        if len(np.unique(y[earlier])) < n_classes:
            continue
        later = sample_rows(later, _MOST_SCORED)
        given, scored = observed.take(earlier), observed.take(later)
        for budget in (n for n in BUDGETS if n * n_classes <= len(earlier)):
            shown = draw_labels(y[earlier], budget, rng)
            inferred = population.infer(given.features, shown)
            logs = {
                way: population.adapt(way, given.features, shown, inferred).log_likelihood(
                    scored.features
                )
                for way in GAUSSIAN_WAYS
                if budget or way != "labels"
            }
            if not budget:
                coverages.append(Coverage.of(given.logs, inferred))
            elif head and len(coverages) <= _MOST_PEOPLE_FOR_HEAD:
                logs["head"] = head(given.head_inputs, shown, scored.head_inputs)
            for way, adapted in logs.items():
                attempt = _Attempt(name, y[later], scored.logs, adapted)
                attempts.setdefault((way, budget), []).append(attempt)
    plans = [_plan(*key, tried) for key, tried in attempts.items() if len(tried) > 1]
    plans = [plan for plan in plans if plan.way != "head" or _head_leads(plan, plans, attempts)]
    return plans, Coverage.usual(coverages) if coverages else None


def _held_out_people(
    observed: Observed, y: np.ndarray, subject: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[str, Population]]:
    people = rng.permutation(np.unique(subject))[:_MOST_PEOPLE]
    for fold in range(min(_FOLDS, len(people)) if len(people) > 1 else 0):
        others = ~np.isin(subject, people[fold::_FOLDS])
        data = observed.features[others], y[others], subject[others]
        population = Population.fit(*data, observed.logs.shape[1])
        yield from ((name, population) for name in people[fold::_FOLDS])


def _plan(way: Way, budget: int, attempts: Sequence[_Attempt]) -> Plan:
    """Choose the trust. The head holds the blend already."""
    # A tie goes to the labels, which must be able to overrule the blend, and else to the blend.
    candidates = [1.0] if way == "head" else sorted(_TRUST.tolist(), reverse=budget > 0)
    gains = np.array([[attempt.gain(trust) for attempt in attempts] for trust in candidates])
    errors = gains.std(axis=1, ddof=1) / np.sqrt(len(attempts))
    best = int(np.argmax(gains.mean(axis=1) - errors))
    y = np.concatenate([attempt.y for attempt in attempts])
    mixed = np.concatenate([attempt.mixed(candidates[best]) for attempt in attempts])
    sharpness = max(float(fit_sharpness(mixed[None], y, class_balance(y))[0][0]), 1e-3)
    gain, error = float(gains[best].mean()), float(errors[best])
    accuracy = float(class_balance(y) @ (mixed.argmax(axis=1) == y))
    return Plan(way, budget, candidates[best], sharpness, gain, error, len(attempts), accuracy)


def _head_leads(
    head: Plan, plans: Sequence[Plan], attempts: dict[tuple[Way, int], list[_Attempt]]
) -> bool:
    """It met fewer people than the other ways, so it has to lead them on just those."""
    met = {attempt.person for attempt in attempts["head", head.budget]}
    return all(
        head.gain
        > np.mean([a.gain(plan.trust) for a in attempts[plan.way, plan.budget] if a.person in met])
        for plan in plans
        if plan.budget == head.budget and plan.way != "head"
    )
