"""The control ``time``: could the hour, and not the task, be what the decoder reads?"""

from dataclasses import replace

import numpy as np

from autobayes.data.bouts import bouts_of, progress_of
from autobayes.data.design import Design
from autobayes.data.logits import centred_logs, log_softmax
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.balance import (
    HALF,
    Control,
    centred,
    few_units,
    judge,
    strata_of_values,
)
from autobayes.evaluation.controls.learners import discriminant, out_of_fold
from autobayes.evaluation.controls.nuisances import by_level
from autobayes.evaluation.statistics import Estimate
from autobayes.features.drift import Drift, drift_and_clock


def time_control(cases: Cases, decoder: np.ndarray, design: Design) -> tuple[Control, Drift | None]:
    """Return the control, and the signs of drift where the design makes them matter.

    It knows how far a trial lies through its person's recording. In a fixed order that alone tells
    the class, whatever the signals hold. It then sees only a clock that reads the time off them.
    """
    trials, drift = cases.trials, None
    time = progress = progress_of(trials, trials.subject)
    if design.one_bout or design.fixed_order:
        drift, clock = drift_and_clock(trials)
        if design.one_bout and drift.shows and not cases.unseen:
            # Training and test trials are then from one bout, which the drift marks.
            return by_level("time", cases, decoder, bouts_of(trials)), drift
        if design.fixed_order:
            # A clock that runs backwards between bouts reads the classes, and not the time.
            runs = clock is not None and (drift.in_order or 0) > 0.5
            time = clock if runs and clock is not None else np.zeros(len(trials))
    answers = out_of_fold(cases, time[:, None], discriminant)
    control = judge("time", cases, decoder, answers, strata_of_values(time[cases.row]))
    if not control.confound and (steady := _without_trend(cases, decoder, progress)) is not None:
        left = cases.balanced_accuracy(steady)
        if left.lead < HALF * cases.balanced_accuracy(decoder).lead:
            control = replace(control, balanced=left, confound=True)
    return control, drift


def _without_trend(cases: Cases, decoder: np.ndarray, progress: np.ndarray) -> np.ndarray | None:
    """Return the answers less their trend in time, if that explains most of how classes differ.

    The decoder may read a drift better than any clock. Its answers then move inside each class of
    each person, at a pace that would carry them from one class to the next.
    """
    logs, time = centred_logs(decoder), progress[cases.row][:, None] - 0.5
    person = np.unique(cases.trials.subject[cases.row], return_inverse=True)[1]
    cell = person * decoder.shape[1] + cases.y
    inside = centred(time, cell)
    if not inside.any():
        return None
    products = inside * centred(logs, cell)
    # Each case gets its class's mean, so that these hold just how the classes differ.
    class_logs, class_time = (
        (own := centred(values, person)) - centred(own, cases.y) for values in (logs, time)
    )
    if (total := np.square(class_logs).sum()) < 1e-9:
        return None
    explained = (class_time * class_logs).sum(axis=0) / total

    def slope(kept: np.ndarray) -> np.ndarray:
        return kept @ products / max(kept @ inside[:, 0] ** 2, 1e-12)

    share = Estimate.leaving_out(lambda kept: float(slope(kept) @ explained), few_units(cases))
    if not (share.value > HALF and share.interval()[0] > 0):
        return None
    return np.exp(log_softmax(logs - time * slope(np.ones(len(time), dtype=bool))))
