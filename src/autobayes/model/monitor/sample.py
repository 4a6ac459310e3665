"""The training trials that a monitor learns from."""

from dataclasses import dataclass

import numpy as np

from autobayes.data.bouts import codes_of, in_time_order, progress_of
from autobayes.data.scaling import groups_of, sample_groups
from autobayes.data.trials import Trials

_MOST_TRIALS, _MOST_VALUES = 8000, 2**23
# However large the trials are, it takes this many of a class from each of this many people.
_FEWEST_PER_CELL, _FEWEST_PEOPLE = 4, 60
_BLOCKS = 4
# One person in this many may have a broken sensor, which must not widen what counts as ordinary.
_ODD_ONE_IN = 10


@dataclass(frozen=True)
class Sample:
    """``rows`` of a study, in time order, with their classes ``y`` and their ``person``, numbered.

    A ``unit`` is held out whole: a person or, with one or two people, a block of time.
    """

    rows: np.ndarray
    y: np.ndarray
    person: np.ndarray
    unit: np.ndarray
    n_classes: int

    @classmethod
    def draw(cls, trials: Trials, rows: np.ndarray) -> "Sample":
        """Take a bounded number of ``rows``, alike from each person's each class."""
        n_classes, person = len(trials.classes), codes_of(trials.subject)
        cell = person * n_classes + trials.y
        budget = min(_MOST_TRIALS, _MOST_VALUES // trials.x[0].size)
        most = max(_FEWEST_PEOPLE * n_classes, budget // _FEWEST_PER_CELL)
        each = max(_FEWEST_PER_CELL, budget // len(np.unique(cell[rows])))
        rows = sample_groups(in_time_order(trials), rows, cell, most, each)
        unit = codes_of(person[rows])
        if unit.max() < 2:
            unit = (_BLOCKS * progress_of(trials, cell)[rows]).astype(int)
        return cls(rows, trials.y[rows], person[rows], unit, n_classes)

    def highest(self, values: np.ndarray) -> np.ndarray:
        """Return the top of each column's ordinary range: what nine in ten people stay under.

        That is taken for each class, and the highest counts. NaN is skipped.
        """
        usual = []
        for rows in groups_of(self.y):
            cells = groups_of(self.unit[rows])
            tops = [np.fmax.reduce(values[rows[cell]], initial=-np.inf) for cell in cells]
            usual.append(np.sort(tops, axis=0)[-1 - len(tops) // _ODD_ONE_IN])
        return np.max(usual, axis=0)
