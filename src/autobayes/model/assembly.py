"""Puts a ``Model`` together, for a fold, for ``fit`` and for the estimators alike."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from autobayes.config.views import VIEWS
from autobayes.data.logits import centred_logs
from autobayes.data.splits import in_time_order
from autobayes.data.trials import MISSING, Trials
from autobayes.learners.catalogue import head_names
from autobayes.model.core import Model, describe
from autobayes.model.fold import Fold
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.features import Observed, PersonFeatures
from autobayes.model.person.population import Population
from autobayes.model.person.rehearsal import rehearse

if TYPE_CHECKING:
    from autobayes.model.head import Head

_MOST_TRIALS_EACH = 400
_MOST_SUBJECTS = 100


def assemble(fold: Fold, trials: Trials, seed: int) -> Model:
    """Return a fold's model. How people differ is learnt from its out-of-fold predictions."""
    ensemble, split = fold.ensemble(), fold.split
    heads = (name for name in head_names(VIEWS) if name in ensemble.members)
    posteriors = {name: fold.posteriors(name) for name in ("ensemble", *heads)}
    held_out = posteriors["ensemble"].held_out(split)
    features = PersonFeatures.fit(posteriors, trials, held_out)
    rows = sample_people(trials, held_out, seed)
    sample, task = trials.take(rows), posteriors["ensemble"].task[rows]
    head, head_inputs = None, np.empty((len(rows), 0))
    if (representation := ensemble.representation(sample)).size:
        from autobayes.model.head import Head

        head = Head.fit(representation, task, sample.y, sample.subject, seed)
        head_inputs = head.inputs(representation, task)
    tasks = {name: posteriors[name].task[rows] for name in features.scored}
    observed = Observed(centred_logs(task), features(sample, tasks), head_inputs)
    population = Population.fit(observed.features, sample.y, sample.subject, len(trials.classes))
    adapter = Adapter(features, population, (), None)
    if split.is_unseen(trials, split.validation):
        named = np.flatnonzero(sample.subject != MISSING)
        data = observed.take(named), sample.y[named], sample.subject[named]
        plans, usual = rehearse(*data, partial(_by_head, head, seed) if head else None, seed)
        adapter = replace(adapter, plans=plans, usual=usual)
    return Model(describe(trials), ensemble, head, adapter=adapter)


def sample_people(trials: Trials, rows: np.ndarray, seed: int) -> np.ndarray:
    """Pick enough of ``rows`` to learn how people differ: each person's, in time order."""
    rng, in_time = np.random.default_rng(seed), in_time_order(trials)
    rows = in_time[np.isin(in_time, rows)]
    names = np.sort(rng.permutation(np.unique(trials.subject[rows]))[:_MOST_SUBJECTS])
    people = (rows[trials.subject[rows] == name] for name in names)
    return np.concatenate([p[np.sort(rng.permutation(len(p))[:_MOST_TRIALS_EACH])] for p in people])


def _by_head(
    head: "Head", seed: int, inputs: np.ndarray, y: np.ndarray, scored: np.ndarray
) -> np.ndarray:
    return centred_logs(head.calibrated(inputs, y, seed).probabilities(scored))
