"""One fold's sides: which trials train, which validate and which test."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from autobayes.config.profile import UNSTATED, Profile
from autobayes.data.bouts import bouts_of, codes_of
from autobayes.data.design import is_between_people
from autobayes.data.scaling import groups_of
from autobayes.data.trials import Trials, levels_of
from autobayes.files import read_arrays
from autobayes.store import FORMAT_VERSION

# A trial's role in a fold, as ``splits.npz`` numbers it.
COPY, UNUSED, TRAIN, VALIDATION, TEST, REFIT_ONLY = range(-1, 5)
SIDES = {TRAIN: "training", VALIDATION: "validation", TEST: "test"}
# Each costs one more fit of a learner.
INNER_FOLDS = 2


@dataclass(frozen=True)
class Split:
    """Row numbers of the three sides. A trial may be on none.

    A refit also learns from the ``unassigned`` trials, which lay in a gap that it no longer needs.
    If people are kept ``separate``, each has a model of their own, fitted on their rows alone.
    ``person`` is empty, unless some subjects have copies of each other's trials: see ``people``.
    ``profile`` says what kind of signal the training side holds, and so which methods apply.
    """

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    unassigned: np.ndarray = field(default_factory=lambda: np.arange(0))
    person: np.ndarray = field(default_factory=lambda: np.arange(0))
    profile: Profile = UNSTATED
    separate: bool = False

    @property
    def known(self) -> np.ndarray:
        """The training and validation rows, which a refit learns from."""
        return np.unique(np.r_[self.train, self.validation, self.unassigned])

    def among(self, rows: np.ndarray) -> "Split":
        """Return the split of ``trials.take(rows)``, which are one person's."""
        sides = self.train, self.validation, self.test, self.unassigned
        train, validation, test, unassigned = (np.flatnonzero(np.isin(rows, s)) for s in sides)
        return Split(train, validation, test, unassigned, profile=self.profile, separate=True)

    def people(self, trials: Trials) -> np.ndarray:
        """Return each trial's subject. Subjects who share copies of trials have one name."""
        return self.person if len(self.person) else trials.subject

    def inner_folds(self, trials: Trials, n_folds: int) -> list[np.ndarray]:
        """Deal the training people into folds, so that each can be predicted as a new person.

        There are none unless the validation people are new too, nor one that alone has a class.
        A person's own model has few validation trials, so it has folds too: runs of each class's
        bouts, or stretches of its only one.
        """
        trials = trials.unranged()
        if self.separate:
            unit, bouts = np.zeros(len(self.train), dtype=int), bouts_of(trials)
            for own in groups_of(trials.y[self.train]):
                rows = self.train[own]
                rank = codes_of(bouts[rows] if np.ptp(bouts[rows]) else trials.start[rows])
                unit[own] = rank * n_folds // (rank.max() + 1)
            parts = [*np.arange(n_folds)[:, None]]
        else:
            person = self.people(trials)
            names = levels_of(unit := person[self.train])
            if not (names and self.is_unseen(trials, self.validation)):
                return []
            people = np.concatenate(by_class(trials, person, np.array(names)))
            parts = [people[n::n_folds] for n in range(n_folds)]
        folds = (self.train[np.isin(unit, part)] for part in parts)
        return [
            rows
            for rows in folds
            if len(rows) and np.isin(trials.y[rows], trials.y[self.without(rows)]).all()
        ]

    def without(self, rows: np.ndarray) -> np.ndarray:
        """Return the training and validation rows but for ``rows``."""
        return np.setdiff1d(np.r_[self.train, self.validation], rows)

    def refits(
        self, trials: Trials, n_inner_folds: int = INNER_FOLDS
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """List the fits after the first, as the rows to learn from and the rows to predict.

        The last is the one for the test side. Those before it cross-fit the training people.
        """
        inner = [(self.without(rows), rows) for rows in self.inner_folds(trials, n_inner_folds)]
        return [*inner, (self.known, self.test)]

    def is_unseen(self, trials: Trials, rows: np.ndarray) -> bool:
        """Tell whether ``rows`` hold only people who are not on the training side."""
        return not np.isin(trials.subject[rows], trials.subject[self.train]).any()


def read_split(path: Path, fold: int) -> Split:
    """Open one stored fold."""
    arrays = read_arrays(path, FORMAT_VERSION)
    person, separate = arrays.get("person", np.arange(0)), bool(arrays.get("separate"))
    split = as_split(arrays["roles"][fold], person, separate)
    profile = arrays["profiles"][fold] if "profiles" in arrays else "{}"
    return replace(split, profile=Profile.model_validate_json(profile))


def as_split(roles: np.ndarray, person: np.ndarray, separate: bool) -> Split:
    """Return the fold in which each trial has one of these ``roles``."""
    train, validation, test = (np.flatnonzero(roles == side) for side in SIDES)
    unassigned = np.flatnonzero((roles == REFIT_ONLY) | ((roles == UNUSED) & (not len(test))))
    return Split(train, validation, test, unassigned, person, separate=separate)


def by_class(trials: Trials, person: np.ndarray, people: np.ndarray) -> list[np.ndarray]:
    """Group ``people`` by their class, if each has one. Otherwise they stay one group.

    A fold that tests more of one class trains on fewer of it, which pulls its score below chance.
    """
    if not is_between_people(trials.y, trials.subject):
        return [people]
    names, first = np.unique(person, return_index=True)
    labels = trials.y[first[np.searchsorted(names, people)]]
    return [people[labels == label] for label in as_met(trials.y) if label in labels]


def as_met(y: np.ndarray) -> np.ndarray:
    """Return the classes by their first trial. Their names' order must not draw the folds."""
    return y[np.sort(np.unique(y, return_index=True)[1])]
