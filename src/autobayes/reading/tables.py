"""Tables as people save them: any common delimiter and decimal mark, or a workbook."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.errors import UserError, some
from autobayes.reading.columns import is_obvious
from autobayes.reading.limits import LIST, TABLE, Limit
from autobayes.reading.notation import (
    MISSING_SPELLINGS,
    as_float,
    holds_numbers,
    is_like_number,
    is_missing,
    is_plain_number,
    plain_mark,
    unclear_number,
)
from autobayes.reading.text import as_names, parsing, plain, read_text, tidy_text

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, ".xlsx")
LINES_SAMPLED = 200
# Where several split the lines evenly the first wins, since a comma may be a decimal mark.
DELIMITERS = ("\t", ";", "|", ",")
_BYTES_SAMPLED = 2**16


@dataclass(frozen=True)
class Table:
    """Tidy text cells, with the line of each row. A workbook's ``delimiter`` is blank.

    In a long table, columns of plain numbers may be ``parsed`` already, and are not in ``cells``.
    """

    path: Path
    cells: np.ndarray
    lines: np.ndarray
    delimiter: str
    header: tuple[str, ...] = ()
    parsed: Mapping[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """The columns of text that have a name, by that name in lower case."""
        names = [name for name in map(plain, self.header) if name not in self.parsed]
        return {name: self.cells[:, n].tolist() for n, name in enumerate(names) if name}

    @property
    def names(self) -> list[str]:
        """The columns' names as the file spells them."""
        return [" ".join(name.split()) for name in self.header if name]

    def place(self, row: int) -> str:
        """Say where a row is, for a message."""
        return f"{self.path}, line {self.lines[row]}"

    def texts(self, column: str | None) -> list[str]:
        """Return a column, which is all blank if the file lacks it."""
        name = plain(column or "")
        if name in self.parsed:
            return as_names(self.parsed[name].tolist()).tolist()
        return self.columns.get(name) or [""] * len(self.lines)

    def is_numeric(self, column: str) -> bool:
        """Tell whether at least half of a column's values look like numbers."""
        return plain(column) in self.parsed or holds_numbers(self.texts(column))

    def numbers(self, column: str) -> np.ndarray:
        """Return a column with NaN for missing values. Any other text gets a message."""
        if plain(column) in self.parsed:
            return self.parsed[plain(column)]
        cells = ["" if is_missing(c) else c.replace("−", "-") for c in self.texts(column)]
        for row, cell in enumerate(cells):
            if cell and not is_plain_number(cell):
                raise UserError(
                    f"{self.place(row)}: {column} is '{cell}'. Write a plain number, such as 12.5."
                )
        if (unclear := unclear_number(cells, self.delimiter)) is not None:
            raise UserError(
                f"{self.place(cells.index(unclear))}: in {column} '{unclear}', the mark could "
                "stand for decimals or for thousands. Use one decimal mark, and no grouping."
            )
        return np.array([as_float(cell or "nan") for cell in cells])


def read_table(
    path: Path,
    required: Collection[str] = (),
    expected: Collection[str | None] = (),
    limit: Limit = LIST,
    measured: Collection[str] = (),
) -> Table:
    """Read the rows under the line that best names the columns that are asked for.

    The ``expected`` ones may be absent, as may those ``measured``, which hold numbers.
    """
    names, expected = {plain(name or "") for name in expected}, (*expected, *measured)
    limit.check_file(path)
    if path.suffix.lower() == ".xlsx":
        return _under_header(_read_workbook(path), required, expected)
    text = without_terminators(read_text(path))
    delimiter, opening = find_delimiter(text), first_lines(text, 2 * LINES_SAMPLED)
    if limit is TABLE and len(opening) + 1 < len(text):
        # Whatever is irregular is found, and named, by reading cell by cell.
        with suppress(ValueError):
            head = _under_header(split_cells(path, opening, delimiter), required, expected)
            return _with_parsed_numbers(head, text, names)
    return _under_header(split_cells(path, text, delimiter), required, expected)


def first_lines(text: str, count: int) -> str:
    """Return the first lines of a text, without copying the rest."""
    end = -1
    for _ in range(count):
        if (end := text.find("\n", end + 1)) < 0:
            return text
    return text[:end]


def _with_parsed_numbers(head: Table, text: str, names: Collection[str]) -> Table:
    """Read a whole table, of which ``head`` is the top, with its numbers parsed by pandas.

    Columns among ``names``, and those of labels or subjects, stay text: 007 is not 7 there.
    """
    if not len(head.lines):
        raise ValueError("no row shows what the columns hold")
    marks = {
        n: plain_mark(head.cells[:, n].tolist(), head.delimiter)
        for n, name in enumerate(head.header)
        if name and plain(name) not in {*names, "recording"}
        if not (is_obvious(name, "label") or is_obvious(name, "subject"))
    }
    native = "," if head.delimiter == ";" else "."
    decimal = (
        Counter(filter(None, marks.values())).most_common(1)[0][0]
        if any(marks.values())
        else native
    )
    numeric = [
        n for n, mark in marks.items() if mark == decimal or (mark == "" and decimal == native)
    ]
    start = len(first_lines(text, head.lines[0] - 1)) + 1
    columns = range(head.cells.shape[1])
    frame = parse_csv(
        text,
        head.delimiter,
        start,
        names=columns,
        decimal=decimal,
        numeric=numeric,
        dtype={n: object for n in columns if n not in numeric},
        keep_default_na=False,
        na_values=dict.fromkeys(numeric, MISSING_SPELLINGS),
        skip_blank_lines=False,
        low_memory=True,
    )
    cells = _tidy_cells(frame.drop(columns=numeric))
    if (cells[:, len(head.header) - len(numeric) :] != "").any():
        raise ValueError("a row has more cells than the header")
    filled = (cells != "").any(axis=1)
    if not filled.all():
        lines, blanks = text[start:].split("\n"), head.delimiter + ' \t"\x1a'
        filled[~filled] = [bool(lines[n].strip(blanks)) for n in np.flatnonzero(~filled)]
    rows = slice(None) if filled.all() else filled
    parsed = {plain(head.header[n]): frame[n].to_numpy(np.float64)[rows] for n in numeric}
    parsed |= {n: np.where(np.isinf(v), np.nan, v) for n, v in parsed.items() if np.isinf(v).any()}
    return replace(
        head, cells=cells[rows], lines=head.lines[0] + np.flatnonzero(filled), parsed=parsed
    )


def _under_header(
    table: Table, required: Collection[str], expected: Collection[str | None]
) -> Table:
    path = table.path
    if not len(table.lines):
        raise UserError(f"{path} is empty. It needs a header, and rows under it.")
    position = _header_position(table, required, expected)
    header = tuple(table.cells[position])
    names = Counter(plain(name) for name in header if name)
    if not set(required) <= set(names):
        raise UserError(
            f"{path} needs a header with the columns {some(required)}, but starts with: "
            f"{some(filter(None, header), 8)[:200]}."
        )
    if twice := [name for name, count in names.items() if count > 1]:
        raise UserError(f"{path} has two columns named '{twice[0]}'. Keep one.")
    width = max(n for n, name in enumerate(header, start=1) if name)
    cells, lines = table.cells[position + 1 :], table.lines[position + 1 :]
    if (surplus := (cells[:, width:] != "").any(axis=1)).any():
        raise UserError(
            f"{path}, line {lines[surplus][0]} has more cells than the header has names. Name the "
            f"column, or put quotes around a cell that holds '{table.delimiter or ','}'."
        )
    return replace(table, cells=cells, lines=lines, header=header[:width])


def read_header(path: Path, expected: Collection[str]) -> set[str]:
    """Return the names of a file's columns in lower case, and none if it is no table."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return set()
    try:
        if path.suffix.lower() == ".xlsx":
            table = read_cells(path)
        else:
            opening = without_terminators(read_text(path, _BYTES_SAMPLED).rsplit("\n", 1)[0])
            table = split_cells(path, opening, find_delimiter(opening))
    except UserError:
        return set()  # If the file is needed, its own reader will say what is wrong.
    header = table.cells[_header_position(table, (), expected)] if len(table.lines) else ()
    return set(map(plain, header))


def read_cells(path: Path, limit: Limit = LIST) -> Table:
    """Read delimited text, or an ``.xlsx`` workbook with one table, and look for no header."""
    limit.check_file(path)
    if path.suffix.lower() == ".xlsx":
        return _read_workbook(path)
    text = without_terminators(read_text(path))
    return split_cells(path, text, find_delimiter(text))


def without_terminators(text: str) -> str:
    """Remove the semicolon that ends each line of some comma-separated files, such as WISDM's."""
    lines = list(filter(str.strip, first_lines(text, LINES_SAMPLED).split("\n")[1:]))
    if lines and all(re.fullmatch(r"([^;,]*,){2,}[^;,]*;\s*", line) for line in lines):
        return re.sub(r",?;[ \t]*$", "", text, flags=re.MULTILINE)
    return text


def split_cells(path: Path, text: str, delimiter: str) -> Table:
    """Split text into cells, whose number may differ from line to line."""
    lines = text.expandtabs().split("\n") if delimiter == " " else text.split("\n")
    names = range(1 + max(line.count(delimiter) for line in lines))
    as_text: dict[str, Any] = {"dtype": object, "na_filter": False, "skip_blank_lines": False}
    with parsing(path, "a table", "Check its quotes."):
        return _tidied(path, parse_csv(text, delimiter, names=names, **as_text), delimiter)


class _Reader(io.TextIOBase):
    """Hands pandas a text piece by piece, where ``io.StringIO`` would hold four times its size."""

    def __init__(self, text: str, start: int) -> None:
        self._text, self._at = text, start

    def read(self, size: int | None = -1) -> str:
        """Return the next characters."""
        start, self._at = self._at, len(self._text) if size is None or size < 0 else self._at + size
        return self._text[start : self._at]


def parse_csv(
    text: str, delimiter: str, start: int = 0, numeric: Sequence[int] = (), **options: Any
) -> Any:
    """Return a data frame of the text from ``start`` on. A space stands for any run of blanks.

    A word in one of the ``numeric`` columns is a ``ValueError``.
    """
    import pandas as pd

    separator = r"\s+" if delimiter == " " else delimiter
    options = {"header": None, "skipinitialspace": True, "low_memory": False} | options
    # pandas is a fifth slower when it is told that a column holds floats.
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(_Reader(text, start), sep=separator, **options)
    if any(frame[n].dtype.kind not in "iuf" for n in numeric):
        raise ValueError("a column of numbers holds a word")
    return frame


def declared_delimiter(text: str) -> str:
    """Return the delimiter that a first line such as ``sep=;`` names, or blank."""
    declared = re.match(r'"?sep=(.)', text, re.IGNORECASE)
    return declared[1] if declared else ""


def find_delimiter(text: str) -> str:
    """Return the delimiter that splits the most lines into equally many cells."""
    if declared := declared_delimiter(text):
        return declared
    lines = first_lines(text.lstrip(), LINES_SAMPLED).split("\n")

    def evenness(delimiter: str) -> int:
        try:
            widths = [len(row) for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1]
        except csv.Error:
            return 0
        # Rows may lack their trailing blank cells, so being split at all counts most.
        return 2 * len(widths) + max(Counter(widths).values(), default=0)

    return max(DELIMITERS, key=evenness) if any(map(evenness, DELIMITERS)) else ","


def _header_position(
    table: Table, required: Collection[str], expected: Collection[str | None]
) -> int:
    """Return the row of the header, which may stand under a title."""
    wanted = {plain(name) for name in (*required, *expected) if name}

    def likeness(position: int) -> tuple[bool, int, int]:
        names = set(map(plain, table.cells[position]))
        words = [name for name in names if not (is_missing(name) or is_like_number(name))]
        roles = {name for name in words if is_obvious(name, "label") or is_obvious(name, "subject")}
        return set(required) <= names, len(roles | (names & wanted)), len(words)

    return max(range(min(len(table.lines), LINES_SAMPLED)), key=likeness)


def _tidy_cells(frame: Any) -> np.ndarray:
    """Return a data frame's text, with each distinct cell tidied once."""
    import pandas as pd

    cells = frame.to_numpy(object)
    codes, distinct = pd.factorize(cells.ravel())
    return np.array([*map(tidy_text, distinct), ""], dtype=object)[codes].reshape(cells.shape)


def _tidied(path: Path, frame: Any, delimiter: str) -> Table:
    cells = _tidy_cells(frame)
    filled = np.flatnonzero((cells != "").any(axis=1))
    return Table(path, cells[filled], filled + 1, delimiter)


def _read_workbook(path: Path) -> Table:
    import openpyxl

    # openpyxl warns of styles and extensions that it skips, none of which hold values.
    with parsing(path, "a workbook", "Save it as CSV."), warnings.catch_warnings(action="ignore"):
        workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=True)
        sheets = {sheet.title: _read_worksheet(path, sheet) for sheet in workbook.worksheets}
    widths = {title: (t.cells != "").sum(axis=1).max(initial=0) for title, t in sheets.items()}
    # Beside a table, a sheet with one cell to a row is a page of notes.
    titles = [title for title in sheets if widths[title] > 1] or list(filter(widths.get, sheets))
    if len(titles) > 1:
        raise UserError(f"{path} has several sheets: {some(titles)}. Save the one to use as CSV.")
    return sheets[titles[0]] if titles else split_cells(path, "", ",")


def _read_worksheet(path: Path, sheet: Any) -> Table:
    import pandas as pd

    # The stored dimensions may be wrong, or span a million formatted but empty rows.
    sheet.reset_dimensions()
    rows = [
        {n: _shown(cell) for n, cell in enumerate(row) if cell.value is not None}
        for row in sheet.iter_rows()
    ]
    frame = pd.DataFrame(rows, dtype=object)
    return _tidied(path, frame.reindex(columns=range(1 + max(frame.columns, default=0))), "")


def _shown(cell: Any) -> str:
    """Return a cell's text. An id such as 007 is stored as 7, with the format 000."""
    padded = isinstance(cell.value, int) and set(cell.number_format) == {"0"}
    return str(cell.value).zfill(len(cell.number_format) if padded else 0)
