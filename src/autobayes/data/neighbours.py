"""Trials that overlap, or lie close in time. They are near copies, and must share a side."""

import math

import numpy as np

from autobayes.data.trials import Trials

# Windows that merely touch must not count as overlapping through rounding.
_TOLERANCE = 1e-6


def overlap_groups(trials: Trials) -> np.ndarray:
    """Number the trials so that those joined by a chain of overlapping windows share a number."""
    groups = np.zeros(len(trials), dtype=np.int64)
    group, recording, reach = -1, None, -math.inf
    for row in np.lexsort((trials.start, trials.recording)):
        if trials.recording[row] != recording or trials.start[row] >= reach - _TOLERANCE:
            group, recording, reach = group + 1, trials.recording[row], -math.inf
        groups[row], reach = group, max(reach, trials.end[row])
    return groups


def near(trials: Trials, marked: np.ndarray, gap: float) -> np.ndarray:
    """Mask the trials that come within ``gap`` seconds of a marked one in their recording."""
    _, recording = np.unique(trials.recording, return_inverse=True)
    close = np.zeros(len(trials), dtype=bool)
    for number in np.unique(recording[marked]):
        rows = np.flatnonzero(recording == number)
        starts, ends = (np.sort(edge[rows[marked[rows]]]) for edge in (trials.start, trials.end))
        begun = np.searchsorted(starts, trials.end[rows] + gap - _TOLERANCE)
        over = np.searchsorted(ends, trials.start[rows] - gap + _TOLERANCE, side="right")
        close[rows] = begun > over
    return close
