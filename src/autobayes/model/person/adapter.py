"""All that a model has learnt about adapting to a person, and its stored form."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.files import read_arrays, read_json, readable, with_prefix
from autobayes.model.person.calibration import Calibration, stored_rehearsal
from autobayes.model.person.features import Observed, PersonFeatures
from autobayes.model.person.guard import Guard
from autobayes.model.person.hierarchy import Hierarchy
from autobayes.model.person.inference import UNLABELLED, Inferred
from autobayes.model.person.methods import GAUSSIAN
from autobayes.model.person.picks import pick
from autobayes.model.person.population import Population
from autobayes.model.person.recentring import Covariances, Recentring
from autobayes.model.person.rehearsal import Rehearsal
from autobayes.model.person.tracking import Tracking

FORMAT_VERSION = 2


@dataclass(frozen=True)
class MeasuredGain:
    """What ``calibrate`` gained on test people with ``budget`` labels per class: the verdict's."""

    budget: int
    gain: float
    low: float
    high: float
    n_people: int

    def __str__(self) -> str:
        labels = f"{self.budget} label{'s' * (self.budget > 1)} per class"
        return (
            f"With {labels if self.budget else 'no labels'}, calibrating changed the balanced "
            f"accuracy of {self.n_people} held-out people by {100 * self.gain:+.1f} "
            f"[{100 * self.low:+.1f}, {100 * self.high:+.1f}] points on their later bouts"
            f"{'' if self.low > 0 else ', which is no clear gain'}."
        )


@dataclass(frozen=True)
class Adapter:
    """What calibration needs besides the ensemble.

    Attributes:
        rehearsals: Each method's, at each budget. Empty if there were no people to rehearse on.
        usual_logs: The mean of the blend's scores in a typical person's recording.
        covariances, recentring: The map and the classifier of recentring, for signals.
        drift: What showed a drift in a study with one bout per class, in words. It then holds back.
        measured: The gains that the study's adaptation experiment found, if it was run.
        no_promise: Why the study allows no such figure, as a sentence.
    """

    features: PersonFeatures
    population: Population
    guard: Guard
    rehearsals: Sequence[Rehearsal] = ()
    usual_logs: np.ndarray = field(default_factory=lambda: np.zeros(1))
    covariances: Covariances | None = None
    recentring: Recentring | None = None
    tracking: Tracking | None = None
    drift: str = ""
    measured: Sequence[MeasuredGain] = ()
    no_promise: str = ""

    def rehearsals_for(self, labels_per_class: float) -> list[Rehearsal]:
        """Return those of the largest budget that the labels reach, the best first."""
        budgets = (each.budget for each in self.rehearsals if each.budget <= labels_per_class)
        budget = max(budgets, default=0)
        offered = (each for each in self.rehearsals if each.budget == budget)
        return sorted(offered, key=lambda each: (-each.score, each.method != "none"))

    def rehearsed_recentring(self) -> Rehearsal | None:
        """Return the settings of recentring, if it gained in the rehearsal."""
        gained = (each for each in self.rehearsals_for(0) if each.score > 0)
        return next((each for each in gained if each.method == "recentring"), None)

    def fit_person(
        self, rehearsal: Rehearsal, observed: Observed, y: np.ndarray, inferred: Inferred
    ) -> Calibration:
        """Carry out a method on one person's recording. The regression is fitted elsewhere."""
        calibration = Calibration(rehearsal, anchors=observed.features[y != UNLABELLED])
        if rehearsal.method in GAUSSIAN:
            person = self.population.adapt(rehearsal.method, observed, y, inferred)
            return replace(calibration, person=person)
        if rehearsal.method == "recentring" and self.recentring:
            recentred = self.recentring.fitted_to(observed.covariances)
            offset = observed.logs.mean(axis=0) - self.usual_logs
            return replace(calibration, recentred=recentred, offset=offset)
        return calibration

    def suggest(
        self, observed: Observed, posterior: np.ndarray, anchors: np.ndarray, count: int
    ) -> np.ndarray:
        """Return the rows most worth labelling, given the features of those that have labels."""
        embed, features = self.population.plain.embed, observed.features
        inferred = self.population.infer(features, np.full(len(features), UNLABELLED))
        known = embed(anchors.reshape(-1, features.shape[1]))
        return pick(embed(features), inferred.responsibilities, posterior, known, count)

    @classmethod
    def load(cls, folder: Path) -> "Adapter":
        """Open what ``save`` wrote, in any release."""
        about = read_json(folder / "population.json", FORMAT_VERSION)
        arrays = read_arrays(folder / "population.npz", FORMAT_VERSION)

        def part(name: str, build: Any) -> Any:
            stored = with_prefix(arrays, f"{name}:")
            return build(**stored) if stored else None

        with readable(folder / "population.json"):
            plain, centred = part("plain", Hierarchy), part("centred", Hierarchy)
            if "plans" in about:
                about = _from_version_1(about, len(plain.class_means))
            from autobayes.model import legacy

            reduction = part("reduction", lambda **stored: legacy.reduction(stored))
            return cls(
                PersonFeatures(tuple(about["scored"]), reduction),
                Population(plain, centred, arrays["scale"], about["stickiness"]),
                Guard(**about["guard"]),
                [stored_rehearsal(each) for each in about["rehearsals"]],
                arrays.get("usual_logs", np.zeros(1)),
                part("covariances", Covariances),
                part("recentring", Recentring),
                about["tracking"] and Tracking(**about["tracking"]),
                about["drift"],
                [MeasuredGain(**each) for each in about["measured"]],
                about["no_promise"],
            )


def _from_version_1(about: Mapping[str, Any], n_classes: int) -> dict[str, Any]:
    """It had no row for doing nothing, and kept a whole recording's median share and variance."""
    plans, usual = about["plans"], about["usual"] or {"share": 1 / n_classes, "spread": 0}
    before = {plan["budget"]: plan["accuracy"] - plan["gain"] for plan in reversed(plans)}
    nothing = [asdict(Rehearsal("none", budget, accuracy=a)) for budget, a in before.items()]
    # The limits that it set for centring.
    guard = {"share": 0.6 * usual["share"], "spread": (0.5 * usual["spread"]) ** 0.5}
    unknown: dict[str, Any] = {"tracking": None, "drift": "", "measured": [], "no_promise": ""}
    return {**about, **unknown, "guard": guard, "rehearsals": nothing + plans}
