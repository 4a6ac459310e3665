"""Monte Carlo estimates of the posterior predictive distribution."""

from collections.abc import Callable

import numpy as np
import torch

from autobayes.learners.hbnn.network import local_logits
from autobayes.learners.hbnn.posterior import Group, Posterior

SAMPLES = 50
_TRIALS_AT_ONCE = 128
# A group with less weight than this in a trial's mixture is not worth a forward pass.
_NEGLIGIBLE = 1e-3


def sample_probabilities(
    posterior: Posterior, group: Group, x: np.ndarray, seed: int, samples: int
) -> np.ndarray:
    """Return p(y | x, W_g) for draws of W_g, as (samples, trials, classes)."""
    generator, weights = torch.Generator().manual_seed(seed), posterior.weights_of(group)
    pieces = torch.tensor(x).float().split(_TRIALS_AT_ONCE)
    with torch.no_grad():
        drawn = [local_logits(weights, piece, samples, generator) for piece in pieces]
    return torch.cat(drawn, dim=1).softmax(-1).numpy()


def predict(
    posterior: Posterior, group: Group, x: np.ndarray, seed: int, samples: int = SAMPLES
) -> np.ndarray:
    """Return class probabilities for trials of one group."""
    return sample_probabilities(posterior, group, x, seed, samples).mean(axis=0)


def predict_mixture(
    posterior: Posterior, x: np.ndarray, membership: np.ndarray, seed: int, samples: int = SAMPLES
) -> np.ndarray:
    """Return Σ_g p(z = g | x) p(y | x, g), given ``membership`` as (trials, groups).

    A row is one-hot where the group is known, and comes from the inference network otherwise.
    """
    matters = membership >= _NEGLIGIBLE * membership.max(axis=1, keepdims=True)
    return mixture(
        lambda g, rows: predict(posterior, posterior.groups[g], x[rows], seed + g, samples),
        membership * matters,
        posterior.sizes[-1],
    )


def mixture(
    predict_group: Callable[[int, np.ndarray], np.ndarray], membership: np.ndarray, n_classes: int
) -> np.ndarray:
    """Weight the groups' predictions. Each is asked about the trials on which it has a weight."""
    total = np.zeros((len(membership), n_classes))
    for group, weight in enumerate(membership.T):
        if (rows := weight > 0).any():
            total[rows] += weight[rows, None] * predict_group(group, rows)
    return total / total.sum(axis=1, keepdims=True)
