"""Tunes a baseline on people or trials that it did not learn from."""

import inspect
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from autobayes.data.design import trial_weights
from autobayes.data.posteriors import Posteriors
from autobayes.data.selection import balanced_log_loss, held_out_units
from autobayes.data.splits import INNER_FOLDS, Split
from autobayes.data.trials import Trials
from autobayes.learners.baselines.candidates import Candidate, Candidates, Trained, Unsuited
from autobayes.learners.baselines.stored import FittedBaseline
from autobayes.learners.catalogue import BASELINES, LINEAR_INNER_FOLDS
from autobayes.learners.protocol import Fit

# A variation replaces the usual setting if it leads by this many standard errors.
_CLEAR_LEAD = 1.5

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Tried:
    """A candidate's fit on the training rows, and its posteriors where it is tuned."""

    choice: str
    candidate: Candidate
    first: Trained
    task: np.ndarray


@dataclass(frozen=True)
class BaselineLearner:
    """Keeps the candidate that is best out of fold. A ``refit`` of it predicts the test side.

    ``offer`` takes the trials, the split and a seed. A ``slow`` baseline is tuned on the validation
    trials alone, and cross-fitted in fewer folds.
    """

    offer: Callable[[Trials, Split, int], Candidates]
    refit: bool = False
    slow: bool = False

    @classmethod
    def named(cls, name: str, refit: bool, **options: Any) -> "BaselineLearner":
        """Import one baseline alone, and give it those of ``options`` that it takes."""
        offer = getattr(import_module(BASELINES[name].module), name)
        taken = options.keys() & inspect.signature(offer).parameters.keys()
        offer = partial(offer, **{key: options[key] for key in taken})
        return cls(offer, refit, BASELINES[name].slow)

    def fit(self, trials: Trials, split: Split, seed: int) -> Fit:
        """Tune, and predict every trial. The training people are predicted as new people."""
        try:
            families = self.offer(trials, split, seed)
        except Unsuited as reason:
            posteriors = Posteriors.of_failure(trials, str(reason), stood_down=True)
            return Fit(FittedBaseline.guessing(trials, split.train), posteriors)
        n_folds = INNER_FOLDS if self.slow else LINEAR_INNER_FOLDS
        inner = split.inner_folds(trials, n_folds) if self.refit else []
        tuned_on = [] if self.slow else inner
        best = _tune(families, trials, split, tuned_on)
        last = best.candidate(split.known) if self.refit else best.first
        task = np.full((len(trials), len(trials.classes)), np.nan)
        task[np.concatenate([split.validation, *tuned_on])] = best.task
        for rows in inner[len(tuned_on) :]:
            task[rows] = best.candidate(split.without(rows)).predict(rows)
        if len(split.test):
            task[split.test] = last.predict(split.test)
        if len(rest := np.flatnonzero(np.isnan(task[:, 0]))):
            task[rest] = best.first.predict(rest)
        cross_fitted = np.sort(np.concatenate([np.arange(0), *inner]))
        return Fit(last.model, Posteriors(task, choice=best.choice, cross_fitted=cross_fitted))


def _tune(
    families: Candidates, trials: Trials, split: Split, inner: Sequence[np.ndarray]
) -> _Tried:
    """Return the best of the families' usual settings, or a variation that is clearly better.

    On a few people, the best of many settings that are much alike is the luckiest one.
    """
    rows = np.concatenate([split.validation, *inner])
    y, weights = trials.y[rows], trial_weights(trials.y[rows], trials.subject[rows])

    def attempt(choice: str, candidate: Candidate) -> _Tried:
        first = candidate(split.train)
        others = [candidate(split.without(fold)).predict(fold) for fold in inner]
        task = np.concatenate([first.predict(split.validation), *others])
        return _Tried(choice, candidate, first, task)

    def credit(tried: _Tried) -> np.ndarray:
        return weights * (tried.task.argmax(axis=1) == y)

    def key(tried: _Tried) -> tuple[float, float]:
        score = round(float(credit(tried).sum()), 12)
        logger.info("%s: held-out balanced accuracy %.4f", tried.choice, score)
        return score, -balanced_log_loss(y, tried.task)

    usual = max((attempt(*next(iter(family.items()))) for family in families), key=key)
    _, *variations = next(family for family in families if usual.choice in family).items()
    if not variations:
        return usual
    rival = max((attempt(*variation) for variation in variations), key=key)
    units = np.unique(held_out_units(trials, split, rows, min_subjects=3), return_inverse=True)[1]
    leads = np.bincount(units, credit(rival) - credit(usual))
    is_clear = leads.mean() * np.sqrt(len(leads) - 1) > _CLEAR_LEAD * leads.std()
    return rival if is_clear else usual
