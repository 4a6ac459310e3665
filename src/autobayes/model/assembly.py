"""Puts a ``Model`` together, for a fold, for ``fit`` and for the estimators alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from autobayes.config.split import SplitSettings
from autobayes.data.bouts import in_recorded_order
from autobayes.data.design import Design
from autobayes.data.logits import centred_logs
from autobayes.data.scaling import sample_rows
from autobayes.data.trials import Trials, levels_of
from autobayes.features.alignment import Reference, is_aligned
from autobayes.features.drift import signs_of_drift
from autobayes.features.views.catalogue import FIXED_VIEWS
from autobayes.learners.catalogue import head_names
from autobayes.model import adapting
from autobayes.model.core import Model, describe
from autobayes.model.fold import Fold
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.features import Observed, PersonFeatures, log_amplitudes
from autobayes.model.person.guard import Guard, spread_of
from autobayes.model.person.halves import (
    earlier_and_later_bouts,
    halves_of_each_class,
    without_signals,
)
from autobayes.model.person.population import Population
from autobayes.model.person.recentring import Covariances, Recentring, fit_recentring
from autobayes.model.person.rehearsal import BUDGETS, StandIn, rehearse
from autobayes.model.person.tracking import CovarianceTracker, Tracking

if TYPE_CHECKING:
    from autobayes.model.person.regression import Regression

DEFAULT_GAP = SplitSettings().gap
_MOST_TRIALS_EACH = 400
_MOST_SUBJECTS = 100
_MOST_STAND_INS = 20
_MOST_SCORED = 120
# The regression takes a hundred steps of gradient descent for each.
_MOST_FOR_REGRESSION = 6
_POPULATION_FOLDS = 4
# With no rehearsal, the rarest class must reach this much of its share in training.
_UNREHEARSED_SHARE = 0.3
_IN_BOUTS = "its classes come in bouts, which a running mean would erase"
_UNCHECKED = (
    "The gain could not be checked, since the study has one bout of each class per person. Score "
    "this model on a later recording before you rely on it."
)


@dataclass(frozen=True)
class _Sample:
    """Some trials of each training person in time order, and how they look out of fold.

    ``people`` masks each person who is rehearsed. Subjects who share copies of trials are one.
    """

    trials: Trials
    observed: Observed
    design: Design
    people: Mapping[str, np.ndarray]

    def without(self, names: Sequence[str]) -> np.ndarray:
        """Mask the trials of all but these ``people``."""
        return ~np.any([np.zeros(len(self.trials), bool), *(self.people[n] for n in names)], axis=0)

    def population(self, without: Sequence[str] = ()) -> Population:
        """Estimate how people differ."""
        kept, trials = self.without(without), self.trials
        data = self.observed.features[kept], trials.y[kept], trials.subject[kept]
        return Population.fit(*data, len(trials.classes), self.design.stickiness)

    def regression(self, without: Sequence[str], seed: int) -> "Regression":
        """Fit the hierarchical regression."""
        from autobayes.model.person.regression import Regression

        kept = self.without(without)
        inputs = self.observed.features[kept], self.observed.logs[kept]
        return Regression.fit(*inputs, self.trials.y[kept], self.trials.subject[kept], seed)

    @property
    def new_to_regression(self) -> list[str]:
        """The people on whom the regression is rehearsed, and whom it does not learn from."""
        return list(self.people)[: min(_MOST_FOR_REGRESSION, len(self.people) // 2)]


def assemble(
    fold: Fold,
    trials: Trials,
    seed: int,
    gap: float = DEFAULT_GAP,
    budgets: Sequence[int] = BUDGETS,
    tracking: bool = True,
) -> Model:
    """Return a fold's model, with what it has learnt of adapting from out-of-fold predictions.

    Calibration is rehearsed for ``budgets`` labels per class, and scored ``gap`` seconds or more
    from the trials that it read. ``tracking`` rehearses the trackers of a stream too. With one
    label per person there is nothing to calibrate.
    """
    model, known = Model(describe(trials), fold.ensemble()), fold.split.known
    design = Design.of(without_signals(trials).take(known))
    if design.between_people:
        return model
    sample, features, mapping = _observe(model, fold, trials, design, seed)
    observed, subject = sample.observed, sample.trials.subject
    own_logs = [observed.logs[subject == name] for name in np.unique(subject)]
    recentring, held_out = None, dict[str, Recentring]()
    if mapping:
        spread = float(np.mean([*map(spread_of, own_logs)]))
        data = sample.trials, observed.covariances, mapping, spread
        recentring, held_out = fit_recentring(*data, sample.people)
    adapter = Adapter(
        features,
        sample.population(),
        Guard(_UNREHEARSED_SHARE * min(filter(None, design.shares))),
        usual_logs=np.mean([logs.mean(axis=0) for logs in own_logs], axis=0),
        covariances=mapping,
        recentring=recentring,
        drift=_drift(trials, known) if design.one_bout else "",
        no_promise=_UNCHECKED if design.one_bout else "",
    )
    stand_ins = list(_stand_ins(replace(model, adapter=adapter), sample, held_out, gap))
    if len(stand_ins) > 1:
        rehearsals, guard = rehearse(stand_ins, adapter.usual_logs, budgets, seed)
        adapter = replace(adapter, rehearsals=rehearsals, guard=guard)
    if tracking:
        adapter = replace(adapter, tracking=_tracking(adapter, sample, held_out))
    return replace(model, adapter=adapter)


def _observe(
    model: Model, fold: Fold, trials: Trials, design: Design, seed: int
) -> tuple[_Sample, PersonFeatures, Covariances | None]:
    """Sample the out-of-fold trials, and fit the two maps that calibration reads them through."""
    split, rng = fold.split, np.random.default_rng(seed)
    heads = (name for name in head_names(FIXED_VIEWS) if name in model.ensemble.members)
    posteriors = {name: fold.posteriors(name) for name in ("ensemble", *heads)}
    held_out = posteriors["ensemble"].held_out(split)
    rows = _sample_rows(trials, held_out, rng)
    sample, person = trials.take(rows), split.people(trials)[rows]
    names = list(levels_of(person)) if split.is_unseen(trials, split.validation) else []
    rng.shuffle(names)
    n_aside = len(names) // 3
    aside = rows[np.isin(person, names[:n_aside])] if len(names) > 1 else held_out
    features = PersonFeatures.fit(posteriors, trials, held_out, aside)
    names = names[n_aside * features.has_learnt_from_labels :][:_MOST_STAND_INS]
    people = {name: person == name for name in names} if len(names) > 1 else {}
    tasks = {name: posteriors[name].task[rows] for name in ("ensemble", *features.scored)}
    mapping, nothing = Covariances.fit(sample), np.empty((len(rows), 0))
    observed = Observed(
        logs=centred_logs(tasks["ensemble"]),
        features=features(sample, tasks),
        regression_inputs=nothing,
        covariances=mapping(sample.x) if mapping else nothing,
        log_amplitudes=log_amplitudes(sample.x),
    )
    return _Sample(sample, observed, design, people), features, mapping


def _sample_rows(trials: Trials, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return enough of ``rows`` to learn how people differ: each person's, in time order."""
    in_time = in_recorded_order(trials)
    rows = in_time[np.isin(in_time, rows)]
    names = np.sort(rng.permutation(np.unique(trials.subject[rows]))[:_MOST_SUBJECTS])
    people = (rows[trials.subject[rows] == name] for name in names)
    return np.concatenate([p[np.sort(rng.permutation(len(p))[:_MOST_TRIALS_EACH])] for p in people])


def _stand_ins(
    model: Model, sample: _Sample, recentrings: Mapping[str, Recentring], gap: float
) -> Iterator[StandIn]:
    """Yield each person whose earlier bouts hold every class, with models that lack them."""
    index, observed, names = without_signals(sample.trials), sample.observed, list(sample.people)
    y = index.y
    for left_out in filter(None, (names[n::_POPULATION_FOLDS] for n in range(_POPULATION_FOLDS))):
        population = sample.population(left_out)
        for name in left_out:
            rows = np.flatnonzero(sample.people[name])
            if sample.design.one_bout:
                earlier, later = halves_of_each_class(y[rows])
            else:
                earlier, later = earlier_and_later_bouts(index.take(rows), gap)
            given, scored = rows[earlier], sample_rows(rows[later], _MOST_SCORED)
            if len(np.unique(y[given])) == len(index.classes) and len(np.unique(y[scored])) > 1:
                yield StandIn(
                    observed.take(given),
                    y[given],
                    observed.take(scored),
                    y[scored],
                    partial(_part, model, sample, given),
                    population,
                    recentrings.get(name),
                    model.regression if name in sample.new_to_regression else None,
                )


def _part(model: Model, sample: _Sample, given: np.ndarray, rows: np.ndarray) -> Observed:
    """Observe some rows of ``given`` as a recording of their own.

    Aligned trials are aligned again on those rows, since that hides much of what they lack.
    """
    if not is_aligned(sample.trials):
        return sample.observed.take(given[rows])
    part, reference = sample.trials.take(given[rows]), Reference.fit(sample.trials, given[rows])
    return adapting.observe(model, replace(part, x=reference(part.x)))


def _tracking(adapter: Adapter, sample: _Sample, recentrings: Mapping[str, Recentring]) -> Tracking:
    """Rehearse the trackers. That of the covariances is tried only where recentring gained."""
    if not sample.design.interleaved:
        return Tracking(refusal=_IN_BOUTS)
    people = [(sample.observed.take(own), sample.trials.y[own]) for own in sample.people.values()]
    mapping, rehearsal = adapter.covariances, adapter.rehearsed_recentring()
    if not (mapping and rehearsal) or is_aligned(sample.trials):
        return Tracking.rehearse(people)
    trackers = [CovarianceTracker(mapping, recentrings[name], rehearsal) for name in sample.people]
    return Tracking.rehearse(people, trackers)


def _drift(trials: Trials, rows: np.ndarray) -> str:
    """Return in words the signs of drift that ``rows`` show."""
    drift = signs_of_drift(trials if len(rows) == len(trials) else trials.take(rows))
    signs = {
        "the signals change one way with time, in everyone alike": drift.clock,
        "each bout starts where the last one ended": drift.runs_on,
    }
    return ", and ".join(words for words, shows in signs.items() if shows)
