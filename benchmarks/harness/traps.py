"""Simulated studies on which a careless verdict goes wrong. The tests use them too."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from autobayes.config.base import Protocol
from autobayes.config.schema import Config
from autobayes.data.protocols import make_splits
from autobayes.data.recorded import Recorded
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.stage import run_controls
from autobayes.evaluation.scores import Scores
from autobayes.evaluation.verdict import Verdict
from autobayes.model.fold import Fold
from autobayes.pipeline.loop import fit_fold
from autobayes.pipeline.member import Runtime
from autobayes.pipeline.study import study_in_memory
from autobayes.seeds import derive_seed


def study(
    x: np.ndarray, y: np.ndarray, n_people: int, nuisances: Mapping[str, np.ndarray] | None = None
) -> Trials:
    """Wrap rows that come person by person, each person's in the order of time."""
    subject = np.repeat([f"p{n:02}" for n in range(n_people)], len(y) // n_people)
    classes = tuple(f"c{label}" for label in range(int(y.max()) + 1))
    trials = Trials.from_arrays(x.astype(np.float32), y.astype(np.int64), classes, subject)
    named = {name: values.astype(str) for name, values in (nuisances or {}).items()}
    return replace(trials, recording=subject, nuisances={"subject": subject, **named})


def noise_within(seed: int, n_people: int = 6, each: int = 40, n_classes: int = 2) -> Trials:
    """Return noise, under classes that are interleaved at random."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_people * each) % n_classes)
    return study(rng.normal(size=(len(y), 10)), y, n_people)


def noise_between(seed: int, n_people: int = 16, each: int = 20, n_classes: int = 2) -> Trials:
    """Return one label per person, and columns that tell only who the person is."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(n_people), each)
    x = rng.normal(size=(n_people, 6))[person] + rng.normal(0, 0.5, (len(person), 6))
    return study(x, person % n_classes, n_people)


def two_sites(seed: int, told: float = 0.5, n_people: int = 40, each: int = 10) -> Trials:
    """Return one label per person, of whom 85% have their site's usual class.

    The site shows in every column. So may the class, in another direction, by as much as would
    alone tell the share ``told`` of the people.
    """
    rng = np.random.default_rng(seed)
    site = np.arange(n_people) % 2
    label = np.where(np.arange(n_people) < 0.15 * n_people, 1 - site, site)
    distance = 2 * NormalDist().inv_cdf(told) * np.hypot(0.5, each**-0.5)
    effect = distance * np.array([1, -1] * 3) / np.sqrt(6)
    means = rng.normal(0, 0.5, (n_people, 6)) + 2 * site[:, None] + np.outer(label, effect)
    person = np.repeat(np.arange(n_people), each)
    x = means[person] + rng.normal(size=(len(person), 6))
    return study(x, label[person], n_people, {"site": site[person]})


def ages(seed: int, n_people: int = 60, each: int = 10) -> Trials:
    """Return one label per person. It mostly follows the age, and the columns show nothing else."""
    rng = np.random.default_rng(seed)
    years = 30 + rng.permutation(n_people) * 60 // n_people
    label, person = years + rng.normal(0, 4, n_people) > 60, np.repeat(np.arange(n_people), each)
    means = (years[:, None] - 60) / 10 + rng.normal(0, 0.1, (n_people, 6))
    x = means[person] + rng.normal(0, 0.5, (len(person), 6))
    return study(x, label[person], n_people, {"age": years[person]})


def equally_good(
    seed: int, effect: float = 0.4, n_people: int = 12, each: int = 40
) -> list[Trials]:
    """Return two sets of columns on the same trials, which show the class equally well on average.

    Each person shows it more or less, and in a direction of their own, in either set.
    """
    rng = np.random.default_rng(seed)
    y, person = rng.permutation(np.arange(n_people * each) % 2), np.arange(n_people * each) // each
    patterns = effect * rng.normal(1, 0.7, (2, n_people, 6))[:, person]
    return [study(rng.normal(own * y[:, None]), y, n_people) for own in patterns]


def drifting(seed: int, order: str, n_people: int = 8, each: int = 160) -> Trials:
    """Return a random walk, under bouts in an ``order`` such as "ABAB". Every other person swaps.

    Each bout is a recording, as when a device is started for each.
    """
    rng, row = np.random.default_rng(seed), np.arange(n_people * each)
    bout = row % each * len(order) // each
    y = (np.array([*order])[bout] == "B") ^ (row // each % 2 == 1)
    walk = rng.normal(0, 0.3, (n_people, each, 6)).cumsum(axis=1).reshape(len(row), -1)
    return study(rng.normal(walk), y, n_people, {"run": bout})


def quick_folds(trials: Trials, protocol: Protocol) -> tuple[list[Fold], list[tuple[str, str]]]:
    """Return the folds that ``fit --quick`` would train, and each row's name and role."""
    # The blend's inner folds serve only its `val_*` scores.
    config = Config.parse({"quick": True, "protocols": [protocol], "stacking": {"inner_folds": 2}})
    resolved = study_in_memory(config, trials.kind)
    splits = make_splits(trials, protocol, resolved.split, derive_seed(config.seed, "split", 0))
    fitted = (
        fit_fold(resolved, trials, split, protocol, Runtime(), config.seed, number=number)
        for number, split in enumerate(splits)
    )
    return [each.fold for each in fitted], resolved.rows


def judged(
    trials: Trials, protocol: Protocol = "cross_subject", recorded: Recorded | None = None
) -> tuple[Verdict, Scores]:
    """Return the verdict and the scores of ``fit --quick``, with no file written."""
    folds, rows = quick_folds(trials, protocol)
    cases = Cases.of(trials, [fold.split for fold in folds])
    scores = Scores.of(cases, [(n, role, [f.posteriors(n) for f in folds]) for n, role in rows])
    answers = cases.pick(fold.posteriors("ensemble").task for fold in folds)
    return Verdict.of(trials, scores, run_controls(cases, answers, recorded), protocol), scores
