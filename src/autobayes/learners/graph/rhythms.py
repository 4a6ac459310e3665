"""The compact trunk for signals whose slow waves were filtered out, such as 8-30 Hz EEG or EMG."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from autobayes.features.alignment import whitening
from autobayes.learners.graph.layers import time_filters

_MIXTURES_PER_WIDTH = 3
_SHRINKAGE = 0.01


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
        mixed = functional.linear(x.transpose(1, 2), self.mix.weight @ self.whitening)
        filtered = self.filters(mixed.transpose(1, 2).unsqueeze(2)).squeeze(2)
        return self.norm((filtered.square().mean(dim=2) + 1e-6).log())


def set_whitening(network: nn.Module, sample: Tensor) -> None:
    """Estimate each ``WhitenedPower`` layer's matrix from standardised training trials."""
    for layer in network.modules():
        if isinstance(layer, WhitenedPower):
            channels = sample.transpose(0, 1).flatten(1).double()
            covariance, n_chans = channels @ channels.T / channels.shape[1], len(channels)
            matrix = torch.from_numpy(whitening(covariance.numpy(), _SHRINKAGE))
            # Further planes, which carry a block's other inputs, stay as they are.
            layer.whitening[:n_chans, :n_chans] = matrix
