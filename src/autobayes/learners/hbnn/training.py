"""Doubly stochastic variational Bayes, one group a step."""

import logging
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from autobayes.config.hbnn import HbnnRecipe
from autobayes.errors import UserError
from autobayes.learners.checkpoints import Checkpoint, generator_states, restore_tensors
from autobayes.learners.device import CPU
from autobayes.learners.hbnn.elbo import Batch, elbo_share
from autobayes.learners.hbnn.posterior import Posterior, count_weights, initial_posterior
from autobayes.learners.optimizer import Optimizer
from autobayes.learners.tensors import State

# A mean and a variance in float32, each with Adam's two moments.
_BYTES_PER_WEIGHT = 24
_WARM_UP = 0.05

logger = logging.getLogger(__name__)


def fit(
    x: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    n_classes: int,
    recipe: HbnnRecipe,
    seed: int,
    *,
    weight_samples: int | None = None,
    measure: Callable[[int, Posterior], dict[str, Any]] | None = None,
    curve: list[dict[str, Any]] | None = None,
    device: torch.device = CPU,
    checkpoint: Checkpoint | None = None,
) -> Posterior:
    """Maximise the ELBO. ``y`` and ``groups`` count from 0, and ``x`` is standardised.

    No hidden layers give HBMR, and one group gives HBNN-Pooled. After each epoch, ``curve`` gains
    what ``measure`` makes of the steps so far and the posterior. Every posterior that leaves here
    is on the CPU.
    """
    sizes, n_groups = (x.shape[1], *recipe.hidden, n_classes), int(groups.max()) + 1
    check_memory(sizes, n_groups)
    trainer = Trainer(sizes, n_groups, recipe, seed, device, [] if curve is None else curve)
    inputs = torch.tensor(x, dtype=torch.float32, device=device)
    labels = torch.tensor(y, dtype=torch.int64, device=device)
    if checkpoint and (state := checkpoint.load()):
        trainer.restore(state)
        logger.info("Going on after epoch %d", len(trainer.curve))
    with learning([tensor for each in trainer.optimizers for tensor in each.parameters]):
        for epoch in range(len(trainer.curve), recipe.epochs):
            batches = epoch_batches(inputs, labels, groups, recipe.batch_size, trainer.shuffling)
            bound = trainer.run_epoch(epoch, batches, weight_samples)
            if not math.isfinite(bound):
                raise UserError(
                    f"Training diverged in epoch {epoch + 1}. Lower `hbnn.learning_rate`."
                )
            logger.info("Epoch %d: objective %.4f a trial", epoch + 1, bound / len(y))
            steps = (epoch + 1) * len(batches)
            measured = measure(steps, trainer.posterior.to(CPU)) if measure else {}
            trainer.curve.append({"epoch": epoch + 1, **measured})
            if checkpoint and checkpoint.due:
                checkpoint.save(trainer.state())
    posterior = trainer.posterior.to(CPU)
    return replace(posterior, shared=posterior.shared.untied())


class Trainer:
    """The posterior, an optimizer for the shared weights and one for each group, and the curve."""

    def __init__(
        self,
        sizes: Sequence[int],
        n_groups: int,
        recipe: HbnnRecipe,
        seed: int,
        device: torch.device,
        curve: list[dict[str, Any]],
    ) -> None:
        self.recipe, self.curve = recipe, curve
        self.shuffling = torch.Generator().manual_seed(seed)
        self.noise = self.shuffling if device == CPU else torch.Generator(device).manual_seed(seed)
        posterior = initial_posterior(sizes, n_groups, recipe.initial_scale, self.shuffling)
        self.posterior = posterior.to(device)
        parts = [self.posterior.shared.tensors(), *(g.tensors() for g in self.posterior.groups)]
        self.optimizers = [Optimizer(tensors, recipe.optimizer) for tensors in parts]

    def run_epoch(self, epoch: int, batches: Sequence[Batch], weight_samples: int | None) -> float:
        """Take a step on each batch, and return the ELBO."""
        recipe, (shared, *of_groups), bound = self.recipe, self.optimizers, 0.0
        for step, batch in enumerate(batches, start=epoch * len(batches) + 1):
            share = elbo_share(self.posterior, batch, recipe.kl_weight, self.noise, weight_samples)
            (-share).backward()
            rate = scheduled_rate(recipe, step / (recipe.epochs * len(batches) + 1))
            shared.step(rate)
            of_groups[batch.group].step(rate)
            bound += share.item()
        return bound

    def state(self) -> State:
        """Return all that the next epoch depends on."""
        return self._live() | generator_states([self.shuffling, self.noise]), {"curve": self.curve}

    def restore(self, state: State) -> None:
        """Go back to what ``state`` returned, on this device or another."""
        restore_tensors(state[0], self._live(), [self.shuffling, self.noise])
        self.curve[:] = state[1]["curve"]

    def _live(self) -> dict[str, Tensor]:
        return {
            f"{number}.{name}": tensor
            for number, optimizer in enumerate(self.optimizers)
            for name, tensor in (*enumerate(optimizer.parameters), *optimizer.state().items())
        }


def epoch_batches(
    x: Tensor, y: Tensor, groups: np.ndarray, batch_size: int, generator: torch.Generator
) -> list[Batch]:
    """Deal every trial once into batches that each hold one group, in random order."""
    batches = []
    for group in np.unique(groups):
        rows = torch.from_numpy(np.flatnonzero(groups == group))
        rows = rows[torch.randperm(len(rows), generator=generator)]
        for chosen in rows.tensor_split(math.ceil(len(rows) / batch_size)):
            fractions = len(chosen) / len(rows), len(chosen) / len(y)
            batches.append(Batch(int(group), x[chosen], y[chosen], *fractions))
    return [batches[index] for index in torch.randperm(len(batches), generator=generator)]


def scheduled_rate(recipe: HbnnRecipe, progress: float) -> float:
    """Rise briefly, then fall to zero, so that the last group seen leaves no mark on W0."""
    return recipe.learning_rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))


@contextmanager
def learning(tensors: Sequence[Tensor]) -> Iterator[None]:
    """Track the gradients of ``tensors`` within the block."""
    for tensor in tensors:
        tensor.requires_grad_(True)
    # The moments of weights that get no gradient decay into denormals, which are slow.
    torch.set_flush_denormal(True)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(False)
        for tensor in tensors:
            tensor.requires_grad_(False)


def check_memory(sizes: Sequence[int], n_groups: int) -> None:
    """Refuse a model that would take more than half of this machine's memory to train."""
    needed = _BYTES_PER_WEIGHT * count_weights(sizes) * (n_groups + 1)
    logger.info("%d groups of layers %s take %.2f GB", n_groups, tuple(sizes), needed / 1e9)
    if hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if needed > memory / 2:
            raise UserError(
                f"{n_groups} subjects with a network of {count_weights(sizes):,} weights each need "
                f"{needed / 1e9:.1f} GB, and this machine has {memory / 1e9:.1f} GB in all. "
                "Choose smaller layers under `hbnn.hidden`, or fewer subjects."
            )
