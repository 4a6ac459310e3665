"""How a model adapts to one person, and how it then predicts. ``Model`` delegates to these."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from autobayes.data.logits import centred_logs
from autobayes.data.trials import Trials, levels_of
from autobayes.errors import UserError
from autobayes.features.alignment import Reference
from autobayes.model.person import choice
from autobayes.model.person.calibration import Calibration
from autobayes.model.person.features import Observed, log_amplitudes
from autobayes.model.person.inference import UNLABELLED
from autobayes.model.person.methods import GAUSSIAN, METHODS, Method, method_named
from autobayes.model.person.tracking import CovarianceTracker, OffsetTracker, Tracker

if TYPE_CHECKING:
    from autobayes.model.core import Model

_SEED = 0
# To a tracker, a calibration counts as this many trials.
_CALIBRATED_PRIOR = 30.0


def probabilities(model: "Model", trials: Trials) -> np.ndarray:
    """Return the (trials, classes) posterior, under the model's calibration if it has one."""
    if model.calibration and model.calibration.method != "none":
        return probabilities_of(model, observe(model, trials, [model.calibration.method]))
    return model.ensemble.predict_proba(_prepared(model, trials))


def observe(model: "Model", trials: Trials, methods: Collection[Method] = METHODS) -> Observed:
    """Run the ensemble once, and return what ``methods`` read. With all, the guard's part too."""
    trials, adapter = _prepared(model, trials), model.adapter
    features = inputs = covariances = amplitudes = np.empty((len(trials), 0))
    needs_features = any(method in methods for method in (*GAUSSIAN, "regression"))
    scored = adapter.features.scored if adapter and needs_features else ()
    tasks = model.ensemble.predict_each(trials, scored)
    logs = centred_logs(tasks["ensemble"])
    if adapter and needs_features:
        features = adapter.features(trials, tasks)
    if (regression := model.regression) and "regression" in methods:
        read = model.ensemble.representation(trials) if regression.reads_network else features
        inputs = regression.inputs(read, logs)
    if adapter and adapter.covariances and "recentring" in methods:
        covariances = adapter.covariances(trials.x)
    if len(methods) == len(METHODS):
        amplitudes = log_amplitudes(trials.x)
    return Observed(logs, features, inputs, covariances, amplitudes)


def probabilities_of(model: "Model", observed: Observed) -> np.ndarray:
    """Return the (trials, classes) posterior of trials that have been observed."""
    calibration = model.calibration or Calibration.by("none")
    if model.regression and calibration.method == "regression":
        observed = replace(observed, logs=model.regression.scores(observed.regression_inputs))
    return calibration.probabilities(observed)


def calibrated(model: "Model", trials: Trials, y: np.ndarray, method: str | None = None) -> "Model":
    """Return the model adapted to one person's trials, by ``method`` or else by the best one.

    ``y`` holds the classes' numbers, or ``UNLABELLED``. An aligned model cannot predict without a
    reference, so where the guard objects to the recording it is refused, and not held back.
    """
    check_can_calibrate(model)
    chosen = None if method is None else method_named(method)
    if model.monitor:
        good, trials = model.monitor.usable(trials)
        y = y[good]
    if model.aligned and UNLABELLED not in y and len(np.unique(y)) == 1:
        raise UserError(
            f"Every trial is '{model.spec.classes[y[0]]}'. Aligning on one class would erase "
            "it. Give a recording that covers the classes."
        )
    person = _with_reference(replace(model, reference=None), trials)
    observed = observe(person, trials)
    person = adapted(person, observed, y, chosen)
    calibration = person.calibration or Calibration.by("none")
    if model.aligned:
        if calibration.objection:
            raise UserError(
                f"This model cannot be aligned to the recording. {calibration.objection} To align "
                "on it all the same, add `--method none`."
            )
        calibration = calibration.with_remark("It is aligned to the person.")
    subjects = levels_of(trials.subject)
    calibration = replace(calibration, subject=subjects[0] if len(subjects) == 1 else "")
    if calibration.method != "none":
        y = np.where(y == UNLABELLED, probabilities_of(person, observed).argmax(axis=1), y)
    monitor = model.monitor and model.monitor.calibrated(trials, y)
    origin = f"{model.origin}, calibrated"
    return replace(person, calibration=calibration, monitor=monitor, origin=origin)


def adapted(
    model: "Model", observed: Observed, y: np.ndarray, method: Method | None = None
) -> "Model":
    """Return the model calibrated to trials that have been observed."""
    n_labels, regression = int((y != UNLABELLED).sum()), model.regression
    if model.adapter:
        calibration = choice.calibrate(model.adapter, observed, y, method)
    else:  # Format version 1.
        calibration = Calibration.by("regression" if n_labels and method != "none" else "none")
        if method not in (None, calibration.method) or not (n_labels or method or model.aligned):
            raise UserError(
                "This model has no model of the person, so it can be calibrated only with labels, "
                "by the method regression. Label the trials that `autobayes suggest` lists, or "
                "run `autobayes fit` again."
            )
    if regression and calibration.method == "regression":
        regression = regression.calibrated(observed.regression_inputs, y, _SEED)
    return replace(model, regression=regression, n_labels=n_labels, calibration=calibration)


def check_can_calibrate(model: "Model") -> None:
    """Raise an error for a model that has learnt nothing of how people differ."""
    if model.adapter or model.regression:
        return
    if "hbnn" in model.ensemble.members:
        raise UserError("This model cannot be calibrated. Fit an AutoBayesClassifier for that.")
    raise UserError(
        "There is nothing to calibrate. Each person in this model's study had one class, so "
        "adapting to a person would erase the very thing to predict. For one answer per person, "
        "use `autobayes predict --by subject`."
    )


def picks(model: "Model", trials: Trials, count: int) -> np.ndarray:
    """Return the rows of the ``count`` trials that are most worth labelling, the best first."""
    check_can_calibrate(model)
    rows = np.arange(len(trials))
    if model.monitor:
        good, trials = model.monitor.usable(trials)
        rows = rows[good]
    if not (isinstance(count, int | np.integer) and 0 < count <= len(trials)):
        raise UserError(f"There are {len(trials)} usable trials. Ask for 1 to that many.")
    return rows[picks_of(model, observe(_with_reference(model, trials), trials), count)]


def picks_of(model: "Model", observed: Observed, count: int) -> np.ndarray:
    """Return the rows to label among trials that have been observed."""
    if model.adapter:
        anchors = model.calibration.anchors if model.calibration else np.empty(0)
        return model.adapter.suggest(observed, probabilities_of(model, observed), anchors, count)
    assert model.regression, "check_can_calibrate has passed"
    return model.regression.suggest(observed.regression_inputs, count, _SEED)


def tracker(model: "Model", weight: float = 1.0) -> Tracker:
    """Return a tracker of drift for one stream, in which a window counts as ``weight`` trials.

    It raises an error with the reason unless the rehearsal showed that tracking helps.
    """
    adapter, calibration = model.adapter, model.calibration
    if adapter and (tracking := adapter.tracking) and not tracking.refusal:
        rehearsal = adapter.rehearsed_recentring()
        if tracking.recentres and adapter.covariances and adapter.recentring and rehearsal:
            own = calibration and calibration.recentred
            start = (
                (np.linalg.pinv(own.whitener @ own.whitener), _CALIBRATED_PRIOR) if own else None
            )
            return CovarianceTracker(
                adapter.covariances, adapter.recentring, rehearsal, weight, start
            )
        if calibration and calibration.method != "none":
            usual = calibration.rehearsal.sharpness * adapter.usual_logs
            return OffsetTracker(usual, max(tracking.prior, _CALIBRATED_PRIOR), weight)
        return OffsetTracker(adapter.usual_logs, tracking.prior, weight)
    if adapter and adapter.tracking:
        reason = adapter.tracking.refusal
    elif adapter or model.regression:
        reason = "an earlier release fitted it, and did not try tracking. Fit it again for that"
    else:
        reason = "it has no model of the person, as when each person in the study had one class"
    raise UserError(f"This model cannot track a drift: {reason}. Leave out `track=True`.")


def _with_reference(model: "Model", trials: Trials) -> "Model":
    if not model.aligned or model.reference is not None:
        return model
    return replace(model, reference=Reference.fit(trials, np.arange(len(trials))))


def _prepared(model: "Model", trials: Trials) -> Trials:
    if trials.sfreq != model.spec.sfreq:
        trials = replace(trials, sfreq=model.spec.sfreq)
    if not model.aligned:
        return trials
    if model.reference is None:
        raise UserError(
            "This model aligns each person, and has no reference for this one. Run `autobayes "
            "calibrate` on a recording of theirs that covers the classes. It needs no labels."
        )
    return replace(trials, x=model.reference(trials.x))
