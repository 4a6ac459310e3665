"""What a score counts, and which of those things are independent of each other.

Everything here works on predictions in memory: ``Cases.answers`` gathers the folds' posteriors, and
``Cases.score`` gives them a score with its interval.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autobayes.data.bouts import bouts_of, codes_of, progress_of
from autobayes.data.design import is_between_people, pool_by_person
from autobayes.data.scaling import groups_of
from autobayes.data.selection import class_balance
from autobayes.data.splits import Split
from autobayes.data.target import Measurement, Metric, Target
from autobayes.data.trials import Trials
from autobayes.evaluation.statistics import Error, Estimate, Proportion, mean_of_groups, tabulate

_FEWEST_PEOPLE = 3
_STRETCHES = 8


@dataclass(frozen=True)
class Cases:
    """The held-out ``rows`` of each of ``splits``, as the cases that are scored.

    A case is a trial. With one label per person it is a new person, whose trials give one answer,
    unless ``single_trials`` are asked for. If the decoder was ``fitted_elsewhere``, on another
    study, the folds serve the controls alone.
    """

    trials: Trials
    splits: Sequence[Split]
    rows: Sequence[np.ndarray]
    single_trials: bool = False
    fitted_elsewhere: bool = False

    @classmethod
    def of(cls, trials: Trials, splits: Sequence[Split], side: str = "test") -> "Cases":
        """Return the cases on the splits' ``test`` or ``validation`` sides."""
        return cls(trials, splits, [getattr(split, side) for split in splits])

    @cached_property
    def target(self) -> Target:
        """What is predicted. Each fold has a target of its own, which ``answers`` applies."""
        return Target.of(self.trials)

    @cached_property
    def person(self) -> np.ndarray:
        """Each trial's subject, as a number."""
        return codes_of(self.trials.subject)

    @cached_property
    def unseen(self) -> bool:
        """Whether the cases are of people who were not in training."""
        return not self.share_seen(self.person)

    @property
    def separate(self) -> bool:
        """Whether each person has a model of their own, as each control then has."""
        return any(split.separate for split in self.splits)

    @cached_property
    def by_person(self) -> bool:
        """Whether a case is a person."""
        y, subject = self.trials.labels, self.trials.subject
        return not self.single_trials and is_between_people(y, subject) and self.unseen

    @cached_property
    def learned(self) -> list[np.ndarray]:
        """For each fold, the rows that a learner may learn from."""
        return [np.setdiff1d(s.known, rows) for s, rows in zip(self.splits, self.rows, strict=True)]

    @cached_property
    def row(self) -> np.ndarray:
        """Each case's row among the trials. For a person it is their first."""
        return np.concatenate(self._rows_by_fold)

    @cached_property
    def fold(self) -> np.ndarray:
        """Each case's fold."""
        return np.repeat(range(len(self.rows)), list(map(len, self._rows_by_fold)))

    @cached_property
    def y(self) -> np.ndarray:
        """Each case's label."""
        return self.trials.labels[self.row]

    @cached_property
    def chance(self) -> float:
        """The score of guessing: a class at random, or a measurement's training median."""
        if self._medians is None:
            return 1 / len(np.unique(self.y))
        return self.score(self._medians).value

    @cached_property
    def repeats(self) -> float:
        """How often a case is scored, on average. Repeats add no evidence."""
        return len(self.row) / len(np.unique(self.row))

    @cached_property
    def over_people(self) -> bool:
        """Whether intervals are over people. One or two known people have theirs over time."""
        many = len(np.unique(self.person[self.row])) >= _FEWEST_PEOPLE
        return many or (self.unseen and not self.fitted_elsewhere)

    @cached_property
    def units(self) -> np.ndarray:
        """Number the cases so that those with different numbers are about independent."""
        people = self.splits[0].people(self.trials)
        return codes_of(people[self.row] if self.over_people else self._stretches())

    def share_seen(self, values: np.ndarray) -> float:
        """Return the share of held-out trials whose value also occurs in their fold's training."""
        folds = zip(self.rows, self.learned, strict=True)
        return float(np.concatenate([np.isin(values[a], values[b]) for a, b in folds]).mean())

    def answers(self, posteriors: Iterable[np.ndarray]) -> np.ndarray:
        """Map each fold's posterior on its ``rows`` to a ``Target.answer`` for each case."""
        return np.concatenate(
            [
                target.answer(pool_by_person(p, self._who[rows])[1] if self.by_person else p)
                for p, rows, target in zip(posteriors, self.rows, self._targets, strict=True)
            ]
        )

    def pick(self, posteriors: Iterable[np.ndarray]) -> np.ndarray:
        """Return the answers, from each fold's posterior on every trial."""
        return self.answers(p[rows] for p, rows in zip(posteriors, self.rows, strict=True))

    def score(
        self, answers: np.ndarray, metric: Metric | None = None, kept: np.ndarray | slice = np.s_[:]
    ) -> Proportion:
        """Return a metric, by default the target's main one, on all cases or on those ``kept``."""
        groups = self.groups(metric)[kept]

        def estimate(given: np.ndarray) -> Estimate:
            merits = self.target.merits(self.y, given)[kept]
            return Estimate.of(mean_of_groups, tabulate(merits, self.units[kept], groups))

        # Kish's effective number of cases, given their weights.
        return self._against_chance(estimate, answers, 1 / np.square(class_balance(groups)).sum())

    def groups(self, metric: Metric | None = None) -> np.ndarray:
        """Number the cases by the groups that count alike in a metric."""
        return self.trials.y[self.row] * (metric or self.target.metric).balanced

    def by_subject(self, answers: np.ndarray, metric: Metric | None = None) -> np.ndarray:
        """Return each subject's own score, in the order of their names."""
        merits, groups = self.target.merits(self.y, answers), self.groups(metric)
        return np.array([*map(mean_of_groups, tabulate(merits, self.person[self.row], groups))])

    def per_person(self, answers: np.ndarray) -> Proportion:
        """Return what to expect of one more person: people count alike, whatever their trials."""
        if self.by_person or not self.over_people:
            return self.score(answers)
        sizes = np.unique(self.person[self.row], return_counts=True)[1]
        n_cases = len(sizes) / np.mean(1 / sizes)
        return self._against_chance(lambda a: Estimate.mean(self.by_subject(a)), answers, n_cases)

    def proportion(self, estimate: Estimate, n_cases: float) -> Proportion:
        """Give the interval of these folds to a score that is as sure as ``n_cases`` would be."""
        n_cases /= self.repeats
        return Proportion(estimate, n_cases, self.chance, self._folded, self.target.metric)

    @property
    def _folded(self) -> bool:
        return len(self.rows) > 1 and not self.fitted_elsewhere

    def _against_chance(
        self, estimate: Callable[[np.ndarray], Estimate], answers: np.ndarray, n_cases: float
    ) -> Proportion:
        if self._medians is None:
            return self.proportion(estimate(answers), n_cases)
        guess, metric = estimate(self._medians), self.target.metric
        return Error(estimate(answers), n_cases, guess.value, self._folded, metric, guess=guess)

    @cached_property
    def _targets(self) -> list[Target]:
        own = [Target.of(self.trials, split.known) for split in self.splits]
        return own or [self.target] * len(self.rows)

    @cached_property
    def _medians(self) -> np.ndarray | None:
        """Each case's guess, for a measurement. A person's own model has their own to beat."""
        medians = [target.median for target in self._targets if isinstance(target, Measurement)]
        if medians and self.separate:
            known, own = self.splits[0].known, np.zeros(self.person.max() + 1)
            for rows in (known[each] for each in groups_of(self.person[known])):
                own[self.person[rows[0]]] = np.median(self.trials.labels[rows])
            return own[self.person[self.row]]
        return np.array(medians)[self.fold] if medians else None

    @cached_property
    def _who(self) -> np.ndarray:
        """The rare person who has two labels is a case of each."""
        labels = self.trials.labels if self.by_person else self.trials.unranged().y
        return self.person * len(labels) + codes_of(labels)

    @cached_property
    def _rows_by_fold(self) -> list[np.ndarray]:
        return [
            rows[np.unique(self._who[rows], return_index=True)[1]] if self.by_person else rows
            for rows in self.rows
        ]

    def _stretches(self) -> np.ndarray:
        """Cut each person's cases of each class into stretches of time, between bouts if it can."""
        rows, at = np.unique(self.row, return_inverse=True)
        cell = np.full(len(self.trials), -1)
        cell[rows] = self._who[rows]
        progress, cell = progress_of(self.trials, cell)[rows], cell[rows]
        bout = codes_of(bouts_of(self.trials)[rows])
        sizes = np.bincount(bout)[bout]
        intact = np.bincount(cell, 1 / sizes)[cell].round() >= _STRETCHES / 2
        progress[intact] = (np.bincount(bout, progress)[bout] / sizes)[intact]
        return (_STRETCHES * progress).astype(int)[at]
