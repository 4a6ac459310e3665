"""Puts a ``Model`` together, for a fold, for ``fit`` and for the estimators alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from autobayes.config.split import SplitSettings
from autobayes.config.views import VIEWS
from autobayes.data.bouts import in_recorded_order
from autobayes.data.design import Design
from autobayes.data.logits import centred_logs
from autobayes.data.scaling import sample_rows
from autobayes.data.trials import Trials, levels_of
from autobayes.features.alignment import Reference, is_aligned
from autobayes.features.drift import signs_of_drift
from autobayes.learners.catalogue import head_names
from autobayes.model import adapting
from autobayes.model.core import Model, describe
from autobayes.model.fold import Fold
from autobayes.model.person import halves
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.features import Observed, PersonFeatures, log_amplitudes
from autobayes.model.person.guard import Guard
from autobayes.model.person.population import Population
from autobayes.model.person.recentring import (
    Covariances,
    TangentSums,
    fit_recentring,
    tangent_sums,
)
from autobayes.model.person.rehearsal import BUDGETS, StandIn, rehearse
from autobayes.model.person.tracking import Tracking

if TYPE_CHECKING:
    from autobayes.model.person.regression import Regression

DEFAULT_GAP = SplitSettings().gap
_MOST_TRIALS_EACH = 400
_MOST_SUBJECTS = 100
_MOST_STAND_INS = 20
_MOST_SCORED = 120
# The regression takes a hundred steps of gradient descent for each.
_MOST_FOR_REGRESSION = 6
_N_GROUPS = 4
_NEVER_REHEARSED = -1
# With no rehearsal, the rarest class must reach this much of its share in training.
_UNREHEARSED_SHARE = 0.3
_UNCHECKED = (
    "The gain could not be checked, since the study has one bout of each class per person. Score "
    "this model on a later recording before you rely on it."
)


def assemble(
    fold: Fold,
    trials: Trials,
    seed: int,
    gap: float = DEFAULT_GAP,
    budgets: Sequence[int] = BUDGETS,
) -> Model:
    """Return a fold's model, with what it has learnt of adapting from out-of-fold predictions.

    Calibration is rehearsed for ``budgets`` labels per class, and scored ``gap`` seconds or more
    from the trials that it read. With one label per person there is nothing to calibrate.
    """
    ensemble, split = fold.ensemble(), fold.split
    model, index = Model(describe(trials), ensemble), halves.without_signals(trials)
    design = Design.of(index.take(split.known))
    if design.between_people:
        return model
    heads = (name for name in head_names(VIEWS) if name in ensemble.members)
    posteriors = {name: fold.posteriors(name) for name in ("ensemble", *heads)}
    held_out = posteriors["ensemble"].held_out(split)
    rows = _sample(index, held_out, seed)
    sample, rng = trials.take(rows), np.random.default_rng(seed)
    # Subjects who share copies of trials are held out together.
    person = split.people(trials)[rows]
    new_people = levels_of(person) if split.is_unseen(trials, split.validation) else ()
    people = rng.permutation(np.array(new_people, dtype=str))
    n_aside = len(people) // 3
    aside = rows[np.isin(person, people[:n_aside])] if len(people) else held_out
    features = PersonFeatures.fit(posteriors, trials, held_out, aside)
    people = people[n_aside * features.has_learnt_from_labels :][:_MOST_STAND_INS]

    tasks = {name: posteriors[name].task[rows] for name in ("ensemble", *features.scored)}
    mapping, nothing = Covariances.fit(sample), np.empty((len(rows), 0))
    observed = Observed(
        centred_logs(tasks["ensemble"]),
        features(sample, tasks),
        nothing,
        mapping(sample.x) if mapping else nothing,
        log_amplitudes(sample.x),
    )
    regression = None
    new_to_regression = np.isin(person, people[: min(_MOST_FOR_REGRESSION, len(people) // 2)])
    # Only then is torch at hand anyway.
    if ensemble.representation(sample.take(np.arange(1))).size:
        regression = _regression(observed, sample, ~new_to_regression, seed)
        inputs = regression.inputs(observed.features, observed.logs)
        observed = replace(observed, regression_inputs=inputs)
    groups = np.full(len(rows), _NEVER_REHEARSED)
    for number, name in enumerate(people):
        groups[person == name] = number % _N_GROUPS
    sums = tangent_sums(sample, observed.covariances, mapping, groups) if mapping else {}
    by_person = [np.flatnonzero(sample.subject == name) for name in np.unique(sample.subject)]
    adapter = Adapter(
        features,
        _population(observed, sample, np.ones(len(rows), dtype=bool), design),
        Guard(_UNREHEARSED_SHARE * min(filter(None, design.shares))),
        usual_logs=np.mean([observed.logs[own].mean(axis=0) for own in by_person], axis=0),
        covariances=mapping,
        recentring=fit_recentring(sums) if sums else None,
        tracking=_tracking(observed, sample, by_person if new_people else [], design),
        drift=_drift(trials, split.known) if design.one_bout else "",
        no_promise=_UNCHECKED if design.one_bout else "",
    )
    regressions = dict.fromkeys(sample.subject[new_to_regression], regression)
    model = replace(model, regression=regression, adapter=adapter)
    alone = partial(_realigned, model, sample) if is_aligned(trials) else observed.take
    stand_ins = list(_stand_ins(observed, sample, groups, sums, regressions, alone, design, gap))
    if len(stand_ins) > 1:
        rehearsals, guard = rehearse(stand_ins, adapter.usual_logs, budgets, seed)
        adapter = replace(adapter, rehearsals=rehearsals, guard=guard)
    return replace(model, adapter=adapter)


def _sample(index: Trials, rows: np.ndarray, seed: int) -> np.ndarray:
    """Return enough of ``rows`` to learn how people differ: each person's, in time order."""
    rng, in_time = np.random.default_rng(seed), in_recorded_order(index)
    rows = in_time[np.isin(in_time, rows)]
    names = np.sort(rng.permutation(np.unique(index.subject[rows]))[:_MOST_SUBJECTS])
    people = (rows[index.subject[rows] == name] for name in names)
    return np.concatenate([p[np.sort(rng.permutation(len(p))[:_MOST_TRIALS_EACH])] for p in people])


def _population(observed: Observed, sample: Trials, kept: np.ndarray, design: Design) -> Population:
    data = observed.features[kept], sample.y[kept], sample.subject[kept]
    return Population.fit(*data, len(sample.classes), design.stickiness)


def _regression(observed: Observed, sample: Trials, kept: np.ndarray, seed: int) -> "Regression":
    from autobayes.model.person.regression import Regression

    data = observed.features[kept], observed.logs[kept], sample.y[kept], sample.subject[kept]
    return Regression.fit(*data, seed)


def _stand_ins(
    observed: Observed,
    sample: Trials,
    groups: np.ndarray,
    sums: Mapping[int, TangentSums],
    regressions: Mapping[str, "Regression | None"],
    alone: Callable[[np.ndarray], Observed],
    design: Design,
    gap: float,
) -> Iterator[StandIn]:
    """Yield each person whose earlier bouts hold every class, with models that lack their group.

    ``alone`` observes some rows of ``sample`` as a recording of their own.
    """
    index = halves.without_signals(sample)
    for group in np.setdiff1d(groups, _NEVER_REHEARSED):
        if (groups == group).all():
            return
        population = _population(observed, sample, groups != group, design)
        recentring = fit_recentring(sums, without=group) if sums else None
        for name in np.unique(sample.subject[groups == group]):
            rows = np.flatnonzero(sample.subject == name)
            if design.one_bout:
                earlier, later = halves.halves_of_each_class(sample.y[rows])
            else:
                earlier, later = halves.earlier_and_later_bouts(index.take(rows), gap)
            given, scored = rows[earlier], sample_rows(rows[later], _MOST_SCORED)
            n_given, n_scored = (len(np.unique(sample.y[side])) for side in (given, scored))
            if n_given == len(sample.classes) and n_scored > 1:
                data = (
                    observed.take(given),
                    sample.y[given],
                    observed.take(scored),
                    sample.y[scored],
                )
                part = partial(_part, alone, given)
                yield StandIn(*data, part, population, recentring, regressions.get(name))


def _part(alone: Callable[[np.ndarray], Observed], given: np.ndarray, rows: np.ndarray) -> Observed:
    return alone(given[rows])


def _realigned(model: Model, sample: Trials, rows: np.ndarray) -> Observed:
    """Observe ``rows`` after aligning them on themselves, which hides much of what they lack."""
    part = sample.take(rows)
    return adapting.observe(model, replace(part, x=Reference.fit(sample, rows)(part.x)))


def _tracking(
    observed: Observed, sample: Trials, people: Sequence[np.ndarray], design: Design
) -> Tracking:
    if not design.interleaved:
        return Tracking(
            refusal="its classes come in bouts, which a running mean of the scores would erase"
        )
    return Tracking.rehearse([(observed.logs[own], sample.y[own]) for own in people])


def _drift(trials: Trials, rows: np.ndarray) -> str:
    """Return in words the signs of drift that ``rows`` show."""
    drift = signs_of_drift(trials if len(rows) == len(trials) else trials.take(rows))
    signs = {
        "the signals change one way with time, in everyone alike": drift.clock,
        "each bout starts where the last one ended": drift.runs_on,
    }
    return ", and ".join(words for words, shows in signs.items() if shows)
