"""Shuffled, standardised and augmented batches, straight from the mapped trials."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from autobayes.config.recipe import Recipe
from autobayes.data.scaling import Scaler
from autobayes.data.trials import Trials, levels_of


class Batches:
    """The training trials. ``labels`` gives each node's codes, -1 for unknown, and their number."""

    def __init__(
        self,
        trials: Trials,
        rows: np.ndarray,
        scaler: Scaler,
        labels: Mapping[str, tuple[np.ndarray, int]],
        recipe: Recipe,
        seed: int,
    ) -> None:
        self.x, self.kind = np.asarray(trials.x), trials.kind
        self.rows, self.scaler, self.recipe = rows, scaler, recipe
        self.codes = {node: torch.from_numpy(codes) for node, (codes, _) in labels.items()}
        # The extra last row, which code -1 selects, is all zeros.
        self.one_hot = {node: torch.eye(n + 1, n) for node, (_, n) in labels.items()}
        self.rng = np.random.default_rng(seed)
        self.offsets = _subject_offsets(trials, rows, scaler) if recipe.subject_shift else None

    def __len__(self) -> int:
        # Batches are of nearly equal size, and never of one, which batch normalisation refuses.
        return max(1, min(math.ceil(len(self.rows) / self.recipe.batch_size), len(self.rows) // 2))

    def __iter__(self) -> Iterator[tuple[Tensor, dict[str, Tensor]]]:
        for rows in np.array_split(self.rng.permutation(self.rows), len(self)):
            x = self._augment(torch.from_numpy(self.scaler(self.x[rows])))
            targets = {node: self.one_hot[node][codes[rows]] for node, codes in self.codes.items()}
            if self.recipe.mixup:
                share = float(self.rng.beta(self.recipe.mixup, self.recipe.mixup))
                x = x.lerp_(x.roll(1, 0), share)
                targets = {node: t.lerp(t.roll(1, 0), share) for node, t in targets.items()}
            yield x, targets

    def _augment(self, x: Tensor) -> Tensor:
        recipe = self.recipe
        if self.offsets is not None:
            weights = torch.randn(len(x), len(self.offsets)) / math.sqrt(len(self.offsets))
            shift = recipe.subject_shift * weights @ self.offsets
            x = x + shift.reshape(*shift.shape, *[1] * (x.ndim - 2))
        if recipe.jitter and self.kind == "image":
            x = _warp(x, recipe.jitter)
        if recipe.jitter and self.kind == "signal":
            most = round(recipe.jitter * x.shape[-1])
            x = x.roll(int(self.rng.integers(-most, most + 1)), dims=-1)
        if recipe.channel_dropout and self.kind != "image":
            mask = x.new_ones(*x.shape[:2], *[1] * (x.ndim - 2))
            x = x.mul_(functional.dropout(mask, recipe.channel_dropout))
        return x


def _subject_offsets(trials: Trials, rows: np.ndarray, scaler: Scaler) -> Tensor:
    """Return each training subject's mean per feature or channel, in standard units."""
    own_rows = [
        rows[trials.subject[rows] == subject] for subject in levels_of(trials.subject[rows])
    ]
    means = [scaler(trials.x[own].mean(axis=0, keepdims=True)) for own in own_rows or [rows]]
    return torch.from_numpy(np.stack([mean.reshape(mean.shape[1], -1).mean(1) for mean in means]))


def _warp(images: Tensor, amount: float) -> Tensor:
    """Move, turn, shear and stretch each image at random."""
    theta = torch.eye(2, 3) + 2 * amount * (2 * torch.rand(len(images), 2, 3) - 1)
    planes = images.unsqueeze(1)
    grid = functional.affine_grid(theta, list(planes.shape), align_corners=False)
    return functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)[:, 0]
