"""Small trunks and decoders for tables, signals and images."""

import math

import torch
from torch import Tensor, nn

from autobayes.config.recipe import Recipe
from autobayes.data.scaling import WAVE_BINS
from autobayes.learners.graph.layers import (
    ChannelsLast,
    DataShape,
    time_bins,
    time_filters,
)
from autobayes.learners.graph.rhythms import WhitenedPower

_POWER_BINS = 3
_BIN_CENTRES = (-2.0, -1.0, 0.0, 1.0, 2.0)
_DECODER_STEPS = 30
_VIEW_FEATURES = 64


def trunk(shape: DataShape, n_in: int, recipe: Recipe) -> tuple[nn.Sequential, int]:
    """Build the layers that read X, and return them with their output's size."""
    layers: list[nn.Module]
    if recipe.architecture == "linear":
        layers, n_out = [nn.Flatten()], n_in * (1 if shape.kind == "table" else math.prod(shape.x))
    elif recipe.architecture == "additive":
        n_values = n_in * (1 if shape.kind == "table" else math.prod(shape.x))
        layers, n_out = [nn.Flatten(), SoftBins()], n_values * len(_BIN_CENTRES)
    elif shape.kind == "table":
        layers = [*_dense(n_in, recipe.width), *_dense(recipe.width, recipe.width)]
        n_out = recipe.width
    elif shape.kind == "signal":
        build = WhitenedPower if recipe.power_only is True else WavesAndPower
        features = build(n_in * shape.x[0], shape.x[1], recipe.width)
        layers, n_out = [nn.Flatten(1, 2), features], features.n_out
    else:
        layers, n_out = _image_layers(shape, n_in, recipe.width)
    return nn.Sequential(*layers, nn.Dropout(recipe.dropout)), n_out


def view_layers(n_in: int, recipe: Recipe) -> tuple[nn.Sequential, int]:
    """Build the layers that read the views, and return them with their output's size."""
    width = recipe.view_width
    layers = [nn.Linear(n_in, width), nn.GELU(), nn.Dropout(recipe.dropout)]
    return nn.Sequential(*layers, nn.Linear(width, _VIEW_FEATURES), nn.GELU()), _VIEW_FEATURES


def decoder(shape: DataShape, n_in: int, recipe: Recipe) -> nn.Sequential:
    """Build a cheap decoder, since it only regularises. A signal comes out coarse in time."""
    n_hidden = 2 * recipe.latent_size
    size = shape.x
    if shape.kind == "signal":
        size = (size[0], min(size[1], _DECODER_STEPS))
    return nn.Sequential(
        nn.Linear(n_in, n_hidden),
        nn.ReLU(),
        nn.Linear(n_hidden, math.prod(size)),
        nn.Unflatten(1, size),
    )


class SoftBins(nn.Module):
    """Spreads each standardised value over smooth bins, so that a linear layer can bend it."""

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, features) to (batch, features × bins)."""
        # Softmax is far quicker when its axis is not the short, last one.
        distances = x.unsqueeze(1) - x.new_tensor(_BIN_CENTRES).unsqueeze(1)
        return 2 * ((-distances.square()).softmax(dim=1).flatten(1) - 1 / len(_BIN_CENTRES))


class WavesAndPower(nn.Module):
    """Mixes channels first, which makes all later steps cheap, then summarises over time.

    Half of the mixtures keep their mean in each time bin, for evoked potentials. The others are
    filtered and keep their log power, for rhythms and muscle activity.
    """

    def __init__(self, n_chans: int, n_times: int, width: int) -> None:
        super().__init__()
        self.wave_bins, self.power_bins = min(WAVE_BINS, n_times), min(_POWER_BINS, n_times)
        self.wave_mix = nn.Linear(n_chans, width, bias=False)
        self.power_mix = nn.Linear(n_chans, width, bias=False)
        self.filters = time_filters(width, n_times)
        self.n_out = width * (self.wave_bins + self.power_bins)
        self.norm = nn.BatchNorm1d(self.n_out)

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, channels, times) to (batch, features)."""
        waves = self.wave_mix(time_bins(x, self.wave_bins).transpose(1, 2))
        mixed = self.power_mix(x.transpose(1, 2)).transpose(1, 2).unsqueeze(2)
        power = time_bins(self.filters(mixed).squeeze(2).square(), self.power_bins)
        return self.norm(torch.cat([waves.flatten(1), (power + 1e-6).log().flatten(1)], dim=1))


def _dense(n_in: int, n_out: int) -> list[nn.Module]:
    return [nn.Linear(n_in, n_out, bias=False), nn.BatchNorm1d(n_out), nn.ReLU(inplace=True)]


def _image_layers(shape: DataShape, planes: int, width: int) -> tuple[list[nn.Module], int]:
    layers: list[nn.Module] = [ChannelsLast()]
    sides = shape.x
    for n_out, size, stride in (
        (width, 5, 2),
        (2 * width, 3, 2),
        (2 * width, 3, 1),
        (4 * width, 3, 2),
    ):
        convolution = nn.Conv2d(planes, n_out, size, stride, padding=size // 2, bias=False)
        layers += [convolution, nn.BatchNorm2d(n_out), nn.ReLU(inplace=True)]
        planes, sides = n_out, tuple(math.ceil(side / stride) for side in sides)
    return [*layers, nn.Flatten(), *_dense(planes * math.prod(sides), 8 * width)], 8 * width
