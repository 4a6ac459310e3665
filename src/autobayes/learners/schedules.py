"""Learning rates and stopping. They watch the task loss alone: a new person has no valid S."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from autobayes.config.recipe import Recipe
from autobayes.data.trials import Trials

_WARM_UP = 0.15


def one_cycle(progress: float) -> float:
    """Return the share of the peak rate: a linear warm-up, then half a cosine."""
    if progress < _WARM_UP:
        return 0.04 + 0.96 * progress / _WARM_UP
    return (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2


def epoch_size(trials: Trials, rows: np.ndarray, enough: int | None) -> int:
    """Return how many of ``rows`` an epoch shows: ``enough``, or more if they are not near copies.

    Consecutive trials of one class and person, such as the windows of one hold, count as two.
    """
    y, subject = trials.y[rows], trials.subject[rows]
    n_runs = 1 + int(((y[1:] != y[:-1]) | (subject[1:] != subject[:-1])).sum())
    return min(len(rows), max(enough or len(rows), 2 * n_runs, 2))


def kept_epoch(curve: Sequence[Mapping[str, float]], recipe: Recipe) -> Mapping[str, float]:
    """Return the row of the epoch whose weights a finished model has."""
    if recipe.schedule != "plateau":
        return curve[-1]
    return min(curve, key=lambda row: (math.isnan(row["val_task_loss"]), row["val_task_loss"]))


class Schedule:
    """``plateau`` halves the rate when validation stalls, and stops. ``one_cycle`` is fixed."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.best_loss = math.inf
        self.stalled = 0
        self.halvings = 0

    def rate(self, progress: float) -> float:
        """Return the learning rate at ``progress``, from 0 to 1, through all epochs."""
        peak = self.recipe.learning_rate
        if self.recipe.schedule == "plateau":
            return peak / 2**self.halvings
        return peak * one_cycle(progress)

    def temperature(self, progress: float) -> float:
        """Return the Gumbel-softmax temperature, which decays exponentially (appendix A.4)."""
        first, last = self.recipe.temperature
        return first * (last / first) ** progress

    def observe(self, validation_loss: float) -> bool:
        """Record an epoch, and tell whether its weights are now the ones to go back to."""
        if self.recipe.schedule != "plateau":
            return False
        if validation_loss < self.best_loss:
            self.best_loss, self.stalled = validation_loss, 0
            return True
        self.stalled += 1
        if self.stalled % max(1, self.recipe.patience // 3) == 0:
            self.halvings += 1
        return False

    @property
    def finished(self) -> bool:
        """Whether ``patience`` epochs have passed without gain."""
        return self.stalled >= self.recipe.patience
