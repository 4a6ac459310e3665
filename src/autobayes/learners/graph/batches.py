"""Shuffled, standardised and augmented batches, straight from the mapped trials."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from autobayes.config.recipe import Recipe
from autobayes.data.trials import Trials
from autobayes.learners.graph.inputs import Inputs
from autobayes.learners.schedules import epoch_size

_SMALLEST_BATCH = 16
_IDENTITY = torch.eye(2, 3)


class Batches:
    """The training trials. ``labels`` gives each node's codes, -1 for unknown, and their number."""

    def __init__(
        self,
        trials: Trials,
        rows: np.ndarray,
        inputs: Inputs,
        labels: Mapping[str, tuple[np.ndarray, int]],
        recipe: Recipe,
        seed: int,
    ) -> None:
        self.trials, self.rows, self.inputs, self.labels = trials, rows, inputs, labels
        self.recipe, self.rng = recipe, np.random.default_rng(seed)
        # The views' directions are few, and so are computed once.
        self.x = None if inputs.scaler else inputs(trials, rows)
        self.size = size = epoch_size(trials, rows, recipe.epoch_trials)
        # Batches are of nearly equal size, and never of one, which batch normalisation refuses.
        fewest = min(recipe.min_batches, size // _SMALLEST_BATCH)
        self.count = max(1, fewest, min(math.ceil(size / recipe.batch_size), size // 2))

    def epoch(self, device: torch.device) -> Iterator[tuple[Tensor, dict[str, Tensor]]]:
        """Yield each batch with its targets. An unknown label's target is all zeros."""
        recipe, order = self.recipe, self.rng.permutation(len(self.rows))[: self.size]
        for at in np.array_split(order, self.count):
            rows = self.rows[at]
            x = (self.inputs(self.trials, rows) if self.x is None else self.x[at]).to(device)
            targets = {
                node: torch.from_numpy(codes[rows, None] == np.arange(count)).to(x)
                for node, (codes, count) in self.labels.items()
            }
            if recipe.warp and self.trials.kind == "image" and not self.inputs.reduction:
                x = _warp(x, recipe.warp)
            if recipe.mixup:
                share = self.rng.beta(recipe.mixup, recipe.mixup)
                for tensor in (x, *targets.values()):
                    tensor.lerp_(tensor.roll(1, 0), share)
            yield x, targets


def _warp(images: Tensor, amount: float) -> Tensor:
    """Move, turn, shear and stretch each image at random."""
    theta = _IDENTITY + 2 * amount * (2 * torch.rand(len(images), *_IDENTITY.shape) - 1)
    planes = images.unsqueeze(1)
    grid = functional.affine_grid(theta.to(images), list(planes.shape), align_corners=False)
    return functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)[:, 0]
