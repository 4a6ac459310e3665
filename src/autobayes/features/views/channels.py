"""What the views do to a trial's channels first."""

import numpy as np

from autobayes.data.covariance import mean_variance, principal_axes
from autobayes.data.scaling import Scaler, sample_rows
from autobayes.data.trials import Trials

# Enough to estimate a scale or a mean covariance: so many values, in these numbers of trials.
_SAMPLED_VALUES, _SAMPLED_TRIALS = 2**20, (64, 256)
# Channels whose deviations lie within this factor of the median are taken to share a unit.
_SAME_UNIT = 10
# A direction with less of the strongest one's variance is empty, as after an average reference.
_EMPTY = 1e-9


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


def scaled_sample(trials: Trials, rows: np.ndarray) -> tuple[Scaler, np.ndarray]:
    """Return a scaler under which channels of one unit keep their relative sizes, and some trials.

    A channel that is far larger or smaller than the others is standardised by itself.
    """
    rows = sample_rows(rows, np.clip(_SAMPLED_VALUES // trials.x[0].size, *_SAMPLED_TRIALS))
    own = Scaler.fit(trials, rows)
    usual = np.sort(own.deviation, axis=None)[own.deviation.size // 2]
    alike = np.abs(np.log(own.deviation / usual)) < np.log(_SAME_UNIT)
    scaler = Scaler(own.mean, np.where(alike, usual, own.deviation))
    return scaler, scaler(np.asarray(trials.x[rows]))


def principal_components(matrices: np.ndarray, most: int) -> np.ndarray:
    """Return up to ``most`` rows that mix the channels, given some trials' covariances.

    Each trial counts alike, so that a few artefacts do not decide them.
    """
    mean = (matrices / nonzero(mean_variance(matrices))[:, None, None]).mean(axis=0)
    values, vectors = principal_axes(mean, most)
    return vectors.T[values >= _EMPTY * values[0]].astype(np.float32)
