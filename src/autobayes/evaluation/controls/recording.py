"""The control ``recording``: where one lies on both sides of a split, is knowing it enough?"""

from dataclasses import replace

import numpy as np

from autobayes.data.bouts import progress_of, recordings_of
from autobayes.data.splits import Split
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.balance import HALF, Control
from autobayes.evaluation.controls.learners import best_head, head_posteriors
from autobayes.evaluation.controls.nuisances import by_level
from autobayes.evaluation.statistics import Proportion

_TRAINING_SHARE = 0.8


def recording_control(cases: Cases, decoder: np.ndarray) -> list[Control]:
    """Return the control that knows the recording, if that was seen in training.

    Where each recording holds one class, nothing can be balanced. If a class has several, the heads
    are fitted again on recordings other than those that they are scored on.
    """
    recording = recordings_of(cases.trials)
    if not np.isin(recording[cases.rows[0]], recording[cases.learned[0]]).any():
        return []
    control = by_level("recording", cases, decoder, recording)
    if not control.confound:
        return [replace(control, balanced=None)]
    apart = _on_other_recordings(cases, recording)
    lost = apart is None or apart.lead < HALF * cases.balanced_accuracy(decoder).lead
    return [replace(control, balanced=apart, confound=lost)]


def _on_other_recordings(cases: Cases, recording: np.ndarray) -> Proportion | None:
    """Deal each class's recordings into two halves, and score each half by heads on the other."""
    trials = cases.trials
    label = trials.y[np.unique(recording, return_index=True)[1]]
    half = (np.argsort(label, kind="stable").argsort() % 2)[recording]
    folds = []
    for learned, rows in zip(cases.learned, cases.rows, strict=True):
        scored: dict[str, np.ndarray] = {}
        for side in np.unique(half[rows]):
            known, own = learned[half[learned] != side], half[rows] == side
            cell = np.full(len(trials), -1)
            cell[known] = recording[known]
            early = progress_of(trials, cell)[known] < _TRAINING_SHARE
            if early.all() or not np.isin(trials.y[rows], trials.y[known[early]]).all():
                return None
            split = Split(known[early], known[~early], rows[own])
            for name, task in head_posteriors(trials, split).items():
                scored.setdefault(name, np.zeros((len(rows), task.shape[1])))[own] = task[rows[own]]
        folds.append(scored)
    return best_head(cases, folds)
