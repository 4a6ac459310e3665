"""All that a model has learnt about adapting, what it did for one person, and their stored form."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from autobayes.data.logits import log_softmax
from autobayes.features.views.reduction import Reduction
from autobayes.files import read_arrays, read_json, readable, with_prefix, write_arrays, write_json
from autobayes.model.person.features import Observed, PersonFeatures
from autobayes.model.person.guard import Coverage, allowed_ways
from autobayes.model.person.hierarchy import Hierarchy
from autobayes.model.person.inference import UNLABELLED
from autobayes.model.person.picks import pick
from autobayes.model.person.population import GAUSSIAN_WAYS, Person, Population, Way
from autobayes.model.person.rehearsal import Plan

FORMAT_VERSION = 1
# People differ, so a way is refuted only below this share of its accuracy, at this level.
_MARGIN, _LEVEL = 0.9, 0.03
_TRUSTING = Plan("person", trust=0.95, sharpness=0.5)
_WORDS = {
    "none": "Left the model as it was fitted",
    "centring": "Centred the person's features",
    "person": "Fitted the model of the person",
    "centred_person": "Centred the person's features, and fitted the model of the person",
    "head": "Fitted the hierarchical head",
    "labels": "Fitted the person's own labels",
}


@dataclass(frozen=True)
class Calibration:
    """What calibrating to one person did. ``caveat`` says why a way was not open.

    ``anchors`` are the features of the labelled trials.
    """

    plan: Plan
    caveat: str = ""
    person: Person | None = None
    anchors: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))

    @property
    def way(self) -> str:
        """The name of the way that was taken."""
        return self.plan.way

    def __str__(self) -> str:
        plan, sentences = self.plan, [f"{_WORDS[self.way]}.", self.caveat]
        if plan.n_people:
            labels = f"{plan.budget} label{'s' * (plan.budget != 1)} per class"
            labels = labels if plan.budget else "no labels"
            sentences.append(
                f"Rehearsed with {labels} on {plan.n_people} training "
                f"people, that gained {100 * plan.gain:.1f} ± {100 * plan.error:.1f} points of "
                "balanced accuracy (mean and standard error)."
            )
        elif self.way == "none" and not self.caveat:
            sentences.append("No way of adapting gained on the training people with so few labels.")
        return " ".join(filter(None, sentences))

    def probabilities(self, observed: Observed) -> np.ndarray:
        """Return the (trials, classes) posterior under one of the Gaussian ways, or under none."""
        logs, trust = observed.logs, self.plan.trust
        if self.person:
            logs = (1 - trust) * logs + trust * self.person.log_likelihood(observed.features)
        return np.exp(log_softmax(self.plan.sharpness * logs))

    def save(self, folder: Path) -> None:
        """Write ``person.json`` and ``person.npz``."""
        about = {"plan": asdict(self.plan), "caveat": self.caveat}
        write_json(folder / "person.json", about, FORMAT_VERSION)
        arrays = {"anchors": self.anchors} | (vars(self.person) if self.person else {})
        write_arrays(folder / "person.npz", arrays, FORMAT_VERSION)

    @classmethod
    def load(cls, folder: Path) -> "Calibration":
        """Open what ``save`` wrote."""
        about = read_json(folder / "person.json", FORMAT_VERSION)
        arrays = read_arrays(folder / "person.npz", FORMAT_VERSION)
        with readable(folder / "person.json"):
            anchors, person = arrays.pop("anchors"), Person(**arrays) if arrays else None
            return cls(Plan(**about["plan"]), about["caveat"], person, anchors)


@dataclass(frozen=True)
class Adapter:
    """Without ``plans`` and a ``usual`` coverage, there were no new people to rehearse on."""

    features: PersonFeatures
    population: Population
    plans: Sequence[Plan]
    usual: Coverage | None

    def calibrate(self, observed: Observed, y: np.ndarray, has_head: bool) -> Calibration:
        """Take the best way that is safe on one person's recording. The head's is left to do."""
        n_classes, anchors = observed.logs.shape[1], observed.features[y != UNLABELLED]
        inferred = self.population.infer(observed.features, y)
        usual = self.usual or Coverage(1 / n_classes, 0)
        ways, caveat = allowed_ways(Coverage.of(observed.logs, inferred), usual, y, n_classes)

        def carried_out(plan: Plan, caveat: str = caveat) -> Calibration:
            if plan.way not in GAUSSIAN_WAYS:
                return Calibration(plan, caveat, None, anchors)
            person = self.population.adapt(plan.way, observed.features, y, inferred)
            return Calibration(plan, caveat, person, anchors)

        if not self.plans:
            way: Way = "head" if has_head else "person"
            plan = Plan(way if len(anchors) and way in ways else "none")
            return carried_out(plan, caveat or "There were too few new people to rehearse on.")
        budget = max(p.budget for p in self.plans if p.budget * n_classes <= len(anchors))
        rehearsed = [plan for plan in self.plans if plan.budget == budget]
        nothing = Plan("none", accuracy=rehearsed[0].accuracy - rehearsed[0].gain)
        offered = [nothing, *(plan for plan in rehearsed if plan.way in ways)]
        labelled = observed.take(np.flatnonzero(y != UNLABELLED)), y[y != UNLABELLED]
        # The rehearsal speaks for the usual person. One whose labels refute a way is not that.
        for plan in sorted(offered, key=lambda each: -each.merit):
            calibration = carried_out(plan)
            if len(offered) == 1 or not _refuted(calibration, *labelled):
                return calibration
        return carried_out(_TRUSTING, "Their labels contradict the rehearsed ways, and prevail.")

    def suggest(
        self, observed: Observed, posterior: np.ndarray, anchors: np.ndarray, count: int
    ) -> np.ndarray:
        """Return the rows most worth labelling, given the features of those that have labels."""
        embed, features = self.population.plain.embed, observed.features
        inferred = self.population.infer(features, np.full(len(features), UNLABELLED))
        known = embed(anchors.reshape(-1, features.shape[1]))
        return pick(embed(features), inferred.responsibilities, posterior, known, count)

    def save(self, folder: Path) -> None:
        """Write ``population.json`` and ``population.npz``."""
        population, reduction = self.population, self.features.reduction
        groups = {"plain": vars(population.plain), "centred": vars(population.centred)}
        groups["reduction"] = reduction.to_arrays() if reduction else {}
        arrays = {f"{name}:{k}": v for name, group in groups.items() for k, v in group.items()}
        write_arrays(
            folder / "population.npz", {"scale": population.scale, **arrays}, FORMAT_VERSION
        )
        about = {
            "scored": self.features.scored,
            "stickiness": population.stickiness,
            "plans": list(map(asdict, self.plans)),
            "usual": self.usual and asdict(self.usual),
        }
        write_json(folder / "population.json", about, FORMAT_VERSION)

    @classmethod
    def load(cls, folder: Path) -> "Adapter":
        """Open what ``save`` wrote."""
        about = read_json(folder / "population.json", FORMAT_VERSION)
        arrays = read_arrays(folder / "population.npz", FORMAT_VERSION)
        with readable(folder / "population.json"):
            plain, centred = (Hierarchy(**with_prefix(arrays, p)) for p in ("plain:", "centred:"))
            stored = with_prefix(arrays, "reduction:")
            reduction = Reduction.from_arrays(stored) if stored else None
            return cls(
                PersonFeatures(tuple(about["scored"]), reduction),
                Population(plain, centred, arrays["scale"], about["stickiness"]),
                [Plan(**plan) for plan in about["plans"]],
                about["usual"] and Coverage(**about["usual"]),
            )


def _refuted(calibration: Calibration, labelled: Observed, y: np.ndarray) -> bool:
    """Tell whether far more of the labels are missed than the rehearsal leads one to expect.

    The head is judged by the blend that it starts from, since a few labels move it little.
    """
    from scipy.special import bdtr

    hits = (calibration.probabilities(labelled).argmax(axis=1) == y).sum()
    return bool(len(y) and bdtr(hits, len(y), _MARGIN * calibration.plan.accuracy) < _LEVEL)
