"""The control ``time``: could the hour, and not the task, be what the decoder reads?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from autobayes.data.bouts import bouts_of, progress_of
from autobayes.data.design import Design
from autobayes.data.logits import centred_logs
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.adjusting import (
    HALF,
    Audit,
    above_zero,
    centred,
    joint,
    strata_of_values,
)
from autobayes.evaluation.controls.learners import out_of_fold
from autobayes.evaluation.statistics import TINY
from autobayes.evaluation.verdict import ControlResult
from autobayes.features.drift import Drift


def time_control(
    audit: Audit, design: Design, drift: Drift, clock: np.ndarray | None
) -> Iterator[ControlResult]:
    """Yield the control that knows how far a trial lies through its person's recording.

    In a fixed order that alone tells the class, whatever the signals hold. It then sees only the
    ``clock`` that reads the time off them.
    """
    cases, trials = audit.cases, audit.cases.trials
    time = progress = progress_of(trials, cases.person)
    marked = design.one_bout and drift.shows and not cases.unseen
    if cases.separate:
        # A person's own model can learn a drift that is too much their own to show across people.
        # It runs on through their recordings, so only a change of class ends a bout here.
        subject = trials.subject
        trials = replace(trials, recording=subject, nuisances={"subject": subject}, start=progress)
        marked = Design.of(trials).one_bout
    if marked:
        # Training and test trials are then from one bout, which the drift marks.
        yield audit.nuisance("time", bouts_of(trials))
        return
    if design.fixed_order:
        # A clock that runs backwards between bouts reads the classes, and not the time.
        time = clock if clock is not None and (drift.in_order or 0) > HALF else 0 * progress
    answers = out_of_fold(cases, time[:, None])
    control = audit.judge("time", answers, strata_of_values(time[cases.row]))
    steady = cases.score(_without_trend(cases, audit.answers, progress[cases.row, None]))
    if audit.score.above_chance and not control.confound and not audit.keeps(steady):
        yield replace(control, balanced=steady.score, confound=True, partial=False)
    elif design.fixed_order and drift == Drift():
        audit.unchecked["time"] = (
            "the classes come in one order, and their bouts are too short to show whether the "
            "signals drift"
        )
    else:
        yield control


def _without_trend(cases: Cases, answers: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Return the logits, less their trend in time if that explains most of how classes differ.

    The decoder may read a drift better than any clock. Its answers then move inside each class of
    each person, at a pace that would carry them from one class to the next.
    """
    logs, person = centred_logs(answers), cases.person[cases.row]
    inside = centred(time, joint(person, cases.y))
    slopes = inside * logs / (np.square(inside).sum() + TINY)
    # Each case gets its class's mean, so that these hold just how the classes differ.
    class_logs, class_time = (
        (own := centred(values, person)) - centred(own, cases.y) for values in (logs, time)
    )
    shares = slopes @ (class_time * class_logs).sum(axis=0) / (np.square(class_logs).sum() + TINY)
    explains = shares.sum() > HALF and above_zero(np.bincount(cases.units, shares))
    return np.asarray(logs - explains * (time - HALF) * slopes.sum(axis=0))
