"""Fits a logarithmic opinion pool: a weighted mean of the members' calibrated log probabilities.

Members are (members, trials, classes) posteriors, with NaN where one has no held-out prediction.
"""

import numpy as np

from autobayes.data.logits import centred_logs, fit_sharpness, log_softmax
from autobayes.data.scaling import sample_rows

_MOST_ROWS = 4096
# The prior on the weights counts as this many independent units, such as new people.
_PRIOR_UNITS = 0.3
# The power of a member's lead in that prior, and the number of units on which it is half of that.
_LEAD_POWER, _LEAD_UNITS = 3, 6
# The q of the generalised cross entropy, as its authors set it (Zhang and Sabuncu 2018).
_ROBUSTNESS = 0.7
_SCALE_PRIOR = 0.05
# A member that keeps less of its prior weight than this is not worth its time in a prediction.
_NEGLIGIBLE = 0.45
# Nor is one that gains less than this share of what the best gains over guessing.
_UNINFORMATIVE = 0.1


def pooled(members: np.ndarray, weights: np.ndarray, sharpness: np.ndarray) -> np.ndarray:
    """Return the (trials, classes) posterior. A missing member's weight goes to the others."""
    logs, present = centred_logs(members), ~np.isnan(members[..., 0])
    total = (weights @ present).clip(min=1e-9)[:, None]
    return np.exp(log_softmax(np.einsum("m,mnk->nk", weights * sharpness, logs) / total))


def fit_pool(
    members: np.ndarray,
    y: np.ndarray,
    units: np.ndarray,
    prior: np.ndarray,
    least: np.ndarray | float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the members' weights, which sum to 1, and each one's inverse temperature.

    The weights minimise a bounded loss: under log loss, a few people on whom a good member is
    confidently wrong would outweigh all the others. On few ``units``, a Dirichlet prior keeps them
    near ``prior`` times a power of each member's lead over chance, so that many weak members do
    not dilute a strong one. The temperature then minimises the log loss, which calibrates the pool.
    A member whose weight is under its ``least`` is dropped, unless it is the strongest.
    """
    rows = sample_rows(np.arange(len(y)), _MOST_ROWS)
    logs, present = centred_logs(members[:, rows]), ~np.isnan(members[:, rows, 0])
    y, units = y[rows], np.unique(units[rows], return_inverse=True)[1]
    balance = _balance(y, units)
    sharpness, gains, leads = np.zeros((3, len(logs)))
    for n in np.flatnonzero(present.any(axis=1)):
        at = present[n]
        (sharpness[n],), (loss,) = fit_sharpness(logs[n][None, at], y[at], balance[at])
        gains[n] = max(0, np.log(logs.shape[2]) - loss)
        accuracy = np.average(logs[n, at].argmax(axis=1) == y[at], weights=balance[at])
        leads[n] = max(0, accuracy - 1 / logs.shape[2])
    calibrated = np.ascontiguousarray((logs * sharpness[:, None, None]).mT, dtype=np.float32)
    bar = _UNINFORMATIVE * gains[present.sum(axis=1) == present.sum(axis=1).max()].max()
    n_units = units.max() + 1
    power = _LEAD_POWER * n_units / (n_units + _LEAD_UNITS)
    expected = prior * (leads + 1e-4) ** power * (gains >= bar)
    kept, weights = expected > 0, np.zeros(len(prior))
    data = calibrated[kept], present[kept], y, balance
    weights[kept] = _minimise(*data, expected[kept] / expected.sum(), n_units)
    weights *= weights >= np.maximum(_NEGLIGIBLE * prior / prior.sum(), least).clip(
        max=weights.max()
    )
    weights /= weights.sum()
    mean = np.tensordot(weights, calibrated, 1) / (weights @ present).clip(min=1e-9)
    (scale,), _ = fit_sharpness(mean.T[None], y, balance)
    return weights, scale * sharpness


def _minimise(
    logs: np.ndarray,
    present: np.ndarray,
    y: np.ndarray,
    balance: np.ndarray,
    prior: np.ndarray,
    n_units: int,
) -> np.ndarray:
    """Return the weights, fitted with a common scale. ``logs`` is (members, classes, trials)."""
    from scipy.optimize import minimize

    strength, trials = _PRIOR_UNITS / n_units, np.arange(len(y))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_scale, log_weights = parameters[0], log_softmax(parameters[1:])
        weights = np.exp(log_weights)
        total = (weights @ present).clip(min=1e-9)
        mean = np.tensordot(weights.astype(np.float32), logs, 1) / total
        error = np.exp(log_softmax(np.exp(log_scale) * mean, axis=0))
        credit = error[y, trials] ** _ROBUSTNESS
        error[y, trials] -= 1
        error *= np.exp(log_scale) * balance * credit
        along_mean = (error * mean).sum(axis=0)
        by_weight = np.tensordot(logs, (error / total).astype(np.float32), 2)
        by_weight = by_weight - present @ (along_mean / total)
        penalty = _SCALE_PRIOR * log_scale**2 - prior @ log_weights
        by_scale = along_mean.sum() + 2 * strength * _SCALE_PRIOR * log_scale
        gradient = np.append(by_scale, weights * by_weight + strength * (weights - prior))
        return strength * penalty + balance @ (1 - credit) / _ROBUSTNESS, gradient

    start = np.append(0, np.log(prior).clip(min=-20))
    limits = {"bounds": [(-20, 5)] * len(start), "options": {"ftol": 1e-6, "maxiter": 100}}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", **limits).x
    return np.exp(log_softmax(best[1:]))


def _balance(y: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Weigh the classes alike, and within a class the units."""
    _, cell, sizes = np.unique(units * (y.max() + 1) + y, return_inverse=True, return_counts=True)
    weights = 1 / sizes[cell]
    weights /= np.bincount(y, weights)[y]
    return weights / weights.sum()
