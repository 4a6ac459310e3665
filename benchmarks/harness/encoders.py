"""Our encoders as classifiers of their own, and a batch for them."""

import numpy as np
import torch
from torch import Tensor, nn

from autobayes.config.base import Preset
from autobayes.config.presets import default_recipe
from autobayes.data.scaling import Scaler
from autobayes.data.trials import Trials
from autobayes.learners.graph.blocks import Trunk
from autobayes.learners.graph.layers import DataShape

BATCH = 32


def one_batch(trials: Trials) -> tuple[Tensor, Tensor]:
    """Return standardised trials and their classes."""
    rows = np.random.default_rng(0).permutation(len(trials))[:BATCH]
    x = Scaler.fit(trials, rows)(trials.x[rows])
    return torch.from_numpy(x), torch.from_numpy(trials.y[rows])


def our_encoder(preset: Preset, x: Tensor, n_classes: int) -> nn.Sequential:
    """Build a preset's encoder for MI, with a unit per class as its last layer."""
    shape = DataShape("signal", tuple(x.shape[1:]), n_classes, ())
    trunk = Trunk(shape, 0, default_recipe(preset, "signal"))
    return nn.Sequential(trunk, nn.Linear(trunk.n_out, n_classes))
