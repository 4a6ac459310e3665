"""A view's floors, ceilings and scales, from training rows alone."""

from dataclasses import dataclass

import numpy as np

from autobayes.data.scaling import sample_rows

_MOST_ROWS = 2048
_TAIL = 0.01
_MARGIN = 0.25


@dataclass(frozen=True, eq=False)
class ViewScaler:
    """Clips each feature to a little more than its usual range, and standardises it.

    A feature that was constant in training is always 0.
    """

    floor: np.ndarray
    ceiling: np.ndarray
    mean: np.ndarray
    gain: np.ndarray

    @classmethod
    def fit(cls, view: np.ndarray, rows: np.ndarray) -> "ViewScaler":
        """Estimate from a sample of ``rows``."""
        sample = np.sort(np.ascontiguousarray(view[sample_rows(rows, _MOST_ROWS)].T))
        n_rows, features = sample.shape[1], np.arange(len(sample))
        n_flat = np.isneginf(sample).sum(axis=1).clip(max=n_rows - 1)
        tail = ((n_rows - n_flat) * _TAIL).astype(int)
        low, high = sample[features, n_flat + tail], sample[features, -1 - tail]
        # A feature that is rarely set, such as a flag in a table, keeps its whole range.
        rare = low == high
        low[rare], high[rare] = sample[features, n_flat][rare], sample[rare, -1]
        low, high = np.nan_to_num([low, high], neginf=0)
        floor, ceiling = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
        clipped = sample.clip(floor[:, None], ceiling[:, None]).astype(np.float64)
        gain = 1 / np.where(high > low, clipped.std(axis=1), np.inf)
        return cls(floor, ceiling, clipped.mean(axis=1).astype(np.float32), gain.astype(np.float32))

    def __call__(self, view: np.ndarray) -> np.ndarray:
        """Return standardised features."""
        scaled = np.maximum(view, self.floor)
        np.minimum(scaled, self.ceiling, out=scaled)
        scaled -= self.mean
        scaled *= self.gain
        return scaled
