"""Shrinkage LDA with equal class priors.

It gives the numbers of scikit-learn's with the solver ``lsqr``. That one takes no weights, and
needs seconds for a thousand features, where one Cholesky factorisation does.
"""

from typing import Literal, Self

import numpy as np

# Keeps the covariance positive definite where a feature is constant.
_JITTER = 1e-6


class ShrinkageLDA:
    """``auto`` shrinks each class's correlations by the rule of Ledoit and Wolf (2004)."""

    def __init__(self, shrinkage: float | Literal["auto"]) -> None:
        self.shrinkage = shrinkage

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        """Set ``classes_``, ``coef_`` and ``intercept_``, with a row for each class."""
        from scipy.linalg import cho_factor, cho_solve

        self.classes_, width = np.unique(y), x.shape[1]
        means, within = np.zeros((len(self.classes_), width)), np.zeros((width, width))
        for number, label in enumerate(self.classes_):
            own, weights = x[y == label], sample_weight[y == label]
            weights = (weights / weights.sum()).astype(x.dtype)
            means[number] = mean = weights @ own
            within += self._covariance(own - mean, weights) / len(means)
        within.flat[:: width + 1] += (
            _JITTER * (within.diagonal() + within.diagonal().mean()) + 1e-20
        )
        centre = means.mean(axis=0)
        factor = cho_factor(within.T, lower=True, overwrite_a=True, check_finite=False)
        self.coef_ = cho_solve(factor, (means - centre).T, check_finite=False).T
        self.intercept_ = -np.einsum("kd,kd->k", self.coef_, means + centre) / 2
        return self

    def _covariance(self, residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weighted = residuals * np.sqrt(weights)[:, None]
        sample = weighted.T @ weighted
        variances = sample.diagonal().copy()
        if self.shrinkage == "auto":
            share, target = _ledoit_wolf(residuals, weights, sample), variances
        else:
            share, target = self.shrinkage, variances.mean()
        sample *= 1 - share
        sample.flat[:: len(sample) + 1] += share * target
        return sample


def _ledoit_wolf(residuals: np.ndarray, weights: np.ndarray, sample: np.ndarray) -> float:
    """Return the share by which to shrink the correlations towards none."""
    varies = sample.diagonal() > 0
    precision = np.divide(1, sample.diagonal(), out=np.zeros_like(sample[0]), where=varies)
    correlations = float(precision @ np.square(sample) @ precision)
    lengths = np.square(residuals) @ precision
    error = float(weights @ weights) * (float(weights @ lengths**2) - correlations)
    distance = correlations - varies.sum()
    # Two trials of a class give an error of zero, and a covariance of rank one.
    return float(np.clip(error / distance, 1e-4, 1)) if distance > 0 else 1.0
