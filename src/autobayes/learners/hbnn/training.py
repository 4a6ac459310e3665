"""Doubly stochastic variational Bayes, one group a step."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor

from autobayes.config.hbnn import HbnnRecipe
from autobayes.errors import UserError
from autobayes.learners.checkpoints import NO_CHECKPOINT, Checkpoint, Curve, run_epochs
from autobayes.learners.device import CPU
from autobayes.learners.hbnn.elbo import Batch, elbo_share
from autobayes.learners.hbnn.posterior import (
    Gaussian,
    Group,
    Posterior,
    initial_posterior,
    layer_lengths,
)
from autobayes.learners.optimizer import Optimizer

# A mean and a variance in float32, each with Adam's two moments.
_BYTES_PER_WEIGHT = 24
_GB = 1e9
_WARM_UP = 0.05


def fit(
    x: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    n_classes: int,
    recipe: HbnnRecipe,
    seed: int,
    device: torch.device = CPU,
    checkpoint: Checkpoint = NO_CHECKPOINT,
    weight_samples: int | None = None,
    measure: Callable[[Posterior], dict[str, float]] | None = None,
) -> tuple[Posterior, Curve]:
    """Maximise the ELBO. ``y`` and ``groups`` count from 0, and ``x`` is standardised.

    No hidden layers give HBMR, and one group gives HBNN-Pooled. The curve has each epoch's last
    ``iteration``, its ``elbo`` per trial, and what ``measure`` makes of the posterior. Every
    posterior that leaves here is on the CPU.
    """
    sizes, n_groups = (x.shape[1], *recipe.hidden, n_classes), int(groups.max()) + 1
    _check_memory(sum(layer_lengths(sizes)), n_groups)
    shuffling = torch.Generator().manual_seed(seed)
    noise = shuffling if device == CPU else torch.Generator(device).manual_seed(seed)
    posterior = initial_posterior(sizes, n_groups, recipe.initial_scale, shuffling)
    posterior = posterior.map(lambda tensor: tensor.to(device))
    parts: tuple[Gaussian | Group, ...] = (posterior.shared, *posterior.groups)
    shared, *of_groups = (Optimizer(part.tensors(), recipe.optimizer) for part in parts)
    data = torch.tensor(x).float().to(device), torch.tensor(y).long().to(device)

    def on_cpu() -> Posterior:
        return posterior.map(lambda tensor: tensor.detach().cpu())

    def run_epoch(curve: Curve) -> dict[str, Any]:
        batches, bound = epoch_batches(*data, groups, recipe.batch_size, shuffling), 0.0
        for step, (g, batch) in enumerate(batches, start=len(curve) * len(batches) + 1):
            group, own = posterior.groups[g], of_groups[g]
            share = elbo_share(posterior, group, batch, recipe.kl_weight, noise, weight_samples)
            gradients = torch.autograd.grad(-share, shared.parameters + own.parameters)
            rate = scheduled_rate(recipe, step / (recipe.epochs * len(batches) + 1))
            shared.step(gradients[:2], rate)
            own.step(gradients[2:], rate)
            bound += share.item()
        if not math.isfinite(bound):
            raise UserError(
                f"Training diverged in epoch {len(curve) + 1}. Lower `hbnn.learning_rate`."
            )
        return {"iteration": step, "elbo": bound / len(y), **(measure(on_cpu()) if measure else {})}

    state = [tensor for optimizer in (shared, *of_groups) for tensor in optimizer.state]
    curve = run_epochs(
        run_epoch, lambda curve: len(curve) == recipe.epochs, checkpoint, state, [shuffling, noise]
    )
    mean, log_variance = (fitted := on_cpu()).shared.tensors()
    return replace(fitted, shared=Gaussian(mean, log_variance.expand_as(mean).clone())), curve


def epoch_batches(
    x: Tensor, y: Tensor, groups: np.ndarray, batch_size: int, generator: torch.Generator
) -> list[tuple[int, Batch]]:
    """Deal every trial once into batches that each hold one group, in random order."""
    batches = []
    for group in np.unique(groups):
        rows = torch.from_numpy(np.flatnonzero(groups == group))
        rows = rows[torch.randperm(len(rows), generator=generator)]
        for at in rows.tensor_split(math.ceil(len(rows) / batch_size)):
            batches.append((group, Batch(x[at], y[at], len(at) / len(rows), len(at) / len(y))))
    return [batches[index] for index in torch.randperm(len(batches), generator=generator)]


def scheduled_rate(recipe: HbnnRecipe, progress: float) -> float:
    """Rise briefly, then fall to zero, so that the last group seen leaves no mark on W0."""
    return recipe.learning_rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))


def _check_memory(n_weights: int, n_groups: int) -> None:
    """Refuse a model that would take more than half of this machine's memory to train."""
    needed, memory = _BYTES_PER_WEIGHT * n_weights * (n_groups + 1), psutil.virtual_memory().total
    if needed > memory / 2:
        raise UserError(
            f"{n_groups} subjects with a network of {n_weights:,} weights each need "
            f"{needed / _GB:.1f} GB, and this machine has {memory / _GB:.1f} GB in all. "
            "Choose smaller layers under `hbnn.hidden`, or fewer subjects."
        )
