"""Bad signals: channels that are flat, saturated, or far outside the training scale."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from autobayes.model.monitor.sample import Sample, groups_of

# A limit lies this many times beyond the ordinary range, for a channel and for a whole trial.
_CHANNEL_MARGIN, _TRIAL_MARGIN = 10.0, 5.0
# Or further where people differ widely: this many deviations of the logarithm, within a class.
_DEVIATIONS = 3.0
# A column whose logarithm varies more than this can come near zero by chance.
_STEADY = 0.4
# A table's row of zeros is ordinary unless, by its columns' own zeros, it is less likely than this.
_NEVER = 1e-9
# A signal that spans fewer steps of its converter repeats its extremes without being clipped.
_COARSE_STEPS = 16
_CLIPPED_SHARE, _CLIPPED_SAMPLES = 0.3, 6
_TRIALS_FOR_STEPS = 64


class Fault(IntEnum):
    """What is wrong with one channel of one trial. A ``DEAD`` one is flat, or all but flat."""

    NONE = 0
    DEAD = 1
    SATURATED = 2
    OFF_SCALE = 3


@dataclass(frozen=True)
class Measures:
    """(trials, channels) arrays. A table's columns are channels of one sample.

    ``level`` is a signal's standard deviation, or the size of a table's value. ``span`` runs from
    the lowest sample to the highest, and ``at_ends`` is the share of the samples that lie on those.
    """

    offset: np.ndarray
    level: np.ndarray
    span: np.ndarray
    at_ends: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray) -> "Measures":
        """Measure (trials, channels, times)."""
        n_times = x.shape[2]
        if n_times == 1:
            value = x[..., 0].astype(np.float64)
            return cls(value, np.abs(value), np.zeros_like(value), np.zeros_like(value))
        # A stream measures every window, and for one the number of calls is all that costs.
        raised, ones = x.astype(np.float64), np.empty(n_times)
        ones.fill(1 / n_times)
        bottom = np.minimum.reduce(raised, axis=2)
        # Less its lowest sample, a flat channel is exactly zero, whatever its offset.
        raised -= bottom[..., None]
        span, mean, squares = np.maximum.reduce(raised, axis=2), raised @ ones, raised * raised
        at_ends = (squares == raised * span[..., None]) @ ones
        return cls(mean + bottom, np.sqrt(np.abs(squares @ ones - mean * mean)), span, at_ends)


@dataclass(frozen=True)
class Ranges:
    """The limits of a good signal. ``levels``, ``offsets`` and ``sizes`` hold a low and a high.

    ``typical`` is each channel's usual level, and 0 for one that never varied. A trial's two sizes
    are the root mean square of its levels, and of its values, over the channels under ``weights``.
    A channel is saturated if it spans more than ``coarse``, and has ``clipped`` at its ends.
    """

    typical: np.ndarray
    levels: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    coarse: np.ndarray
    clipped: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, measures: Measures, sample: Sample) -> "Ranges":
        """Learn from a sample's (trials, channels, times), which ``measures`` describes."""
        is_table, level, offset = x.shape[2] == 1, measures.level, measures.offset
        lowest, highest = -sample.highest(-offset), sample.highest(offset)
        varies = np.ptp(offset, axis=0) > 0 if is_table else sample.highest(level) > 0
        typical = typical_level(level) * varies
        levels, deviation = _limits(level, sample, _CHANNEL_MARGIN)
        if is_table:
            levels[0] *= (lowest * highest > 0) & (deviation < _STEADY)
            # Features have long tails, which few rows of many columns do not show.
            levels[1], reach = np.inf, np.ptp(offset, axis=0) * (1 + x.shape[1] / len(x))
        else:
            reach = highest - lowest + sample.highest(level)
        reach = reach * np.maximum(_CHANNEL_MARGIN, np.exp(2 * deviation))
        offsets = np.stack([lowest - reach, highest + reach])
        levels[:, ~varies], offsets[:, ~varies] = [[0], [np.inf]], [[-np.inf], [np.inf]]

        squares = _squares(measures)
        usual = np.maximum(np.quantile(squares, 0.9, axis=0), squares.mean(axis=0))
        weights = np.divide(1, usual, out=np.zeros_like(usual), where=varies & (usual > 0))
        sizes = _limits(_sizes(squares, weights), sample, _TRIAL_MARGIN)[0]
        if is_table:
            sizes[0] *= (level[:, varies] == 0).mean(axis=0).prod() < _NEVER
            sizes[1] = np.inf  # One long tail would pass it, and the columns have their limits.

        steps = np.abs(np.diff(x[:: len(x) // _TRIALS_FOR_STEPS + 1].astype(np.float64)))
        coarse = _COARSE_STEPS * steps.min(axis=(0, 2), where=steps > 0, initial=np.inf)
        at_ends = sample.highest(measures.at_ends * (measures.span > coarse))
        clipped = np.maximum(2 * at_ends, max(_CLIPPED_SHARE, _CLIPPED_SAMPLES / x.shape[2]))
        return cls(typical, levels, offsets, weights, sizes, coarse, clipped)

    def faults(self, measures: Measures) -> np.ndarray:
        """Return a ``Fault`` for each of (trials, channels)."""
        level, offset = measures.level, measures.offset
        sizes, (low, high) = _sizes(_squares(measures), self.weights), self._bounds
        values = np.concatenate([level, offset, sizes, measures.at_ends], axis=1)
        faults = np.zeros(level.shape, dtype=np.int8)
        if not np.count_nonzero(outside := (values < low) | (values > high)):
            return faults
        odd_level, odd_offset, odd_size, tied = np.split(
            outside, np.cumsum([level.shape[1], level.shape[1], 2]), axis=1
        )
        faults[odd_level | odd_offset | odd_size.any(axis=1, keepdims=True)] = Fault.OFF_SCALE
        faults[tied & (measures.span > self.coarse)] = Fault.SATURATED
        faults[level < self.levels[0]] = Fault.DEAD
        return faults

    @cached_property
    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        ties = np.stack([np.zeros_like(self.clipped), self.clipped])
        low, high = np.hstack([self.levels, self.offsets, self.sizes, ties])
        return low, high


def typical_level(level: np.ndarray) -> np.ndarray:
    """Return each column's median over the values above zero, or 0 where it has none."""
    n_zeros = (level == 0).sum(axis=0)
    middle = np.minimum((len(level) + n_zeros) // 2, len(level) - 1)
    return np.take_along_axis(np.sort(level, axis=0), middle[None], axis=0)[0]


def _squares(measures: Measures) -> np.ndarray:
    """Return (trials, 2, channels): the squared level, and that with the squared offset."""
    squares = measures.level * measures.level
    both = np.concatenate([squares, squares + measures.offset * measures.offset], axis=1)
    return both.reshape(len(both), 2, -1)


def _sizes(squares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(squares, weights))


def _limits(values: np.ndarray, sample: Sample, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the low and high limit of each column's sizes, and the deviation of their logarithm.

    The low limit is 0 where zeros are ordinary, which is where several units have some.
    """
    logs = np.log(np.where(values > 0, values, np.nan))
    filled = np.log(np.where(values > 0, values, typical_level(values) + (values.max(axis=0) == 0)))
    for rows in groups_of(sample.y):
        filled[rows] -= filled[rows].mean(axis=0)
    # For a Gaussian this is the standard deviation, and a few wild trials move it less.
    deviation = np.sqrt(np.pi / 2) * np.abs(filled).mean(axis=0)
    reach = np.maximum(np.log(margin), _DEVIATIONS * deviation)
    with np.errstate(over="ignore"):
        limits = np.exp([-sample.highest(-logs) - reach, sample.highest(logs) + reach])
    units = groups_of(sample.unit)
    with_zeros = np.sum([(values[rows] == 0).any(axis=0) for rows in units], axis=0)
    ordinary = with_zeros >= min(len(units), max(2, len(units) / 10))
    limits[0, ordinary | np.isinf(limits[0])] = 0
    return limits, deviation
