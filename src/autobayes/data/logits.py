"""Class scores as probabilities, and their calibration."""

import numpy as np

# Keeps the logarithm of a probability finite.
SMALLEST_PROBABILITY = 1e-7
_NEWTON_STEPS = 12
# No learner can rule a class out further than this, however sure it is.
_FLOOR = 1e-4
# Scores that separate the classes would have no best temperature without it.
_LABEL_SMOOTHING = 1e-3


def log_softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    """Return log probabilities. SciPy's would add its import to every prediction."""
    # A live decision comes here many times, and the methods' wrappers cost more than the sums.
    shifted = logits - np.maximum.reduce(logits, axis, keepdims=True)
    return shifted - np.log(np.add.reduce(np.exp(shifted), axis, keepdims=True))


def centred_logs(posterior: np.ndarray) -> np.ndarray:
    """Return log probabilities that sum to zero over the classes. NaN gives zeros."""
    logs = np.log(np.fmax(posterior, _FLOOR))
    return logs - np.add.reduce(logs, -1, keepdims=True) / logs.shape[-1]


def fit_inverse_temperature(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the inverse temperature with the least weighted log loss, and that loss.

    ``scores`` is (candidates, trials, classes), and each candidate is calibrated by itself. One
    that does no better than guessing gets 0. ``y`` has each trial's class, or its distribution.
    """
    targets = (np.eye(scores.shape[2])[y] if y.ndim == 1 else y).T.astype(np.float32)
    # With the short axis of classes last, every sum over it is slow.
    centred = np.ascontiguousarray(scores.mT, dtype=np.float32)
    centred = centred - centred.mean(axis=1, keepdims=True)
    spread = centred.std(axis=(1, 2)) + np.float32(1e-20)
    centred /= spread[:, None, None]
    weights = (weights / weights.sum()).astype(np.float32)
    target = (1 - _LABEL_SMOOTHING) * (centred * targets).sum(axis=1) @ weights
    inverse = np.zeros(len(scores), dtype=np.float32)
    for _ in range(_NEWTON_STEPS):
        weighted = np.exp(log_softmax(inverse[:, None, None] * centred, axis=1)) * centred
        mean = weighted.sum(axis=1)
        curvature = ((weighted * centred).sum(axis=1) - mean**2) @ weights
        step = (target - mean @ weights) / (curvature + 1e-6)
        previous, inverse = inverse, np.clip(inverse + step, inverse / 2, 2 * inverse + 1)
        if np.allclose(previous, inverse, rtol=0.01):
            break
    logs = log_softmax(inverse[:, None, None] * centred, axis=1)
    return inverse / spread, -(logs * targets).sum(axis=1) @ weights
