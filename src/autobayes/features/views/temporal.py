"""The views in time. Each maps (trials, channels, times) to (trials, features)."""

from functools import lru_cache

import numpy as np

from autobayes.features.views.channels import centre, nonzero, normalise, time_mean

_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_WAVE_WIDTH = 1024
_WAVE_BINS = (8, 64)
_TAPS = 9
_N_DILATIONS = 6
_KERNELS_PER_DILATION = 32
_KERNEL_CHANNELS = 12
_MOST_MIXED = 4
# A kernel is applied at up to this many positions, whose count fits a byte.
_MOST_POSITIONS = 128


def stats(x: np.ndarray, sfreq: float | None) -> np.ndarray:
    """Per channel: mean, quantiles, log amplitudes and line lengths, crossings and moments."""
    z, amplitude = normalise(x)
    slope = z[..., 1:] - z[..., :-1]
    bend = slope[..., 1:] - slope[..., :-1]
    square = z * z
    variance = nonzero(time_mean(square))
    ranks = np.rint(_QUANTILES * (x.shape[2] - 1)).astype(int)
    sizes = [np.sqrt(variance), time_mean(np.abs(slope)), time_mean(np.abs(bend))]
    columns = [
        time_mean(x),
        *np.sort(x)[..., ranks].transpose(2, 0, 1),
        np.log(amplitude),
        *np.log(amplitude * np.array(sizes)),
        amplitude / nonzero(amplitude.sum(axis=1, keepdims=True)),
        _crossings(z),
        _crossings(slope),
        time_mean(square * z) / variance**1.5,
        np.log(time_mean(square * square) / variance**2),
    ]
    return np.concatenate(columns, axis=1)


def waves(x: np.ndarray, sfreq: float | None) -> np.ndarray:
    """Each channel's means in time bins."""
    n_trials, n_chans, n_times = x.shape
    n_bins = min(n_times // 2, max(_WAVE_BINS[0], min(_WAVE_WIDTH // n_chans, _WAVE_BINS[1])))
    edges = np.arange(n_bins + 1) * n_times // n_bins
    sums = np.add.reduceat(x, edges[:-1], axis=2)
    return (sums / np.diff(edges).astype(np.float32)).reshape(n_trials, -1)


def kernels(x: np.ndarray, sfreq: float | None) -> np.ndarray:
    """Random dilated kernels over mixes of channels, after MiniRocket (Dempster et al. 2021).

    Each gives its share of positive values and its amplitude, both relative to the trial's and as
    a logarithm. MiniRocket's biases would have to be fitted, so the amplitudes stand in for them.
    """
    centred = centre(x).reshape(len(x), -1)
    amplitude = time_mean(np.abs(centred))[:, None]
    centred /= nonzero(amplitude)
    positive, power = [], []
    for samples, weights in _kernel_bank(*x.shape[1:]):
        response = centred.take(samples, axis=1) @ weights
        n_positions = np.float32(len(samples))
        positive.append(np.einsum("ntk->nk", (response > 0).view(np.uint8)) / n_positions)
        power.append(np.einsum("ntk,ntk->nk", response, response) / n_positions)
    relative = np.sqrt(np.concatenate(power, axis=1))
    return np.concatenate([*positive, relative, np.log(relative * amplitude)], axis=1)


def _crossings(x: np.ndarray) -> np.ndarray:
    return time_mean((x[..., 1:] * x[..., :-1] < 0).astype(np.float32))


@lru_cache
def _kernel_bank(n_chans: int, n_times: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return, for each dilation, the flat samples under each position, and the kernels."""
    # Stored models rely on these draws, and NumPy keeps only RandomState's the same for good.
    rng = np.random.RandomState(0)
    widest = max(1, (n_times - 1) // 12)
    dilations = np.geomspace(1, widest, _N_DILATIONS).round().astype(int)
    count = _KERNELS_PER_DILATION
    bank = []
    for dilation in dilations:
        picks = rng.permutation(n_chans)[:_KERNEL_CHANNELS]
        shapes = rng.normal(size=(_TAPS, count))
        shapes -= shapes.mean(axis=0) * (rng.random_sample(count) < 0.8)
        mixes = rng.normal(size=(len(picks), count))
        order = rng.random_sample(mixes.shape).argsort(axis=0)
        mixes *= order < rng.randint(1, _MOST_MIXED + 1, count)
        weights = (mixes[:, None] * shapes).reshape(-1, count)
        n_starts = n_times - (_TAPS - 1) * dilation
        starts = np.sort(rng.permutation(n_starts)[:_MOST_POSITIONS])
        offsets = (picks[:, None] * n_times + np.arange(_TAPS) * dilation).ravel()
        weights /= np.linalg.norm(weights, axis=0)
        bank.append((starts[:, None] + offsets, weights.astype(np.float32)))
    return bank
