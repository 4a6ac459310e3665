"""Doubly stochastic variational Bayes, one group a step."""

import logging
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from autobayes.config.hbnn import Recipe
from autobayes.errors import UserError
from autobayes.learners.hbnn.elbo import Batch, elbo_share
from autobayes.learners.hbnn.posterior import Posterior, count_weights, initial_posterior
from autobayes.learners.optimizer import Optimizer

# A mean and a variance in float32, each with Adam's two moments.
_BYTES_PER_WEIGHT = 24
_WARM_UP = 0.05

logger = logging.getLogger(__name__)


def fit(
    x: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    n_classes: int,
    recipe: Recipe,
    seed: int,
    *,
    weight_samples: int | None = None,
    after_epoch: Callable[[int, Posterior], None] | None = None,
) -> Posterior:
    """Maximise the ELBO. ``y`` and ``groups`` count from 0, and ``x`` is standardised.

    No hidden layers give HBMR, and one group gives HBNN-Pooled. ``after_epoch`` gets the number of
    steps so far.
    """
    sizes = (x.shape[1], *recipe.hidden, n_classes)
    n_groups = int(groups.max()) + 1
    check_memory(sizes, n_groups)
    generator = torch.Generator().manual_seed(seed)
    posterior = initial_posterior(sizes, n_groups, recipe.initial_scale, generator)
    parts = [posterior.shared.tensors(), *(group.tensors() for group in posterior.groups)]
    shared, *of_groups = (Optimizer(tensors, recipe.optimizer) for tensors in parts)
    inputs, labels = torch.tensor(x, dtype=torch.float32), torch.tensor(y, dtype=torch.int64)
    steps = 0
    with learning([tensor for tensors in parts for tensor in tensors]):
        for epoch in range(recipe.epochs):
            batches = epoch_batches(inputs, labels, groups, recipe.batch_size, generator)
            bound = 0.0
            for batch in batches:
                steps += 1
                share = elbo_share(posterior, batch, recipe.kl_weight, generator, weight_samples)
                (-share).backward()
                rate = scheduled_rate(recipe, steps / (recipe.epochs * len(batches) + 1))
                shared.step(rate)
                of_groups[batch.group].step(rate)
                bound += share.item()
            if not math.isfinite(bound):
                raise UserError(
                    f"Training diverged in epoch {epoch + 1}. Lower `hbnn.learning_rate`."
                )
            logger.info("Epoch %d: objective %.4f a trial", epoch + 1, bound / len(y))
            if after_epoch:
                after_epoch(steps, posterior)
    return replace(posterior, shared=posterior.shared.untied())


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


def scheduled_rate(recipe: Recipe, progress: float) -> float:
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
