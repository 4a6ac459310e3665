"""The published networks, layer by layer, in PyTorch's default layout and precision."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy


def eegnet(n_chans: int, n_times: int, n_classes: int, sfreq: float) -> nn.Sequential:
    """Build EEGNet-8,2 (Lawhern et al. 2018), whose first filters are half a second long."""
    length = round(sfreq / 2) | 1
    return nn.Sequential(
        nn.Unflatten(1, (1, n_chans)),
        nn.Conv2d(1, 8, (1, length), padding=(0, length // 2), bias=False),
        nn.BatchNorm2d(8),
        nn.Conv2d(8, 16, (n_chans, 1), groups=8, bias=False),
        *(nn.BatchNorm2d(16), nn.ELU(), nn.AvgPool2d((1, 4)), nn.Dropout(0.25)),
        nn.Conv2d(16, 16, (1, 15), padding=(0, 7), groups=16, bias=False),
        nn.Conv2d(16, 16, 1, bias=False),
        *(nn.BatchNorm2d(16), nn.ELU(), nn.AvgPool2d((1, 8)), nn.Dropout(0.25)),
        nn.Flatten(),
        nn.Linear(16 * (n_times // 32), n_classes),
    )


def table3(n_chans: int, n_times: int, n_classes: int) -> nn.Sequential:
    """Build the encoder of Table 3, with a unit per class as its last layer."""
    return nn.Sequential(
        nn.Unflatten(1, (1, n_chans)),
        *(nn.Conv2d(1, 50, (1, 15), padding=(0, 7)), nn.BatchNorm2d(50), nn.ReLU()),
        *(nn.Conv2d(50, 50, (1, 7), padding=(0, 3)), nn.BatchNorm2d(50), nn.ReLU()),
        *(nn.Conv2d(50, 50, (1, 3), padding=(0, 1)), nn.BatchNorm2d(50), nn.ReLU()),
        nn.Conv2d(50, 50, (n_chans, 1), groups=50),
        nn.Flatten(),
        nn.Linear(50 * n_times, n_classes),
    )


def training_step(network: nn.Module, x: Tensor, y: Tensor) -> Callable[[], None]:
    """Return a function that runs the forward pass, the backward pass and Adam on one batch."""
    optimizer = torch.optim.Adam(network.parameters(), fused=True)

    def step() -> None:
        optimizer.zero_grad()
        cross_entropy(network(x), y).backward()
        optimizer.step()

    return step
