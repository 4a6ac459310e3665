"""Puts a ``Model`` together, for a fold, for ``fit`` and for the estimators alike."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from autobayes.data.logits import centred_logs
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split, in_time_order
from autobayes.data.trials import MISSING, Trials
from autobayes.model.core import Model, describe
from autobayes.model.ensemble import Ensemble
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.features import Observed, PersonFeatures
from autobayes.model.person.population import Population
from autobayes.model.person.rehearsal import rehearse

if TYPE_CHECKING:
    from autobayes.model.head import Head

_MOST_TRIALS_EACH = 400
_MOST_SUBJECTS = 100


def assemble(
    ensemble: Ensemble,
    posteriors: Mapping[str, Posteriors],
    trials: Trials,
    split: Split,
    seed: int,
) -> Model:
    """Learn how people differ from the out-of-fold ``posteriors`` of the blend and the heads."""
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


def of_fold(folder: Path, trials: Trials, split: Split, seed: int) -> Model:
    """Assemble the model whose predictions are a fold's row ``ensemble``."""
    ensemble = Ensemble.of_fold(folder)
    heads = (name for name, member in ensemble.members.items() if member.suffix == ".ridge")
    posteriors = {name: Posteriors.load(folder / name) for name in ("ensemble", *heads)}
    return assemble(ensemble, posteriors, trials, split, seed)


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
