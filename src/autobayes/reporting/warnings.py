"""What an estimator warns of, since it writes no verdict."""

import numpy as np

from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.stage import run_controls
from autobayes.evaluation.ranges import in_ranges
from autobayes.model.fold import Fold
from autobayes.reporting.advice import what_it_sees
from autobayes.reporting.results import shown

_INNER_FOLDS = 4


def inner_warnings(trials: Trials, fold: Fold) -> list[str]:
    """Tell whether a fold's ensemble is at chance out of fold, or confounded.

    A measurement is judged by its ranges, as its controls are.
    """
    folds = [fold.split.validation, *fold.split.inner_folds(trials, _INNER_FOLDS)]
    trials, (fold,) = in_ranges(trials, [fold])
    split, posteriors = fold.split, fold.posteriors("ensemble")
    held_out = posteriors.held_out(split)
    rows = [kept for each in folds if len(kept := np.intersect1d(each, held_out))]
    if len(set(trials.y[held_out])) < 2:
        return []
    cases = Cases(trials, [split] * len(rows), rows)
    answers = cases.answers(posteriors.task[kept] for kept in rows)
    whole = cases.score(answers)
    score = f"On its inner folds it scores {shown(whole.score)}%, and chance is {cases.chance:.1%}."
    if not whole.above_chance:
        return [f"The decoder cannot be told from chance. {score}"]
    return [
        f"The decoder is confounded by {what_it_sees(control.name, trials.kind)}, which alone "
        f"gives {control.alone.value:.1%}. {score} Adjusted for that, "
        + (f"it scores {shown(control.balanced)}%." if control.balanced else "it has no score.")
        + " `autobayes fit` says what to do."
        for control in run_controls(cases, answers).controls
        if control.confound
    ]
