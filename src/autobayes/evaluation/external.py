"""Scores a fitted model's answers on another study, as a study scores its own.

The folds serve the controls alone: each of those learns from some people, and is scored on others.
"""

from dataclasses import replace

import numpy as np

from autobayes.data.bouts import codes_of
from autobayes.data.posteriors import Posteriors
from autobayes.data.recorded import Recorded
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.context import ContextScores
from autobayes.evaluation.controls.stage import run_controls
from autobayes.evaluation.ranges import in_ranges
from autobayes.evaluation.records import Record
from autobayes.evaluation.scores import ENSEMBLE
from autobayes.evaluation.verdict import Checks
from autobayes.model.context.stacker import Context
from autobayes.model.ensemble import Ensemble
from autobayes.model.fold import Fold

_FOLDS, _FEWEST_FOLDS = 5, 3
_NO_PREDICTION = "no prediction"


def counting_every_trial(trials: Trials, posterior: np.ndarray) -> tuple[Cases, np.ndarray]:
    """Return the cases, and a posterior that also has an answer where the given one is NaN.

    For classes that answer is wrong. For a measurement it is the guess without any signal.
    """
    blank = np.isnan(posterior[:, :1])
    if trials.values is not None:
        posterior = np.where(blank, 1 / posterior.shape[1], posterior)
    elif blank.any():
        trials = replace(trials, classes=(*trials.classes, _NO_PREDICTION))
        posterior = np.c_[np.nan_to_num(posterior), blank]
    return _cases(trials), posterior


def controls_on(
    trials: Trials, posterior: np.ndarray, recorded: Recorded, ensemble: Ensemble
) -> Checks:
    """Run the controls on the trials that have a prediction, if there are people enough."""
    kept = ~np.isnan(posterior[:, 0])
    cases = _cases(trials if kept.all() else trials.take(kept))
    if len(cases.splits) < _FEWEST_FOLDS or not np.ptp(cases.trials.y):
        return Checks(unchecked={"confounds": "the controls need three people to learn from"})
    rows = {ENSEMBLE: Posteriors(posterior[kept])}
    ranged, folds = in_ranges(cases.trials, [Fold.of(s, rows, ensemble) for s in cases.splits])
    cases = replace(cases, trials=replace(ranged, binned_by=None))
    answers = cases.pick(fold.posteriors(ENSEMBLE).task for fold in folds)
    columns = {name: values[kept] for name, values in recorded.columns.items()}
    return run_controls(cases, answers, Recorded(None, columns))


def context_on(trials: Trials, posterior: np.ndarray, context: Context | None) -> Record | None:
    """Return the verdict's ``context``, on the trials that have a prediction."""
    if not (context and (kept := ~np.isnan(posterior[:, 0])).any()):
        return None
    cases = _cases(trials.take(kept))
    n_folds = len(cases.splits)
    return ContextScores.of(cases, [posterior[kept]] * n_folds, [context] * n_folds).verdict


def _cases(trials: Trials) -> Cases:
    """Deal the people into folds, in the order of their first labels, which spreads the groups."""
    person = codes_of(trials.subject)
    first = np.unique(person, return_index=True)[1]
    n_folds = min(_FOLDS, len(first)) if len(first) >= _FEWEST_FOLDS else 1
    fold = (np.argsort(trials.labels[first], kind="stable").argsort() % n_folds)[person]
    # Counted from the fold that is tested, the next one validates, and the others train.
    turns = ((fold - tested) % n_folds for tested in range(n_folds))
    sides = (map(np.flatnonzero, (turn > 1, turn == 1, turn == 0)) for turn in turns)
    splits = [Split(train, validation, test) for train, validation, test in sides]
    return replace(Cases.of(trials, splits), fitted_elsewhere=True)
