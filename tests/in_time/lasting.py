"""Simulated studies whose labels last, with the posteriors that an ensemble might give them."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.context import ContextScores
from autobayes.model.context.fitting import fit_context

N_CLASSES, STEP = 4, 2.0


def natural(rng, length=600, mean=12, n_classes=N_CLASSES):
    """Each bout may end at any moment, and any other class may follow."""
    return (
        np.cumsum((rng.random(length) < 1 / mean) * rng.integers(1, n_classes, length))
        + rng.integers(n_classes)
    ) % n_classes


def rounds(rng, length=600, bout=12):
    """One order, several times over, in bouts of nearly one length."""
    return np.repeat(np.arange(length) % N_CLASSES, rng.integers(bout - 2, bout + 3, length))[
        :length
    ]


def trials_of(labels, n_people=9, seed=0):
    rng = np.random.default_rng(seed)
    people = [labels(rng) for _ in range(n_people)]
    y = np.concatenate(people)
    subject = np.repeat([f"p{n}" for n in range(n_people)], list(map(len, people)))
    onset = STEP * np.concatenate([np.arange(len(own)) for own in people])
    classes = tuple("abcd"[: y.max() + 1])
    trials = Trials.from_arrays(np.zeros((len(y), 1), np.float32), y, classes, subject)
    return replace(trials, recording=subject, start=onset, end=onset + STEP, onset=onset)


def posterior_of(trials, signal=1.3, offsets=0.0, seed=0):
    rng, shape = np.random.default_rng(seed), (len(trials), len(trials.classes))
    person = np.unique(trials.subject, return_inverse=True)[1]
    logits = signal * np.eye(shape[1])[trials.y] + rng.normal(size=shape)
    return softmax(logits + offsets * rng.normal(size=shape)[person], axis=1)


def cases_of(trials):
    """Return the cases of three folds of people."""
    fold = np.unique(trials.subject, return_inverse=True)[1] % 3
    turns = [(fold - n) % 3 for n in range(3)]
    splits = [Split(*(np.flatnonzero(turn == side) for side in (2, 1, 0))) for turn in turns]
    return Cases.of(trials, splits)


def fitted(trials, posterior):
    """Return the cases, and each fold's context."""
    cases = cases_of(trials)
    return cases, [
        fit_context(trials, split, Posteriors(posterior, cross_fitted=split.train), 0)
        for split in cases.splits
    ]


def verdict_of(trials, posterior):
    cases, contexts = fitted(trials, posterior)
    return ContextScores.of(cases, [posterior] * 3, contexts).verdict
