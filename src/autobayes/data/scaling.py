"""Standardisation, estimated on training trials alone, and ways to take less of the trials."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from autobayes.data.trials import Trials

WAVE_BINS = 15
_CHUNK_VALUES = 2**22


@dataclass(frozen=True)
class Scaler:
    """A mean and a deviation per feature or channel, or one pair for an image."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def fit(cls, trials: Trials, rows: np.ndarray) -> "Scaler":
        """Estimate from ``rows``, a chunk at a time, so that mapped trials stay on disk."""
        axes = {"table": (0,), "signal": (0, 2), "image": (0, 1, 2)}[trials.kind]

        def average(offset: np.ndarray | float, power: int) -> np.ndarray:
            sums = (
                ((trials.x[chunk].astype(np.float64) - offset) ** power).mean(axes, keepdims=True)
                * len(chunk)
                for chunk in chunks(rows, trials.x[0].size)
            )
            return np.sum(list(sums), axis=0) / len(rows)

        mean = average(0.0, 1)
        deviation = np.sqrt(average(mean, 2))
        flat = deviation <= 1e-7 * np.abs(mean)
        return cls(mean.astype(np.float32), np.where(flat, 1, deviation).astype(np.float32))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return standardised trials."""
        scaled = x - self.mean
        scaled /= self.deviation
        return scaled


def chunks(
    rows: np.ndarray, values_per_row: int, most: int = _CHUNK_VALUES
) -> Iterator[np.ndarray]:
    """Yield consecutive pieces of ``rows`` that hold about ``most`` values each."""
    size = max(1, most // values_per_row)
    for first in range(0, len(rows), size):
        yield rows[first : first + size]


def sample_rows(rows: np.ndarray, most: int) -> np.ndarray:
    """Return up to ``most`` of ``rows``. Equal steps could fall in with a cycle of classes."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def bin_means(x: np.ndarray, n_bins: np.ndarray | int) -> np.ndarray:
    """Return each channel's mean in the first time bin, then in the second, and so on."""
    means = x.reshape(-1, x.shape[2]) @ _bins(x.shape[2], min(int(n_bins), x.shape[2]))
    return means.reshape(*x.shape[:2], -1).mT.reshape(len(x), -1)


@cache
def _bins(n_times: int, n_bins: int) -> np.ndarray:
    """Return the (times, bins) matrix that averages. The first bins take the samples left over."""
    sizes = n_times // n_bins + (np.arange(n_bins) < n_times % n_bins)
    return np.repeat(np.diag(1 / sizes), sizes, axis=0).astype(np.float32)


def groups_of(values: np.ndarray) -> list[np.ndarray]:
    """Return the positions of each distinct value, in their own order."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.flatnonzero(values[order[1:]] != values[order[:-1]]) + 1)


def sample_groups(
    order: np.ndarray, rows: np.ndarray, group: np.ndarray, most_groups: int, most_each: int
) -> np.ndarray:
    """Return some of ``rows`` from each of some groups. ``order`` lists all rows as they come."""
    rows = order[np.isin(order, rows)]
    groups = groups_of(group[rows])
    drawn = (groups[n] for n in sample_rows(np.arange(len(groups)), most_groups))
    return rows[np.sort(np.concatenate([sample_rows(own, most_each) for own in drawn]))]
