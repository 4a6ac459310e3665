"""What a score counts, and which of those things are independent of each other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autobayes.data.bouts import bouts_of, progress_of
from autobayes.data.design import is_between_people, pool_by_person
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.evaluation.metrics import accuracy, balanced_accuracy, confusion_by_subject
from autobayes.evaluation.statistics import Estimate, Proportion

_FEWEST_PEOPLE = 3
_STRETCHES = 8


@dataclass(frozen=True)
class Cases:
    """The held-out ``rows`` of each of ``splits``, as the cases that are scored.

    A case is a trial. With one label per person it is a new person, whose trials give one answer.
    """

    trials: Trials
    splits: Sequence[Split]
    rows: Sequence[np.ndarray]

    @classmethod
    def tested(cls, trials: Trials, splits: Sequence[Split]) -> "Cases":
        """Return the cases on the test sides."""
        return cls(trials, splits, [split.test for split in splits])

    @cached_property
    def unseen(self) -> bool:
        """Whether the cases are of people who were not in training."""
        subject = self.trials.subject
        return not np.isin(subject[self.rows[0]], subject[self.learned[0]]).any()

    @cached_property
    def by_person(self) -> bool:
        """Whether a case is a person."""
        return self.unseen and is_between_people(self.trials.y, self.trials.subject)

    @cached_property
    def learned(self) -> list[np.ndarray]:
        """For each fold, the rows that a learner may learn from."""
        return [np.setdiff1d(s.known, rows) for s, rows in zip(self.splits, self.rows, strict=True)]

    @cached_property
    def row(self) -> np.ndarray:
        """Each case's row among the trials. For a person it is their first."""
        if not self.by_person:
            return np.concatenate(self.rows)
        return np.concatenate([r[np.unique(self._who[r], return_index=True)[1]] for r in self.rows])

    @cached_property
    def fold(self) -> np.ndarray:
        """Each case's fold."""
        sizes = [len(np.unique(self._who[r]) if self.by_person else r) for r in self.rows]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def y(self) -> np.ndarray:
        """Each case's class."""
        return self.trials.y[self.row]

    @property
    def chance(self) -> float:
        """The balanced accuracy of guessing, among the classes that are scored."""
        return 1 / len(np.unique(self.y))

    @cached_property
    def over_people(self) -> bool:
        """Whether intervals are over people. One or two known people have theirs over time."""
        return self.unseen or len(np.unique(self.trials.subject[self.row])) >= _FEWEST_PEOPLE

    @cached_property
    def units(self) -> np.ndarray:
        """Number the cases so that those with different numbers are about independent."""
        units = self.splits[0].people(self.trials)[self.row]
        if not self.over_people:
            units = self._stretches()
        return np.unique(units, return_inverse=True)[1]

    def answers(self, posteriors: Iterable[np.ndarray]) -> np.ndarray:
        """Map each fold's posterior on its ``rows`` to one (cases, classes) posterior."""
        pairs = zip(posteriors, self.rows, strict=True)
        return np.concatenate(
            [pool_by_person(p, self._who[rows])[1] if self.by_person else p for p, rows in pairs]
        )

    def counts(self, answers: np.ndarray) -> np.ndarray:
        """Return a confusion matrix for each of the units."""
        return confusion_by_subject(self.y, answers, self.units)[1]

    def accuracy(self, answers: np.ndarray) -> Proportion:
        """Return the share of cases that are right."""
        estimate = Estimate.of(accuracy, self.counts(answers))
        return self.proportion(estimate, len(np.unique(self.row)))

    def balanced_accuracy(self, answers: np.ndarray) -> Proportion:
        """Return the classes' mean recall."""
        sizes = np.unique(self.trials.y[np.unique(self.row)], return_counts=True)[1]
        estimate = Estimate.of(balanced_accuracy, self.counts(answers))
        return self.proportion(estimate, len(sizes) ** 2 / (1 / sizes).sum())

    def proportion(self, estimate: Estimate, n_cases: float) -> Proportion:
        """Give the interval of these folds to a score that is as sure as ``n_cases`` would be."""
        return Proportion(estimate, n_cases, self.chance, cross_validated=len(self.rows) > 1)

    @cached_property
    def _who(self) -> np.ndarray:
        """The rare person who has two labels is a case of each."""
        person = np.unique(self.trials.subject, return_inverse=True)[1]
        return person * len(self.trials.classes) + self.trials.y

    def _stretches(self) -> np.ndarray:
        """Cut each person's cases of each class into stretches of time, between bouts if it can."""
        rows, at = np.unique(self.row, return_inverse=True)
        cell = np.full(len(self.trials), -1)
        cell[rows] = self._who[rows]
        progress, cell = progress_of(self.trials, cell)[rows], cell[rows]
        bout = np.unique(bouts_of(self.trials)[rows], return_inverse=True)[1]
        sizes = np.bincount(bout)[bout]
        whole = np.bincount(cell, 1 / sizes)[cell].round() >= _STRETCHES / 2
        progress[whole] = (np.bincount(bout, progress)[bout] / sizes)[whole]
        return (_STRETCHES * progress).astype(int)[at]
