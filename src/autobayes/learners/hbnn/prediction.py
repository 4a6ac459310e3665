"""Monte Carlo estimates of the posterior predictive distribution."""

import numpy as np
import torch

from autobayes.learners.hbnn.network import local_logits
from autobayes.learners.hbnn.posterior import Group, Posterior

SAMPLES = 50
_TRIALS_AT_ONCE = 128
# A group with less weight than this in a trial's mixture is not worth a forward pass.
_NEGLIGIBLE = 1e-3


@torch.no_grad()
def sample_probabilities(
    posterior: Posterior, group: Group, x: np.ndarray, seed: int, samples: int = SAMPLES
) -> np.ndarray:
    """Return p(y | x, W_g) for draws of W_g, as (samples, trials, classes)."""
    generator = torch.Generator().manual_seed(seed)
    weights = posterior.weights_of(group)
    pieces = [
        local_logits(weights, posterior.sizes, piece, samples, generator).softmax(-1)
        for piece in torch.tensor(x, dtype=torch.float32).split(_TRIALS_AT_ONCE)
    ]
    return torch.cat(pieces, dim=1).numpy()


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
    mixture = np.zeros((len(x), posterior.sizes[-1]))
    matters = membership >= _NEGLIGIBLE * membership.max(axis=1, keepdims=True)
    for index, group in enumerate(posterior.groups):
        if (rows := matters[:, index]).any():
            probabilities = predict(posterior, group, x[rows], seed + index, samples)
            mixture[rows] += membership[rows, index, None] * probabilities
    return mixture / mixture.sum(axis=1, keepdims=True)
