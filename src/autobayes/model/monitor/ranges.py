"""Bad signals: channels that are flat, saturated, or far outside the training scale.

Trials are (trials, channels, times), and a table's columns are channels of one sample.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from autobayes.data.design import group_means
from autobayes.model.monitor.sample import Sample

# A limit lies this many times beyond the ordinary range, for a channel and for a whole trial.
_CHANNEL_MARGIN, _TRIAL_MARGIN = 10.0, 5.0
# Or further where people differ widely: this many mean deviations of the logarithm, within a class.
_DEVIATIONS = 3.75
# A column whose logarithm deviates more than this can come near zero by chance.
_STEADY = 0.3
# A table's row of zeros is ordinary unless, by its columns' own zeros, it is less likely than this.
_NEVER = 1e-9
# A channel is saturated if this share of its samples, and this many, lie on its two extremes.
_CLIPPED_SHARE, _CLIPPED_SAMPLES = 0.3, 6
# A signal that spans fewer steps of its converter repeats its extremes without being clipped.
_COARSE_STEPS = 16


class Fault(IntEnum):
    """What is wrong with one channel of one trial. A ``DEAD`` one is flat, or all but flat."""

    NONE = 0
    DEAD = 1
    SATURATED = 2
    OFF_SCALE = 3


@dataclass(frozen=True)
class Ranges:
    """The limits of a good signal. ``levels``, ``offsets`` and ``sizes`` hold a low and a high.

    A level is a signal's standard deviation, or the size of a table's value. ``typical`` is each
    channel's usual one, and 0 if it never varied. A trial's size is the root of its squared levels
    under ``weights``. A channel is saturated if it spans more than ``coarse``, and has more than
    the share ``clipped`` on its extremes.
    """

    typical: np.ndarray
    levels: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    coarse: np.ndarray
    clipped: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, sample: Sample) -> "Ranges":
        """Learn from a sample's trials."""
        steps = np.abs(np.diff(x))
        coarse = _COARSE_STEPS * steps.min(axis=(0, 2), where=steps > 0, initial=np.inf)
        offset, level, at_ends = _measures(x, coarse)
        lowest, highest = -sample.highest(-offset), sample.highest(offset)
        levels, deviation = _limits(level, sample, _CHANNEL_MARGIN)
        if is_table := x.shape[2] == 1:
            levels[0] *= (lowest * highest > 0) & (deviation < _STEADY)
            # Features have long tails, which few rows of many columns do not show.
            levels[1], reach = np.inf, np.ptp(offset, axis=0) * (1 + x.shape[1] / len(x))
            varies = reach > 0
        else:
            reach, varies = highest - lowest + sample.highest(level), sample.highest(level) > 0
        reach *= np.maximum(_CHANNEL_MARGIN, np.exp(2 * deviation))
        offsets = np.where(varies, [lowest - reach, highest + reach], [[-np.inf], [np.inf]])
        levels = np.where(varies, levels, [[0.0], [np.inf]])
        weights = varies / np.where(varies, np.square(level).mean(axis=0), 1)
        sizes = _limits(np.sqrt(level**2 @ weights)[:, None], sample, _TRIAL_MARGIN)[0][:, 0]
        if is_table:
            # The columns have their own upper limits, and a sparse row may be all zero by chance.
            sizes[:] = sizes[0] * ((level[:, varies] == 0).mean(axis=0).prod() < _NEVER), np.inf
        least = max(_CLIPPED_SHARE, _CLIPPED_SAMPLES / x.shape[2])
        clipped = np.maximum(2 * sample.highest(at_ends), least)
        return cls(typical_level(level) * varies, levels, offsets, weights, sizes, coarse, clipped)

    def faults(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a ``Fault`` for each of (trials, channels), and their levels."""
        offset, level, at_ends = _measures(x, self.coarse)
        size = np.sqrt(level**2 @ self.weights)[:, None]
        odd = (level > self.levels[1]) | (offset < self.offsets[0]) | (offset > self.offsets[1])
        faults = Fault.OFF_SCALE.value * (odd | (size < self.sizes[0]) | (size > self.sizes[1]))
        faults[at_ends > self.clipped] = Fault.SATURATED
        faults[level < self.levels[0]] = Fault.DEAD
        return faults, level


def typical_level(level: np.ndarray) -> np.ndarray:
    """Return each column's median over the values above zero, or 0 where it has none."""
    return np.ma.filled(np.ma.median(np.ma.masked_equal(level, 0), axis=0), 0)


def _measures(x: np.ndarray, coarse: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each (trial, channel)'s offset, level, and share of samples on its two extremes."""
    # A stream measures every window, and for one the methods' wrappers cost more than the sums.
    bottom, mean_of = np.minimum.reduce(x, axis=2), np.full(x.shape[2], 1 / x.shape[2])
    # Less its lowest sample, a flat channel is exactly zero, whatever its offset.
    raised = np.subtract(x, bottom[..., None], dtype=np.float64)
    span, mean, squares = np.maximum.reduce(raised, axis=2), raised @ mean_of, raised * raised
    at_ends = (squares == raised * span[..., None]) @ mean_of * (span > coarse)
    offset = mean + bottom
    level = np.sqrt(np.abs(squares @ mean_of - mean * mean)) if x.shape[2] > 1 else np.abs(offset)
    return offset, level, at_ends


def _limits(values: np.ndarray, sample: Sample, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the low and high limit of each column's sizes, and the deviation of their logarithm.

    The low limit is 0 where zeros are ordinary.
    """
    logs = np.ma.log(values)
    centred = (logs - logs.mean(axis=0)).filled(0)
    deviation = np.abs(centred - group_means(centred, sample.y)[sample.y]).mean(axis=0)
    reach = np.maximum(margin, np.exp(_DEVIATIONS * deviation))
    return np.array([-sample.highest(-values) / reach, sample.highest(values) * reach]), deviation
