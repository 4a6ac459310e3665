"""What the monitor's Gaussians see of a trial: the offset and band powers of a few channels.

Unlike a view's features, these can be read back as a channel's level, which fills in a dead one,
and be had for every turn of a ring at once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autobayes.data.scaling import sample_rows
from autobayes.features.views.spectral import band_edges
from autobayes.model.monitor.ranges import typical_level

_MOST_CHANNELS, _MOST_COLUMNS = 16, 64
_BANDS, _TRIALS_FOR_BANDS = 3, 128
# Powers under this share of the usual one are noise of the converter, and count alike.
_FLOOR = 0.01
# The least that a feature is taken to vary: a log power or a standardised column, and an offset
# in usual levels. A live filter moves a window's offset by a part of its level.
_JITTER, _OFFSET_JITTER = 0.1, 0.3


@dataclass(frozen=True)
class BandPowers:
    """Each of ``channels`` gives its offset, and its log power in bands that start at ``edges``.

    A table's column gives its value alone. ``scale`` divides each (channel, kind). It is infinite
    for one that never varied, and the result counts in the least that a feature is taken to vary.
    """

    channels: np.ndarray
    edges: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray) -> "BandPowers":
        """Choose channels at equal steps, and bands as the view ``spectrum`` does."""
        n_chans, n_times = x.shape[1:]
        most = min(n_chans, _MOST_COLUMNS if n_times == 1 else _MOST_CHANNELS)
        channels, edges = np.arange(most) * n_chans // most, np.arange(0)
        if n_times == 1:
            scale = x[:, channels].std(axis=0, dtype=np.float64)
        else:
            x = x[sample_rows(np.arange(len(x)), _TRIALS_FOR_BANDS)][:, channels]
            # Less its first sample, a flat channel has no power at all, whatever its offset.
            x = np.subtract(x, x[..., :1], dtype=np.float64)
            edges = band_edges(n_times, None, _BANDS, 1)[:-1]
            usual = typical_level(_powers(x, edges)[..., 1:])
            scale = np.column_stack([np.sqrt(usual.sum(axis=1)), usual])
        return cls(channels, edges, np.where(scale > 0, scale, np.inf))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return (trials, features) for (trials, channels, times)."""
        return self._scaled(_powers(x[:, self.channels], self.edges))

    def of_each_turn(self, window: np.ndarray) -> np.ndarray:
        """Return (turns, features). Row k is for ``np.roll(window, -k, axis=0)``."""
        turned = self.channels + np.arange(len(window))[:, None]
        return self._scaled(_powers(window, self.edges).take(turned, axis=0, mode="wrap"))

    def offset_and_level(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (trials, channels) means and standard deviations that features stand for."""
        kinds = features.reshape(-1, *self.scale.shape)
        scale = np.where(np.isinf(self.scale), 0, self.scale)
        powers = (np.exp(_JITTER * kinds[..., 1:]) - _FLOOR).clip(min=0) * scale[:, 1:]
        return _OFFSET_JITTER * kinds[..., 0] * scale[:, 0], np.sqrt(powers.sum(axis=2))

    def _scaled(self, powers: np.ndarray) -> np.ndarray:
        kinds = powers / self.scale
        kinds[..., 1:] = np.log(kinds[..., 1:] + _FLOOR)
        kinds /= self._jitter
        return kinds.reshape(len(kinds), -1)

    @cached_property
    def _jitter(self) -> np.ndarray:
        n_bands = len(self.edges)
        return np.array([_OFFSET_JITTER if n_bands else _JITTER, *[_JITTER] * n_bands])


def _powers(x: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Replace the axis of time with the mean, and the power in each band."""
    if not len(edges):
        return x.astype(np.float64)
    transform = np.fft.rfft(x.astype(np.float64), norm="forward")
    powers = 2 * np.add.reduceat(np.abs(transform) ** 2, edges, axis=-1)
    return np.concatenate([transform[..., :1].real, powers], axis=-1)
