"""Trains one graph model: line 16 of Algorithm 1."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from autobayes.config.recipe import Recipe
from autobayes.data.scaling import sample_rows
from autobayes.data.trials import Trials, encode, levels_of
from autobayes.graphs.dag import Y
from autobayes.graphs.plan import Plan
from autobayes.learners.checkpoints import NO_CHECKPOINT, Checkpoint, Curve, run_epochs
from autobayes.learners.device import CPU, seeded
from autobayes.learners.graph.batches import Batches
from autobayes.learners.graph.compact import WhitenedPower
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
from autobayes.learners.optimizer import Optimizer
from autobayes.learners.schedules import kept_epoch, learning_rate, stalled

_TRIALS_TO_WHITEN = 256


class Fitted(NamedTuple):
    """A model, a row per epoch, and why training failed, if it did."""

    model: GraphModel
    curve: Curve
    failure: str


def fit(
    plan: Plan,
    trials: Trials,
    rows: np.ndarray,
    validation: np.ndarray | Curve,
    recipe: Recipe,
    seed: int,
    device: torch.device = CPU,
    checkpoint: Checkpoint = NO_CHECKPOINT,
    until: int | None = None,
) -> Fitted:
    """Train on ``rows``, and score each epoch on the rows ``validation``. No other row is read.

    A refit has no validation data, and is given an earlier fit's curve, whose losses then steer
    the rate and the stop. ``until`` pauses after that many of the recipe's epochs.
    """

    def is_finished(curve: Curve) -> bool:
        is_over = len(curve) >= (until or recipe.n_epochs)
        return is_over or _diverged(curve) or stalled(curve, recipe) >= recipe.patience

    def run_epoch(curve: Curve) -> dict[str, float]:
        row = trainer.run_epoch(curve)
        if isinstance(validation, list):
            row["val_task_loss"] = validation[: len(curve) + 1][-1]["val_task_loss"]
        else:
            row |= trainer.validate(validation)
        if kept_epoch([*curve, row], recipe) is row:
            for name, tensor in kept.items():
                tensor.copy_(live[name])
        return row

    with seeded(seed, device) as generators:
        trainer = Trainer(plan, trials, rows, recipe, seed, device)
        live = trainer.network.state_dict()
        kept = {name: tensor.clone() for name, tensor in live.items()}
        state = [*trainer.network.buffers(), *kept.values()]
        state += trainer.main.state + trainer.adversary.state
        curve = run_epochs(
            run_epoch, is_finished, checkpoint, state, generators, trainer.batches.rng
        )
    weights = {name: tensor.numpy(force=True) for name, tensor in kept.items()}
    shape, inputs = trainer.network.shape, trainer.batches.inputs
    model = GraphModel(plan.as_text(), shape, recipe, weights, inputs, trainer.levels)
    return Fitted(model, curve, f"diverged in epoch {len(curve)}" * _diverged(curve))


class Trainer:
    """A network with its batches, and an optimizer for each of the two players of equation 5."""

    def __init__(
        self,
        plan: Plan,
        trials: Trials,
        rows: np.ndarray,
        recipe: Recipe,
        seed: int,
        device: torch.device,
    ) -> None:
        self.trials, self.recipe, self.device = trials, recipe, device
        hidden = np.random.default_rng([seed, 1]).random(len(trials)) >= recipe.known_nuisances
        self.levels, labels = {}, {}
        for node, (name, values) in zip(plan.dag.nuisances, trials.nuisances.items(), strict=False):
            self.levels[name] = levels = levels_of(values[rows])
            labels[node] = np.where(hidden, -1, encode(values, levels)), max(1, len(levels))
        n_classes, inputs = len(trials.classes), Inputs.fit(trials, rows, recipe)
        shape = DataShape(
            trials.kind,
            trials.x.shape[1:] if inputs.scaler else (),
            n_classes,
            tuple(count for _, count in labels.values()),
            inputs.reduction.width if inputs.reduction else 0,
        )
        self.network = network = GraphNetwork(plan, shape, recipe).to(device)
        for layer in network.modules():
            if isinstance(layer, WhitenedPower):
                sample = inputs(trials, sample_rows(rows, _TRIALS_TO_WHITEN))
                layer.whiten(shape.unpack(sample).numpy())
        labels[Y] = trials.y, n_classes
        self.batches = Batches(trials, rows, inputs, labels, recipe, seed)
        counts = torch.tensor(trials.y[rows], device=device).bincount(minlength=n_classes).clamp(1)
        self.class_weights = (counts.max() / counts) ** recipe.balance_classes
        players = (p for name, p in network.named_parameters() if "adversaries." not in name)
        self.main = Optimizer(players, weight_decay=recipe.weight_decay)
        self.adversary = Optimizer(network.adversaries.parameters())

    def run_epoch(self, curve: Curve) -> dict[str, float]:
        """Train the epoch after ``curve``, and return its last rate and its mean losses."""
        network, recipe, losses = self.network.train(), self.recipe, []
        first, last = recipe.temperature
        for step, (x, targets) in enumerate(self.batches.epoch(self.device)):
            progress = (len(curve) + step / self.batches.count) / recipe.n_epochs
            # The Gumbel-softmax temperature decays exponentially (appendix A.4).
            temperature = first * (last / first) ** progress
            rate = learning_rate(curve, progress, recipe)
            inference = training_pass(network, x, targets, temperature)
            if network.plan.censored:
                latents = {node: value.detach() for node, value in inference.values.items()}
                adversary_rate = rate * recipe.adversary_speed
                self.adversary.descend(adversary_loss(network, latents, targets), adversary_rate)
            loss, task = main_loss(network, x, inference, targets, self.class_weights, temperature)
            self.main.descend(loss, rate)
            losses.append(torch.stack([loss, task]).detach())
        mean_loss, mean_task = torch.stack(losses).mean(dim=0).tolist()
        return {"learning_rate": rate, "loss": mean_loss, "task_loss": mean_task}

    @torch.no_grad()
    def validate(self, rows: np.ndarray) -> dict[str, float]:
        """Score the task on ``rows``."""
        batches = self.batches.inputs.batches(self.trials, rows, self.device)
        logits = torch.cat([self.network.eval().infer(x).logits[Y] for x in batches])
        y = torch.tensor(self.trials.y[rows], device=self.device)
        return {
            "val_task_loss": cross_entropy(logits, self.class_weights.diag()[y]).item(),
            "val_accuracy": (logits.argmax(dim=1) == y).float().mean().item(),
        }


def _diverged(curve: Sequence[dict[str, float]]) -> bool:
    return not math.isfinite(curve[-1]["loss"] + curve[-1]["val_task_loss"])
