"""Stored results, opened for tables and reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autobayes import store
from autobayes.data.trials import Trials, levels_of
from autobayes.evaluation.records import Record, Score, number, read_table
from autobayes.evaluation.verdict import SCORES_FILE, Verdict, by_budget

if TYPE_CHECKING:
    from autobayes.evaluation.scores import Scores

__all__ = ["DatasetResults", "Row", "formatted", "number", "shown", "with_interval"]
# A record, or a row of a published table.
Row = Mapping[str, Any]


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

    @classmethod
    def in_memory(
        cls, title: str, trials: Trials, scores: "Scores", found: Verdict
    ) -> "DatasetResults":
        """Wrap one protocol's results, for the charts that read no file."""
        protocol = found.protocol
        results = cls(title, title, "", "", "", "", (protocol,), Path(), Path())
        vars(results).update(trials=trials, scores={protocol: scores}, verdicts={protocol: found})
        return results

    @cached_property
    def trials(self) -> Trials:
        """The trials, mapped and not read."""
        return Trials.load(self.trials_folder)

    @cached_property
    def scores(self) -> dict[str, "Scores"]:
        """Each protocol's scores."""
        return {name: store.load(self.folder / name / SCORES_FILE) for name in self.protocols}

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """Each protocol's verdict."""
        return {name: Verdict.load(self.folder / name) for name in self.protocols}

    @property
    def label(self) -> str:
        """The title, with any caveat such as "simulated" or "subset"."""
        scope = self.trials.provenance.scope
        return self.title if scope in ("", self.title.lower()) else f"{self.title} ({scope})"

    @property
    def n_subjects(self) -> int:
        """How many people the data set has."""
        return len(levels_of(self.trials.subject))

    @property
    def notes(self) -> list[str]:
        """What a reader must know about the data."""
        # Where ready trials are stored says nothing about them.
        changed = bool(self.data_changes) and not self.data_changes.startswith("trials: ")
        return [*[f"Read with {self.data_changes}."] * changed, *self.trials.provenance.notes]

    @property
    def main_protocol(self) -> str:
        """The protocol that the verdict is about: the last that tests new people, or the last."""
        return sorted(self.protocols, key=lambda p: self.scores[p].test_subjects == "unseen")[-1]

    def rows(self, protocol: str, stem: str) -> Sequence[Record]:
        """Return one of a protocol's tables. It has no rows if its stage was not run."""
        path = self.folder / protocol / f"{stem}.npz"
        return read_table(path) if path.exists() else ()

    def gains(self, scenario: str) -> dict[tuple[str, int], Record]:
        """Return what calibrating gave, by model and labels per class. At chance it is nothing."""
        found = self.verdicts.get("cross_subject")
        measured = self.adaptation and found and found.status != "chance"
        return by_budget(self.rows("cross_subject", "adaptation"), scenario) if measured else {}


def shown(score: Score | None, digits: int = 1, sign: str = "") -> str:
    """Return a score in percent with any interval, or nothing if there is no score."""
    return score.text(digits, sign) if score else ""


def with_interval(row: Row, column: str, digits: int = 1, sign: str = "") -> str:
    """Return the same for a record's column."""
    return shown(Score.of(row, column), digits, sign)


def formatted(row: Row, column: str, shape: str = ".1%") -> str:
    """Return a cell in a format, or nothing if it is blank."""
    return format(cell.value, shape) if (cell := Score.of(row, column)) else ""
