"""Small trunks and decoders for tables, signals and images."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from autobayes.config.recipe import Recipe
from autobayes.networks.layers import ChannelsLast, DataShape

_WAVE_BINS = 15
_POWER_BINS = 3
_DECODER_STEPS = 30


def trunk(shape: DataShape, n_in: int, recipe: Recipe) -> tuple[nn.Sequential, int]:
    """Build the layers that read X, and return them with their output's size."""
    layers: list[nn.Module]
    if recipe.architecture == "linear":
        layers, n_out = [nn.Flatten()], n_in * (1 if shape.kind == "table" else math.prod(shape.x))
    elif shape.kind == "table":
        layers = [*_dense(n_in, recipe.width), *_dense(recipe.width, recipe.width)]
        n_out = recipe.width
    elif shape.kind == "signal":
        features = WavesAndPower(n_in * shape.x[0], shape.x[1], recipe.width)
        layers, n_out = [nn.Flatten(1, 2), features], features.n_out
    else:
        layers, n_out = _image_layers(shape, n_in, recipe.width)
    return nn.Sequential(*layers, nn.Dropout(recipe.dropout)), n_out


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


class WavesAndPower(nn.Module):
    """Mixes channels first, which makes all later steps cheap, then summarises over time.

    Half of the mixtures keep their mean in each time bin, for evoked potentials. The others are
    filtered and keep their log power, for rhythms and muscle activity.
    """

    def __init__(self, n_chans: int, n_times: int, width: int) -> None:
        super().__init__()
        self.wave_bins, self.power_bins = min(_WAVE_BINS, n_times), min(_POWER_BINS, n_times)
        self.wave_mix = nn.Linear(n_chans, width, bias=False)
        self.power_mix = nn.Linear(n_chans, width, bias=False)
        length = min(max(n_times // 32, 4), 16) * 2 + 1
        self.filters = nn.Conv2d(
            width, width, (1, length), padding=(0, length // 2), groups=width, bias=False
        )
        self.n_out = width * (self.wave_bins + self.power_bins)
        self.norm = nn.BatchNorm1d(self.n_out)

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, channels, times) to (batch, features)."""
        waves = self.wave_mix(time_bins(x, self.wave_bins).transpose(1, 2))
        mixed = self.power_mix(x.transpose(1, 2)).transpose(1, 2).unsqueeze(2)
        power = time_bins(self.filters(mixed).squeeze(2).square(), self.power_bins)
        return self.norm(torch.cat([waves.flatten(1), (power + 1e-6).log().flatten(1)], dim=1))


def time_bins(x: Tensor, n_bins: int) -> Tensor:
    """Average the last axis in ``n_bins`` consecutive bins."""
    if x.shape[-1] % n_bins:
        return functional.adaptive_avg_pool1d(x, n_bins)
    return x.unflatten(-1, (n_bins, -1)).mean(-1)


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
