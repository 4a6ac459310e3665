"""The factorised posterior q(W0) ∏ q(W_g) q(τ_g^-1/2).

A network's weights are one flat vector. Layer by layer it holds a (fan-in + 1, fan-out) matrix
whose last row is the bias.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class Gaussian:
    """Independent normal variables. ``log_variance`` may be one number for all of them."""

    mean: Tensor
    log_variance: Tensor

    def tensors(self) -> list[Tensor]:
        """Return the variational parameters."""
        return [self.mean, self.log_variance]


@dataclass(frozen=True)
class Weights:
    """A distribution over networks with these layer ``sizes``, as a forward pass reads it."""

    sizes: Sequence[int]
    mean: Tensor
    variance: Tensor


@dataclass(frozen=True)
class Group:
    """One group's q(W_g), with its mean as an offset from the shared mean, and q(ln τ_g^-1/2)."""

    offset: Gaussian
    log_scale: Gaussian

    @classmethod
    def at_prior(cls, n_weights: int, log_scale: float) -> "Group":
        """Return a group that has seen no labels: its weights are the prior around W0."""
        offset = Gaussian(torch.zeros(n_weights), torch.full((n_weights,), 2 * log_scale))
        # n weights fix their log deviation to within a variance of 1 / 2n.
        spread = torch.tensor(-math.log(2 * n_weights))
        return cls(offset, Gaussian(torch.tensor(log_scale), spread))

    def tensors(self) -> list[Tensor]:
        """Return the variational parameters."""
        return self.offset.tensors() + self.log_scale.tensors()


@dataclass(frozen=True)
class Posterior:
    """The shared weights W0 and every group's. ``sizes`` counts units, from inputs to classes."""

    sizes: tuple[int, ...]
    shared: Gaussian
    groups: Sequence[Group]

    def weights_of(self, group: Group) -> Weights:
        """Return q(W_g)."""
        offset = group.offset
        return Weights(self.sizes, self.shared.mean + offset.mean, offset.log_variance.exp())

    def new_group(self) -> Group:
        """Return q for a group with no labels, at the groups' usual scale."""
        log_scale = torch.stack([group.log_scale.mean for group in self.groups]).mean()
        return Group.at_prior(len(self.shared.mean), float(log_scale))

    def map(self, convert: Callable[[Any], Any]) -> "Posterior":
        """Convert each tensor: to another device, say, or to the arrays that are stored."""

        def part(q: Gaussian) -> Gaussian:
            return Gaussian(*map(convert, q.tensors()))

        groups = [Group(part(group.offset), part(group.log_scale)) for group in self.groups]
        return Posterior(self.sizes, part(self.shared), groups)


def layer_lengths(sizes: Sequence[int]) -> list[int]:
    """Count the weights of each layer."""
    return [(fan_in + 1) * fan_out for fan_in, fan_out in pairwise(sizes)]


def initial_posterior(
    sizes: tuple[int, ...], n_groups: int, scale: float, generator: torch.Generator
) -> Posterior:
    """Start every group at one random network, with weight noise of deviation ``scale``."""
    n_weights = sum(layer_lengths(sizes))
    # The ELBO's optimum for W0's variance is the groups' variance over their number.
    # No trial bears on it, so all weights' variances get the same gradient, and one number serves.
    log_variance = torch.tensor(math.log(scale**2 / n_groups))
    shared = Gaussian(torch.randn(n_weights, generator=generator), log_variance)
    groups = [Group.at_prior(n_weights, math.log(scale)) for _ in range(n_groups)]
    return Posterior(sizes, shared, groups)
