"""Chooses the method for one person's recording, and says what to expect of it."""

from dataclasses import replace

import numpy as np

from autobayes.errors import UserError
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.calibration import Calibration
from autobayes.model.person.features import Observed
from autobayes.model.person.guard import Coverage
from autobayes.model.person.inference import UNLABELLED, Inferred
from autobayes.model.person.methods import CENTRED, UNSUPERVISED, Method
from autobayes.model.person.rehearsal import Rehearsal

# People differ, so a method is refuted only below this share of its accuracy, at this level.
_MARGIN, _LEVEL = 0.9, 0.03
_TRUSTING = Rehearsal("person", trust=0.95, sharpness=0.5)
_OVERRIDE = "To adapt all the same, name a method, as in `--method person`."


def calibrate(
    adapter: Adapter, observed: Observed, y: np.ndarray, method: Method | None = None
) -> Calibration:
    """Adapt by the best method that is safe on one person's recording, or else by ``method``.

    The trials are in time order, and ``y`` may be ``UNLABELLED``. Where the method comes out as
    ``regression``, that is yet to be fitted.
    """
    n_classes, n_labels = observed.logs.shape[1], int((y != UNLABELLED).sum())
    inferred = adapter.population.infer(observed.features, y)
    coverage = Coverage.of(observed, inferred, adapter.population.plain)
    safe, objection = adapter.guard.safe_methods(coverage, y, n_classes)
    lacks = _lacks(adapter, observed, y)
    rehearsals = adapter.rehearsals_for(n_labels / n_classes)

    def by(rehearsal: Rehearsal, *remarks: str) -> Calibration:
        calibration = adapter.fit_person(rehearsal, observed, y, inferred)
        return calibration.with_remark(" ".join(filter(None, remarks)))

    if method:
        if method in lacks:
            raise UserError(f"The method {method} needs {lacks[method]}.")
        rehearsal = _settings(method, [*rehearsals, *adapter.rehearsals])
        doubt = _drift(adapter) or ("" if method in safe else objection)
        chosen = "The method was your choice, so no gain is promised."
        return by(rehearsal, chosen, "" if method == "none" else doubt and f"Against it: {doubt}")
    if adapter.drift or not safe:
        nothing = by(Rehearsal("none"), _drift(adapter) or objection, _OVERRIDE)
        return replace(nothing, objection="" if safe else objection)
    if not rehearsals:
        unrehearsed = "The study had too few people to rehearse on"
        if not n_labels:
            return by(Rehearsal("none"), f"{unrehearsed}, so it takes labels to adapt.", _OVERRIDE)
        rehearsal = _settings("person" if "regression" in lacks else "regression", [])
        return by(rehearsal, f"{unrehearsed}, so the gain could not be checked.")
    # The rehearsal speaks for the typical person. One whose labels refute a method is not that.
    for rehearsal in (each for each in rehearsals if each.method in set(safe) - set(lacks)):
        if not _refuted(adapter, rehearsal, observed, y, inferred):
            said = _expectation(adapter, rehearsal, n_labels / n_classes)
            # A label vouches for its class.
            doubtful = np.setdiff1d(adapter.guard.doubtful_classes(observed, inferred), y)
            return replace(by(rehearsal, objection, *said), doubtful=doubtful)
    return by(_TRUSTING, "The labels contradict every rehearsed method, and prevail.")


def _lacks(adapter: Adapter, observed: Observed, y: np.ndarray) -> dict[Method, str]:
    """Return what each method needs that the model or the recording lacks."""
    n_named, lacks = len(np.unique(y[y != UNLABELLED])), dict[Method, str]()
    if n_named < observed.logs.shape[1]:
        lacks["labels"] = "a label of every class"
    if not observed.regression_inputs.size:
        lacks["regression"] = "a model with a graph model in it. Fit one without --quick"
    elif not n_named:
        lacks["regression"] = "labels. `autobayes suggest` lists the trials to label"
    if not adapter.recentring:
        lacks["recentring"] = "a model that this release fitted on signals of two or more channels"
    return lacks


def _settings(method: Method, rehearsals: list[Rehearsal]) -> Rehearsal:
    """Return a method's first rehearsal or, with none, an even mix with the blend."""
    return next((each for each in rehearsals if each.method == method), Rehearsal(method))


def _drift(adapter: Adapter) -> str:
    return adapter.drift and (
        f"The study has one bout of each class per person, and it drifts: {adapter.drift}. "
        "Adapting would learn that drift, and do harm on a later recording. Record each class at "
        "least twice per person, in a changing order, and fit again."
    )


def _expectation(adapter: Adapter, rehearsal: Rehearsal, labels_per_class: float) -> list[str]:
    """Return the sentences on what the method assumes, and on its gain."""
    if rehearsal.method == "none":
        return ["No method that suits this recording gained on the training people."]
    assumed = "It takes the recording to hold the classes in the shares of training."
    reached = [gain for gain in adapter.measured if gain.budget <= labels_per_class]
    if adapter.no_promise:
        gain = adapter.no_promise
    elif reached:
        gain = str(max(reached, key=lambda each: each.budget))
    else:
        gain = "The gain was not measured on held-out people, as `autobayes fit` does by default."
    return [assumed if rehearsal.method in CENTRED else "", gain]


def _refuted(
    adapter: Adapter, rehearsal: Rehearsal, observed: Observed, y: np.ndarray, inferred: Inferred
) -> bool:
    """Tell whether far more of the labels are missed than the rehearsal leads one to expect.

    A method that learns from labels predicts each half of them after a fit to the other half. The
    regression is judged by the blend that it starts from, since a few labels move it little.
    """
    labelled = np.flatnonzero(y != UNLABELLED)
    if not len(labelled):
        return False
    from scipy.special import bdtr

    def too_few(hits: int) -> bool:
        return bool(bdtr(hits, len(labelled), _MARGIN * rehearsal.accuracy) < _LEVEL)

    def hits(rows: np.ndarray, shown: np.ndarray, inferred: Inferred) -> int:
        calibration = adapter.fit_person(rehearsal, observed, shown, inferred)
        return int((calibration.probabilities(observed.take(rows)).argmax(axis=1) == y[rows]).sum())

    if rehearsal.method in (*UNSUPERVISED, "regression"):
        return too_few(hits(labelled, y, inferred))
    # Labels that the blend gets right contradict nothing, and this saves two more runs of EM.
    if not too_few(int((observed.logs[labelled].argmax(axis=1) == y[labelled]).sum())):
        return False
    by_class, total = labelled[np.argsort(y[labelled], kind="stable")], 0
    for hidden in filter(len, (by_class[::2], by_class[1::2])):
        shown = y.copy()
        shown[hidden] = UNLABELLED
        total += hits(hidden, shown, adapter.population.infer(observed.features, shown))
    return too_few(total)
