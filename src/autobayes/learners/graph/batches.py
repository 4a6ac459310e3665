"""Shuffled, standardised and augmented batches, straight from the mapped trials."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from autobayes.config.recipe import Recipe
from autobayes.data.scaling import chunks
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
        # As if the ring of electrodes had been put on one place further round, either way.
        shares = [recipe.turn / 2, 1 - recipe.turn, recipe.turn / 2]
        self.turns = np.random.default_rng([seed, 2]).choice([-1, 0, 1], len(rows), p=shares)
        # The views' directions are few, and so are computed once.
        self.x = None if inputs.scaler else self._shown(np.arange(len(rows)))
        self.size = size = epoch_size(trials, rows, recipe.epoch_trials)
        # Batches are of nearly equal size, and never of one, which batch normalisation refuses.
        fewest = min(recipe.min_batches, size // _SMALLEST_BATCH)
        self.count = max(1, fewest, min(math.ceil(size / recipe.batch_size), size // 2))

    def epoch(self, device: torch.device) -> Iterator[tuple[Tensor, dict[str, Tensor]]]:
        """Yield each batch with its targets. An unknown label's target is all zeros."""
        recipe, order = self.recipe, self.rng.permutation(len(self.rows))[: self.size]
        for at in np.array_split(order, self.count):
            rows = self.rows[at]
            x = (self._shown(at) if self.x is None else self.x[at]).to(device)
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

    def _shown(self, at: np.ndarray) -> Tensor:
        """Return the network's input for these of the rows, each with its turn."""
        x, trials = self.inputs(self.trials, self.rows[at]), self.trials
        for turned in chunks(np.flatnonzero(self.turns[at]), trials.x[0].size):
            rows, n_chans = self.rows[at[turned], None], trials.x.shape[1]
            channels = (np.arange(n_chans) + self.turns[at[turned], None]) % n_chans
            moved = Trials.from_arrays(trials.x[rows, channels], sfreq=trials.sfreq)
            x[turned] = self.inputs(moved, np.arange(len(turned)))
        return x


def _warp(images: Tensor, amount: float) -> Tensor:
    """Move, turn, shear and stretch each image at random."""
    theta = _IDENTITY + 2 * amount * (2 * torch.rand(len(images), *_IDENTITY.shape) - 1)
    planes = images.unsqueeze(1)
    grid = functional.affine_grid(theta.to(images), list(planes.shape), align_corners=False)
    return functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)[:, 0]
