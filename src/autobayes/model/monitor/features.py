"""What the monitor's Gaussians see of a trial: a few numbers for each of a few channels."""

from dataclasses import dataclass

import numpy as np

from autobayes.model.monitor.ranges import typical_level

_MOST_CHANNELS = 16
_MOST_COLUMNS = 64
_BANDS = 3
_SHORTEST_FOR_BANDS = 12
_TRIALS_FOR_BANDS = 128
# Powers under this share of the usual one are noise of the converter, and count alike.
_FLOOR = 0.01
# The least that a feature is taken to vary: a log power or a standardised column, and an offset
# in usual levels. A live filter moves a window's offset by a part of its level.
_JITTER, _OFFSET_JITTER = 0.1, 0.3


@dataclass(frozen=True)
class Features:
    """Each of ``channels`` gives its offset, and its log power in bands that start at ``edges``.

    A table's column gives its value alone. ``scale`` divides each (channel, kind). It is infinite
    for one that never varied, and the result counts in the least that a feature is taken to vary.
    """

    channels: np.ndarray
    edges: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray) -> "Features":
        """Choose channels at equal steps, and bands with equal shares of the amplitude spectrum."""
        n_chans, n_times = x.shape[1:]
        most = _MOST_COLUMNS if n_times == 1 else _MOST_CHANNELS
        channels = np.arange(min(n_chans, most)) * n_chans // min(n_chans, most)
        if n_times == 1:
            scale = x[:, channels].std(axis=0, dtype=np.float64)
            return cls(channels, np.arange(0), np.where(scale > 0, scale, np.inf))
        x = x[:: len(x) // _TRIALS_FOR_BANDS + 1, channels]
        amplitude = np.sqrt(_spectrum(x)[..., 1:])
        shares = (amplitude / (amplitude.sum(axis=2, keepdims=True) + 1e-300)).sum(axis=(0, 1))
        n_bands = _BANDS if n_times >= _SHORTEST_FOR_BANDS else 1
        starts = np.arange(n_bands) / n_bands * shares.sum()
        edges = np.unique(1 + np.searchsorted(shares.cumsum(), starts))
        powers = _powers(x, edges)[..., 1:]
        usual = typical_level(powers.reshape(len(x), -1)).reshape(powers.shape[1:])
        scale = np.column_stack([np.sqrt(usual.sum(axis=1)), usual])
        return cls(channels, edges, np.where(scale > 0, scale, np.inf))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return (trials, features) for (trials, channels, times)."""
        return self._scaled(_powers(x[:, self.channels], self.edges))

    def of_each_turn(self, window: np.ndarray) -> np.ndarray:
        """Return (turns, features). Row k is for ``np.roll(window, -k, axis=0)``."""
        turned = (np.arange(len(window))[:, None] + self.channels) % len(window)
        return self._scaled(_powers(window, self.edges)[turned])

    def offset_and_level(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (trials, channels) means and standard deviations that features stand for."""
        kinds = features.reshape(-1, *self.scale.shape)
        scale = np.where(np.isinf(self.scale), 0, self.scale)
        powers = (np.exp(_JITTER * kinds[..., 1:]) - _FLOOR).clip(min=0) * scale[:, 1:]
        return _OFFSET_JITTER * kinds[..., 0] * scale[:, 0], np.sqrt(powers.sum(axis=2))

    def _scaled(self, powers: np.ndarray) -> np.ndarray:
        kinds = powers / self.scale
        kinds[..., 0] /= _OFFSET_JITTER if len(self.edges) else _JITTER
        kinds[..., 1:] = np.log(kinds[..., 1:] + _FLOOR) / _JITTER
        return kinds.reshape(len(kinds), -1)


def _spectrum(x: np.ndarray) -> np.ndarray:
    """Return powers whose sum, past the first, is about the variance."""
    transform = np.fft.rfft(np.subtract(x, x[..., :1], dtype=np.float64), norm="forward")
    return 2 * (transform.real**2 + transform.imag**2)


def _powers(x: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Replace the axis of time with the mean, and the power in each band."""
    powers = np.empty((*x.shape[:-1], 1 + len(edges)))
    powers[..., 0] = np.add.reduce(x, axis=-1, dtype=np.float64) / x.shape[-1]
    if len(edges):
        powers[..., 1:] = np.add.reduceat(_spectrum(x), edges, axis=-1)
    return powers
