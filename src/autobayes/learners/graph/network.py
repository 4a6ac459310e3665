"""The one network class: Figure 7 of the paper, for any inference plan."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from autobayes.config.recipe import Recipe
from autobayes.graphs.dag import X, Y, is_latent
from autobayes.graphs.plan import Factor, Plan
from autobayes.learners.graph import compact, paper
from autobayes.learners.graph.blocks import (
    OwnTrunkBlock,
    SharedTrunkBlock,
    Trunk,
    VectorBlock,
    mlp_head,
)
from autobayes.learners.graph.layers import DataShape, time_bins

_LOG_VARIANCE_LIMIT = 10.0


class Inference(NamedTuple):
    """One pass from X: each node's value, each categorical node's logits, and each latent's KL."""

    values: dict[str, Tensor]
    logits: dict[str, Tensor]
    kl: list[Tensor]


class GraphNetwork(nn.Module):
    """Encoders, nuisance estimators, classifier, decoder and adversaries, wired by ``plan``."""

    place: Tensor

    def __init__(self, plan: Plan, shape: DataShape, recipe: Recipe) -> None:
        super().__init__()
        self.plan, self.shape, self.recipe = plan, shape, recipe
        self.sizes = {
            Y: shape.n_classes,
            **dict(zip(plan.dag.nuisances, shape.n_levels, strict=True)),
            **dict.fromkeys(plan.dag.latents, recipe.latent_size),
        }
        # It moves with the weights, and tells their device sooner than they do.
        self.register_buffer("place", torch.empty(0), persistent=False)
        self.task_steps: list[Factor] = []
        wanted = {Y}
        for factor in reversed(plan.steps):
            if wanted.intersection(factor.targets):
                self.task_steps.insert(0, factor)
                wanted.update(factor.parents)
        self.trunk = Trunk(shape, 0, recipe) if recipe.shared_trunk else nn.Identity()
        self.blocks = nn.ModuleDict({_key(factor): self._block(factor) for factor in plan.factors})
        build_decoder = paper.decoder if recipe.architecture == "paper" else compact.decoder
        decoded = shape if shape.x else replace(shape, kind="table", x=(shape.n_views,))
        self.decoder = build_decoder(decoded, self._size(plan.decoder_inputs), recipe)
        self.adversaries = nn.ModuleDict(
            {
                latent + nuisance: mlp_head(self.sizes[latent], self.sizes[nuisance], recipe)
                for latent, nuisance in plan.censored
            }
        )

    def infer(
        self,
        x: Tensor,
        feed: Callable[[str, Tensor], Tensor] | None = None,
        task_only: bool = False,
    ) -> Inference:
        """Run the factors in order. A variational latent is sampled in training, else its mean.

        Later blocks see a categorical node's posterior, or what ``feed`` makes of its logits.
        ``task_only`` leaves out the factors that Y does not depend on.
        """
        seen, result = self.trunk(x), Inference({}, {}, [])
        for factor in self.task_steps if task_only else self.plan.steps:
            output = self.run_factor(factor, seen, result.values)
            node = factor.targets[0]
            if is_latent(node):
                self._set_latents(factor, output, result, sample=self.training)
            else:
                result.logits[node] = output
                result.values[node] = feed(node, output) if feed else output.softmax(dim=1)
        return result

    def run_factor(self, factor: Factor, seen: Tensor, values: Mapping[str, Tensor]) -> Tensor:
        """Apply one block to its own parents alone. A nuisance with none is uniform."""
        if not factor.parents:
            return seen.new_zeros(len(seen), self._size(factor.targets))
        others = [node for node in factor.parents if node != X]
        side = _gather(others, values) if others else None
        return self.blocks[_key(factor)](seen, side)

    def marginal(self, x: Tensor, n_samples: int) -> Tensor:
        """Return p(y|x) as the expectation under equation 2: exact over S, sampled over Z."""
        seen = self.trunk(x)
        repeats = n_samples if self.plan.variational else 1
        drawn = [self._expect(self.task_steps, seen, {}) for _ in range(repeats)]
        return torch.stack(drawn).mean(dim=0)

    def reconstruction_error(self, x: Tensor, values: Mapping[str, Tensor]) -> Tensor:
        """Return each trial's mean squared error, given values of X's parents."""
        x, decoded = self.shape.unpack(x), self.decoder(_gather(self.plan.decoder_inputs, values))
        if decoded.shape == x.shape:
            return (decoded - x).square().flatten(1).mean(dim=1)
        # A coarse output stands for a step function. Its error is that on the bins' means, plus the
        # variance inside the bins, which has no gradient.
        means = time_bins(x, decoded.shape[-1])
        total = x.flatten(1).norm(dim=1).square() / x[0].numel()
        return total + ((decoded - means).square() - means.square()).flatten(1).mean(dim=1)

    def _expect(self, factors: Sequence[Factor], seen: Tensor, values: dict[str, Tensor]) -> Tensor:
        factor, *later = factors
        output, node = self.run_factor(factor, seen, values), factor.targets[0]
        if is_latent(node):
            drawn = Inference(dict(values), {}, [])
            self._set_latents(factor, output, drawn, sample=True)
            return self._expect(later, seen, drawn.values)
        posterior = output.softmax(dim=1)
        if node == Y:
            return posterior
        levels = torch.eye(self.sizes[node], device=seen.device)
        given = (self._expect(later, seen, values | {node: s.expand_as(posterior)}) for s in levels)
        return torch.einsum("ns,sny->ny", posterior, torch.stack(list(given)))

    def _set_latents(self, factor: Factor, output: Tensor, into: Inference, sample: bool) -> None:
        for node, parameters in zip(
            factor.targets, output.chunk(len(factor.targets), dim=1), strict=True
        ):
            if not self.plan.variational:
                into.values[node] = parameters
                continue
            mean, log_variance = parameters.chunk(2, dim=1)
            if not (sample or torch.is_grad_enabled()):
                # No loss will read the KL term.
                into.values[node] = mean
                continue
            log_variance = log_variance.clamp(-_LOG_VARIANCE_LIMIT, _LOG_VARIANCE_LIMIT)
            variance = log_variance.exp()
            into.kl.append((mean.square() + variance - 1 - log_variance).sum(dim=1) / 2)
            into.values[node] = mean + variance.sqrt() * torch.randn_like(mean) if sample else mean

    def _size(self, nodes: Sequence[str]) -> int:
        return sum(self.sizes[node] for node in nodes if node != X)

    def _block(self, factor: Factor) -> nn.Module:
        n_side, n_out = self._size(factor.parents), self._size(factor.targets)
        if self.plan.variational and is_latent(factor.targets[0]):
            n_out *= 2
        if X not in factor.parents:
            return VectorBlock(n_side, n_out, self.recipe)
        if isinstance(self.trunk, Trunk):
            return SharedTrunkBlock(self.trunk.n_out, n_side, n_out, self.recipe)
        return OwnTrunkBlock(self.shape, n_side, n_out, self.recipe)


def _key(factor: Factor) -> str:
    return "".join(factor.targets)


def _gather(nodes: Sequence[str], values: Mapping[str, Tensor]) -> Tensor:
    return values[nodes[0]] if len(nodes) == 1 else torch.cat([values[n] for n in nodes], dim=1)
