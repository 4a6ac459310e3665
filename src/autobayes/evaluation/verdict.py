"""The verdict as data: what a protocol's scores and controls allow a researcher to claim.

Every job parses the workflow, which imports this, so it imports nothing heavy.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import TypeAdapter

from autobayes import store
from autobayes.data.design import Design, DesignKind
from autobayes.data.trials import WARNING, Trials
from autobayes.evaluation.records import (
    FORMAT_VERSION,
    Amount,
    Record,
    Score,
    columns_of,
    read_table,
)
from autobayes.features.drift import Drift
from autobayes.files import read_json, readable, write_json

if TYPE_CHECKING:
    from autobayes.evaluation.scores import Scores

VERDICT_FILE, SCORES_FILE, CONTROLS_FILE = "verdict.json", "scores.npz", "controls.npz"
CONTEXT_FILE = "context.npz"
Status = Literal["chance", "confounded", "above_chance"]


@dataclass(frozen=True)
class ControlResult:
    """What one control found.

    Attributes:
        name: Such as ``eyes``, ``nuisance:site`` or ``channel:EXG1``.
        confound: Whether it explains the decoder's lead over chance.
        alone: The control's own score.
        balanced: The decoder's score when adjusted for it, or None if the two cannot be told
            apart. For a channel or a recording, it is that of the best linear model without it.
        partial: Whether it is no confound, but takes a fifth of the lead or more.
    """

    name: str
    confound: bool
    alone: Score
    balanced: Score | None
    partial: bool = False


@dataclass(frozen=True)
class Checks:
    """What all the controls of a study found.

    Attributes:
        unchecked: For each control that should have run and could not, the reason.
        notes: What else a reader must know about how the checks were made.
        drift: The signs of drift, in a design in which they matter.
        score: The balanced accuracy that the controls were held against, beside its ``chance``.
    """

    controls: tuple[ControlResult, ...] = ()
    unchecked: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    drift: Drift = field(default_factory=Drift)
    score: Score | None = None
    chance: float = 0.0


@dataclass(frozen=True)
class Agreement:
    """What is found of a measurement's predictions, on single test trials.

    Attributes:
        coverage: The share of labels inside their 90% intervals, whose mean ``width`` follows.
        outside_range: The share of labels beyond the range of training, which no interval reaches.
        within_people: The correlation of prediction and label, less each person's means.
        between_people: The correlation of those means.
        time_alone: The error of knowing just the time since the start, if that beats chance.
    """

    coverage: float
    width: float
    outside_range: float
    within_people: Amount | None
    between_people: Amount | None
    time_alone: Amount | None


@dataclass(frozen=True)
class ClassResult:
    """How many of a class's cases are found, and how many of those so named are right."""

    name: str
    cases: int
    recall: Score
    precision: Score | None


@dataclass(frozen=True)
class Verdict:
    """What ``verdict.json`` holds. Scores are fractions, and None is what was not measured.

    Attributes:
        status: ``chance`` unless the interval from ``low`` to ``high`` lies above ``chance``. Then
            it is ``confounded`` if there are ``confounds``, and otherwise ``above_chance``.
        caveats: What the design cannot rule out.
        p_value: The two-sided test against chance.
        beats_baseline: Whether the ensemble is ahead of every baseline, and of the best one after
            Holm's correction for all the rows that are compared with it. Never at chance.
        calibration_gain: What calibrating with no labels adds on a new person's other bouts.
        order: The classes from first to last, if everyone met them in one order.
        per_person: The mean of the people's own scores, where ``balanced_accuracy`` pools trials.
        partial_confounds: The controls that are above chance and take a part of the lead.
        unchecked: The controls that should have run and could not. ``why_unchecked`` says why.
        target: ``classes`` or ``continuous``. A measurement has ``mae`` and its kind in the place
            of ``balanced_accuracy``, and is above chance by a paired test.
        ranges: A measurement's balanced accuracy as low, middle or high, beside ``ranges_chance``.
            Its controls are in those terms.
        context: None, or the scores with the neighbours on ``both`` sides and from the ``past``,
            and whether the labels' order was ``scripted``. All other scores are of single windows.
        promised: For a fitted model on another study, its score in its own study.
    """

    status: Status
    design: DesignKind
    confounds: tuple[str, ...]
    caveats: tuple[str, ...]
    balanced_accuracy: float | None
    low: float | None
    high: float | None
    chance: float | None
    p_value: float | None
    auc: float | None
    beats_baseline: bool
    best_baseline: str | None
    calibration_gain: float | None
    calibration_gain_low: float | None
    calibration_gain_high: float | None
    protocol: str
    test_subjects: str
    scored: str
    interval_over: str
    order: tuple[str, ...]
    warnings: tuple[str, ...]
    controls: tuple[ControlResult, ...]
    classes: tuple[ClassResult, ...]
    # Earlier releases wrote none of these.
    per_person: float | None = None
    per_person_low: float | None = None
    per_person_high: float | None = None
    partial_confounds: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    why_unchecked: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    target: str = "classes"
    mae: float | None = None
    mae_low: float | None = None
    mae_high: float | None = None
    mae_chance: float | None = None
    r2: float | None = None
    coverage: float | None = None
    agreement: Agreement | None = None
    ranges: Score | None = None
    ranges_chance: float | None = None
    promised: Score | None = None
    context: Record | None = None

    @classmethod
    def of(
        cls,
        trials: Trials,
        scores: "Scores",
        checks: Checks,
        protocol: str,
        adaptation: Sequence[Record] = (),
    ) -> "Verdict":
        """Judge the ensemble. ``adaptation`` holds the rows of what calibrating gave, if any."""
        design, ensemble, above = Design.of(trials), scores.ensemble, scores.above_chance
        score, auc = ensemble.scores[scores.target.metric.name], Score.of(ensemble.figures, "auc")
        worst_first = sorted(checks.controls, key=lambda c: c.balanced.value if c.balanced else 0)
        confounds = tuple(control.name for control in worst_first if control.confound and above)
        caveats = {
            "fixed_order": design.fixed_order,
            "one_bout": design.one_bout,
            "drift": checks.drift.shows,
            "group_differences": design.between_people,
            "known_people": scores.test_subjects != "unseen",
        }
        unlabelled = by_budget(adaptation, "later_half").get(("calibrated", 0), {})
        gain = Score.of(unlabelled, "gain") if above else None
        lead = ensemble.against.get("baseline")
        found = cls(
            status="confounded" if confounds else "above_chance" if above else "chance",
            design=design.kind,
            confounds=confounds,
            caveats=tuple(name for name, holds in caveats.items() if holds),
            balanced_accuracy=score.value,
            low=score.low,
            high=score.high,
            chance=scores.chance,
            p_value=ensemble.vs_chance_p,
            auc=auc.value if auc else None,
            beats_baseline=bool(above and lead and lead.wins and ensemble.ahead_of_all_baselines),
            best_baseline=scores.best_baseline,
            **columns_of(gain, "calibration_gain"),
            protocol=protocol,
            test_subjects=scores.test_subjects,
            scored=scores.scored,
            interval_over=scores.interval_over,
            order=design.order,
            warnings=tuple(note for note in trials.provenance.notes if note.startswith(WARNING)),
            controls=checks.controls,
            classes=scores.classes,
            **ensemble.scores["per_person"].columns("per_person"),
            partial_confounds=tuple(control.name for control in worst_first if control.partial),
            unchecked=tuple(checks.unchecked),
            why_unchecked=checks.unchecked,
            notes=checks.notes,
        )
        if not (agreement := scores.agreement):
            return found
        within = agreement.within_people
        caveats = {
            "protocol": bool(agreement.time_alone),
            "no_changes": bool(above and within and (within.low or 0) <= 0),
            "own_value": design.between_people,
            "known_people": caveats["known_people"],
        }
        return replace(
            found,
            balanced_accuracy=None,
            low=None,
            high=None,
            chance=None,
            **score.columns("mae"),
            target=scores.target.kind,
            mae_chance=scores.chance,
            r2=ensemble.figures["r2"],
            coverage=agreement.coverage,
            agreement=agreement,
            ranges=checks.score,
            ranges_chance=checks.chance,
            caveats=tuple(name for name, holds in caveats.items() if holds),
            order=(),
        )

    @property
    def score(self) -> Score:
        """The ensemble's score, on the pooled cases."""
        if self.balanced_accuracy is None:
            return Amount(self.mae or 0, self.mae_low, self.mae_high)
        return Score(self.balanced_accuracy, self.low, self.high)

    @property
    def controls_chance(self) -> float:
        """The balanced accuracy of guessing, beside which the controls' scores stand."""
        return self.ranges_chance or self.chance or 0

    def save(self, folder: Path) -> None:
        """Write ``verdict.json``."""
        write_json(folder / VERDICT_FILE, asdict(self), FORMAT_VERSION)

    @classmethod
    def load(cls, folder: Path) -> "Verdict":
        """Open what ``save`` wrote, in this release or an earlier one."""
        with readable(path := folder / VERDICT_FILE):
            return TypeAdapter(cls).validate_python(read_json(path, FORMAT_VERSION))


def write_verdict(
    trials: Trials, out: Path, adaptation: bool = False, context: bool = False
) -> None:
    """Write ``verdict.json`` into a protocol's folder ``out``, from the results that lie there."""
    scores, checks = (store.load(out / file) for file in (SCORES_FILE, CONTROLS_FILE))
    gains = read_table(out / "adaptation.csv") if adaptation else ()
    with_context = store.load(out / CONTEXT_FILE).verdict if context else None
    replace(Verdict.of(trials, scores, checks, out.name, gains), context=with_context).save(out)


def by_budget(rows: Sequence[Record], scenario: str) -> dict[tuple[str, int], Record]:
    """Return what calibrating gave in a scenario, by model and labels per class."""
    return {(r["model"], r["labels_per_class"]): r for r in rows if r["scenario"] == scenario}
