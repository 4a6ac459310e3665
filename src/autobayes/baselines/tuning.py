"""The job that tunes one baseline on one fold."""

import logging
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import numpy as np

from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split, read_split
from autobayes.data.trials import Trials
from autobayes.ensemble.selection import merit

# By each setting in words: a function that fits it, and returns a posterior for every trial.
Candidates = dict[str, Callable[[], np.ndarray]]
# Takes the trials, the rows to fit on and a seed.
Baseline = Callable[[Trials, np.ndarray, int], Candidates]

logger = logging.getLogger(__name__)


def write_baseline(
    module: str, name: str, trials: Path, splits: Path, fold: int, refit: bool, seed: int, out: Path
) -> None:
    """Tune the baseline ``name`` of ``module``, and store its posteriors."""
    baseline = getattr(import_module(module), name)
    tune(baseline, Trials.load(trials), read_split(splits, fold), refit, seed).save(out)


def tune(baseline: Baseline, trials: Trials, split: Split, refit: bool, seed: int) -> Posteriors:
    """Keep the candidate that is best on validation. A ``refit`` of it predicts the test side."""

    def score(candidate: tuple[str, np.ndarray]) -> tuple[float, float]:
        found = merit(trials.y[split.validation], candidate[1][split.validation])
        logger.info("%s: validation balanced accuracy %.4f", candidate[0], found[0])
        return found

    fitted = ((choice, fit()) for choice, fit in baseline(trials, split.train, seed).items())
    choice, task = max(fitted, key=score)
    if refit:
        task[split.test] = baseline(trials, split.known, seed)[choice]()[split.test]
    return Posteriors(task, choice=choice)
