"""Learning rates and stopping. They watch the task loss alone: a new person has no valid S.

Under ``plateau`` the rate halves after each third of ``patience`` without gain, and training goes
back to its best epoch. ``one_cycle`` is fixed in advance.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from autobayes.config.recipe import Recipe
from autobayes.data.trials import Trials

_WARM_UP, _FIRST_RATE = 0.15, 0.04
_Curve = Sequence[Mapping[str, float]]


def one_cycle(progress: float) -> float:
    """Return the share of the peak rate: a linear warm-up, then half a cosine."""
    if progress < _WARM_UP:
        return _FIRST_RATE + (1 - _FIRST_RATE) * progress / _WARM_UP
    return (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2


def epoch_size(trials: Trials, rows: np.ndarray, enough: int | None) -> int:
    """Return how many of ``rows`` an epoch shows: ``enough``, or more if they are not near copies.

    Consecutive trials of one class and person, such as the windows of one hold, count as two.
    """
    y, subject = trials.y[rows], trials.subject[rows]
    n_runs = 1 + int(((y[1:] != y[:-1]) | (subject[1:] != subject[:-1])).sum())
    return min(len(rows), max(enough or len(rows), 2 * n_runs, 2))


def kept_epoch(curve: _Curve, recipe: Recipe) -> Mapping[str, float]:
    """Return the row of the epoch whose weights a model has if training ends here."""
    if recipe.schedule == "one_cycle":
        return curve[-1]
    return min(curve, key=lambda row: row["val_task_loss"])


def stalled(curve: _Curve, recipe: Recipe) -> float:
    """Count the epochs since that one."""
    return len(curve) - kept_epoch(curve, recipe)["epoch"]


def learning_rate(curve: _Curve, progress: float, recipe: Recipe) -> float:
    """Return the rate in the epoch after ``curve``, at ``progress`` from 0 to 1 through all."""
    if recipe.schedule == "one_cycle":
        return recipe.learning_rate * one_cycle(progress)
    if not curve:
        return recipe.learning_rate
    epochs = stalled(curve, recipe)
    halve = epochs and epochs % max(1, recipe.patience // 3) == 0
    return curve[-1]["learning_rate"] / (2 if halve else 1)
