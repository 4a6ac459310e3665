"""The network behind one factor. Each takes X, or its features, and its other parents."""

import torch
from torch import Tensor, nn

from autobayes.config.recipe import Recipe
from autobayes.hardware import has_bfloat16
from autobayes.learners.graph import compact, paper
from autobayes.learners.graph.layers import Condition, DataShape, dense, joined


class Trunk(nn.Module):
    """The layers that turn X, and ``n_side`` other inputs, into features."""

    def __init__(self, shape: DataShape, n_side: int, recipe: Recipe) -> None:
        super().__init__()
        self.shape, self.mixed_precision, self.n_out = shape, recipe.mixed_precision, 0
        if shape.x:
            self.condition = Condition(shape.x, n_side)
            build = paper.trunk if recipe.architecture == "paper" else compact.trunk
            self.layers, self.n_out = build(shape, self.condition.n_out, recipe)
        if shape.n_views:
            self.on_views, n_out = compact.view_layers(shape.n_views + n_side, recipe)
            self.n_out += n_out

    def forward(self, x: Tensor, side: Tensor | None = None) -> Tensor:
        """Return (batch, features)."""
        features = []
        if self.shape.x:
            mixed = self.mixed_precision and self.training and has_bfloat16(x.device)
            with torch.autocast(x.device.type, torch.bfloat16, enabled=mixed):
                features.append(self.layers(self.condition(self.shape.unpack(x), side)).float())
        if self.shape.n_views:
            features.append(self.on_views(joined(x[:, -self.shape.n_views :], side)))
        return joined(*features)


class OwnTrunkBlock(nn.Module):
    """A factor that reads X through a trunk of its own, as in the paper."""

    def __init__(self, shape: DataShape, n_side: int, n_out: int, recipe: Recipe) -> None:
        super().__init__()
        self.trunk = Trunk(shape, n_side, recipe)
        self.output = nn.Linear(self.trunk.n_out, n_out)

    def forward(self, x: Tensor, side: Tensor | None) -> Tensor:
        """Return logits, or a latent's parameters."""
        return self.output(self.trunk(x, side))


class SharedTrunkBlock(nn.Module):
    """A factor that reads the shared features of X, which its other parents modify."""

    def __init__(self, n_features: int, n_side: int, n_out: int, recipe: Recipe) -> None:
        super().__init__()
        self.output = nn.Linear(n_features, n_out)
        if n_side:
            self.interaction = vector_head(n_features + n_side, n_out, recipe)

    def forward(self, features: Tensor, side: Tensor | None) -> Tensor:
        """Return logits, or a latent's parameters."""
        if side is None:
            return self.output(features)
        return self.output(features) + self.interaction(joined(features, side))


class VectorBlock(nn.Module):
    """A factor that X was pruned from."""

    def __init__(self, n_side: int, n_out: int, recipe: Recipe) -> None:
        super().__init__()
        self.layers = vector_head(n_side, n_out, recipe)

    def forward(self, x: Tensor, side: Tensor) -> Tensor:
        """Return logits, or a latent's parameters."""
        return self.layers(side)


def vector_head(n_in: int, n_out: int, recipe: Recipe) -> nn.Module:
    """Build the layers that read latents and labels."""
    if recipe.architecture in ("linear", "additive"):
        return nn.Linear(n_in, n_out)
    return mlp_head(n_in, n_out, recipe)


def mlp_head(n_in: int, n_out: int, recipe: Recipe) -> nn.Module:
    """Build the classifier, nuisance estimator or adversary of Table 3.

    The paper doubles the input's size, which is costly with many subjects.
    """
    n_hidden = 2 * (n_in if recipe.architecture == "paper" else recipe.latent_size)
    return nn.Sequential(*dense(n_in, n_hidden, bias=True), nn.Linear(n_hidden, n_out))
