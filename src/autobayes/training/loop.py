"""Trains one graph model: line 16 of Algorithm 1."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from autobayes.config.recipe import Recipe
from autobayes.data.scaling import Scaler
from autobayes.data.trials import Trials, encode, levels_of
from autobayes.graphs.dag import Y
from autobayes.graphs.plan import Plan
from autobayes.networks.layers import DataShape
from autobayes.networks.network import GraphNetwork
from autobayes.training.adam import Adam
from autobayes.training.batches import Batches
from autobayes.training.model import GraphModel
from autobayes.training.objective import adversary_loss, cross_entropy, main_loss, training_pass
from autobayes.training.schedules import Schedule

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


def fit(
    plan: Plan, trials: Trials, train: np.ndarray, validation: np.ndarray, recipe: Recipe, seed: int
) -> Fitted:
    """Train on the rows ``train``. No row outside ``train`` and ``validation`` is read."""
    return _fit(plan, trials, train, recipe, seed, lambda trainer, _: trainer.validate(validation))


def refit(
    plan: Plan,
    trials: Trials,
    rows: np.ndarray,
    earlier_losses: Sequence[float],
    recipe: Recipe,
    seed: int,
) -> Fitted:
    """Train with no validation data. An earlier fit's losses there steer the rate and the stop."""

    def replay(_: _Trainer, epoch: int) -> dict[str, float]:
        return {"val_task_loss": earlier_losses[min(epoch, len(earlier_losses) - 1)]}

    return _fit(plan, trials, rows, recipe, seed, replay)


def _fit(
    plan: Plan,
    trials: Trials,
    rows: np.ndarray,
    recipe: Recipe,
    seed: int,
    validate: Callable[["_Trainer", int], dict[str, float]],
) -> Fitted:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        trainer = _Trainer(plan, trials, rows, recipe, seed)
        network, schedule = trainer.model.network, trainer.schedule
        curve, best = [], None
        for epoch in range(recipe.epochs):
            row = {"epoch": epoch + 1, **trainer.run_epoch(epoch), **validate(trainer, epoch)}
            curve.append(row)
            logger.info(" ".join(f"{name} {value:.4g}" for name, value in row.items()))
            if not math.isfinite(row["loss"] + row["val_task_loss"]):
                return Fitted(trainer.model, curve, f"diverged in epoch {epoch + 1}")
            if schedule.observe(row["val_task_loss"]):
                best = deepcopy(network.state_dict())
            if schedule.finished:
                break
    if best is not None:
        network.load_state_dict(best)
    return Fitted(trainer.model, curve)


class _Trainer:
    def __init__(
        self, plan: Plan, trials: Trials, rows: np.ndarray, recipe: Recipe, seed: int
    ) -> None:
        names = dict(zip(plan.dag.nuisances, trials.nuisances, strict=False))
        levels = {name: levels_of(trials.nuisances[name][rows]) for name in names.values()}
        labels = {
            node: (encode(trials.nuisances[name], levels[name]), max(1, len(levels[name])))
            for node, name in names.items()
        }
        n_classes = len(trials.classes)
        n_levels = tuple(count for _, count in labels.values())
        network = GraphNetwork(
            plan, DataShape(trials.kind, trials.x.shape[1:], n_classes, n_levels), recipe
        )
        self.trials, self.recipe, self.schedule = trials, recipe, Schedule(recipe)
        self.model = GraphModel(network, Scaler.fit(trials, rows), trials.classes, levels)
        labels[Y] = (trials.y.astype(np.int64), n_classes)
        self.batches = Batches(trials, rows, self.model.scaler, labels, recipe, seed)
        counts = torch.from_numpy(np.bincount(trials.y[rows], minlength=n_classes)).clamp(min=1)
        self.class_weights = counts.max() / counts if recipe.balance_classes else torch.ones(1)
        self.main = Adam(_main_parameters(network), recipe.weight_decay)
        self.adversary = Adam(network.adversaries.parameters())

    def run_epoch(self, epoch: int) -> dict[str, float]:
        network, n_steps = self.model.network.train(), len(self.batches)
        totals = torch.zeros(2)
        for step, (x, targets) in enumerate(self.batches):
            progress = (epoch + step / n_steps) / self.recipe.epochs
            rate, temperature = self.schedule.rate(progress), self.schedule.temperature(progress)
            inference = training_pass(network, x, targets, temperature)
            if network.plan.censored:
                latents = {node: value.detach() for node, value in inference.values.items()}
                adversary_rate = rate * self.recipe.adversary_speed
                self.adversary.step(adversary_loss(network, latents, targets), adversary_rate)
            loss, task = main_loss(network, x, inference, targets, self.class_weights, temperature)
            self.main.step(loss, rate)
            totals += torch.stack([loss.detach(), task.detach()])
        mean_loss, mean_task = (totals / n_steps).tolist()
        return {"learning_rate": rate, "loss": mean_loss, "task_loss": mean_task}

    @torch.no_grad()
    def validate(self, rows: np.ndarray) -> dict[str, float]:
        network = self.model.network.eval()
        batches = self.model.batches(self.trials.x, rows)
        logits = torch.cat([network.infer(x).logits[Y] for x in batches])
        y = torch.from_numpy(self.trials.y[rows])
        target = torch.eye(logits.shape[1])[y] * self.class_weights
        return {
            "val_task_loss": cross_entropy(logits, target).item(),
            "val_accuracy": (logits.argmax(dim=1) == y).float().mean().item(),
        }


def _main_parameters(network: GraphNetwork) -> Iterator[Tensor]:
    return (p for name, p in network.named_parameters() if not name.startswith("adversaries."))
