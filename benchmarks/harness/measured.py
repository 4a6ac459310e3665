"""Simulated studies of a measurement, and their scores. The tests use them too."""

from dataclasses import replace

import numpy as np

from autobayes.config.schema import Config
from autobayes.data.protocols import make_splits
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.scores import Scores
from autobayes.features.measurement import as_measurement
from autobayes.pipeline.loop import fit_fold
from autobayes.pipeline.member import Runtime
from autobayes.pipeline.study import study_in_memory

# The blend's inner folds serve only its `val_*` scores, and the intervals.
_CONFIG = Config.parse({"quick": True, "baselines": [], "stacking": {"inner_folds": 2}})


def study(x: np.ndarray, values: np.ndarray, n_people: int) -> Trials:
    """Wrap rows that come person by person, each person's in the order of time."""
    subject = np.repeat([f"p{n:02}" for n in range(n_people)], len(values) // n_people)
    distinct, y = np.unique(values, return_inverse=True)
    trials = Trials.from_arrays(x.astype(np.float32), y, tuple(map(str, distinct)), subject)
    return as_measurement(replace(trials, recording=subject))


def force(
    seed: int, n_people: int = 12, each: int = 60, at_rest: float = 1 / 3, offsets: float = 0.3
) -> Trials:
    """Return a force that is exactly 0 at rest. People's columns differ by ``offsets``."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(n_people), each)
    values = rng.gamma(3, 10, len(person)) * (rng.random(len(person)) >= at_rest)
    seen = values / 20 + rng.normal(0, offsets, n_people)[person]
    return study(seen[:, None] + rng.normal(0, 0.5, (len(person), 6)), values, n_people)


def noise(seed: int, n_people: int = 8, each: int = 30) -> Trials:
    """Return columns and labels that have nothing to do with each other."""
    rng = np.random.default_rng(seed)
    return study(rng.normal(size=(n_people * each, 6)), rng.normal(size=n_people * each), n_people)


def own_means(seed: int, n_people: int = 16, each: int = 15, changes: float = 0.5) -> Trials:
    """Return columns that tell only who the person is, who has a mean label of their own.

    Without ``changes``, that is their one value.
    """
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(n_people), each)
    x = rng.normal(size=(n_people, 6))[person] + rng.normal(0, 0.3, (len(person), 6))
    values = rng.normal(size=n_people)[person] + changes * rng.normal(size=len(person))
    return study(x, values, n_people)


def scored(trials: Trials) -> Scores:
    """Return the scores of the quick fit's ensemble on new people, with no file written."""
    resolved = study_in_memory(_CONFIG, trials.kind, "continuous")
    splits = make_splits(trials, "cross_subject", resolved.split, 0)
    folds = (fit_fold(resolved, trials, s, "cross_subject", Runtime(), 0).fold for s in splits)
    ensemble = [fold.posteriors("ensemble") for fold in folds]
    return Scores.of(Cases.of(trials, splits), [("ensemble", "combination", ensemble)])
