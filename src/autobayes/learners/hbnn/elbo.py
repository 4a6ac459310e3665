"""The evidence lower bound, as a sum of shares that each touch one group.

ELBO = Σ_g [ E ln p(y_g | W_g) − E KL(q(W_g) ‖ p(W_g | W0, τ_g)) − KL(q(τ_g^-1/2) ‖ p) ]
       − KL(q(W0) ‖ p(W0))

Only the likelihood is sampled. A scale's posterior is log-normal, which gives every other term a
closed form. Under the folded normal of the authors' longer paper, E[τ_g] is infinite.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from autobayes.learners.hbnn.moments import Moments, moments
from autobayes.learners.hbnn.network import local_logits, sampled_logits
from autobayes.learners.hbnn.posterior import Gaussian, Group, Posterior, Weights

SHARED_PRIOR_VARIANCE = 1000.0  # τ_0^-1
SCALE_PRIOR_VARIANCE = 100.0  # v


@dataclass(frozen=True)
class Batch:
    """Trials of one group, with the fractions of that group's and of all trials that they are."""

    x: Tensor
    y: Tensor
    of_group: float
    of_all: float


def shared_kl(shared: Moments) -> Tensor:
    """Return KL(q(W0) ‖ N(0, τ_0^-1))."""
    return _kl(shared, 0, math.log(SHARED_PRIOR_VARIANCE), 1 / SHARED_PRIOR_VARIANCE)


def group_kl(offset: Moments, log_scale: Gaussian, shared_variance: Tensor) -> Tensor:
    """Return KL(q(W_g) ‖ N(W0, τ_g^-1)) in expectation over W0 and τ_g.

    W0 enters through ``shared_variance`` alone, the sum of its posterior variances.
    """
    precision = torch.exp(2 * (log_scale.log_variance.exp() - log_scale.mean))
    return _kl(offset, shared_variance, 2 * log_scale.mean, precision)


def scale_kl(log_scale: Gaussian) -> Tensor:
    """Return KL(q(τ_g^-1/2) ‖ Half-Normal(0, v))."""
    entropy = log_scale.mean + (log_scale.log_variance + math.log(2 * math.pi * math.e)) / 2
    square = torch.exp(2 * (log_scale.mean + log_scale.log_variance.exp()))
    normaliser = math.log(math.pi * SCALE_PRIOR_VARIANCE / 2) / 2
    return normaliser + square / (2 * SCALE_PRIOR_VARIANCE) - entropy


def elbo_share(
    posterior: Posterior,
    group: Group,
    batch: Batch,
    kl_weight: float,
    generator: torch.Generator,
    weight_samples: int | None = None,
) -> Tensor:
    """Return the share of the ELBO of one group's batch. An epoch's shares add up to the whole.

    The likelihood is estimated by local reparameterisation, unless ``weight_samples`` asks for that
    many whole networks.
    """
    shared, offset = moments(posterior.shared), moments(group.offset)
    local_kl = group_kl(offset, group.log_scale, shared.variance_sum) + scale_kl(group.log_scale)
    kl = batch.of_group * local_kl + batch.of_all * shared_kl(shared)
    weights = Weights(posterior.sizes, shared.mean + offset.mean, offset.variance)
    draw = sampled_logits if weight_samples else local_logits
    logs = draw(weights, batch.x, weight_samples or 1, generator).log_softmax(-1)
    return logs[:, torch.arange(len(batch.y)), batch.y].mean(0).sum() - kl_weight * kl


def _kl(
    q: Moments, added: Tensor | float, log_variance: Tensor | float, precision: Tensor | float
) -> Tensor:
    """KL from a centred normal, given its expected log variance and precision."""
    distance = q.squared_mean_sum + q.variance_sum + added
    return (precision * distance + len(q.mean) * (log_variance - 1) - q.log_variance_sum) / 2
