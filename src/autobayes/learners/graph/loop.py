"""Trains one graph model: line 16 of Algorithm 1."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from autobayes.config.recipe import Recipe
from autobayes.data.trials import Trials
from autobayes.graphs.plan import Plan
from autobayes.learners.checkpoints import Checkpoint
from autobayes.learners.device import CPU, seeded
from autobayes.learners.graph.predictor import GraphModel
from autobayes.learners.graph.training import Trainer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitted:
    """A model, a row per epoch, and why training failed, if it did."""

    model: GraphModel
    curve: list[dict[str, float]]
    failure: str = ""

    @property
    def validation_losses(self) -> list[float]:
        """The task loss on validation data, by epoch."""
        return [row["val_task_loss"] for row in self.curve]

    @property
    def kept_epoch(self) -> dict[str, float]:
        """The row of the epoch whose weights the model has."""
        if self.model.network.recipe.schedule == "plateau":
            return min(self.curve, key=lambda row: row["val_task_loss"])
        return self.curve[-1]


def fit(
    plan: Plan,
    trials: Trials,
    train: np.ndarray,
    validation: np.ndarray,
    recipe: Recipe,
    seed: int,
    *,
    device: torch.device = CPU,
    checkpoint: Checkpoint | None = None,
    until: int | None = None,
) -> Fitted:
    """Train on the rows ``train``. No row outside ``train`` and ``validation`` is read.

    ``until`` pauses after that many of the recipe's epochs, and leaves ``checkpoint`` there.
    """
    with seeded(seed, device) as generators:
        trainer = Trainer(plan, trials, train, recipe, seed, generators)
        return _run(trainer, lambda _: trainer.validate(validation), checkpoint, until)


def refit(
    plan: Plan,
    trials: Trials,
    rows: np.ndarray,
    earlier_losses: Sequence[float],
    recipe: Recipe,
    seed: int,
    *,
    device: torch.device = CPU,
    checkpoint: Checkpoint | None = None,
) -> Fitted:
    """Train with no validation data. An earlier fit's losses there steer the rate and the stop."""

    def replay(epoch: int) -> dict[str, float]:
        return {"val_task_loss": earlier_losses[min(epoch, len(earlier_losses) - 1)]}

    with seeded(seed, device) as generators:
        return _run(Trainer(plan, trials, rows, recipe, seed, generators), replay, checkpoint, None)


def _run(
    trainer: Trainer,
    validate: Callable[[int], dict[str, float]],
    checkpoint: Checkpoint | None,
    until: int | None,
) -> Fitted:
    if checkpoint and (state := checkpoint.load()):
        trainer.restore(state)
        logger.info("Going on after epoch %d", len(trainer.curve))
    for epoch in range(len(trainer.curve), until or trainer.recipe.epochs):
        if trainer.schedule.finished:
            break
        row = {"epoch": epoch + 1, **trainer.run_epoch(epoch), **validate(epoch)}
        logger.info(" ".join(f"{name} {value:.4g}" for name, value in row.items()))
        trainer.record(row)
        if not math.isfinite(row["loss"] + row["val_task_loss"]):
            return Fitted(trainer.model, trainer.curve, f"diverged in epoch {epoch + 1}")
        if checkpoint and checkpoint.due:
            checkpoint.save(trainer.state())
    if checkpoint and until:
        checkpoint.save(trainer.state())
    if trainer.best:
        trainer.model.network.load_state_dict(trainer.best)
    return Fitted(trainer.model, trainer.curve)
