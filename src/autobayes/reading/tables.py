"""Reads delimited text or a workbook into columns, whatever the rows stand for."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from autobayes.config.data import Dialect
from autobayes.errors import UserError, some
from autobayes.reading.columns import has_role
from autobayes.reading.dialect import COMMENT, OPENING_SIZE, Layout, find_layout, lines_of
from autobayes.reading.limits import LIST, TABLE, Limit
from autobayes.reading.notation import (
    MISSING_SPELLINGS,
    is_like_number,
    is_missing,
    is_plain_number,
    may_be_grouped,
)
from autobayes.reading.text import as_names, parsing, plain, read_text, suffix_of, tidy_text

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, ".xlsx")
# Lines that differ only in these have the same shape.
_DIGITS = str.maketrans("", "", "0123456789+-.eE")
_QUOTED = re.compile(r'(?<![^,;|\t\n])"(?:[^"]|""){0,2000}"(?![^,;|\t\n])')
# A column's name in any letter case, or its position.
Column = str | int | None


@dataclass(frozen=True)
class Table:
    """A file's rows, as a pandas ``frame`` with numbered columns and the lines as its index.

    ``restarts`` are the lines that repeat the header.
    """

    path: Path
    layout: Layout
    frame: Any
    restarts: Collection[int] = ()

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def columns(self) -> dict[str, int]:
        """The position of each column that has a name, by that name in lower case."""
        return {plain(name): n for n, name in enumerate(self.layout.names) if name}

    @property
    def names(self) -> list[str]:
        """The columns' names as the file spells them."""
        return [" ".join(name.split()) for name in self.layout.names if name]

    def place(self, row: Any) -> str:
        """Say where a row is, for a message."""
        return f"{self.path}, line {self.frame.index[row]}"

    def series(self, column: Column) -> Any:
        """Return a column as pandas read it. One that the file lacks is empty."""
        at = self.columns.get(plain(column)) if isinstance(column, str) else column
        return self.frame.reindex(columns=[-1])[-1] if at is None else self.frame[at]

    def distinct(self, column: Column) -> tuple[list[str], np.ndarray]:
        """Return a column's distinct cells, tidied, and the number of each row's among them."""
        codes, cells = self.series(column).factorize()
        return [*(tidy_text(str(cell)) for cell in cells), ""], codes

    def texts(self, column: Column) -> np.ndarray:
        """Return a column of names, which is blank where one is missing."""
        cells, codes = self.distinct(column)
        return as_names(cells)[codes]

    def records(self, columns: Collection[str]) -> list[dict[str, str]]:
        """Return each row's ``texts`` in these columns."""
        rows = zip(*(self.texts(name).tolist() for name in columns), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def is_parsed(self, column: Column) -> bool:
        """Tell whether pandas has read a column as numbers."""
        return self.series(column).dtype.kind in "iuf"

    def is_numeric(self, column: Column) -> bool:
        """Tell a column of numbers, which may hold slips, from one of names or remarks."""
        if self.is_parsed(column):
            return True
        cells, codes = self.distinct(column)
        return 2 * np.array([*map(is_like_number, cells)], bool)[codes].sum() >= len(codes)

    def numbers(self, column: Column) -> np.ndarray:
        """Return a column with NaN for missing values. Any other text gets a message."""
        if self.is_parsed(column):
            return self.series(column).to_numpy(float)
        cells, codes = self.distinct(column)
        cells = ["" if is_missing(cell) else cell.replace("−", "-") for cell in cells]
        name = f"column {column + 1}" if isinstance(column, int) else column

        def place(cell: str) -> str:
            return self.place((codes == cells.index(cell)).argmax())

        for cell in cells:
            if cell and not is_plain_number(cell):
                raise UserError(
                    f"{place(cell)}: {name} is '{cell:.40}'. Write a plain number, such as 12.5."
                )
        own = self.layout.decimal
        foreign = [cell for cell in cells if ".,".replace(own, "") in cell]
        # With three decimals throughout, a value under 1,000 would have them too.
        has_bare = (
            own == "."
            or any(self.frame.dtypes == "float64")
            or any(cell.lstrip("+-").isdecimal() for cell in cells)
        )
        if foreign and (own in "".join(cells) or (has_bare and all(map(may_be_grouped, foreign)))):
            raise UserError(
                f"{place(foreign[0])}: in {name} '{foreign[0]}', the mark could stand for decimals "
                "or for thousands. Use one decimal mark, and no grouping."
            )
        return np.array([float(cell.replace(",", ".") or "nan") for cell in cells])[codes]


def read_table(
    path: Path,
    required: Collection[str] = (),
    expected: Collection[str | None] = (),
    limit: Limit = LIST,
    measured: Collection[str] = (),
    dialect: Dialect | None = None,
) -> Table:
    """Read the rows under the line that best names the columns that are asked for.

    The ``expected`` ones may be absent, as may those ``measured``. Only a table of features, by its
    ``limit``, has numbers parsed at once. Labels and ids stay text, in which 007 is not 7.
    """
    names = {plain(name) for name in (*required, *expected) if name}

    def is_text(name: str) -> bool:
        return limit is not TABLE or plain(name) in (*names, "recording") or has_role(name)

    table = read_rows(path, limit, dialect, {*names, *map(plain, measured)}, is_text)
    if not set(required) <= set(table.columns):
        raise UserError(
            f"{path} needs a header with the columns {some(required)}, but starts with: "
            f"{some(table.names or table.frame.iloc[0].dropna()):.200}."
        )
    for name, count in Counter(map(plain, table.names)).items():
        if count > 1:
            raise UserError(f"{path} has two columns named '{name}'. Keep one.")
    for column in table.frame.columns[
        max(table.columns.values(), default=table.layout.width) + 1 :
    ]:
        if (surplus := table.texts(column) != "").any():
            raise UserError(
                f"{table.place(surplus.argmax())} has more cells than the header has names. Name "
                "the column, or put quotes around a cell that holds the separator."
            )
    return table


def read_header(path: Path, wanted: Collection[str]) -> set[str]:
    """Return the names of a file's columns in lower case, and none if it is no table."""
    # If the file is needed, its own reader will say what is wrong.
    with suppress(UserError):
        if suffix_of(path) in TABLE_SUFFIXES:
            layout = find_layout(_text(path, OPENING_SIZE), Dialect(), wanted)
            return set(map(plain, layout.names))
    return set()


def read_rows(
    path: Path,
    limit: Limit,
    dialect: Dialect | None,
    wanted: Collection[str] | None,
    is_text: Callable[[str], bool],
) -> Table:
    """Read a table or, without ``wanted`` columns, samples among lines of other shapes."""
    limit.check_file(path)
    text = _text(path)
    layout = find_layout(text, dialect or Dialect(), wanted)
    texts = [n for n, name in enumerate(layout.names or [""] * layout.width) if is_text(name)]
    layout = replace(layout, numeric=[n for n in layout.numeric if n not in texts])
    first = len(layout.above) + 1
    stream = io.BytesIO(text.encode())
    del text
    start = len(b"".join(islice(stream, first - 1)))
    # Most files are regular, and pandas reads those as they stand.
    with suppress(ValueError, IndexError):
        frame = _frame(stream, layout, layout.width, texts, low_memory=True)
        numeric = frame[layout.numeric]
        if all(kind.kind in "iuf" for kind in numeric.dtypes) and numeric.iloc[:, -1].notna().all():
            return Table(path, layout, frame.set_axis(frame.index + first))
    lines = dict(enumerate(stream.getvalue()[start:-1].decode().split("\n"), first))
    if wanted is None:
        lines, restarts = _samples(lines, layout)
    else:
        restarts = []
        lines = {n: line for n, line in lines.items() if line.strip(layout.separator + ' \t"\x1a')}
    split_at = None if layout.separator == " " else layout.separator
    width = max([layout.width, *(len(line.split(split_at)) for line in lines.values())])
    with parsing(path, "a table", "Check its quotes."):
        # Unless all rows are parsed at once, a column with a slip is of mixed type.
        frame = _frame(
            io.BytesIO("\n".join(lines.values()).encode()), layout, width, texts, low_memory=False
        )
        return Table(path, layout, frame.set_axis(list(lines)), restarts)


def _text(path: Path, most_bytes: int = -1) -> str:
    """Return lines that each hold one row, and end with a line end."""
    text = _workbook(path) if suffix_of(path) == ".xlsx" else read_text(path, most_bytes)
    if not re.search(r'[^\s,;|"]', text):
        raise UserError(f"{path} is empty. It needs a header, and rows under it.")
    text = text if text.endswith("\n") else text + "\n"
    if '"' in text and any(line.count('"') % 2 for line in lines_of(text)):
        text = _QUOTED.sub(lambda cell: cell[0].replace("\n", " "), text)
    # Some comma-separated files end each line with a semicolon.
    if re.fullmatch(r".*\n(([^;,\n]*,){2,}[^;,\n]*;\s*\n)+.*", text[:OPENING_SIZE]):
        return re.sub(r"(?m),?;[ \t]*$", "", text)
    return text


def _frame(stream: IO, layout: Layout, width: int, texts: list[int], low_memory: bool) -> Any:
    import pandas as pd

    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            stream,
            sep=r"\s+" if layout.separator == " " else layout.separator,
            decimal=layout.decimal,
            names=range(width),
            dtype=dict.fromkeys(texts, object),
            keep_default_na=False,
            na_values={n: [""] if n in texts else MISSING_SPELLINGS for n in range(width)},
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=low_memory,
        )
    # pandas makes an index of the cells by which a first row is too long.
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.start:
        raise ValueError("a row has more cells than the others")
    return frame


def _samples(lines: dict[int, str], layout: Layout) -> tuple[dict[int, str], list[int]]:
    """Return the lines that are samples, and the numbers of those that repeat the header."""
    if not layout.numeric:
        raise UserError(
            "the file has no lines of numbers. It must hold a column per channel and a line per "
            "sample."
        )
    # Of lines that differ only in digits, one stands for all.
    skeletons = "\n".join(lines.values()).translate(_DIGITS).split("\n")
    regular = {
        skeleton
        for skeleton, line in dict(zip(skeletons, lines.values(), strict=True)).items()
        if layout.fits(cells := layout.cells(line)) and len(cells) <= layout.width
        if not COMMENT.match(line)
    }
    samples, restarts = {}, []
    for skeleton, (n, line) in zip(skeletons, lines.items(), strict=True):
        is_regular = line and skeleton in regular
        if is_regular or layout.is_sample(layout.cells(line), n):
            samples[n] = line
        elif layout.names and layout.cells(line) == layout.names:
            restarts.append(n)
    return samples, restarts


def _workbook(path: Path) -> str:
    """Return a workbook's one table as text."""
    import openpyxl

    # openpyxl warns of styles and extensions that it skips, none of which hold values.
    with parsing(path, "a workbook", "Save it as CSV."), warnings.catch_warnings(action="ignore"):
        workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=True)
        sheets = {}
        for sheet in workbook.worksheets:
            # The stored dimensions may be wrong, or span a million formatted but empty rows.
            sheet.reset_dimensions()
            text = io.StringIO()
            rows = (map(_shown, row) for row in sheet.iter_rows())
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
            sheets[sheet.title] = text.getvalue()
    # Beside a table, a sheet with one cell to a row is a page of notes.
    titles = [title for title in sheets if re.search(r"[^\t\n]\t+[^\t\n]", sheets[title])]
    titles = titles or [title for title in sheets if sheets[title].strip()]
    if len(titles) > 1:
        raise UserError(f"{path} has several sheets: {some(titles)}. Save the one to use as CSV.")
    return sheets[titles[0]] if titles else ""


def _shown(cell: Any) -> Any:
    """Return a cell's value. An id such as 007 is stored as 7, with the format 000."""
    padded = isinstance(cell.value, int) and set(cell.number_format) == {"0"}
    return str(cell.value).zfill(len(cell.number_format)) if padded else cell.value
