"""Small trunks and decoders for tables, signals and images."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from autobayes.config.recipe import Recipe
from autobayes.data.covariance import covariances, whitening
from autobayes.data.scaling import WAVE_BINS
from autobayes.learners.graph.layers import ChannelsLast, DataShape, dense, time_bins

_POWER_BINS = 3
_MIXTURES_PER_WIDTH = 3
_SHRINKAGE = 0.01
_POWER_FLOOR = 1e-6
_BIN_CENTRES = (-2.0, -1.0, 0.0, 1.0, 2.0)
_DECODER_STEPS = 30
_VIEW_FEATURES = 64
# Each convolution's planes in units of the width, its padding, and its stride.
_IMAGE_LAYERS = ((1, 2, 2), (2, 1, 2), (2, 1, 1), (4, 1, 2))


def trunk(shape: DataShape, n_in: int, recipe: Recipe) -> tuple[nn.Sequential, int]:
    """Build the layers that read X, and return them with their output's size."""
    # The architecture `linear` only flattens.
    layers: list[nn.Module] = [nn.Flatten()]
    width, n_out = recipe.width, n_in * (1 if shape.kind == "table" else math.prod(shape.x))
    match recipe.architecture, shape.kind:
        case "additive", _:
            layers, n_out = [*layers, SoftBins()], n_out * len(_BIN_CENTRES)
        case "compact", "table":
            layers, n_out = dense(n_in, width) + dense(width, width), width
        case "compact", "signal":
            with_waves = WavesAndRhythms if recipe.whitened else WavesAndPower
            build = WhitenedPower if recipe.power_only is True else with_waves
            features = build(n_in * shape.x[0], shape.x[1], width)
            layers, n_out = [nn.Flatten(1, 2), features], features.n_out
        case "compact", "image":
            layers, n_out = _image_layers(shape.x, n_in, width)
    return nn.Sequential(*layers, nn.Dropout(recipe.dropout)), n_out


def view_layers(n_in: int, recipe: Recipe) -> tuple[nn.Sequential, int]:
    """Build the layers that read the views, and return them with their output's size."""
    width = recipe.view_width
    layers = [nn.Linear(n_in, width), nn.GELU(), nn.Dropout(recipe.dropout)]
    return nn.Sequential(*layers, nn.Linear(width, _VIEW_FEATURES), nn.GELU()), _VIEW_FEATURES


def decoder(shape: DataShape, n_in: int, recipe: Recipe) -> nn.Sequential:
    """Build a cheap decoder, since it only regularises. A signal comes out coarse in time."""
    n_hidden, size = 2 * recipe.latent_size, shape.x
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
        self.filters = _time_filters(width, n_times)
        self.n_out = width * (self.wave_bins + self.power_bins)
        self.norm = nn.BatchNorm1d(self.n_out)

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, channels, times) to (batch, features)."""
        waves = self.wave_mix(time_bins(x, self.wave_bins).mT).flatten(1)
        power = _log_power(self.power_mix(x.mT), self.filters, self.power_bins)
        return self.norm(torch.cat([waves, power], dim=1))


class WhitenedPower(nn.Module):
    """The log power of filtered mixtures of whitened channels, for signals without slow waves.

    Neighbouring channels are near copies, and rhythms show in their small differences. Without
    whitening, gradient descent hardly finds those.
    """

    whitening: Tensor

    def __init__(self, n_chans: int, n_times: int, width: int) -> None:
        super().__init__()
        self.n_out = n_out = _MIXTURES_PER_WIDTH * width
        self.register_buffer("whitening", torch.eye(n_chans))
        self.mix = nn.Linear(n_chans, n_out, bias=False)
        self.filters = _time_filters(n_out, n_times)
        self.norm = nn.BatchNorm1d(n_out)

    def whiten(self, sample: np.ndarray) -> None:
        """Estimate the whitening from standardised training trials."""
        matrix = whitening(covariances(sample).mean(axis=0, dtype=float), _SHRINKAGE)
        # Further planes, which carry a block's other inputs, stay as they are.
        self.whitening[: len(matrix), : len(matrix)] = torch.from_numpy(matrix)

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, channels, times) to (batch, features)."""
        return self.norm(_log_power(x.mT @ self.mix(self.whitening.T), self.filters, 1))


class WavesAndRhythms(WhitenedPower):
    """The waves of ``WavesAndPower``, beside the whitened power of the signal's first differences.

    The differences suppress the slow waves, which would otherwise decide the whitening.
    """

    def __init__(self, n_chans: int, n_times: int, width: int) -> None:
        super().__init__(n_chans, n_times, width)
        self.wave_bins = min(WAVE_BINS, n_times)
        self.wave_mix = nn.Linear(n_chans, width, bias=False)
        self.wave_norm = nn.BatchNorm1d(width * self.wave_bins)
        self.n_out += width * self.wave_bins

    def whiten(self, sample: np.ndarray) -> None:
        """Estimate the whitening from standardised training trials."""
        super().whiten(np.diff(sample, prepend=sample[..., :1]))

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, channels, times) to (batch, features)."""
        waves = self.wave_norm(self.wave_mix(time_bins(x, self.wave_bins).mT).flatten(1))
        return torch.cat([waves, super().forward(x.diff(prepend=x[..., :1]))], dim=1)


def _time_filters(n_mixtures: int, n_times: int) -> nn.Conv2d:
    """Build a filter for each mixture, about a sixteenth as long as the trial."""
    reach = min(max(n_times // 32, 4), 16)
    return nn.Conv2d(
        n_mixtures, n_mixtures, (1, 2 * reach + 1), 1, (0, reach), groups=n_mixtures, bias=False
    )


def _log_power(mixtures: Tensor, filters: nn.Module, n_bins: int) -> Tensor:
    """Filter (batch, times, mixtures), and return the log power in each bin of time."""
    filtered = filters(mixtures.mT.unsqueeze(2)).squeeze(2)
    return (time_bins(filtered.square(), n_bins) + _POWER_FLOOR).log().flatten(1)


def _image_layers(sides: tuple[int, ...], planes: int, width: int) -> tuple[list[nn.Module], int]:
    layers: list[nn.Module] = [ChannelsLast()]
    for multiple, padding, stride in _IMAGE_LAYERS:
        n_out = multiple * width
        convolution = nn.Conv2d(planes, n_out, 2 * padding + 1, stride, padding, bias=False)
        layers += [convolution, nn.BatchNorm2d(n_out), nn.ReLU(inplace=True)]
        planes, sides = n_out, tuple(math.ceil(side / stride) for side in sides)
    hidden = dense(planes * math.prod(sides), 2 * planes)
    return [*layers, nn.Flatten(), *hidden], 2 * planes
