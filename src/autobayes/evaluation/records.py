"""Results as plain values: a score with its interval, and tables of records.

A table is written twice: as CSV for the user, and by the store for the stages that follow. So no
stage parses CSV. Planning a workflow imports this module, so it imports nothing heavy.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar, Self

from autobayes import store
from autobayes.data.trials import Trials
from autobayes.files import read_json, write_csv, write_json

# Of the CSV and JSON files. The store has its own.
FORMAT_VERSION = 1
SIGNIFICANT = 0.05
Record = dict[str, Any]
_ROUNDING = 1e-9
_ENDS = ("", "_low", "_high")


@dataclass(frozen=True)
class Score:
    """A fraction, with its 95% interval if it has one. It is shown times ``scale``, in ``unit``."""

    value: float
    low: float | None = None
    high: float | None = None

    scale: ClassVar[float] = 100
    unit: ClassVar[str] = "%"

    @classmethod
    def of(cls, row: Mapping[str, Any], name: str) -> Self | None:
        """Return the score whose ``columns`` a record holds, or None if it is blank."""
        cells = [*takewhile(math.isfinite, (number(row, name + end) for end in _ENDS))]
        return cls(*cells) if cells else None

    @classmethod
    def within(cls, value: float, low: float, high: float) -> Self:
        """Return a score. Ends that are NaN, or that coincide, make no interval."""
        ends = (low, high) if high - low > _ROUNDING else ()
        return cls(*map(float, (value, *ends)))

    def columns(self, name: str) -> Record:
        """Return a table's columns ``name``, ``name_low`` and ``name_high``."""
        cells = zip(_ENDS, (self.value, self.low, self.high), strict=True)
        return {name + end: cell for end, cell in cells}

    def percents(self, digits: int = 1, sign: str = "") -> list[str]:
        """Return the value and any ends in percent."""
        cells = (self.value, self.low, self.high)
        return [f"{100 * cell:{sign}z.{digits}f}" for cell in cells if cell is not None]

    def text(self, digits: int = 1, sign: str = "") -> str:
        """Return it in percent, as in ``82.9 [76.8, 89.0]``."""
        value, *ends = self.percents(digits, sign)
        return f"{value} [{', '.join(ends)}]" if ends else value


@dataclass(frozen=True)
class Amount(Score):
    """A score that is no fraction, such as an error in the unit of a measurement."""

    scale: ClassVar[float] = 1
    unit: ClassVar[str] = ""

    def percents(self, digits: int = 1, sign: str = "") -> list[str]:
        """Return the value and any ends as they are, the largest to two more than ``digits``."""
        cells = [cell for cell in (self.value, self.low, self.high) if cell is not None]
        decimals = digits + 1 - math.floor(math.log10(max(map(abs, cells)) or 1))
        return [f"{cell:{sign}z.{max(0, decimals)}f}" for cell in cells]


def columns_of(score: Score | None, name: str) -> Record:
    """Return a score's columns, which are blank if there is no score."""
    return score.columns(name) if score else {name + end: None for end in _ENDS}


def number(row: Mapping[str, Any], column: str) -> float:
    """Return a cell as a number, or NaN if it is blank."""
    return math.nan if row.get(column) in (None, "") else float(row[column])


def labelled(rows: Sequence[Record], trials: Trials, labels: Mapping[str, str]) -> list[Record]:
    """Add what made a table to each row, and the notes on the data to the first."""
    made_by = {**labels, "scope": trials.provenance.scope, "format_version": FORMAT_VERSION}
    notes = " ".join(trials.provenance.notes)
    return [row | made_by | {"notes": "" if n else notes} for n, row in enumerate(rows)]


def write_table(path: Path, rows: Sequence[Record], columns: Sequence[str] = ()) -> None:
    """Write ``NAME.csv`` and ``NAME.npz``. Without rows, the CSV has the header ``columns``."""
    store.save(rows, path.with_suffix(".npz"), compress=True)
    write_csv(path, rows or [dict.fromkeys(columns)])


def read_table(path: Path) -> Sequence[Record]:
    """Return the records that ``write_table`` was given for this path."""
    rows: Sequence[Record] = store.load(path.with_suffix(".npz"))
    return rows


def write_records(path: Path, records: list[Record]) -> None:
    """Write one job's measurements."""
    write_json(path, {"records": records}, FORMAT_VERSION)


def read_records(paths: Iterable[Path]) -> list[Record]:
    """Join the measurements of several jobs."""
    return [record for path in paths for record in read_json(path, FORMAT_VERSION)["records"]]
