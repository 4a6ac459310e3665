"""Trials in the order of their real times, and in orders that no experiment's script can help."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autobayes.data.bouts import codes_of, recordings_of
from autobayes.data.trials import Trials

# In steps from one trial to the next. Trials that lie further apart are no neighbours.
LONG_GAP = 20
# Where more of a recording's trials share their onsets, it is several recordings under one name.
_MOST_TIES = 0.25


@dataclass(frozen=True)
class Timeline:
    """Some ``rows``, recording by recording and each in the order of time.

    ``gaps`` has the seconds from the row before to each. It is infinite for the first of a
    recording, and for a row whose time is not known.
    """

    rows: np.ndarray
    gaps: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, recording: np.ndarray, onset: np.ndarray) -> "Timeline":
        """Order ``rows``, which index the other two. No two people may share a ``recording``."""
        codes = codes_of(recording[rows])
        order = np.lexsort((onset[rows], codes))
        rows, codes = rows[order], codes[order]
        gaps = np.diff(onset[rows], prepend=np.nan)
        gaps[changes(codes)] = np.nan
        tied = np.bincount(codes, gaps == 0) > _MOST_TIES * np.bincount(codes)
        return cls(rows, np.where(np.isnan(gaps) | tied[codes], np.inf, gaps))

    @classmethod
    def of_trials(cls, trials: Trials, rows: np.ndarray) -> "Timeline":
        """Order some rows of a study, person by person."""
        onset = np.full(len(trials), np.nan) if trials.onset is None else trials.onset
        return cls.of(rows, codes_of(trials.subject) * len(trials) + recordings_of(trials), onset)

    @classmethod
    def end_to_end(cls, rows: np.ndarray, groups: np.ndarray, step: float) -> "Timeline":
        """Lay ``rows`` out ``step`` apart, as one recording for each run of their ``groups``."""
        return cls(rows, np.where(changes(groups[rows]), np.inf, step))

    @cached_property
    def step(self) -> float:
        """The usual seconds from one trial to the next, or 0 if no trial has a neighbour."""
        known = self.gaps[np.isfinite(self.gaps) & (self.gaps > 0)]
        return float(np.median(known)) if len(known) else 0.0

    @property
    def breaks(self) -> np.ndarray:
        """Mask the rows that start a recording, or follow a long gap."""
        return self.gaps > LONG_GAP * self.step

    def bouts(self, labels: np.ndarray) -> np.ndarray:
        """Number each row's bout from 0. Another label or a break starts one."""
        return np.cumsum(self.breaks | changes(labels[self.rows])) - 1

    def lasting(self, labels: np.ndarray) -> bool:
        """Tell whether the label changes less than half as often as in a random order."""
        own = codes_of(labels[self.rows])
        return bool(2 * changes(own).mean() < 1 - np.square(np.bincount(own) / len(own)).sum())

    def shuffled(self, labels: np.ndarray, groups: np.ndarray, seed: int) -> "Timeline":
        """Return each group's bouts in a random order, end to end. Within a bout, time runs on.

        Labels that do not last are shuffled one by one. Their chance runs would join into bouts.
        """
        bouts = self.bouts(labels) if self.lasting(labels) else np.arange(len(self.rows))
        places = np.random.default_rng(seed).permutation(bouts[-1] + 1)[bouts]
        rows = self.rows[np.lexsort((places, groups[self.rows]))]
        return self.end_to_end(rows, groups, self.step)


def changes(values: np.ndarray) -> np.ndarray:
    """Mask the values that differ from the one before, and the first."""
    return np.r_[True, values[1:] != values[:-1]][: len(values)]
