"""The training trials that a monitor learns from."""

from dataclasses import dataclass

import numpy as np

from autobayes.data.bouts import in_time_order
from autobayes.data.trials import Trials

_MOST_PEOPLE = 60
_MOST_TRIALS = 8000
_MOST_VALUES = 2**23
_FEWEST_PER_CELL = 4
_FEWEST_PEOPLE = 3
_BLOCKS = 4
# One person with a broken sensor must not widen what counts as ordinary.
_ODD_PEOPLE = 0.1


@dataclass(frozen=True)
class Sample:
    """``rows`` of a study, in time order, with their classes ``y`` and their ``person``, numbered.

    A ``unit`` is held out whole: a person or, with under three people, a block of time.
    """

    rows: np.ndarray
    y: np.ndarray
    person: np.ndarray
    unit: np.ndarray
    n_classes: int

    @classmethod
    def draw(cls, trials: Trials, rows: np.ndarray) -> "Sample":
        """Take a bounded number of ``rows``, at equal steps within each person's each class."""
        in_time = in_time_order(trials)
        rows = in_time[np.isin(in_time, rows)]
        person = np.unique(trials.subject[rows], return_inverse=True)[1]
        n_classes, n_people = len(trials.classes), person.max() + 1
        cells = groups_of(person * n_classes + trials.y[rows])
        budget = min(_MOST_TRIALS, _MOST_VALUES // trials.x[0].size)
        if len(rows) > budget:
            most_cells = max(_MOST_PEOPLE * n_classes, budget // 16)
            if len(cells) > most_cells:
                people = np.random.default_rng(0).permutation(n_people)
                kept = people[: n_people * most_cells // len(cells)]
                cells = [cell for cell in cells if person[cell[0]] in kept]
            each = max(_FEWEST_PER_CELL, budget // len(cells))
            cells = [c[np.linspace(0, len(c) - 1, min(each, len(c))).astype(int)] for c in cells]
        unit = person.copy()
        if n_people < _FEWEST_PEOPLE:
            for cell in cells:
                unit[cell] = np.arange(len(cell)) * _BLOCKS // len(cell)
        taken = np.sort(np.concatenate(cells))
        return cls(rows[taken], trials.y[rows[taken]], person[taken], unit[taken], n_classes)

    def take(self, kept: np.ndarray) -> "Sample":
        """Return the trials that a mask selects."""
        return Sample(
            self.rows[kept], self.y[kept], self.person[kept], self.unit[kept], self.n_classes
        )

    def highest(self, values: np.ndarray) -> np.ndarray:
        """Return the top of each column's ordinary range: what nine in ten people stay under.

        That is taken for each class, and the highest counts. NaN is skipped.
        """
        cells = groups_of(self.unit * self.n_classes + self.y)
        tops = np.stack([np.fmax.reduce(values[cell], initial=-np.inf) for cell in cells])
        classes = groups_of(self.y[[cell[0] for cell in cells]])
        usual = (np.sort(tops[rows], axis=0)[-1 - int(_ODD_PEOPLE * len(rows))] for rows in classes)
        return np.max(list(usual), axis=0)


def groups_of(codes: np.ndarray) -> list[np.ndarray]:
    """Return the positions of each distinct code, in their own order."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
