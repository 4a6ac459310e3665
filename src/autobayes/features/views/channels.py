"""What the views do to a trial's channels first."""

import numpy as np


def centre(x: np.ndarray) -> np.ndarray:
    """Return each channel less its mean."""
    # Less its first sample, a flat channel is exactly zero, whatever its offset.
    centred = x - x[..., :1]
    centred -= time_mean(centred)[..., None]
    return centred


def normalise(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each channel with mean 0 and mean absolute value 1, and the divisor.

    What is computed from the result depends on no unit. A flat channel gives zeros.
    """
    centred = centre(x)
    amplitude = time_mean(np.abs(centred))
    centred /= nonzero(amplitude)[..., None]
    return centred, amplitude


def time_mean(x: np.ndarray) -> np.ndarray:
    """Average the last axis. On short trials this is several times quicker than ``mean``."""
    if len(x) == 1:  # A live window, for which einsum's own set-up costs more than the sum.
        return np.add.reduce(x, -1, np.float32) / np.float32(x.shape[-1])
    return np.einsum("...t->...", x, dtype=np.float32) / np.float32(x.shape[-1])


def nonzero(divisor: np.ndarray) -> np.ndarray:
    """Replace zeros with ones."""
    return divisor + (divisor == 0)


def evenly(n_items: int, most: int) -> slice:
    """Select at most ``most`` items, at equal steps."""
    return slice(None, None, -(-n_items // most))
