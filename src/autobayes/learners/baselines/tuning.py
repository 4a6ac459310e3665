"""Tunes a baseline on validation data, and the jobs that do so."""

import inspect
import logging
from collections.abc import Callable
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path

import numpy as np

from autobayes.config.base import Device
from autobayes.data.posteriors import Posteriors
from autobayes.data.selection import merit
from autobayes.data.splits import Split, read_split
from autobayes.data.trials import Trials
from autobayes.features.maps import Features
from autobayes.learners.baselines.stored import FittedBaseline

# By each setting in words, a function that fits it.
Candidates = dict[str, Callable[[], FittedBaseline]]
# Takes the trials, the rows to fit on and a seed.
Baseline = Callable[[Trials, np.ndarray, int], Candidates]

logger = logging.getLogger(__name__)


def load_baseline(module: str, name: str, device: Device = "cpu") -> Baseline:
    """Import one baseline alone. A network among them trains on ``device``."""
    baseline = getattr(import_module(module), name)
    on_device = "device" in inspect.signature(baseline).parameters
    return partial(baseline, device=device) if on_device else baseline


def tune(baseline: Baseline, trials: Trials, split: Split, refit: bool, seed: int) -> Posteriors:
    """Keep the candidate that is best on validation. A ``refit`` of it predicts the test side."""
    held_out, y = trials.x[split.validation], trials.y[split.validation]

    @lru_cache(maxsize=1)
    def validation_features(features: Features) -> np.ndarray:
        return features(held_out)

    def score(candidate: tuple[str, FittedBaseline]) -> tuple[float, float]:
        choice, model = candidate
        found = merit(y, model.classify(validation_features(model.features)))
        logger.info("%s: validation balanced accuracy %.4f", choice, found[0])
        return found

    fitted = ((choice, fit()) for choice, fit in baseline(trials, split.train, seed).items())
    choice, model = max(fitted, key=score)
    task = model.probabilities(trials.x)
    if refit:
        final = baseline(trials, split.known, seed)[choice]()
        task[split.test] = final.probabilities(trials.x[split.test])
    return Posteriors(task, choice=choice)


def write_baseline(
    module: str,
    name: str,
    trials: Path,
    splits: Path,
    fold: int,
    refit: bool,
    seed: int,
    out: Path,
    device: Device = "cpu",
) -> None:
    """Tune a baseline on one fold, and store its posteriors."""
    data, split = Trials.load(trials), read_split(splits, fold)
    tune(load_baseline(module, name, device), data, split, refit, seed).save(out)


def write_final_baseline(
    module: str,
    name: str,
    trials: Path,
    folds: list[Path],
    seed: int,
    out: Path,
    device: Device = "cpu",
) -> None:
    """Fit on every trial, with the setting that most ``folds`` chose."""
    data = Trials.load(trials)
    choices = [Posteriors.load(folder).choice for folder in folds]
    candidates = load_baseline(module, name, device)(data, np.arange(len(data)), seed)
    candidates[max(choices, key=choices.count)]().save(out)
