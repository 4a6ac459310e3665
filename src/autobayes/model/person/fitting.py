"""Learns from a fold's out-of-fold predictions how to adapt its ensemble to a new person."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from autobayes.data.bouts import in_recorded_order
from autobayes.data.design import Design
from autobayes.data.logits import centred_logs
from autobayes.data.scaling import groups_of, sample_rows
from autobayes.data.selection import class_balance
from autobayes.data.trials import Trials, levels_of
from autobayes.features.alignment import Reference, is_aligned
from autobayes.features.drift import signs_of_drift
from autobayes.model.fold import Fold
from autobayes.model.person.adapter import DRIFT, Adapter
from autobayes.model.person.guard import Guard, rarest_share, spread_of
from autobayes.model.person.halves import (
    earlier_and_later_bouts,
    halves_of_each_class,
    without_signals,
)
from autobayes.model.person.hierarchy import Hierarchy
from autobayes.model.person.methods import gaussian_methods
from autobayes.model.person.observed import Observer, PersonFeatures, take
from autobayes.model.person.recentring import Covariances, recentring_learner
from autobayes.model.person.tracking import Tracker
from autobayes.model.person.tuning import BUDGETS, HeldOut, tunings

_MOST_PEOPLE, _MOST_TRIALS_EACH = 100, 400
_MOST_HELD_OUT, _MOST_SCORED = 20, 120
_FOLDS = 4
_SHORTEST_FOR_COVARIANCES = 16
_UNCHECKED = (
    "The gain could not be checked, since the study has one bout of each class per person. Score "
    "this model on a later recording before you rely on it."
)


def fit_adapter(
    fold: Fold, trials: Trials, seed: int, gap: float, budgets: Sequence[int] = BUDGETS
) -> Adapter | None:
    """Learn how people differ, and tune each method for ``budgets`` labels per class.

    A held-out subject is scored ``gap`` seconds or more from the trials that calibrated them. With
    one label per person there is nothing to calibrate, and so no adapter.
    """
    split, rng = fold.split, np.random.default_rng(seed)
    design = Design.of(without_signals(trials).take(split.known), split.profile)
    if design.between_people:
        return None
    tasks = {name: fold.posteriors(name).task for name in ("ensemble", *fold.weights())}
    held_out = fold.posteriors("ensemble").held_out(split)
    rows = _sample_rows(trials, held_out)
    sample, person = trials.take(rows), split.people(trials)[rows]
    names = rng.permutation(levels_of(person) if split.is_unseen(trials, split.validation) else ())
    aside = names[: len(names) // 3]
    unjudged = rows[np.isin(person, aside)] if len(names) > 1 else rows
    features = PersonFeatures.fit(tasks, trials, held_out, unjudged)
    if features.scored and features.reduction:
        names = names[len(aside) :]
    n_chans, n_times = np.atleast_3d(sample.x).shape[1:]
    has_covariances = (
        trials.kind == "signal" and n_chans > 1 and n_times >= _SHORTEST_FOR_COVARIANCES
    )
    covariances = Covariances.fit(sample, design.profile) if has_covariances else None
    observer = Observer(features, covariances)
    observed = observer(sample, take(tasks, rows))
    recentring = covariances and recentring_learner(sample, observed, covariances, design.profile)

    def learnt_from(kept: np.ndarray) -> Adapter:
        data = observed["features"][kept], sample.y[kept], sample.subject[kept]
        hierarchy = Hierarchy.fit(*data, len(trials.classes))
        methods = gaussian_methods(hierarchy)
        if recentring:
            methods["recentring"] = recentring(kept)
        return Adapter(observer, hierarchy, methods, observed["logs"][kept].mean(0))

    def spread(own: np.ndarray) -> float:
        if not is_aligned(sample):
            return spread_of(observed["logs"][own])
        # As a recording of their own, they would be aligned anew, which hides what they lack.
        part = replace(sample.take(own), x=Reference.fit(sample, own)(sample.x[own]))
        return spread_of(centred_logs(fold.ensemble().predict_proba(part)))

    adapter = learnt_from(np.ones(len(rows), dtype=bool))
    if design.one_bout:
        drift = DRIFT if signs_of_drift(trials.take(split.known)).shows else ""
        adapter = replace(adapter, drift=drift, no_gain=_UNCHECKED)
    people, measures, index = [], [], without_signals(sample)
    for others, own in _held_out(person, names[:_MOST_HELD_OUT], learnt_from):
        earlier, later = (
            halves_of_each_class(sample.y[own])
            if design.one_bout
            else earlier_and_later_bouts(index.take(own), gap)
        )
        given, scored = own[earlier], sample_rows(own[later], _MOST_SCORED)
        y, truth = sample.y[given], sample.y[scored]
        if len(set(y)) == len(trials.classes) and len(set(truth)) > 1:
            people.append(
                HeldOut(take(observed, given), y, take(observed, scored), truth, others.methods)
            )
            sides = given, given[y == len(people) % len(trials.classes)]
            size = np.median(observed["amplitudes"][given])
            measures.append(
                [*map(spread, sides), size, rarest_share(people[-1].given, others.hierarchy)]
            )
    if len(people) < 2:
        return adapter
    untrackable = "its classes come in bouts, which a running mean would erase"
    if design.interleaved:
        untrackable = _try_tracking(sample, observed["logs"], adapter.usual_logs)
    return replace(
        adapter,
        guard=Guard.fit(*zip(*measures, strict=True)),
        tunings=tuple(tunings(people, budgets, rng)),
        untrackable=untrackable,
    )


def _sample_rows(trials: Trials, rows: np.ndarray) -> np.ndarray:
    """Return enough of ``rows`` to learn how people differ: each person's, in time order."""
    in_time = in_recorded_order(trials)
    rows = in_time[np.isin(in_time, rows)]
    people = groups_of(trials.subject[rows])
    drawn = (people[n] for n in sample_rows(np.arange(len(people)), _MOST_PEOPLE))
    return rows[np.concatenate([sample_rows(own, _MOST_TRIALS_EACH) for own in drawn])]


def _held_out(
    person: np.ndarray, names: np.ndarray, learnt_from: Callable[[np.ndarray], Adapter]
) -> Iterator[tuple[Adapter, np.ndarray]]:
    """Yield for each of ``names`` an adapter that has not learnt from them, and their rows."""
    for left_out in filter(len, np.array_split(names, _FOLDS)) if len(names) > 1 else ():
        adapter = learnt_from(~np.isin(person, left_out))
        yield from ((adapter, np.flatnonzero(person == name)) for name in left_out)


def _try_tracking(sample: Trials, logs: np.ndarray, usual: np.ndarray) -> str:
    """Replay each person through a tracker. Say why it is refused, unless it clearly helped."""
    gains = []
    for own in groups_of(sample.subject):
        y, tracked = sample.y[own], np.array([*map(Tracker(usual), logs[own])])
        before, after = (
            class_balance(y) @ (each.argmax(axis=1) == y) for each in (logs[own], tracked)
        )
        gains.append(after - before)
    if np.mean(gains) > np.std(gains) / np.sqrt(len(gains)) / 2:
        return ""
    return f"it did not help the {len(gains)} people on whom it was tried"
