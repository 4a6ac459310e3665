"""Reads small tables as people save them: any common delimiter, encoding and decimal mark."""

import codecs
import csv
import io
import math
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any

from autobayes.datasets.archives import ZIP_ERRORS
from autobayes.errors import UserError, some
from autobayes.reading.limits import LARGEST_LIST_BYTES, check_file_size

# Where several split the lines evenly the first wins, since a comma may be a decimal mark.
_DELIMITERS = ("\t", ";", "|", ",")
_NO_DELIMITER = ""
_LINES_SAMPLED = 200
_BYTES_SAMPLED = 2**16
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_INVISIBLE = str.maketrans("\xa0\u202f", "  ", "\ufeff\u200b\x1a")

# A missing name, as programs spell it. In other spellings these may be a name, such as Nan.
_NO_NAME = frozenset(("n/a", "N/A", "#N/A", "NA", "<NA>", "nan", "NaN"))


@dataclass(frozen=True)
class Rows:
    """A file's rows that are not empty, each with its line number. Cells are stripped."""

    rows: list[tuple[int, list[str]]]
    delimiter: str


@dataclass(frozen=True)
class Table:
    """The rows under a header. Columns are named in lower case, and ``header`` as in the file."""

    path: Path
    lines: list[int]
    columns: dict[str, list[str]]
    delimiter: str
    header: list[str]

    def place(self, row: int) -> str:
        """Say where a row is, for a message."""
        return f"{self.path}, line {self.lines[row]}"

    def texts(self, column: str) -> list[str]:
        """Return a column, which is all blank if the file lacks it."""
        return self.columns.get(column, [""] * len(self.lines))

    def numbers(self, column: str) -> list[float | None]:
        """Return a column as numbers, with None for blanks."""
        cells = [name_or_blank(cell).replace("−", "-") for cell in self.texts(column)]
        for row, cell in enumerate(cells):
            if cell and not (_NUMBER.fullmatch(cell) and math.isfinite(_as_float(cell))):
                raise UserError(
                    f"{self.place(row)}: {column} is '{cell}'. Write a plain number, such as 12.5."
                )
        if (unclear := unclear_number(cells, self.delimiter)) is not None:
            raise UserError(
                f"{self.place(cells.index(unclear))}: in {column} '{unclear}', the mark could "
                "stand for decimals or for thousands. Use one decimal mark, and no grouping."
            )
        return [_as_float(cell) if cell else None for cell in cells]


def read_table(
    path: Path, required: Collection[str], synonyms: Mapping[str, str] | None = None
) -> Table:
    """Read the rows under the first line that names the ``required`` columns."""
    content = read_rows(path)
    for position, (_, cells) in enumerate(content.rows):
        header = [plain(cell) for cell in cells]
        for synonym, name in (synonyms or {}).items():
            if name not in header:
                header = [name if cell == synonym else cell for cell in header]
        if set(required) <= set(header):
            return under_header(path, content, position, header)
    widest = max((cells for _, cells in content.rows[:5]), key=len, default=["nothing"])
    raise UserError(
        f"{path} needs a header with the columns {some(required)}, but starts with: "
        f"{some(widest, 8)[:200]}."
    )


def check_spelling(table: Table, known: Collection[str]) -> None:
    """Refuse a column that looks like a slip for a known one, which would be ignored silently."""
    absent = [name for name in known if name not in table.columns]
    for name in table.columns:
        if name not in known and (near := get_close_matches(name, absent, n=1, cutoff=0.8)):
            raise UserError(
                f"{table.path} has a column '{name}'. Did you mean '{near[0]}'? Rename it."
            )


def read_rows(
    path: Path,
    largest: int = LARGEST_LIST_BYTES,
    advice: str = "too large for a list of files, events or labels. Is it the right file?",
) -> Rows:
    """Read a delimited text file, or an ``.xlsx`` workbook with one table."""
    check_file_size(path, largest, advice)
    if path.suffix.lower() == ".xlsx":
        return Rows(_workbook_rows(path), _NO_DELIMITER)
    text = read_text(path)
    return split_rows(text, find_delimiter(text), path)


def opening_rows(path: Path) -> Rows:
    """Read just enough of a table to see its header."""
    if path.suffix.lower() == ".xlsx":
        return read_rows(path)
    text = read_text(path, _BYTES_SAMPLED)
    return split_rows(text, find_delimiter(text), path)


def split_rows(text: str, delimiter: str, path: Path) -> Rows:
    """Split text into cells. A space as the delimiter stands for any run of blanks."""
    if delimiter == " ":
        lines = enumerate(text.split("\n"), start=1)
        return Rows(_tidied([(number, line.split()) for number, line in lines]), delimiter)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, cells) for cells in reader]
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from None
    return Rows(_tidied(rows), delimiter)


def find_delimiter(text: str) -> str:
    """Return the delimiter that splits the most lines into equally many cells."""
    if declared := re.match(r'"?sep=(.)', text, re.IGNORECASE):
        return declared[1]
    lines = list(islice((line for line in io.StringIO(text) if line.strip()), _LINES_SAMPLED))

    def evenness(delimiter: str) -> int:
        try:
            widths = [len(row) for row in csv.reader(lines, delimiter=delimiter)]
        except csv.Error:
            return 0
        split = [width for width in widths if width > 1]
        # Rows may lack their trailing blank cells, so being split at all counts most.
        return 2 * len(split) + max(Counter(split).values(), default=0)

    return max(_DELIMITERS, key=evenness) if any(map(evenness, _DELIMITERS)) else ","


def read_text(path: Path, most_bytes: int = -1) -> str:
    """Decode a file as its byte-order mark says, or as UTF-8, or else as Windows-1252."""
    try:
        with path.open("rb") as stream:
            content = stream.read(most_bytes)
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", errors="replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252", errors="replace")
    if "\0" in text:
        raise UserError(f"{path} is not a text file. Save it as CSV in UTF-8.")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def unclear_number(cells: Sequence[str], delimiter: str) -> str | None:
    """Return a cell whose point or comma may group thousands, if there is one."""
    commas, points = ([cell for cell in cells if mark in cell] for mark in ",.")
    if commas and points:
        return next(filter(_GROUPED.fullmatch, commas + points), commas[0])
    marked = commas or points
    if delimiter == _NO_DELIMITER and not commas:
        return None  # A workbook stores numbers, not their notation.
    # Semicolons go with decimal commas, and other delimiters with decimal points.
    foreign = bool(commas) != (delimiter == ";")
    # With three decimals throughout, a value under 1,000 would have them too.
    bare = any(cell and "," not in cell and "." not in cell for cell in cells[:_LINES_SAMPLED])
    if marked and foreign and (bare or commas) and all(map(_GROUPED.fullmatch, marked)):
        return marked[0]
    return None


def plain(name: str) -> str:
    """Return a name without the differences in case and spacing that people do not mean."""
    return " ".join(name.split()).casefold()


def name_or_blank(text: str) -> str:
    """Return a label or an id, or blank for a word that stands for none."""
    return "" if text in _NO_NAME else text


def _as_float(cell: str) -> float:
    return float(cell.replace(",", "."))


def under_header(path: Path, content: Rows, position: int, header: list[str]) -> Table:
    """Return the rows below the one at ``position``, with the column names in ``header``."""
    rows, delimiter = content.rows[position + 1 :], content.delimiter
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise UserError(f"{path} has two columns named '{twice[0]}'. Keep one.")
    width = max(n for n, name in enumerate(header, start=1) if name)
    for line, cells in rows:
        if any(cells[width:]):
            raise UserError(
                f"{path}, line {line} has more cells than the header has names. Name the column, "
                f"or put quotes around a cell that holds '{delimiter or ','}'."
            )
    columns = {
        name: [cells[n] if n < len(cells) else "" for _, cells in rows]
        for n, name in enumerate(header)
        if name
    }
    return Table(path, [line for line, _ in rows], columns, delimiter, content.rows[position][1])


def _tidied(rows: Iterable[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    tidy = ((line, [tidy_text(cell) for cell in cells]) for line, cells in rows)
    return [(line, cells) for line, cells in tidy if any(cells)]


def tidy_text(text: str) -> str:
    """Return text stripped, without invisible marks, with plain spaces and composed accents."""
    if text.isascii():
        return text.replace("\x1a", "").strip()
    return unicodedata.normalize("NFC", text).translate(_INVISIBLE).strip()


def _workbook_rows(path: Path) -> list[tuple[int, list[str]]]:
    import openpyxl

    try:
        # openpyxl warns of styles and extensions that it skips, none of which hold values.
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = {sheet.title: _sheet_rows(sheet) for sheet in workbook.worksheets}
    except (OSError, KeyError, ValueError, TypeError, SyntaxError, *ZIP_ERRORS) as error:
        raise UserError(f"{path} cannot be read as a workbook ({error}). Save it as CSV.") from None
    filled = [title for title, rows in sheets.items() if rows]
    # Beside a table, a sheet with one cell to a row is a page of notes.
    filled = [t for t in filled if any(sum(map(bool, row)) > 1 for _, row in sheets[t])] or filled
    if len(filled) > 1:
        raise UserError(f"{path} has several sheets: {some(filled)}. Save the one to use as CSV.")
    return sheets[filled[0]] if filled else []


def _sheet_rows(sheet: Any) -> list[tuple[int, list[str]]]:
    # The stored dimensions may be wrong, or span a million formatted but empty rows.
    sheet.reset_dimensions()
    rows = (
        (
            line,
            ["" if cell.value is None else _shown(cell.value, cell.number_format) for cell in row],
        )
        for line, row in enumerate(sheet.iter_rows(), start=1)
    )
    return _tidied(rows)


def _shown(value: object, number_format: str) -> str:
    """Return a cell's text. An id such as 007 is stored as 7, with the format 000."""
    if isinstance(value, int) and set(number_format) == {"0"}:
        return str(value).zfill(len(number_format))
    return str(value)
