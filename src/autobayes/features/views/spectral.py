"""The views in frequency. Each maps (trials, channels, times) to (trials, features)."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from autobayes.data.covariance import logarithm
from autobayes.features.views.channels import evenly, normalise

# Bands are about equally wide below this frequency, and grow in proportion above it.
_KNEE_HZ = 5.0
_TAPERED = 0.15
# Relative to a channel's mean power. Below it lies little but rounding.
_POWER_FLOOR = 1e-6
_SPECTRUM_WIDTH = 768
_SPECTRUM_BANDS = (6, 64)
_COVARIANCE_WIDTH = 1200
_COVARIANCE_BANDS = (3, 8)
_BLOCK_CHANNELS = (2, 24)
_FEWEST_COVARIANCE_BINS = 8
_COVARIANCE_SHRINKAGE = 0.02
_PEAK_CHANNELS = 12
_PEAK_SHRINKAGE = 1e-3
_PEAK_REACH = 12
_HIGHEST_PEAK_HZ = 64.0
_MOST_PEAKS = 256


def spectrum(x: np.ndarray, sfreq: float | None) -> np.ndarray:
    """Each channel's log amplitude in frequency bands."""
    n_trials, n_chans, n_times = x.shape
    z, amplitude = normalise(x)
    n_bands = max(_SPECTRUM_BANDS[0], min(_SPECTRUM_WIDTH // n_chans, _SPECTRUM_BANDS[1]))
    edges = band_edges(n_times, sfreq, n_bands, 2)
    fourier = np.fft.rfft(z * _taper(n_times))
    power = np.add.reduceat(fourier.real**2 + fourier.imag**2, edges[:-1], axis=2)
    power += _POWER_FLOOR * n_times
    return np.log(np.sqrt(power) * amplitude[..., None]).reshape(n_trials, -1)


def covariance(x: np.ndarray, sfreq: float | None) -> np.ndarray:
    """The matrix logarithm of each band's correlations, with the log powers on its diagonal.

    Unlike the logarithm of the covariance itself, a channel's unit shifts just one feature a band.
    Many channels are cut into blocks of neighbours, which bounds the width and the cost.
    """
    n_trials, n_chans, n_times = x.shape
    z, amplitude = normalise(x)
    blocks, edges = _covariance_design(n_chans, n_times, sfreq)
    parts = np.fft.rfft(z * _taper(n_times)).view(np.float32)
    columns = []
    for block, upper in blocks:
        bands = [parts[:, block, 2 * low : 2 * high] for low, high in pairwise(edges)]
        matrices = np.stack([band @ band.mT for band in bands], axis=1)
        deviation = np.sqrt(_diagonal(matrices) + _POWER_FLOOR * n_times)
        matrices /= deviation[..., None] * deviation[..., None, :]
        logs = logarithm(matrices, _COVARIANCE_SHRINKAGE)
        _diagonal(logs)[...] += 2 * np.log(deviation * amplitude[:, None, block])
        columns.append(logs[..., *upper].reshape(n_trials, -1))
    return np.concatenate(columns, axis=1)


def peaks(x: np.ndarray, sfreq: float | None) -> np.ndarray:
    """At each frequency, the largest share of its neighbourhood's power in any mix of channels."""
    z, _ = normalise(x[:, evenly(x.shape[1], _PEAK_CHANNELS)])
    n_trials, n_chans, n_times = z.shape
    pooling, neighbours = _peak_design(n_chans, n_times, sfreq)
    fourier = np.fft.rfft(z)[..., 1 : len(neighbours) + 1].mT
    parts = np.stack([fourier.real, fourier.imag], axis=3)
    outer = parts @ parts.mT
    around = (neighbours @ outer.reshape(n_trials, len(neighbours), -1)).reshape(outer.shape)
    _diagonal(around)[...] += _PEAK_SHRINKAGE * _diagonal(around) + _POWER_FLOOR * n_times
    shares = parts.mT @ np.linalg.solve(around, parts)
    # The larger eigenvalue of each 2 × 2 matrix.
    cosine, cross, sine = shares[..., 0, 0], shares[..., 0, 1], shares[..., 1, 1]
    largest = (cosine + sine) / 2 + np.hypot((cosine - sine) / 2, cross)
    return np.maximum.reduceat(largest, pooling, axis=1)


@lru_cache
def band_edges(n_times: int, sfreq: float | None, n_bands: int, fewest_bins: int) -> np.ndarray:
    """Cut the Fourier bins above 0 Hz into at most ``n_bands``, of ``fewest_bins`` or more."""
    end = n_times // 2 + 1
    knee = min(end / 8, _KNEE_HZ * n_times / sfreq) if sfreq else end / 8
    edges = [1]
    for n_left in range(n_bands, 1, -1):
        low = edges[-1] + knee
        geometric = round(low * ((end + knee) / low) ** (1 / n_left) - knee)
        edge = max(edges[-1] + fewest_bins, geometric)
        if edge + fewest_bins > end:
            break
        edges.append(edge)
    return np.array([*edges, end])


def _diagonal(matrices: np.ndarray) -> np.ndarray:
    """Return the diagonals, writeable."""
    return np.einsum("...ii->...i", matrices)


@lru_cache
def _taper(n_times: int) -> np.ndarray:
    """Return a Tukey window."""
    position = (np.arange(n_times) + 0.5) / n_times
    ramp = np.minimum(position, 1 - position) / _TAPERED
    return (np.sin(np.pi / 2 * ramp.clip(max=1)) ** 2).astype(np.float32)


@lru_cache
def _covariance_design(
    n_chans: int, n_times: int, sfreq: float | None
) -> tuple[list[tuple[slice, Any]], np.ndarray]:
    """Return each block's channels with its upper triangle, and the bands' edges."""
    affordable = 2 * _COVARIANCE_WIDTH // (_COVARIANCE_BANDS[0] * n_chans)
    n_blocks = -(-n_chans // np.clip(affordable, *_BLOCK_CHANNELS))
    borders = np.arange(n_blocks + 1) * n_chans // n_blocks
    blocks = [(slice(low, high), np.triu_indices(high - low)) for low, high in pairwise(borders)]
    per_band = sum(len(upper[0]) for _, upper in blocks)
    n_bands = int(np.clip(_COVARIANCE_WIDTH // per_band, *_COVARIANCE_BANDS))
    fewest_bins = max(_FEWEST_COVARIANCE_BINS, int(np.diff(borders).max()))
    return blocks, band_edges(n_times, sfreq, n_bands, fewest_bins)


@lru_cache
def _peak_design(n_chans: int, n_times: int, sfreq: float | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the first bin of each feature, and a mask of each bin's neighbours."""
    n_bins = n_times // 2
    if sfreq:
        n_bins = min(n_bins, int(_HIGHEST_PEAK_HZ * n_times / sfreq))
    bins = np.arange(min(n_bins, 4 * _MOST_PEAKS))
    neighbours = np.abs(bins[:, None] - bins) <= max(_PEAK_REACH, 3 * n_chans // 2)
    return bins[evenly(len(bins), _MOST_PEAKS)], neighbours.astype(np.float32)
