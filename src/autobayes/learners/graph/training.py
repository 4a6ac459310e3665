"""Trains one graph model: line 16 of Algorithm 1."""

import logging
import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from autobayes.config.recipe import Recipe
from autobayes.data.mirror import mirrored_channels
from autobayes.data.profile import find_profile
from autobayes.data.scaling import sample_trials
from autobayes.data.trials import Trials, encode, levels_of
from autobayes.files import with_prefix
from autobayes.graphs.dag import Y
from autobayes.graphs.plan import Plan
from autobayes.learners.checkpoints import Checkpoint, generator_states, restore_tensors
from autobayes.learners.device import CPU, seeded
from autobayes.learners.graph.batches import Batches
from autobayes.learners.graph.inputs import Inputs
from autobayes.learners.graph.layers import DataShape
from autobayes.learners.graph.network import GraphNetwork
from autobayes.learners.graph.objective import (
    adversary_loss,
    cross_entropy,
    main_loss,
    training_pass,
)
from autobayes.learners.graph.predictor import GraphModel
from autobayes.learners.graph.rhythms import set_whitening, start_as_filter_bank
from autobayes.learners.optimizer import Optimizer
from autobayes.learners.schedules import Schedule
from autobayes.learners.tensors import State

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
        return trainer.run(lambda _: trainer.validate(validation), checkpoint, until)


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
        return Trainer(plan, trials, rows, recipe, seed, generators).run(replay, checkpoint, None)


class Trainer:
    """It trains on the device of the last of ``generators``, which are all that it draws from."""

    def __init__(
        self,
        plan: Plan,
        trials: Trials,
        rows: np.ndarray,
        recipe: Recipe,
        seed: int,
        generators: Sequence[torch.Generator],
    ) -> None:
        self.generators, device = generators, generators[-1].device
        names = dict(zip(plan.dag.nuisances, trials.nuisances, strict=False))
        levels = {name: levels_of(trials.nuisances[name][rows]) for name in names.values()}
        hidden = np.random.default_rng([seed, 1]).random(len(trials)) >= recipe.known_nuisances
        labels = {
            node: (
                np.where(hidden, -1, encode(trials.nuisances[name], levels[name])),
                max(1, len(levels[name])),
            )
            for node, name in names.items()
        }
        n_classes, inputs = len(trials.classes), Inputs.fit(trials, rows, recipe)
        shape = DataShape(
            trials.kind,
            trials.x.shape[1:] if inputs.scaler else (),
            n_classes,
            tuple(count for _, count in labels.values()),
            inputs.reduction.width if inputs.reduction else 0,
        )
        sample = inputs.scaler(sample_trials(trials, rows)) if inputs.scaler else np.empty(0)
        profile = find_profile(trials, rows)
        if recipe.power_only == "auto":
            recipe = recipe.model_copy(
                update={"power_only": bool(inputs.scaler) and not profile.slow_waves}
            )
        # The views are not mirrored.
        mirror = not inputs.reduction and (
            bool(profile.mirror) if recipe.mirror == "auto" else recipe.mirror
        )
        is_ring = bool(profile.ring)
        starts_well = not inputs.scaler or (recipe.power_only and recipe.architecture == "compact")
        on_rhythms = starts_well and profile.rhythms and not profile.slow_waves
        steps = recipe.rhythm_steps if on_rhythms else 1.0
        recipe = recipe.model_copy(
            update={"mirror": mirror, "turn": recipe.turn * is_ring, "rhythm_steps": steps}
        )
        network = GraphNetwork(plan, shape, recipe)
        set_whitening(network, torch.from_numpy(sample))
        if on_rhythms and inputs.scaler:
            start_as_filter_bank(network, torch.from_numpy(sample))
        self.trials, self.recipe, self.schedule = trials, recipe, Schedule(recipe)
        swap = tuple(profile.twins(trials.classes).tolist())
        twins = tuple(mirrored_channels(trials.channels).tolist()) if recipe.mirror else ()
        self.model = GraphModel(network.to(device), inputs, trials.classes, levels, twins, swap)
        labels[Y] = (trials.y.astype(np.int64), n_classes)
        self.batches = Batches(trials, rows, inputs, labels, recipe, seed, device, swap)
        counts = torch.from_numpy(np.bincount(trials.y[rows], minlength=n_classes)).clamp(min=1)
        weights = counts.max() / counts if recipe.balance_classes else torch.ones(1)
        self.class_weights = weights.to(device)
        players = (p for name, p in network.named_parameters() if "adversaries." not in name)
        self.main = Optimizer(players, weight_decay=recipe.weight_decay)
        self.adversary = Optimizer(network.adversaries.parameters())
        self.curve: list[dict[str, float]] = []
        self.best: dict[str, Tensor] = {}

    def run(
        self,
        validate: Callable[[int], dict[str, float]],
        checkpoint: Checkpoint | None,
        until: int | None,
    ) -> Fitted:
        """Train from the checkpoint's epoch, or the first, until the schedule ends."""
        if checkpoint and (state := checkpoint.load()):
            self.restore(state)
            logger.info("Going on after epoch %d", len(self.curve))
        for epoch in range(len(self.curve), until or self.recipe.epochs):
            if self.schedule.finished:
                break
            row = {"epoch": epoch + 1, **self.run_epoch(epoch), **validate(epoch)}
            logger.info(" ".join(f"{name} {value:.4g}" for name, value in row.items()))
            self.curve.append(row)
            if self.schedule.observe(row["val_task_loss"]):
                self.best = deepcopy(self.model.network.state_dict())
            if not math.isfinite(row["loss"] + row["val_task_loss"]):
                return Fitted(self.model, self.curve, f"diverged in epoch {epoch + 1}")
            if checkpoint and checkpoint.due:
                checkpoint.save(self.state())
        if checkpoint and until:
            checkpoint.save(self.state())
        if self.best:
            self.model.network.load_state_dict(self.best)
        return Fitted(self.model, self.curve)

    def run_epoch(self, epoch: int) -> dict[str, float]:
        """Pass over the training trials once, and return the last rate and the mean losses."""
        network, n_steps = self.model.network.train(), len(self.batches)
        totals = self.class_weights.new_zeros(2)
        for step, (x, targets) in enumerate(self.batches):
            progress = (epoch + step / n_steps) / self.recipe.epochs
            rate, temperature = self.schedule.rate(progress), self.schedule.temperature(progress)
            inference = training_pass(network, x, targets, temperature)
            if network.plan.censored:
                latents = {node: value.detach() for node, value in inference.values.items()}
                adversary_rate = rate * self.recipe.adversary_speed
                self.adversary.descend(adversary_loss(network, latents, targets), adversary_rate)
            loss, task = main_loss(network, x, inference, targets, self.class_weights, temperature)
            self.main.descend(loss, rate)
            totals += torch.stack([loss.detach(), task.detach()])
        mean_loss, mean_task = (totals / n_steps).tolist()
        return {"learning_rate": rate, "loss": mean_loss, "task_loss": mean_task}

    @torch.no_grad()
    def validate(self, rows: np.ndarray) -> dict[str, float]:
        """Score the task on ``rows``."""
        network = self.model.network.eval()
        batches = self.model.batches(self.trials, rows)
        logits = torch.cat([network.infer(x).logits[Y] for x in batches]).cpu()
        y = torch.from_numpy(self.trials.y[rows])
        target = torch.eye(logits.shape[1])[y] * self.class_weights.cpu()
        return {
            "val_task_loss": cross_entropy(logits, target).item(),
            "val_accuracy": (logits.argmax(dim=1) == y).float().mean().item(),
        }

    def state(self) -> State:
        """Return all that the next epoch depends on."""
        tensors = self._live() | {f"best.{name}": value for name, value in self.best.items()}
        tensors |= generator_states(self.generators)
        return tensors, {"curve": self.curve, "shuffling": self.batches.rng.bit_generator.state}

    def restore(self, state: State) -> None:
        """Go back to what ``state`` returned, on this device or another."""
        tensors, about = state
        restore_tensors(tensors, self._live(), self.generators)
        self.batches.rng.bit_generator.state = about["shuffling"]
        self.curve, self.best = about["curve"], with_prefix(tensors, "best.")
        for row in self.curve:
            self.schedule.observe(row["val_task_loss"])

    def _live(self) -> dict[str, Tensor]:
        groups = {
            "network": self.model.network.state_dict(),
            "main": self.main.state(),
            "adversary": self.adversary.state(),
        }
        return {f"{group}.{k}": v for group, state in groups.items() for k, v in state.items()}
