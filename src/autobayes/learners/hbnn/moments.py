"""All that the ELBO reads of a factorised Gaussian, with one fused gradient.

The likelihood and the KL terms read the same long vectors. Left to autograd, each use takes its own
exponential and fills its own gradient, which costs as much as the network's products.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from autobayes.learners.hbnn.posterior import Gaussian


class Moments(NamedTuple):
    """Each variable's mean and variance, and three sums over the variables."""

    mean: Tensor
    variance: Tensor
    squared_mean_sum: Tensor
    variance_sum: Tensor
    log_variance_sum: Tensor


def moments(q: Gaussian) -> Moments:
    """Evaluate a vector of Gaussians once, differentiably."""
    if q.log_variance.ndim:
        return Moments(*_Moments.apply(q.mean, q.log_variance))
    count, variance = len(q.mean), q.log_variance.exp()
    mean, _, squares, *_ = _Moments.apply(q.mean, q.log_variance.detach())
    return Moments(mean, variance, squares, count * variance, count * q.log_variance)


class _Moments(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, mean: Tensor, log_variance: Tensor) -> tuple[Tensor, ...]:
        variance = log_variance.exp()
        ctx.save_for_backward(mean, variance)
        return mean, variance, mean @ mean, variance.sum(), log_variance.sum()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        mean, variance = ctx.saved_tensors
        by_mean, by_variance, by_squares, by_variances, by_logs = gradients
        to_mean = torch.add(by_mean, mean, alpha=2 * float(by_squares))
        return to_mean, (by_variance + by_variances).mul_(variance).add_(by_logs)
