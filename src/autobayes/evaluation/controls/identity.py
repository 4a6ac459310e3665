"""The controls ``subject`` and ``recording``: is it enough to know where a trial comes from?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from autobayes.data.bouts import recordings_of
from autobayes.data.splits import Split
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.adjusting import Audit
from autobayes.evaluation.controls.learners import best_head, fitted, lookup
from autobayes.evaluation.statistics import Proportion
from autobayes.evaluation.verdict import ControlResult


def subject_control(audit: Audit) -> Iterator[ControlResult]:
    """Yield the control that knows how common each class is in each person, if that tells any.

    A decoder that only tells people apart scores well where those shares differ, even on new
    people. The control learns them on a random half of the trials, and is scored on the other.
    """
    cases, person = audit.cases, audit.cases.person
    posterior = np.zeros((len(person), audit.answers.shape[1]))
    halves = np.array_split(np.random.default_rng(0).permutation(len(person)), 2)
    for learned, rows in (halves, halves[::-1]):
        posterior[rows] = fitted(cases, person, lookup, learned, rows)
    if cases.score(answers := posterior[cases.row]).above_chance and person.any():
        yield audit.judge("subject", answers, person[cases.row])


def recording_control(audit: Audit) -> Iterator[ControlResult]:
    """Yield the control that knows the recording, if any lies on both sides of a split.

    Where each recording holds one class, nothing can be adjusted. If a class has several, the
    linear models are fitted again, on recordings other than those that they are scored on.
    """
    recording = recordings_of(audit.cases.trials)
    if audit.cases.share_seen(recording):
        control = audit.nuisance("recording", recording)
        if control.confound and (left := _on_other_recordings(audit.cases, recording)):
            control = replace(control, balanced=left.score, confound=not audit.keeps(left))
        yield control


def _on_other_recordings(cases: Cases, recording: np.ndarray) -> Proportion | None:
    """Deal each class's recordings into two halves, and score each by models of the other."""
    y, splits = cases.trials.y, []
    label = y[np.unique(recording, return_index=True)[1]]
    half = (np.argsort(label, kind="stable").argsort() % 2)[recording]
    for split, rows in zip(cases.splits, cases.rows, strict=True):
        for side in np.unique(half[rows]):
            train, validation = (r[half[r] != side] for r in (split.train, split.validation))
            if not (len(validation) and np.isin(y[rows], y[train]).all()):
                return None
            splits.append(Split(train, validation, rows[half[rows] == side], person=split.person))
    return best_head(Cases.of(cases.trials, splits))
