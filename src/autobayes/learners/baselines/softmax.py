"""Logistic regression with a ridge penalty.

It minimises the loss of scikit-learn's ``LogisticRegression``. A quick fit makes some hundred
small fits, in which that one's overhead would be most of the time.
"""

from typing import Self

import numpy as np

from autobayes.data.logits import log_softmax

_MOST_STEPS = 100
# Whitening this many features costs less than the steps that it saves.
_MOST_WHITENED = 256


class SoftmaxRegression:
    """``inverse_penalty`` weighs the summed loss, as scikit-learn's ``C`` does."""

    def __init__(self, inverse_penalty: float = 1.0) -> None:
        self.inverse_penalty = inverse_penalty

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        """Set ``classes_``, ``coef_`` and ``intercept_``, with a row for each class."""
        from scipy.optimize import minimize

        self.classes_, y = np.unique(y, return_inverse=True)
        n_classes, width = len(self.classes_), x.shape[1]
        # Two classes have one vector of coefficients in scikit-learn, and half of it each here.
        penalty = (2 if n_classes == 2 else 1) / (self.inverse_penalty * sample_weight.sum())
        weights = (sample_weight / sample_weight.sum()).astype(np.float32)
        centre = weights @ x
        z, penalties, basis = (x - centre).astype(np.float32), np.full(width, penalty), None
        if width <= _MOST_WHITENED:
            variances, basis = np.linalg.eigh((z.T * weights @ z).astype(np.float64))
            scales = (variances.clip(min=0) + 2 * n_classes * penalty) ** -0.5
            basis, penalties = basis * scales, penalties * scales**2
            z = z @ basis.astype(np.float32)
        targets = np.eye(n_classes, dtype=np.float32)[:, y] * weights

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            coef, intercept = flat[n_classes:].reshape(n_classes, width), flat[:n_classes, None]
            logs = log_softmax(coef.astype(np.float32) @ z.T + intercept.astype(np.float32), axis=0)
            errors = np.exp(logs) * weights - targets
            value = (penalties * coef**2).sum() / 2 - (targets * logs).sum(dtype=np.float64)
            return value, np.r_[errors.sum(axis=1), (errors @ z + penalties * coef).ravel()]

        start = np.zeros(n_classes * (width + 1))
        options = {"maxiter": _MOST_STEPS, "ftol": 1e-5, "gtol": 1e-4}
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        coef = best[n_classes:].reshape(n_classes, width)
        self.coef_ = coef if basis is None else coef @ basis.T
        self.intercept_ = best[:n_classes] - self.coef_ @ centre
        return self
