"""Learns from a fold's out-of-fold predictions how to adapt its ensemble to a new person."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from autobayes.data.bouts import in_recorded_order, progress_of
from autobayes.data.design import Design
from autobayes.data.logits import centred_logs
from autobayes.data.scaling import sample_groups, sample_rows
from autobayes.data.trials import Trials, levels_of
from autobayes.features.alignment import Reference, is_aligned
from autobayes.features.drift import signs_of_drift
from autobayes.model.fold import Fold
from autobayes.model.person.adapter import DRIFT, Adapter
from autobayes.model.person.guard import Guard, rarest_share, spread_of
from autobayes.model.person.halves import earlier_and_later_bouts
from autobayes.model.person.hierarchy import Hierarchy
from autobayes.model.person.observed import Observer, PersonFeatures, take
from autobayes.model.person.recentring import Covariances, Recentring, recentring_learner
from autobayes.model.person.tuning import BUDGETS, HeldOut, tunings

_MOST_PEOPLE, _MOST_TRIALS_EACH = 100, 400
_MOST_HELD_OUT, _MOST_SCORED = 20, 120
_FOLDS = 4
_IN_BOUTS = "its classes come in bouts, which a running mean would erase"
_UNCHECKED = (
    "The gain could not be checked, since the study has one bout of each class per person. Score "
    "this model on a later recording before you rely on it."
)


def fit_adapter(
    fold: Fold,
    trials: Trials,
    design: Design,
    seed: int,
    gap: float,
    budgets: Sequence[int] = BUDGETS,
) -> Adapter:
    """Learn how people differ, and tune each method for ``budgets`` labels per class.

    A held-out subject is scored ``gap`` seconds or more from the trials that calibrated them.
    """
    split, rng = fold.split, np.random.default_rng(seed)
    tasks = {name: fold.posteriors(name).task for name in ("ensemble", *fold.weights())}
    held_out = fold.posteriors("ensemble").held_out(split)
    rows = sample_groups(
        in_recorded_order(trials), held_out, trials.subject, _MOST_PEOPLE, _MOST_TRIALS_EACH
    )
    sample, person = trials.take(rows), split.people(trials)[rows]
    names = rng.permutation(levels_of(person) if split.is_unseen(trials, split.validation) else ())
    aside, judges = np.split(names, [len(names) // 3])
    features = PersonFeatures.fit(
        tasks, trials, held_out, rows[np.isin(person, aside)] if len(aside) else rows
    )
    judges = judges if features.scored and features.reduction else names
    covariances = Covariances.fit(sample, split.profile)
    observer = Observer(features, covariances)
    observed = observer(sample, take(tasks, rows))
    recentring = covariances and recentring_learner(sample, observed, covariances, split.profile)

    def learnt_from(kept: np.ndarray) -> Adapter:
        data = observed["features"][kept], sample.y[kept], sample.subject[kept]
        usual = observed["logs"][kept].mean(axis=0)
        others = {"recentring": Recentring(recentring(kept), usual)} if recentring else {}
        return Adapter(observer, Hierarchy.of(*data, len(trials.classes)), usual, others)

    def spread(own: np.ndarray) -> float:
        if not is_aligned(sample):
            return spread_of(observed["logs"][own])
        # As a recording of their own, they would be aligned anew, which hides what they lack.
        part = replace(sample.take(own), x=Reference.fit(sample, own)(sample.x[own]))
        return spread_of(centred_logs(fold.ensemble().predict_proba(part)))

    adapter = learnt_from(np.ones(len(rows), dtype=bool))
    adapter = replace(adapter, untrackable="" if design.interleaved else _IN_BOUTS)
    if design.one_bout:
        drift = DRIFT if signs_of_drift(trials.take(split.known)).shows else ""
        adapter = replace(adapter, drift=drift, no_gain=_UNCHECKED)
    people, measures = list[HeldOut](), []
    for others, own in _held_out(person, judges[:_MOST_HELD_OUT], learnt_from):
        earlier, later = _halves(sample.take(own), gap, design.one_bout)
        given, scored = own[earlier], sample_rows(own[later], _MOST_SCORED)
        recording, y, truth = take(observed, given), sample.y[given], sample.y[scored]
        if len(set(y)) == len(trials.classes) and len(set(truth)) > 1:
            people.append(HeldOut(recording, y, take(observed, scored), truth, others.methods))
            single = given[y == len(people) % len(trials.classes)]
            size, share = (
                np.median(recording["amplitudes"]),
                rarest_share(recording, others.hierarchy),
            )
            measures.append((spread(given), spread(single), size, share))
    if len(people) < 2:
        return adapter
    guard = Guard.fit(*zip(*measures, strict=True))
    return replace(adapter, guard=guard, tunings=tuple(tunings(people, budgets, rng)))


def _held_out(
    person: np.ndarray, names: np.ndarray, learnt_from: Callable[[np.ndarray], Adapter]
) -> Iterator[tuple[Adapter, np.ndarray]]:
    """Yield for each of ``names`` an adapter that has not learnt from them, and their rows."""
    for left_out in filter(len, np.array_split(names, _FOLDS)) if len(names) > 1 else ():
        adapter = learnt_from(~np.isin(person, left_out))
        yield from ((adapter, np.flatnonzero(person == name)) for name in left_out)


def _halves(person: Trials, gap: float, one_bout: bool) -> tuple[np.ndarray, np.ndarray]:
    """With no other bouts to score, halve each. That ranks the methods, and states no gain."""
    if not one_bout:
        return earlier_and_later_bouts(person, gap)
    earlier = 2 * progress_of(person, person.y) < 1
    return earlier, ~earlier
