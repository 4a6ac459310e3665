"""What a model has learnt about adapting to a person, and its choice of method for one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from autobayes.errors import UserError, unknown
from autobayes.model.person.calibration import Calibration, Tuning
from autobayes.model.person.guard import Guard
from autobayes.model.person.hierarchy import Hierarchy
from autobayes.model.person.methods import DESCRIPTIONS, Method, OwnLabels
from autobayes.model.person.observed import (
    UNLABELLED,
    Observed,
    Observer,
    take,
)
from autobayes.model.person.picks import pick

# People differ, so labels refute a method only below this share of its accuracy, at this level.
_MARGIN, _LEVEL = 0.9, 0.03
_OVERRIDE = "To adapt all the same, name a method, as in `--method person`."
DRIFT = (
    "The study has one bout of each class per person, and its signals drift. Adapting would learn "
    "that drift, and do harm on a later recording. Record each class at least twice per person, in "
    "a changing order, and fit again."
)
_NEEDS = {
    "labels": "a label of every class",
    "recentring": "signals of two or more channels, and a model of format 3 or later",
}


@dataclass(frozen=True)
class Adapter:
    """What calibration needs besides the ensemble.

    Attributes:
        observer: Gives what the methods read of a trial.
        hierarchy: How people differ.
        others: The ways of adapting that do not draw on that, by name.
        tunings: Each method's, at each budget. Empty if there were too few people to hold out.
        usual_logs: The mean of the ensemble's scores in a typical person's recording.
        untrackable: Why a stream may not follow a drift, or "" if it may.
        drift: Why no recording may be adapted to, in a study that drifts. Otherwise "".
        gains: By labels per class, a sentence with the gain that the study's test people had.
        no_gain: What is said in its place where none was measured.
    """

    observer: Observer
    hierarchy: Hierarchy
    usual_logs: np.ndarray
    others: Mapping[str, Method] = field(default_factory=dict)
    guard: Guard = field(default_factory=Guard)
    tunings: Sequence[Tuning] = ()
    untrackable: str = ""
    drift: str = ""
    gains: Mapping[int, str] = field(default_factory=dict)
    no_gain: str = "The gain was not measured on held-out people."

    @property
    def methods(self) -> dict[str, Method]:
        """Each way of adapting that suits the data, by name."""
        return {"person": self.hierarchy, "labels": OwnLabels(self.hierarchy), **self.others}

    def calibrate(
        self,
        given: Observed,
        y: np.ndarray,
        method: str | None = None,
        covers_classes: bool = False,
        no_promise: str = "",
    ) -> Calibration:
        """Adapt to one person's recording by the best safe method, or else by ``method``.

        ``y`` may be ``UNLABELLED``. ``no_promise`` says why no gain may be quoted, if it may not.
        """
        labelled = np.flatnonzero(y != UNLABELLED)
        per_class = np.bincount(y[labelled], minlength=len(self.hierarchy.class_means)).min()
        # A label of every class outweighs any doubt that all are there.
        doubt = "" if per_class else self.guard.objection(given, y, self.hierarchy, covers_classes)
        budget = max((t.budget for t in self.tunings if t.budget <= per_class), default=0)
        ranked = sorted((t for t in self.tunings if t.budget == budget), key=lambda t: -t.score)

        def by(tuning: Tuning, remarks: str) -> Calibration:
            way = self.methods.get(tuning.method)
            adapted = way.fit(given, y) if way else None
            return Calibration(tuning, adapted, remarks, anchors=given["features"][labelled])

        if method is not None:
            if method not in DESCRIPTIONS:
                raise unknown("method", str(method), DESCRIPTIONS)
            tuning = next((t for t in ranked if t.method == method), Tuning(method))
            against = method != "none" and (self.drift or doubt)
            said = "The method was your choice, so no gain is promised."
            chosen = by(tuning, f"{said} Against it: {against}" if against else said)
            if not chosen.adapted and method in _NEEDS:
                raise UserError(f"The method {method} needs {_NEEDS[method]}.")
            return chosen
        if self.drift or doubt:
            return Calibration(remarks=f"{self.drift or doubt} {_OVERRIDE}", objection=doubt)
        if not ranked:
            few = "No method could be tried on held-out people"
            if len(labelled):
                return by(Tuning("person"), f"{few}, so the gain could not be checked.")
            return Calibration(remarks=f"{few}, so it takes labels to adapt. {_OVERRIDE}")
        promise = no_promise or self._promise(per_class, len(labelled))
        for tuning in ranked:
            chosen = by(tuning, "No method gained on the training people.")
            if not _refuted(chosen, take(given, labelled), y[labelled]):
                return replace(chosen, remarks=promise) if chosen.adapted else chosen
            promise = "The labels contradict the usual method, so no gain is promised."
        return by(Tuning("labels" if per_class else "person", weight=_MARGIN), promise)

    def suggest(self, given: Observed, calibration: Calibration, count: int) -> np.ndarray:
        """Return the rows most worth labelling next, after ``calibration``."""
        anchors = given["features"][:0] if calibration.anchors is None else calibration.anchors
        return pick(given["features"] @ self.hierarchy.basis, anchors @ self.hierarchy.basis, count)

    def _promise(self, per_class: int, n_labels: int) -> str:
        """Quote the gain of the largest measured budget that every class's labels reach."""
        if n_labels and not per_class:
            return "Some classes have no label. That case was not measured, so no gain is promised."
        reached = [budget for budget in self.gains if bool(per_class) <= budget <= per_class]
        return self.gains[max(reached)] if reached else self.no_gain


def _refuted(calibration: Calibration, labelled: Observed, y: np.ndarray) -> bool:
    """Tell whether far more of the person's own labels are missed than is usual for the method."""
    if not len(y):
        return False
    from scipy.special import bdtr

    hits = np.count_nonzero(calibration.probabilities(labelled).argmax(axis=1) == y)
    return bool(bdtr(hits, len(y), _MARGIN * calibration.tuning.accuracy) < _LEVEL)
