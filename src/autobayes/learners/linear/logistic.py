"""Logistic regression with a ridge penalty.

It minimises the loss of scikit-learn's ``LogisticRegression``. A quick fit makes some hundred
small fits, in which that one's overhead would be most of the time.
"""

import numpy as np

from autobayes.data.covariance import principal_axes
from autobayes.data.logits import log_softmax
from autobayes.learners.linear.lda import Linear

_STOPPING = {"maxiter": 100, "ftol": 1e-5, "gtol": 1e-4}
# Whitening this many features costs less than the steps that it saves.
_MOST_WHITENED = 256


def fit_logistic(
    x: np.ndarray, targets: np.ndarray, weights: np.ndarray, inverse_penalty: float = 1.0
) -> Linear:
    """Fit (trials, classes) ``targets``, which are one-hot or soft.

    Only the ratios of ``weights`` count. ``inverse_penalty`` is scikit-learn's ``C``.
    """
    from scipy.optimize import minimize

    present = targets.sum(axis=0) > 0
    n_classes, width = present.sum(), x.shape[1]
    # Two classes have one vector of coefficients in scikit-learn, and half of it each here.
    penalty = (2 if n_classes == 2 else 1) / (inverse_penalty * len(x))
    weights = (weights / weights.sum()).astype(np.float32)
    centre = weights @ x
    z, penalties, basis = (x - centre).astype(np.float32), np.full(width, penalty), None
    if width <= _MOST_WHITENED:
        variances, basis = principal_axes((z.T * weights @ z).astype(np.float64), width)
        scales = (variances + 2 * n_classes * penalty) ** -0.5
        basis, penalties = basis * scales, penalties * scales**2
        z = z @ basis.astype(np.float32)
    mass = np.ascontiguousarray(targets.T[present], np.float32) * weights

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coef, intercept = flat[n_classes:].reshape(n_classes, width), flat[:n_classes, None]
        logs = log_softmax(coef.astype(np.float32) @ z.T + intercept.astype(np.float32), axis=0)
        errors = np.exp(logs) * weights - mass
        value = (penalties * coef**2).sum() / 2 - (mass * logs).sum(dtype=np.float64)
        return value, np.r_[errors.sum(axis=1), (errors @ z + penalties * coef).ravel()]

    start = np.zeros(n_classes * (width + 1))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options=_STOPPING).x
    coef = best[n_classes:].reshape(n_classes, width).T
    coef = coef if basis is None else basis @ coef
    return Linear(coef, best[:n_classes] - centre @ coef).among(present)
