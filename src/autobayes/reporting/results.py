"""Stored results, opened for tables and reports."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from autobayes.data.trials import Trials
from autobayes.evaluation.verdict import VERDICT_FILE, Verdict
from autobayes.files import read_csv

Row = dict[str, str]


@dataclass(frozen=True)
class DatasetResults:
    """One data set's results folder, and the protocols that were run in it."""

    name: str
    title: str
    modality: str
    credit: str
    preset: str
    data_changes: str
    protocols: tuple[str, ...]
    folder: Path
    trials_folder: Path
    adaptation: bool = False
    preparation: str = ""
    n_folds: dict[str, int] = field(default_factory=dict)
    refit: dict[str, bool] = field(default_factory=dict)

    @cached_property
    def trials(self) -> Trials:
        """The trials, mapped and not read."""
        return Trials.load(self.trials_folder)

    @property
    def label(self) -> str:
        """The title, with any caveat such as "simulated" or "subset"."""
        scope = self.trials.provenance.scope
        return self.title if scope in ("", self.title.lower()) else f"{self.title} ({scope})"

    @property
    def notes(self) -> list[str]:
        """What a reader must know about the data."""
        # Where ready trials are stored says nothing about them.
        changed = self.data_changes and not self.data_changes.startswith("trials: ")
        changes = [f"Read with {self.data_changes}."] if changed else []
        return [*changes, *self.trials.provenance.notes]

    def scores(self, protocol: str) -> dict[str, Row]:
        """Return the rows of ``scores.csv`` by model."""
        return {row["model"]: row for row in read_csv(self.folder / protocol / "scores.csv")}

    @property
    def main_protocol(self) -> str:
        """The protocol that the verdict is about: the last that tests new people, or the last."""
        tested = {p: self.scores(p)["ensemble"]["test_subjects"] for p in self.protocols}
        return ([p for p in tested if tested[p] == "unseen"] or [*tested])[-1]

    def verdict(self, protocol: str) -> Verdict:
        """Return a protocol's verdict. Where none is stored, it is drawn from the scores."""
        folder = self.folder / protocol
        if (folder / VERDICT_FILE).exists():
            return Verdict.load(folder)
        return Verdict.of(self.trials, folder, self.adaptation and protocol == "cross_subject")

    def subjects(self, protocol: str, model: str) -> list[Row]:
        """Return one model's rows of ``subjects.csv``."""
        rows = read_csv(self.folder / protocol / "subjects.csv")
        return [row for row in rows if row["model"] == model]

    def curves(self, scenario: str, by_subject: bool = False) -> list[Row]:
        """Return one scenario's rows of what calibration gives, which are none if it is not run."""
        if not self.adaptation or "cross_subject" not in self.protocols:
            return []
        rows = read_csv(self.folder / f"cross_subject/adaptation{'_by_subject' * by_subject}.csv")
        return [row for row in rows if row["scenario"] == scenario]

    def by_budget(self, scenario: str) -> dict[tuple[str, str], Row]:
        """Return that scenario's means, by model and labels per class."""
        return {(row["model"], row["labels_per_class"]): row for row in self.curves(scenario)}

    def rows(self, protocol: str, stem: str) -> list[Row]:
        """Return the filled rows of one of a protocol's files. An earlier release's may lack it."""
        path = self.folder / protocol / f"{stem}.csv"
        return [row for row in read_csv(path) if any(row.values())] if path.exists() else []

    def curve_file(self, protocol: str, model: str) -> Path:
        """Return a model's learning curve in the first fold."""
        return self.folder / protocol / "repeat0" / "fold0" / model / "curve.csv"


def number(row: Row, column: str) -> float:
    """Return a cell as a number, or NaN if it is blank."""
    return float(row.get(column) or math.nan)


def formatted(row: Row, column: str, shape: str = ".1%") -> str:
    """Return a cell in a format, or nothing if it is blank."""
    return f"{number(row, column):{shape}}" if row.get(column) else ""


def with_interval(row: Row, column: str, digits: int = 2, sign: str = "") -> str:
    """Return a fraction as a percentage, with its 95% interval if it has one."""
    if not row.get(column):
        return ""
    value, low, high = (100 * number(row, column + end) for end in ("", "_low", "_high"))
    shape = f"{sign}z.{digits}f"
    return f"{value:{shape}}" + ("" if math.isnan(low) else f" [{low:{shape}}, {high:{shape}}]")
