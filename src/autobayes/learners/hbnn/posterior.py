"""The factorised posterior q(W0) ∏ q(W_g) q(τ_g^-1/2), and its stored form.

A network's weights are one flat vector. Layer by layer it holds a (fan-in + 1, fan-out) matrix
whose last row is the bias.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor

from autobayes.files import readable
from autobayes.learners.tensors import State, read_tensors, write_tensors

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Gaussian:
    """Independent normal variables. ``log_variance`` may be one number for all of them."""

    mean: Tensor
    log_variance: Tensor

    def untied(self) -> "Gaussian":
        """Return the same distribution, with a variance for each variable."""
        return Gaussian(self.mean, self.log_variance.expand_as(self.mean).contiguous())

    def tensors(self) -> list[Tensor]:
        """Return the variational parameters."""
        return [self.mean, self.log_variance]


@dataclass(frozen=True)
class Weights:
    """A distribution over networks, in the form that a forward pass reads."""

    mean: Tensor
    variance: Tensor

    def samples(self, count: int, generator: torch.Generator) -> Iterator[Tensor]:
        """Draw whole networks, differentiably."""
        deviation = self.variance.sqrt()
        for _ in range(count):
            noise = torch.randn(self.mean.shape, generator=generator, device=self.mean.device)
            yield self.mean.addcmul(deviation, noise)


@dataclass(frozen=True)
class Group:
    """One group's q(W_g), with its mean as an offset from the shared mean, and q(ln τ_g^-1/2)."""

    offset: Gaussian
    log_scale: Gaussian

    def tensors(self) -> list[Tensor]:
        """Return the variational parameters."""
        return self.offset.tensors() + self.log_scale.tensors()


@dataclass(frozen=True)
class Posterior:
    """The shared weights W0 and every group's. ``sizes`` counts units, from inputs to classes."""

    sizes: tuple[int, ...]
    shared: Gaussian
    groups: tuple[Group, ...]

    def weights_of(self, group: Group) -> Weights:
        """Return q(W_g)."""
        return Weights(self.shared.mean + group.offset.mean, group.offset.log_variance.exp())

    def new_group(self) -> Group:
        """Return q for a group with no labels: the prior around W0, at the groups' usual scale."""
        log_scale = torch.stack([group.log_scale.mean for group in self.groups]).mean()
        return _group_at_prior(len(self.shared.mean), float(log_scale))

    def to(self, device: torch.device) -> "Posterior":
        """Return the same values on a device, apart from any gradient."""

        def moved(part: Gaussian) -> Gaussian:
            return Gaussian(*(tensor.detach().to(device) for tensor in part.tensors()))

        groups = tuple(Group(moved(group.offset), moved(group.log_scale)) for group in self.groups)
        return Posterior(self.sizes, moved(self.shared), groups)

    def state(self) -> State:
        """Return the tensors by name, and the sizes."""
        parts = {"shared": self.shared.untied()}
        for index, group in enumerate(self.groups):
            parts |= {f"{index}.offset": group.offset, f"{index}.log_scale": group.log_scale}
        tensors = {
            f"{name}.{field}": tensor
            for name, part in parts.items()
            for field, tensor in vars(part).items()
        }
        return tensors, {"sizes": self.sizes, "groups": len(self.groups)}

    @classmethod
    def from_state(cls, state: State) -> "Posterior":
        """Undo ``state``."""
        tensors, about = state

        def part(name: str) -> Gaussian:
            return Gaussian(tensors[f"{name}.mean"], tensors[f"{name}.log_variance"])

        groups = tuple(
            Group(part(f"{index}.offset"), part(f"{index}.log_scale"))
            for index in range(about["groups"])
        )
        return cls(tuple(about["sizes"]), part("shared"), groups)

    def save(self, path: Path) -> None:
        """Write a safetensors file."""
        write_tensors(path, self.state(), FORMAT_VERSION, "hbnn")

    @classmethod
    def load(cls, path: Path) -> "Posterior":
        """Read what ``save`` wrote."""
        state = read_tensors(path, FORMAT_VERSION, "hbnn")
        with readable(path):
            return cls.from_state(state)


def layer_shapes(sizes: Sequence[int]) -> list[tuple[int, int]]:
    """Return the shape of each layer's matrix."""
    return [(fan_in + 1, fan_out) for fan_in, fan_out in pairwise(sizes)]


def count_weights(sizes: Sequence[int]) -> int:
    """Return the number of weights in one network."""
    return sum(rows * columns for rows, columns in layer_shapes(sizes))


def initial_posterior(
    sizes: Sequence[int], n_groups: int, scale: float, generator: torch.Generator
) -> Posterior:
    """Start every group at one random network, with weight noise of deviation ``scale``."""
    n_weights = count_weights(sizes)
    # The ELBO's optimum for W0's variance is the groups' variance over their number.
    # No trial bears on it, so all weights' variances get the same gradient, and one number serves.
    log_variance = torch.tensor(math.log(scale**2 / max(n_groups, 1)))
    shared = Gaussian(torch.randn(n_weights, generator=generator), log_variance)
    groups = tuple(_group_at_prior(n_weights, math.log(scale)) for _ in range(n_groups))
    return Posterior(tuple(sizes), shared, groups)


def _group_at_prior(n_weights: int, log_scale: float) -> Group:
    offset = Gaussian(torch.zeros(n_weights), torch.full((n_weights,), 2 * log_scale))
    # n weights fix their log deviation to within a variance of 1 / 2n.
    spread = torch.tensor(-math.log(2 * n_weights))
    return Group(offset, Gaussian(torch.tensor(log_scale), spread))
