"""Tunes a baseline on validation data, and the job that does so."""

import inspect
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from autobayes.data.posteriors import Posteriors
from autobayes.data.selection import selection_key
from autobayes.data.splits import INNER_FOLDS, Split
from autobayes.data.trials import Trials
from autobayes.features.maps import Features
from autobayes.learners.baselines.stored import FittedBaseline
from autobayes.learners.catalogue import BASELINES
from autobayes.learners.protocol import Fit, with_refits

# By each setting in words, a function that fits it.
Candidates = dict[str, Callable[[], FittedBaseline]]
# Takes the trials, the rows to fit on and a seed.
Baseline = Callable[[Trials, np.ndarray, int], Candidates]

logger = logging.getLogger(__name__)


class Unsuited(Exception):
    """Why a baseline stands down."""


@dataclass(frozen=True)
class BaselineLearner:
    """Keeps the candidate that is best on validation. A ``refit`` of it predicts the test side."""

    candidates: Baseline
    refit: bool = False
    n_inner_folds: int = INNER_FOLDS

    @classmethod
    def named(cls, name: str, refit: bool, **options: Any) -> "BaselineLearner":
        """Import one baseline alone, and give it those of ``options`` that it takes."""
        baseline = getattr(import_module(BASELINES[name].module), name)
        taken = options.keys() & inspect.signature(baseline).parameters.keys()
        baseline = partial(baseline, **{key: options[key] for key in taken})
        return cls(baseline, refit, INNER_FOLDS * BASELINES[name].cross_fit)

    def fit(self, trials: Trials, split: Split, seed: int) -> Fit:
        """Tune, and predict every trial."""
        try:
            choice, model = self._tune(trials, split, seed)
            return with_refits(
                Fit(model, Posteriors(model.predict_proba(trials), choice=choice)),
                lambda rows: self.candidates(trials, rows, seed)[choice](),
                split.refits(trials, self.n_inner_folds) if self.refit else [],
                trials,
                split,
            )
        except Unsuited as reason:
            posteriors = Posteriors.of_failure(trials, str(reason), stood_down=True)
            return Fit(FittedBaseline.guessing(trials, split.train), posteriors)

    def _tune(self, trials: Trials, split: Split, seed: int) -> tuple[str, FittedBaseline]:
        held_out, y = trials.x[split.validation], trials.y[split.validation]

        @lru_cache(maxsize=1)
        def validation_features(features: Features) -> np.ndarray:
            return features(held_out)

        def score(candidate: tuple[str, FittedBaseline]) -> tuple[float, float]:
            choice, model = candidate
            key = selection_key(y, model.classify(validation_features(model.features)))
            logger.info("%s: validation balanced accuracy %.4f", choice, key[0])
            return key

        candidates = self.candidates(trials, split.train, seed)
        return max(((choice, fit()) for choice, fit in candidates.items()), key=score)
