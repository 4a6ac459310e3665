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
    return np.lexsort((trials.start, _by_first_row(trials.recording)))


def recordings_of(trials: Trials) -> np.ndarray:
    """Return each trial's recording as a number. Numbers rise in the order of recording."""
    named = [values for name, values in trials.nuisances.items() if name.lower() in RECORDING_NAMES]
    codes = _by_first_row(trials.subject)
    for column in (trials.recording, *named):
        codes = _by_first_row(codes * len(trials) + _by_first_row(column))
    rows = in_time_order(trials)
    codes[rows] = _by_first_row(codes[rows])
    return codes


def in_recorded_order(trials: Trials) -> np.ndarray:
    """Return the rows person by person, and each person's in the order of recording."""
    return np.lexsort((trials.start, recordings_of(trials), codes_of(trials.subject)))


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
    group, rows = codes_of(groups), in_recorded_order(trials)
    sizes = np.bincount(group)
    rows = rows[np.argsort(group[rows], kind="stable")]
    return (rows.argsort() - (sizes.cumsum() - sizes)[group] + 0.5) / sizes[group]


def _by_first_row(column: np.ndarray) -> np.ndarray:
    """Number the values from 0, in the order in which they first appear."""
    numbers = codes_of(column)
    return np.unique(numbers, return_index=True)[1].argsort().argsort()[numbers]


def codes_of(column: np.ndarray) -> np.ndarray:
    """Return each value's place among the sorted values. Only the first of each run is sorted."""
    starts = np.flatnonzero(np.r_[True, column[1:] != column[:-1]][: len(column)])
    places = np.unique(column[starts], return_inverse=True)[1]
    return np.repeat(places, np.diff(starts, append=len(column)))
