"""The verdict as data: what a protocol's scores allow a researcher to claim.

It is drawn from the score files alone, so results that lack a ``verdict.json`` get one too. Every
job parses the workflow, which imports this, so it imports nothing heavy.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal

from autobayes.data.design import Design, DesignKind
from autobayes.data.trials import WARNING, Trials
from autobayes.features.drift import Drift
from autobayes.files import read_csv, read_json, readable, write_json

FORMAT_VERSION = 1
VERDICT_FILE = "verdict.json"
CONTROLS_FILE = "controls.csv"
CLASSES_FILE = "classes.csv"
SIGNIFICANT = 0.05
Status = Literal["chance", "confounded", "above_chance"]
_Row = Mapping[str, str]
_SCORE = "balanced_accuracy"


@dataclass(frozen=True)
class Score:
    """A fraction, with its 95% interval if it has one."""

    value: float
    low: float | None
    high: float | None

    @classmethod
    def read(cls, row: _Row, column: str) -> "Score | None":
        """Return a score file's ``column``, with its ``_low`` and ``_high``, or None if blank."""
        value, low, high = (_number(row, column + end) for end in ("", "_low", "_high"))
        return None if value is None else cls(value, low, high)


@dataclass(frozen=True)
class ControlResult:
    """A control's score alone, and the ensemble's when balanced for it: a row of its file."""

    name: str
    confound: bool
    alone: Score
    balanced: Score | None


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
        scored: ``people`` where each person's trials give one answer, and otherwise ``trials``.
        p_value: The two-sided test against chance.
        beats_baseline: Whether the ensemble is ahead of every baseline, and of the best one after
            Holm's correction for all the rows that are compared with it. Never at chance.
        calibration_gain: What calibrating with no labels adds on a new person's other bouts.
        order: The classes from first to last, if everyone met them in one order.
    """

    status: Status
    design: DesignKind
    confounds: tuple[str, ...]
    caveats: tuple[str, ...]
    balanced_accuracy: float
    low: float | None
    high: float | None
    chance: float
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

    @classmethod
    def of(cls, trials: Trials, folder: Path, adaptation: bool = False) -> "Verdict":
        """Judge the score files in a protocol's ``folder``, and ``adaptation.csv`` if asked."""
        with readable(folder / "scores.csv"):
            row = {row["model"]: row for row in read_csv(folder / "scores.csv")}["ensemble"]
        checks, design = _rows(folder / CONTROLS_FILE), Design.of(trials)
        controls = tuple(map(_control, checks))
        classes = tuple(map(_class, _rows(folder / CLASSES_FILE)))
        chance, low = 1 / len(classes or trials.classes), _number(row, f"{_SCORE}_low")
        above = low is not None and low > chance
        confounds = tuple(c.name for c in sorted(controls, key=_left) if c.confound and above)
        gain = None
        if adaptation and above and not (design.between_people or design.one_bout):
            gain = _calibration_gain(_rows(folder / "adaptation.csv"))
        return cls(
            status="confounded" if confounds else "above_chance" if above else "chance",
            design=design.kind,
            confounds=confounds,
            caveats=_caveats(design, row, checks, (folder / CONTROLS_FILE).exists()),
            balanced_accuracy=float(row[_SCORE]),
            low=low,
            high=_number(row, f"{_SCORE}_high"),
            chance=chance,
            p_value=_number(row, "vs_chance_p"),
            auc=_number(row, "auc"),
            beats_baseline=above and beats(row, "vs_baseline"),
            best_baseline=row.get("best_baseline") or None,
            calibration_gain=gain.value if gain else None,
            calibration_gain_low=gain.low if gain else None,
            calibration_gain_high=gain.high if gain else None,
            protocol=row.get("protocol", folder.name),
            test_subjects=row["test_subjects"],
            scored=row.get("scored", "trials"),
            interval_over=row.get("interval_over", "people"),
            order=design.order,
            warnings=tuple(note for note in trials.provenance.notes if note.startswith(WARNING)),
            controls=controls,
            classes=classes,
        )

    @property
    def score(self) -> Score:
        """The ensemble's balanced accuracy."""
        return Score(self.balanced_accuracy, self.low, self.high)

    def save(self, folder: Path) -> None:
        """Write ``verdict.json``."""
        write_json(folder / VERDICT_FILE, asdict(self), FORMAT_VERSION)

    @classmethod
    def load(cls, folder: Path) -> "Verdict":
        """Open what ``save`` wrote."""
        stored = read_json(folder / VERDICT_FILE, FORMAT_VERSION)

        def scores(item: dict[str, Any]) -> dict[str, Any]:
            return {key: Score(**v) if isinstance(v, dict) else v for key, v in item.items()}

        with readable(folder / VERDICT_FILE):
            stored["controls"] = [ControlResult(**scores(item)) for item in stored["controls"]]
            stored["classes"] = [ClassResult(**scores(item)) for item in stored["classes"]]
            known: dict[str, Any] = {field.name: stored[field.name] for field in fields(cls)}
            known |= {key: tuple(v) for key, v in known.items() if isinstance(v, list)}
            return cls(**known)


def write_verdict(trials: Trials, out: Path, adaptation: bool = False) -> None:
    """Write ``verdict.json`` beside the score files in the folder ``out``."""
    Verdict.of(trials, out, adaptation).save(out)


def beats(row: _Row, column: str) -> bool:
    """Tell whether a row's lead in ``column`` survives the other comparisons that were made."""
    lead = Score.read(row, column)
    if lead is None or lead.low is None or lead.low <= 0:
        return False
    alone = column == "vs_baseline" and row.get("ahead_of_all_baselines") == "0"
    return not alone and float(row.get(f"{column}_p_holm") or 0) < SIGNIFICANT


def what_it_sees(control: str, kind: str) -> str:
    """Return the words for a control's name, in a study of this ``kind`` of trials."""
    what, _, name = control.partition(":")
    words = {
        "nuisance": f"the nuisance '{name}'",
        "channel": f"the {'column' if kind == 'table' else 'channel'} '{name}'",
        "time": "time",
    }
    return words.get(what, f"the {what}")


def advice(control: str, overlap: bool, command_line: bool = True) -> str:
    """Return what to do next about a confound. With no ``overlap``, no stratum has two classes."""
    what, _, name = control.partition(":")
    how = {
        "eyes": " with --ignore, and filter out slow waves with --band",
        "channel": " with --ignore",
    }.get(what, "") * command_line
    if what == "nuisance" and not overlap:
        return f"No analysis can undo that. Record several classes at each value of '{name}'."
    return {
        "eyes": f"Leave out the EOG and the frontal channels{how}, or remove eye movements by ICA. "
        "Then fit again. In a new study, keep the gaze still and the cue in the middle.",
        "time": "No analysis of these recordings can undo that. Record the classes in alternating "
        "bouts, in an order that differs between people.",
        "recording": "Record each class several times, with the sensors put on afresh, or test on "
        "new people.",
        "nuisance": f"Fit again on a part of the data in which each value of '{name}' has every "
        "class about equally, or record more of the combinations that are rare.",
        "channel": f"If it holds a marker, a clock or the stimulus, leave it out{how} and fit "
        "again. If it is a real signal, it is all that the decoder needs.",
    }[what]


def _caveats(design: Design, row: _Row, checks: Sequence[_Row], checked: bool) -> tuple[str, ...]:
    signs = [Drift(_number(c, "in_order"), _number(c, "near_over_far")) for c in checks]
    holds = {
        "fixed_order": design.fixed_order,
        "one_bout": design.one_bout,
        "drift": any(drift.shows for drift in signs),
        "group_differences": design.between_people,
        "known_people": row["test_subjects"] != "unseen",
        "no_controls": not checked,
    }
    return tuple(name for name, true in holds.items() if true)


def _calibration_gain(rows: Sequence[_Row]) -> Score | None:
    wanted = {"scenario": "later_half", "model": "calibrated", "labels_per_class": "0"}
    return next((Score.read(row, "gain") for row in rows if wanted.items() <= row.items()), None)


def _control(row: _Row) -> ControlResult:
    alone = Score(float(row["alone"]), _number(row, "alone_low"), _number(row, "alone_high"))
    return ControlResult(row["control"], row["confound"] == "1", alone, Score.read(row, "balanced"))


def _class(row: _Row) -> ClassResult:
    recall = Score(float(row["recall"]), _number(row, "recall_low"), _number(row, "recall_high"))
    return ClassResult(row["class"], int(row["cases"]), recall, Score.read(row, "precision"))


def _left(control: ControlResult) -> float:
    return control.balanced.value if control.balanced else 0.0


def _rows(path: Path) -> list[dict[str, str]]:
    return [row for row in read_csv(path) if any(row.values())] if path.exists() else []


def _number(row: _Row, column: str) -> float | None:
    return float(row[column]) if row.get(column) else None
