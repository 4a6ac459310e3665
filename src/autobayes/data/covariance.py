"""Covariance matrices of trials, and their Riemannian geometry (Barachant et al. 2012).

pyRiemann gives the same numbers, which the tests check. Importing it loads torch, pandas and
matplotlib, which a quick fit and its model must do without.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

# Its lower and upper edge, in Hz.
Band = tuple[float, float]

_FILTER_ORDER = 4
_SMALLEST_GAIN = 0.02
_MEAN_STEPS = 12
# It stops after a step that changes the variances by less than this share.
_MEAN_TOLERANCE = 0.03
# Keeps the covariance of a flat trial positive definite.
_SMALLEST_VARIANCE = 1e-30
# A direction with less of the strongest one's variance is empty, as after an average reference.
_EMPTY = 1e-6


def band_gains(n_times: int, sfreq: float, bands: Sequence[Band]) -> np.ndarray:
    """Return (bands, Fourier bins): the gains of Butterworth filters, run forwards and backwards.

    A band that reaches the Nyquist frequency ends just under it.
    """
    edges = np.minimum(np.array(bands, dtype=np.float64) / sfreq, [0.49, 0.499])
    low, high = np.tan(np.pi * edges).T[..., None]
    warped = np.tan(np.pi * np.fft.rfftfreq(n_times).clip(1e-6, 0.4999))
    distance = (warped**2 - low * high) / (warped * (high - low))
    gains = 1 / (1 + distance ** (2 * _FILTER_ORDER))
    # A band that is narrower than a bin keeps the nearest.
    gains /= gains.max(axis=1, keepdims=True)
    return np.where(gains > _SMALLEST_GAIN, gains, 0).astype(np.float32)


def band_covariances(x: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Return (trials, bands, channels, channels), for the filters of ``band_gains``."""
    n_trials, n_chans, n_times = x.shape
    # A Fourier transform joins a trial's ends, so a drift would be a jump, with power in any band.
    level = x - x[..., :1]
    level -= level[..., -1:] * np.linspace(0, 1, n_times, dtype=x.dtype)
    fourier = np.fft.rfft(level)
    matrices = np.empty((n_trials, len(gains), n_chans, n_chans))
    for number, gain in enumerate(gains):
        first, last = np.flatnonzero(gain)[[0, -1]]
        passed = fourier[..., first : last + 1] * gain[first : last + 1]
        parts = np.ascontiguousarray(passed).view(passed.real.dtype)
        matrices[:, number] = parts @ parts.mT
    matrices *= 2 / n_times**2
    return matrices


def covariances(x: np.ndarray) -> np.ndarray:
    """Return (trials, channels, channels), of the signals as they are."""
    centred = x - x.mean(axis=2, keepdims=True)
    return (centred @ centred.mT).astype(np.float64) / x.shape[2]


def shrunk(matrices: np.ndarray, shrinkage: np.ndarray | float) -> np.ndarray:
    """Return covariances that are moved by this share towards equal, uncorrelated channels."""
    share = np.asarray(shrinkage)[..., None, None]
    variance = mean_variance(matrices)[..., None, None] + _SMALLEST_VARIANCE
    return (1 - share) * matrices + share * variance * np.eye(matrices.shape[-1])


def oas(matrices: np.ndarray, n_times: int) -> np.ndarray:
    """Return covariances of ``n_times`` samples, shrunk by the OAS rule (Chen et al. 2010)."""
    n_chans = matrices.shape[-1]
    squares = np.einsum("...ij,...ij->...", matrices, matrices) / n_chans**2
    variance = mean_variance(matrices) ** 2
    spread = (n_times + 1) * (squares - variance / n_chans)
    shrinkage = np.divide(squares + variance, spread, out=np.ones_like(spread), where=spread > 0)
    return shrunk(matrices, shrinkage.clip(max=1))


def mean_variance(matrices: np.ndarray) -> np.ndarray:
    """Return the mean of each matrix's diagonal."""
    return np.einsum("...ii->...", matrices) / matrices.shape[-1]


def riemannian_mean(matrices: np.ndarray) -> np.ndarray:
    """Return the affine-invariant mean of positive definite matrices, over the first axis."""
    sizes = mean_variance(matrices)[..., None, None]
    mean = (matrices / sizes).mean(axis=0) * np.exp(np.log(sizes).mean(axis=0))
    rate, previous = 1.0, np.inf
    for _ in range(_MEAN_STEPS):
        white = inverse_root(mean)
        root, step = mean @ white, logarithm(white @ matrices @ white).mean(axis=0)
        size = float(np.sqrt(np.square(step).sum(axis=-1).mean()))
        # Among matrices that lie far apart, a whole step overshoots.
        rate, previous = rate / 2 if size > previous else rate, size
        mean = root @ _of_eigenvalues(rate * step, np.exp) @ root
        if size < _MEAN_TOLERANCE:
            break
    return mean


def inverse_root(matrices: np.ndarray) -> np.ndarray:
    """Return the inverse square roots, which map these matrices to the identity."""
    return _of_eigenvalues(matrices, lambda values: values**-0.5)


def whitening(matrices: np.ndarray, shrinkage: float = 0.0) -> np.ndarray:
    """Return inverse square roots under which directions with no signal stay empty.

    ``shrinkage`` times the mean variance is added to each eigenvalue first.
    """

    def gains(values: np.ndarray) -> np.ndarray:
        values = values + shrinkage * values.mean(axis=-1, keepdims=True)
        return np.where(values > _EMPTY * values[..., -1:], values, np.inf) ** -0.5

    return _of_eigenvalues(matrices, gains)


def logarithm(matrices: np.ndarray, floor: float = 0.0) -> np.ndarray:
    """Return the matrix logarithms, with ``floor`` added to each eigenvalue."""
    return _of_eigenvalues(matrices, lambda values: np.log(values + floor))


def tangent_vectors(matrices: np.ndarray, white: np.ndarray) -> np.ndarray:
    """Return coordinates in the tangent space at the matrix whose ``inverse_root`` is ``white``."""
    return upper_triangles(logarithm(white @ matrices @ white))


def principal_axes(matrix: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a covariance's ``most`` largest variances, largest first, and their unit columns."""
    from scipy.linalg import eigh

    leading = max(0, len(matrix) - most), len(matrix) - 1
    values, vectors = eigh(matrix, subset_by_index=leading, check_finite=False)
    return values[::-1].clip(min=0), vectors[:, ::-1]


def upper_triangles(matrices: np.ndarray) -> np.ndarray:
    """Return symmetric matrices as float32 vectors that have the same lengths and angles."""
    rows, columns, weights = _triangle(matrices.shape[-1])
    return matrices[..., rows, columns].astype(np.float32) * weights


@lru_cache
def _triangle(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, columns = np.triu_indices(size)
    return rows, columns, np.where(rows == columns, 1, np.sqrt(2)).astype(np.float32)


def _of_eigenvalues(
    matrices: np.ndarray, function: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices)
    if function is not np.exp:
        # Rounding can take the smallest eigenvalue of a positive definite matrix below zero.
        values = np.maximum(values, 1e-12 * values[..., -1:])
    return (vectors * function(values)[..., None, :]) @ vectors.mT
