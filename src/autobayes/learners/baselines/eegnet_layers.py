"""The layers of EEGNet-8,2 (Lawhern et al. 2018), and how stored weights are run."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_TEMPORAL_FILTERS = 8
_DEPTH = 2
_BATCH = 32


class EEGNet(nn.Module):
    """The published network, with its first two convolutions swapped.

    Both are linear, so the order changes nothing but the cost, and the batch normalisation between
    them is undone by the one that follows. Mixing channels first saves a factor of their number.
    """

    def __init__(
        self, n_chans: int, n_times: int, n_classes: int, length: int, dropout: float
    ) -> None:
        super().__init__()
        maps = _TEMPORAL_FILTERS * _DEPTH
        self.spatial = nn.Linear(n_chans, maps, bias=False)
        self.temporal = nn.Conv2d(1, _TEMPORAL_FILTERS, (1, length), bias=False)
        self.rest = nn.Sequential(
            nn.BatchNorm2d(maps),
            nn.ELU(),
            nn.AvgPool2d((1, min(4, n_times))),
            nn.Dropout(dropout),
            nn.Conv2d(maps, maps, (1, 15), padding=(0, 7), groups=maps, bias=False),
            nn.Conv2d(maps, maps, 1, bias=False),
            nn.BatchNorm2d(maps),
            nn.ELU(),
            nn.AdaptiveAvgPool2d((1, max(1, n_times // 32))),
            nn.Dropout(dropout),
            nn.Flatten(),
        )
        self.output = nn.Linear(maps * max(1, n_times // 32), n_classes)

    def filtered(self, x: Tensor) -> Tensor:
        """Apply the temporal and spatial filters: (batch, maps, 1, times)."""
        mixed = self.spatial(x.transpose(1, 2)).transpose(1, 2).unsqueeze(2)
        kernels = self.temporal.weight.repeat_interleave(_DEPTH, dim=0)
        padding = (0, kernels.shape[-1] // 2)
        return functional.conv2d(mixed, kernels, padding=padding, groups=len(kernels))

    def forward(self, x: Tensor) -> Tensor:
        """Return logits."""
        return self.output(self.rest(self.filtered(x)))

    @torch.no_grad()
    def constrain(self) -> None:
        """Apply the published limits on the weights' norms."""
        self.spatial.weight.renorm_(2, 0, 1.0)
        self.output.weight.renorm_(2, 0, 0.25)


@dataclass(frozen=True, eq=False)
class FittedEEGNet:
    """A trained network's ``state_dict``, as arrays."""

    weights: Mapping[str, np.ndarray]

    @torch.no_grad()
    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """Classify standardised trials."""
        sizes = len(self.weights["output.bias"]), self.weights["temporal.weight"].shape[-1]
        with torch.random.fork_rng(devices=[]):
            network = EEGNet(x.shape[1], x.shape[2], *sizes, dropout=0)
        network.load_state_dict({name: torch.tensor(value) for name, value in self.weights.items()})
        batches = torch.from_numpy(x).split(_BATCH)
        return torch.cat([network.eval()(batch).softmax(dim=1) for batch in batches]).numpy()
