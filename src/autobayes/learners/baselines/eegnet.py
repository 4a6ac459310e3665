"""EEGNet-8,2 (Lawhern et al. 2018)."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from autobayes.config.base import Device
from autobayes.data.scaling import Scaler
from autobayes.data.trials import Trials
from autobayes.features.maps import Features
from autobayes.learners.baselines.stored import FittedBaseline
from autobayes.learners.baselines.tuning import Candidates
from autobayes.learners.device import claim_device, seeded
from autobayes.learners.optimizer import Optimizer
from autobayes.learners.schedules import epoch_size, one_cycle

_TEMPORAL_FILTERS = 8
_DEPTH = 2
_EPOCHS = 30
_EPOCH_TRIALS = 1024
_BATCH = 32
_RATE = 1e-2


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


def eegnet(trials: Trials, train: np.ndarray, seed: int, device: Device = "cpu") -> Candidates:
    """Try the dropout that its authors advise across subjects, and that within them."""
    return {f"dropout {p}": partial(_fit, trials, train, p, seed, device) for p in (0.25, 0.5)}


def _fit(
    trials: Trials, train: np.ndarray, dropout: float, seed: int, device: Device
) -> FittedBaseline:
    n_chans, n_times = trials.x.shape[1:]
    n_classes, scaler = len(trials.classes), Scaler.fit(trials, train)
    # Half a second, as published, and odd so that it keeps the length.
    length = min(round((trials.sfreq or 128) / 2), n_times, 128) | 1
    weights = 1 / torch.from_numpy(np.bincount(trials.y[train], minlength=n_classes)).clamp(min=1)
    size = epoch_size(trials, train, _EPOCH_TRIALS)
    rng, n_steps = np.random.default_rng(seed), math.ceil(size / _BATCH)
    with claim_device(device, trials.kind) as where, seeded(seed, where):
        network = EEGNet(n_chans, n_times, n_classes, length, dropout).to(where)
        adam = Optimizer(network.parameters())
        for epoch in range(_EPOCHS):
            for step, rows in enumerate(np.array_split(rng.permutation(train)[:size], n_steps)):
                batch = scaler(np.asarray(trials.x[rows])), trials.y[rows]
                x, y = (torch.from_numpy(array).to(where) for array in batch)
                loss = functional.cross_entropy(network(x), y, weights.to(where))
                adam.descend(loss, _RATE * one_cycle((epoch + step / n_steps) / _EPOCHS))
                network.constrain()
    state = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    return FittedBaseline(Features("signal", scaler), "eegnet", state)


@torch.no_grad()
def classify(x: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """Run stored weights on standardised trials."""
    n_classes, length = len(weights["output.bias"]), weights["temporal.weight"].shape[-1]
    with torch.random.fork_rng(devices=[]):
        network = EEGNet(x.shape[1], x.shape[2], n_classes, length, dropout=0)
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    batches = torch.from_numpy(x).split(_BATCH)
    return torch.cat([network.eval()(batch).softmax(dim=1) for batch in batches]).numpy()
