"""The compact trunk for signals whose slow waves were filtered out, such as 8-30 Hz EEG or EMG."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from autobayes.data.covariance import whitening
from autobayes.learners.graph.layers import time_filters

_MIXTURES_PER_WIDTH = 3
_SHRINKAGE = 0.01
_FEWEST_BANDS = 2
# About the norm of torch's own first weights, and the share of those that stays.
_START_NORM, _RANDOM_SHARE = 0.6, 0.1
# In a shorter trial, too many samples lie within a filter's reach of an end.
_FEWEST_FOR_FOURIER = 128


class WhitenedPower(nn.Module):
    """The log power of filtered mixtures of whitened channels.

    Neighbouring channels are near copies, and rhythms show in their small differences. Without
    whitening, gradient descent hardly finds those.
    """

    whitening: Tensor

    def __init__(self, n_chans: int, n_times: int, width: int) -> None:
        super().__init__()
        self.n_out = _MIXTURES_PER_WIDTH * width
        self.register_buffer("whitening", torch.eye(n_chans))
        self.mix = nn.Linear(n_chans, self.n_out, bias=False)
        self.filters = time_filters(self.n_out, n_times)
        self.norm = nn.BatchNorm1d(self.n_out)

    def forward(self, x: Tensor) -> Tensor:
        """Map (batch, channels, times) to (batch, features)."""
        mixing = self.mix.weight @ self.whitening
        if (
            self.training
            and x.shape[2] >= _FEWEST_FOR_FOURIER
            and not torch.is_autocast_enabled(x.device.type)
        ):
            power = _circular_power(x, mixing, self.filters.weight.flatten(1))
        else:
            mixed = functional.linear(x.transpose(1, 2), mixing).transpose(1, 2)
            power = self.filters(mixed.unsqueeze(2)).squeeze(2).square().mean(dim=2)
        return self.norm((power + 1e-6).log())


def _circular_power(x: Tensor, mixing: Tensor, kernels: Tensor) -> Tensor:
    """Return the filtered mixtures' power by Parseval's theorem, which halves a step's cost.

    It differs from the convolution's only in how the trial's two ends are treated.
    """
    n_trials, n_chans, n_times = x.shape
    parts = torch.view_as_real(torch.fft.rfft(x)).permute(1, 3, 0, 2).reshape(n_chans, -1)
    mixed = (mixing @ parts).view(len(mixing), 2 * n_trials, -1)
    gains = torch.view_as_real(torch.fft.rfft(kernels, n_times)).square().sum(dim=2)
    power = (gains.unsqueeze(1) @ (mixed * mixed).mT).view(len(mixing), 2, n_trials).sum(dim=1)
    return power.T * (2 / n_times**2)


def set_whitening(network: nn.Module, sample: Tensor) -> None:
    """Estimate each ``WhitenedPower`` layer's matrix from standardised training trials."""
    for layer in network.modules():
        if isinstance(layer, WhitenedPower):
            channels = sample.transpose(0, 1).flatten(1).double()
            covariance, n_chans = channels @ channels.T / channels.shape[1], len(channels)
            matrix = torch.from_numpy(whitening(covariance.numpy(), _SHRINKAGE))
            # Further planes, which carry a block's other inputs, stay as they are.
            layer.whitening[:n_chans, :n_chans] = matrix


@torch.no_grad()
def start_as_filter_bank(network: nn.Module, sample: Tensor) -> None:
    """Start each ``WhitenedPower`` layer near the band powers of single whitened channels.

    The bands share out the power of ``sample``. From random weights, most of training goes to
    getting this far.
    """
    n_chans, n_times = sample.shape[1:]
    power = torch.fft.rfft(sample).abs().square().sum(dim=(0, 1)).cumsum(0)
    for layer in network.modules():
        if isinstance(layer, WhitenedPower):
            mixtures, length = torch.arange(layer.n_out), layer.filters.weight.shape[-1]
            n_bands = max(_FEWEST_BANDS, layer.n_out // n_chans)
            shares = (mixtures % n_bands + 0.5) / n_bands
            cycles = torch.searchsorted(power, shares * power[-1])[:, None] / n_times
            waves = torch.cos(2 * math.pi * cycles * (torch.arange(length) - length // 2))
            waves *= torch.hann_window(length + 2, periodic=False)[1:-1]
            layer.filters.weight[:, 0, 0] = _START_NORM * functional.normalize(waves)
            layer.mix.weight *= _RANDOM_SHARE
            layer.mix.weight[mixtures, mixtures * n_chans // layer.n_out] += _START_NORM
