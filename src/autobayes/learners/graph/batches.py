"""Shuffled, standardised and augmented batches, straight from the mapped trials."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from autobayes.config.recipe import Recipe
from autobayes.data.mirror import mirrored_channels
from autobayes.data.scaling import chunks
from autobayes.data.trials import Trials
from autobayes.graphs.dag import Y
from autobayes.learners.graph.inputs import Inputs
from autobayes.learners.schedules import epoch_size

_SMALLEST_BATCH = 16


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
        device: torch.device,
        twin_classes: tuple[int, ...],
    ) -> None:
        self.x, self.kind = np.asarray(trials.x), trials.kind
        self.rows, self.inputs, self.recipe, self.device = rows, inputs, recipe, device
        self.epoch_size = epoch_size(trials, rows, recipe.epoch_trials)
        self.reduced = inputs.reduced(trials, rows)
        self.codes = {node: torch.from_numpy(codes) for node, (codes, _) in labels.items()}
        # The extra last row, which code -1 selects, is all zeros.
        self.one_hot = {node: torch.eye(n + 1, n) for node, (_, n) in labels.items()}
        self.rng = np.random.default_rng(seed)
        self.turns = np.zeros(len(rows), dtype=np.int64)
        if recipe.turn:
            self._turn(trials, np.random.default_rng([seed, 2]))
        self.twin_channels = mirrored_channels(trials.channels)
        self.twin_classes = torch.tensor(twin_classes)

    def _turn(self, trials: Trials, rng: np.random.Generator) -> None:
        """Show some trials as if the ring of electrodes had been put on one place further round."""
        share = self.recipe.turn
        self.turns = rng.choice([-1, 0, 1], len(self.rows), p=[share / 2, 1 - share, share / 2])
        for at in (
            chunks(np.flatnonzero(self.turns), self.x[0].size) if self.inputs.reduction else ()
        ):
            turned = Trials.from_arrays(self._raw(at), sfreq=trials.sfreq)
            self.reduced[at] = self.inputs.reduced(turned, np.arange(len(at)))

    def _raw(self, at: np.ndarray) -> np.ndarray:
        if not self.recipe.turn:
            return self.x[self.rows[at]]
        channels = (np.arange(self.x.shape[1]) + self.turns[at, None]) % self.x.shape[1]
        return self.x[self.rows[at, None], channels]

    def __len__(self) -> int:
        return math.ceil(self.recipe.rhythm_steps * self._n_batches())

    def _n_batches(self) -> int:
        # Batches are of nearly equal size, and never of one, which batch normalisation refuses.
        n_rows = self.epoch_size
        fewest = min(self.recipe.min_batches, n_rows // _SMALLEST_BATCH)
        return max(1, fewest, min(math.ceil(n_rows / self.recipe.batch_size), n_rows // 2))

    def __iter__(self) -> Iterator[tuple[Tensor, dict[str, Tensor]]]:
        order = self.rng.permutation(len(self.rows))[: self.epoch_size]
        for at in np.array_split(order, self._n_batches())[: len(self)]:
            rows = self.rows[at]
            raw = self._raw(at) if self.inputs.scaler else None
            targets = {node: self.one_hot[node][codes[rows]] for node, codes in self.codes.items()}
            if raw is not None and self.recipe.mirror and len(self.twin_channels):
                half = len(rows) // 2
                raw[:half] = raw[:half, self.twin_channels]
                targets[Y][:half] = targets[Y][:half, self.twin_classes]
            x = torch.from_numpy(self.inputs.pack(raw, self.reduced[at])).to(self.device)
            targets = {node: target.to(self.device) for node, target in targets.items()}
            if self.recipe.warp and self.kind == "image" and x.ndim == 3:
                x = _warp(x, self.recipe.warp)
            if self.recipe.mixup:
                share = float(self.rng.beta(self.recipe.mixup, self.recipe.mixup))
                x = x.lerp_(x.roll(1, 0), share)
                targets = {node: t.lerp(t.roll(1, 0), share) for node, t in targets.items()}
            yield x, targets


def _warp(images: Tensor, amount: float) -> Tensor:
    """Move, turn, shear and stretch each image at random."""
    theta = torch.eye(2, 3) + 2 * amount * (2 * torch.rand(len(images), 2, 3) - 1)
    planes = images.unsqueeze(1)
    grid = functional.affine_grid(theta.to(images.device), list(planes.shape), align_corners=False)
    return functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)[:, 0]
