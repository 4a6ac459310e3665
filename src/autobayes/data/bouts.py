"""Bouts: unbroken runs of one class in one recording of one person.

Trials of one bout share whatever the electrodes, the posture and the hour add to the signal. So
they say less about another bout than about each other.
"""

import numpy as np

from autobayes.data.trials import Trials

# A nuisance of such a name tells the recordings apart where the data comes as one table or array.
RECORDING_NAMES = ("session", "day", "run", "round", "block", "repetition", "recording")


def in_time_order(trials: Trials) -> np.ndarray:
    """Return the rows by time. Recordings follow each other as they are listed."""
    _, first, recording = np.unique(trials.recording, return_index=True, return_inverse=True)
    return np.lexsort((trials.start, first[recording]))


def recordings_of(trials: Trials) -> np.ndarray:
    """Return each trial's recording as a number. Numbers rise in the order of recording."""
    named = [values for name, values in trials.nuisances.items() if name.lower() in RECORDING_NAMES]
    codes = np.zeros(len(trials), dtype=np.int64)
    for column in (trials.subject, trials.recording, *named):
        levels, level = np.unique(column, return_inverse=True)
        codes = np.unique(codes * len(levels) + level, return_inverse=True)[1]
    first = np.unique(codes[in_time_order(trials)], return_index=True)[1]
    return first.argsort().argsort()[codes]


def in_recorded_order(trials: Trials) -> np.ndarray:
    """Return the rows person by person, and each person's in the order of recording."""
    return np.lexsort((trials.start, recordings_of(trials), trials.subject))


def bouts_of(trials: Trials) -> np.ndarray:
    """Return each trial's bout as a number from 0. A person's numbers rise by one with time.

    A pause, or a trial that was dropped, does not end a bout. Another class or recording does.
    """
    rows, bouts = in_recorded_order(trials), np.zeros(len(trials), dtype=np.int64)
    changes = (np.diff(trials.y[rows]) != 0) | (np.diff(recordings_of(trials)[rows]) != 0)
    bouts[rows[1:]] = changes.cumsum()
    return bouts


def rows_by_bout(trials: Trials) -> list[np.ndarray]:
    """Return the rows of each bout in the order of time. Item ``n`` is bout ``n``."""
    rows = in_recorded_order(trials)
    return np.split(rows, np.flatnonzero(np.diff(bouts_of(trials)[rows])) + 1)


def progress_of(trials: Trials, groups: np.ndarray) -> np.ndarray:
    """Return how far each trial lies through its group, such as its bout or person: 0 to 1."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rows = in_recorded_order(trials)
    rows = rows[np.argsort(group[rows], kind="stable")]
    return (rows.argsort() - (sizes.cumsum() - sizes)[group] + 0.5) / sizes[group]
