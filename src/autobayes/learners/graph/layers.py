"""Pieces that both architectures use."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from autobayes.config.base import Kind


@dataclass(frozen=True)
class DataShape:
    """The sizes that a network takes from its data. ``n_levels`` has one entry per nuisance.

    ``x`` is what the trunk reads, and is empty without one. With ``n_views`` directions of the
    views, a trial is one flat vector, in which they come last.
    """

    kind: Kind
    x: tuple[int, ...]
    n_classes: int
    n_levels: tuple[int, ...]
    n_views: int = 0

    def unpack(self, x: Tensor) -> Tensor:
        """Return the part of a batch that is decoded: the trial, or without a trunk the views."""
        return x[:, : -self.n_views].unflatten(1, self.x) if self.x and self.n_views else x


def dense(n_in: int, n_out: int, bias: bool = False) -> list[nn.Module]:
    """Build a hidden layer with batch normalisation."""
    return [nn.Linear(n_in, n_out, bias), nn.BatchNorm1d(n_out), nn.ReLU(inplace=True)]


def joined(x: Tensor, side: Tensor | None = None) -> Tensor:
    """Append a block's other inputs, if it has any, to a batch of vectors."""
    return x if side is None else torch.cat([x, side], dim=1)


def time_bins(x: Tensor, n_bins: int) -> Tensor:
    """Average the last axis in ``n_bins`` consecutive bins."""
    if x.shape[-1] % n_bins:
        return functional.adaptive_avg_pool1d(x, n_bins)
    return x.unflatten(-1, (n_bins, -1)).mean(-1)


class Condition(nn.Module):
    """Joins X with a block's other inputs, such as S, as in appendix A.7.

    A table gets them as more columns. Otherwise one linear layer projects them over channels and
    one over time, and the outer product is a second plane: the result is (batch, planes, C, T).
    """

    def __init__(self, x_shape: Sequence[int], n_side: int) -> None:
        super().__init__()
        self.is_table = len(x_shape) == 1
        self.n_out = x_shape[0] + n_side if self.is_table else 1 + bool(n_side)
        if n_side and not self.is_table:
            self.over_channels = nn.Linear(n_side, x_shape[0])
            self.over_time = nn.Linear(n_side, x_shape[1])

    def forward(self, x: Tensor, side: Tensor | None) -> Tensor:
        """Return the input of a trunk's first layer."""
        if self.is_table:
            return joined(x, side)
        if side is None:
            return x.unsqueeze(1)
        plane = self.over_channels(side).unsqueeze(2) * self.over_time(side).unsqueeze(1)
        return torch.stack([x, plane], dim=1)


class ChannelsLast(nn.Module):
    """Moves to the memory layout in which 2D convolutions are fastest."""

    def forward(self, x: Tensor) -> Tensor:
        """Return the same values."""
        return x.contiguous(memory_format=torch.channels_last)
