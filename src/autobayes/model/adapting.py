"""How a model adapts to one person, and how it then predicts. ``Model`` delegates to these."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from autobayes.data.logits import centred_logs
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.features.alignment import Reference
from autobayes.model.person.adapter import Calibration
from autobayes.model.person.features import Observed
from autobayes.model.person.inference import UNLABELLED
from autobayes.model.person.rehearsal import Plan

if TYPE_CHECKING:
    from autobayes.model.core import Model

_SEED = 0


def probabilities(model: "Model", trials: Trials) -> np.ndarray:
    """Return the (trials, classes) posterior, under the model's calibration if it has one."""
    if model.calibration and model.calibration.way != "none":
        return probabilities_of(model, observe(model, trials, model.calibration.way == "head"))
    return model.ensemble.predict_proba(_prepared(model, trials))


def observe(model: "Model", trials: Trials, for_head: bool = True) -> Observed:
    """Run the ensemble once, for all that calibration reads."""
    trials = _prepared(model, trials)
    features = head_inputs = np.empty((len(trials), 0))
    scored = model.adapter.features.scored if model.adapter else ()
    tasks = model.ensemble.predict_each(trials, scored)
    if model.adapter:
        features = model.adapter.features(trials, tasks)
    if model.head and for_head:
        head_inputs = model.head.inputs(model.ensemble.representation(trials), tasks["ensemble"])
    return Observed(centred_logs(tasks["ensemble"]), features, head_inputs)


def probabilities_of(model: "Model", observed: Observed) -> np.ndarray:
    """Return the posterior of trials that have been observed."""
    calibration = model.calibration or Calibration(Plan("none"))
    if model.head and calibration.way == "head":
        return model.head.probabilities(observed.head_inputs)
    return calibration.probabilities(observed)


def calibrated(model: "Model", trials: Trials, y: np.ndarray) -> "Model":
    """Do what ``calibrate`` does. ``y`` holds the classes' numbers, or ``UNLABELLED``."""
    if model.aligned and UNLABELLED not in y and len(np.unique(y)) == 1:
        raise UserError(
            f"Every trial is '{model.spec.classes[y[0]]}'. Aligning on one class would erase "
            "it. Give a recording that covers the classes."
        )
    person = _with_reference(replace(model, reference=None), trials)
    person = adapted(person, observe(person, trials), y)
    return replace(person, origin=f"{model.origin}, calibrated")


def adapted(model: "Model", observed: Observed, y: np.ndarray) -> "Model":
    """Calibrate to trials that have been observed."""
    n_labels, head = int((y != UNLABELLED).sum()), model.head
    if model.adapter:
        calibration = model.adapter.calibrate(observed, y, head is not None)
    elif head and n_labels:
        calibration = Calibration(Plan("head"))
    elif model.aligned:
        calibration = Calibration(Plan("none"), "It is aligned to the person.")
    else:
        raise UserError(
            "This model has no model of the person, so it cannot be calibrated without labels. "
            "Label the trials that `autobayes suggest` lists, or run `autobayes fit` again."
        )
    if head and calibration.way == "head":
        head = head.calibrated(observed.head_inputs, y, _SEED)
    return replace(model, head=head, n_labels=n_labels, calibration=calibration)


def picks(model: "Model", trials: Trials, count: int) -> np.ndarray:
    """Do what ``suggest`` does."""
    if not (isinstance(count, int | np.integer) and 0 < count <= len(trials)):
        raise UserError(f"There are {len(trials)} usable trials. Ask for 1 to that many.")
    return picks_of(model, observe(_with_reference(model, trials), trials), count)


def picks_of(model: "Model", observed: Observed, count: int) -> np.ndarray:
    """Pick among trials that have been observed."""
    if model.adapter:
        anchors = model.calibration.anchors if model.calibration else np.empty(0)
        return model.adapter.suggest(observed, probabilities_of(model, observed), anchors, count)
    if model.head is None:
        raise UserError("This model has no model of the person, so it suggests nothing.")
    return model.head.suggest(observed.head_inputs, count, _SEED)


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
