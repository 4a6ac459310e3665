"""Tunes a baseline on people or trials that it did not learn from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from autobayes.data.posteriors import Posteriors
from autobayes.data.scaling import chunks
from autobayes.data.selection import selection_key
from autobayes.data.splits import INNER_FOLDS, Split
from autobayes.data.trials import Trials
from autobayes.errors import NotApplicable
from autobayes.features.views.catalogue import Features
from autobayes.learners.catalogue import BASELINES, LINEAR_INNER_FOLDS
from autobayes.learners.protocol import Decoder, Fit, Rule

# From all trials' features, and the rows to learn from, to a fitted rule.
Learn = Callable[[np.ndarray, np.ndarray], Rule]
# By each setting in words: what gives the view for some rows to learn from, and the learner.
Candidates = dict[str, tuple[Callable[[np.ndarray], Features], Learn]]


@dataclass(frozen=True)
class _OnDemand:
    """Features that are as large as the trials, and so are made only for the rows that are read."""

    features: Features
    trials: Trials

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self.features(self.trials, rows)


def on_view(
    view: str, trials: Trials, split: Split, learners: Mapping[str, Learn], **options: Any
) -> Candidates:
    """Offer ``learners`` on a view that reads no label, so that all of their fits share it."""
    features = Features.fit(view, trials, split.train, split.profile, **options)
    return {choice: (lambda rows: features, learn) for choice, learn in learners.items()}


def fit_baseline(
    name: str, trials: Trials, split: Split, refit: bool, cross_fit: bool = True, **options: Any
) -> Fit:
    """Keep the setting that is best out of fold. A ``refit`` of it predicts the test side.

    With ``cross_fit``, the training people are then predicted as new people. A slow baseline is
    tuned on the validation trials alone, and cross-fitted in fewer folds. ``options`` go to the
    baseline's function.
    """
    entry = BASELINES[name]
    n_folds = INNER_FOLDS if entry.slow else LINEAR_INNER_FOLDS
    inner = split.inner_folds(trials, n_folds) if refit and cross_fit else []
    fits = [(split.train, split.validation), *((split.without(rows), rows) for rows in inner)]
    n_tuning = 1 if entry.slow else len(fits)
    judged = np.concatenate([predicted for _, predicted in fits[:n_tuning]])

    @lru_cache(1)
    def of_all_trials(features: Features) -> Any:
        return _OnDemand(features, trials) if features.name == "signal" else features(trials)

    def fit(choice: str, learned: np.ndarray, predicted: np.ndarray, task: np.ndarray) -> Decoder:
        view, learn = candidates[choice]
        seen = of_all_trials(features := view(learned))
        rule = learn(seen, learned)
        for rows in chunks(predicted, trials.x[0].size):
            task[rows] = rule.probabilities(seen[rows])
        return Decoder(features, rule)

    def attempt(choice: str) -> tuple[str, Decoder, np.ndarray]:
        task = np.empty((len(trials), len(trials.classes)))
        first = fit(choice, split.train, np.arange(len(trials)), task)
        for rows in fits[1:n_tuning]:
            fit(choice, *rows, task)
        return choice, first, task

    try:
        candidates = getattr(import_module(entry.module), name)(trials, split, **options)
        choice, decoder, task = max(
            map(attempt, candidates),
            key=lambda tried: selection_key(trials.y[judged], tried[2][judged]),
        )
    except NotApplicable as reason:
        return Fit.not_applicable(trials, reason)
    for rows in [*fits[n_tuning:], (split.known, split.test)] if refit else ():
        decoder = fit(choice, *rows, task)
    cross_fitted = np.sort(np.concatenate([np.arange(0), *inner]))
    return Fit(decoder, Posteriors(task, choice=choice, cross_fitted=cross_fitted))
