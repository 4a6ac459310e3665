"""Shrinkage LDA with equal class priors.

It gives the numbers of scikit-learn's with the solver ``lsqr``. That one takes no weights, and
needs seconds for a thousand features, where one Cholesky factorisation does.
"""

from typing import Literal, Self

import numpy as np

from autobayes.learners.linear.scatter import Scatter

# Keeps the covariance positive definite where a feature is constant.
_JITTER = 1e-6


class ShrinkageLDA:
    """``auto`` shrinks each class's correlations by the rule of Ledoit and Wolf (2004)."""

    def __init__(self, shrinkage: float | Literal["auto"]) -> None:
        self.shrinkage = shrinkage

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        """Set ``classes_``, ``coef_`` and ``intercept_``, with a row for each class."""
        self.classes_ = np.unique(y)
        means, diagonal = np.zeros((len(self.classes_), x.shape[1])), np.zeros(x.shape[1])
        residuals = []
        for number, label in enumerate(self.classes_):
            own, weights = x[y == label], sample_weight[y == label]
            weights = (weights / weights.sum()).astype(x.dtype)
            means[number] = mean = weights @ own
            own -= mean
            own *= np.sqrt(weights / len(means))[:, None]
            variances = np.einsum("nd,nd->d", own, own)
            if self.shrinkage == "auto":
                share, target = _ledoit_wolf(own, variances), variances
            else:
                share, target = self.shrinkage, variances.mean()
            diagonal += share * target + _JITTER * variances.mean()
            residuals.append(own * (1 - share) ** 0.5)
        centre, within = means.mean(axis=0), Scatter.of_rows(np.vstack(residuals))
        self.coef_ = next(within.solve((means - centre).T, 1 / (diagonal + 1e-20), [1])).T
        self.intercept_ = -np.einsum("kd,kd->k", self.coef_, means + centre) / 2
        return self


def _ledoit_wolf(residuals: np.ndarray, variances: np.ndarray) -> float:
    """Return the share by which to shrink the correlations of weighted residuals towards none."""
    z = residuals / np.sqrt(np.where(variances > 0, variances, 1))
    squares = float(np.square(z @ z.T if len(z) < z.shape[1] else z.T @ z).sum())
    error = float(np.square(np.einsum("nd,nd->n", z, z)).sum()) - squares / len(z)
    distance = squares - np.count_nonzero(variances)
    # Two trials of a class give an error of zero, and a covariance of rank one.
    return float(np.clip(error / distance, 1e-4, 1)) if distance > 0 else 1.0
