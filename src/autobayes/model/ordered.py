"""Weighs the members of an ensemble whose outcomes are the ordered bins of a measurement."""

import numpy as np

from autobayes.data.logits import log_softmax
from autobayes.data.target import Measurement

# The ridge on the members' factors, divided by the number of independent units such as people.
_PENALTY = 0.1
_PERFECT = 1e-6


def fit_ordered_pool(
    target: Measurement, logs: np.ndarray, y: np.ndarray, units: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return weights and inverse temperatures for (members, trials, bins) log probabilities.

    They minimise the continuous ranked probability score, which is the absolute error of a whole
    distribution: unlike the log loss, it counts a near miss as small.
    """
    from scipy.optimize import minimize

    reached = np.float32(y[:, None] <= np.arange(logs.shape[2]))
    steps = np.float32(np.diff(target.spans.mean(axis=1), append=target.spans[-1].mean()))
    steps /= steps.sum() * len(y)
    strength, log_shares = _PENALTY / len(np.unique(units)), np.log(target.shares, dtype="f4")

    def loss(factors: np.ndarray) -> tuple[float, np.ndarray]:
        mass = np.exp(log_softmax(np.tensordot(np.float32(factors), logs, 1) + log_shares))
        error = mass.cumsum(axis=1) - reached
        score = np.square(error).sum(axis=0, dtype=float) @ steps + _PERFECT
        by_mass = (2 * error * steps)[:, ::-1].cumsum(axis=1)[:, ::-1]
        by_logit = mass * (by_mass - np.vecdot(mass, by_mass)[:, None])
        gradient = np.tensordot(logs, by_logit, 2) / score + 2 * strength * factors
        return np.log(score) + strength * factors @ factors, gradient

    factors = minimize(loss, prior, jac=True, bounds=[(0, None)] * len(prior), tol=1e-4).x
    weights = factors / factors.sum() if factors.any() else prior
    return weights, np.full(len(prior), factors.sum())
