"""Trains EEGNet-8,2 (Lawhern et al. 2018)."""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from autobayes.config.base import Device
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.learners.baselines.eegnet_layers import EEGNet, FittedEEGNet
from autobayes.learners.baselines.tuning import Candidates, on_view
from autobayes.learners.device import claim_device, seeded
from autobayes.learners.optimizer import Optimizer
from autobayes.learners.schedules import epoch_size, one_cycle

_EPOCHS = 30
_EPOCH_TRIALS = 1024
_BATCH = 32
_RATE = 1e-2


def eegnet(trials: Trials, split: Split, seed: int, device: Device = "cpu", **_: Any) -> Candidates:
    """Train with the dropout that its authors advise: 0.25 across subjects, and 0.5 within them."""
    dropout = 0.25 if split.is_unseen(trials, split.validation) else 0.5
    learn = partial(_fit, trials, dropout=dropout, seed=seed, device=device)
    return on_view("signal", trials, split, {f"dropout {dropout}": learn})


def _fit(
    trials: Trials,
    signals: np.ndarray,
    train: np.ndarray,
    dropout: float,
    seed: int,
    device: Device,
) -> FittedEEGNet:
    n_chans, n_times = trials.x.shape[1:]
    n_classes = len(trials.classes)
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
                batch = signals[rows], trials.y[rows]
                x, y = (torch.from_numpy(array).to(where) for array in batch)
                loss = functional.cross_entropy(network(x), y, weights.to(where))
                adam.descend(loss, _RATE * one_cycle((epoch + step / n_steps) / _EPOCHS))
                network.constrain()
    return FittedEEGNet({name: value.cpu().numpy() for name, value in network.state_dict().items()})
