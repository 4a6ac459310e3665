"""Finds how a text file is written: its separator, its decimal mark, its header and first row.

Samples, tables of features, sample sheets and events all come through ``find_layout``. Titles,
comments and metadata stand at the top of a file, so the shape of a row is found from below.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from autobayes.config.data import Dialect
from autobayes.data.sensors import on_scalp
from autobayes.errors import UserError, some
from autobayes.reading.columns import has_role
from autobayes.reading.notation import is_like_number, is_missing, may_be_grouped
from autobayes.reading.roles import CLOCK, COUNTER, kind_by_name, unit_of
from autobayes.reading.text import plain, tidy_text

# Of those that serve equally well the first wins, since a comma may be a decimal mark.
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
MARKS = {"point": ".", "comma": ","}
COMMENT = re.compile(r"(#+|%+|//|!)(?![A-Z/0]+[!?]$|N/A$)\s*(?=\S)")
KEY_AND_VALUE = re.compile(r".*[:=]\s*([-+\d.]+\s?\w{0,3})?|[\w ]+(=|:(?! )).+")
_NO_NAME = re.compile(r"(?i)sep=|\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b|\d\d?:\d\d\b")
# What a spreadsheet or a bad line leaves in place of a number.
_DAMAGED = re.compile(
    r"\d+[\uff0e\uff0c]|#[A-Z/0]+[!?]|Err:\d+|#{3,}$|[-+]?\d*[.,]\d+[.,-][\d.,-]*$"
)
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|([numkµμ]|micro|milli)?(v|volts?|s|sec|seconds?|g|t|pa|ohms?|hz|siemens|w)"
    r"|(m|mm|cm|deg|rad|°|g|n|nm)([/*^·²].*)?|dps|bpm|%|°?c|a\.?u\.?|no[ _]?units?|unitless|counts?"
    r"|bits?|degrees?|ticks|(un)?cal|raw|local.*|.*yyyy.*|hh:mm.*|[\d.,]+ ?(k?hz|[umµ]?v)|-|n/?a"
)
_SPACED = re.compile(r"(?=.*\d\s+[-+.]?\d)([^;|,]|(?<=\d),(?=\d))*")
OPENING_SIZE = 2**18
_LINES_PROBED = 80


@dataclass(frozen=True)
class Layout:
    """A file's dialect, and the shape of its rows.

    ``numeric`` lists the columns that hold numbers. ``above`` has the cells of the lines before the
    first row, and ``header`` is the number of the line that gave ``names``, or 0.
    """

    separator: str
    decimal: str
    width: int
    numeric: Sequence[int]
    names: Sequence[str] = ()
    header: int = 0
    above: Sequence[list[str]] = ()

    def cells(self, line: str) -> list[str]:
        """Return a line's tidy cells."""
        return _split(line, self.separator)

    def count(self, cells: Sequence[str]) -> tuple[int, list[int]]:
        """Return how many of the numeric columns hold a number, and which hold a word."""
        filled = [n for n in self.numeric if n < len(cells) and not is_missing(cells[n])]
        words = [n for n in filled if not is_like_number(cells[n])]
        return len(filled) - len(words), words

    def fits(self, cells: Sequence[str]) -> bool:
        """Tell a line that is wide enough for a row, and has no word in place of a number."""
        return len(cells) > max(self.numeric, default=0) and not self.count(cells)[1]

    def is_full(self, cells: Sequence[str]) -> bool:
        """Tell a line that fits, and has most of its numbers."""
        return self.fits(cells) and 2 * self.count(cells)[0] > len(self.numeric)

    def is_sample(self, cells: Sequence[str], line: int) -> bool:
        """Tell a sample from a comment or an event, and refuse a line that may be either."""
        (n_numbers, words), n_numeric = self.count(cells), len(self.numeric)
        surplus = list(filter(None, cells[self.width :]))
        if not cells or (COMMENT.match(cells[0]) and n_numbers < n_numeric):
            return False
        if words:
            damaged = [n for n in words if _DAMAGED.match(cells[n])]
            # A line of events has little but its name, its time and a code.
            first = self.names[0] if self.names and self.numeric[0] == 0 else "?"
            has_time = kind_by_name(first) in (CLOCK, COUNTER) or bool(unit_of(first))
            is_named = words[0] == 0 and n_numbers <= 2 and not re.search(r"\d[.,]\d", cells[0])
            is_other = is_named or surplus or n_numbers + len(words) < n_numeric
            if not damaged and (is_other or n_numbers - has_time < len(words)):
                return False
            column = (damaged or words)[0]
            raise UserError(
                f"line {line}: column {column + 1} has '{cells[column]:.40}' among its numbers. "
                "Correct that, or remove it."
            )
        if surplus and all(map(is_like_number, surplus)):
            raise UserError(
                f"line {line} has more cells than the others. The samples must have equally many "
                "cells on each line, or a header that names them all."
            )
        if surplus:
            return n_numbers == n_numeric and self.width > 1
        return self.fits(cells) or 2 * n_numbers >= n_numeric

    def spelt(self) -> dict[str, object]:
        """Return the values of the option ``dialect`` that give this layout."""
        names = {mark: name for name, mark in (*SEPARATORS.items(), *MARKS.items())}
        return {
            "separator": names.get(self.separator, self.separator),
            "decimal": names[self.decimal],
            "header": self.header,
        }


def find_layout(text: str, given: Dialect, wanted: Collection[str] | None) -> Layout:
    """Find what ``given`` leaves open. The text ends with a line end.

    A table's header is the line that best names the ``wanted`` columns, and its rows follow at
    once. Without ``wanted`` the rows are samples, which may follow units, or no header at all.
    """
    layout, rows = _shape(text, given), []
    n_left = _LINES_PROBED + (given.first_row or given.header or 0)
    for cells in map(layout.cells, lines_of(text)):
        rows.append(cells)
        if not (n_left := n_left - (layout.is_full(cells) or not layout.numeric)):
            break
    header = given.header
    if header is None:
        header = _header_by_names(rows, wanted) or _header_by_shape(rows, layout)
    names = _uncommented(dict(enumerate(rows, start=1)).get(header, []), layout)
    layout = replace(layout, header=header, names=names, width=max(layout.width, len(names)))
    first = header
    if given.first_row:
        first = given.first_row - 1
    elif wanted is None and layout.numeric:
        first = _first_sample(rows, layout)
    return replace(layout, above=rows[:first])


def lines_of(text: str) -> Iterator[str]:
    """Yield the lines of a text, without splitting all of it."""
    return (match[1] for match in re.finditer(r"(.*)\n", text))


def is_units(cells: Sequence[str]) -> bool:
    """Tell a line that mostly holds units or rates."""
    return 2 * _count(_UNIT.fullmatch, cells) > _count(bool, cells)


def _count(test: Callable[[str], object], cells: Iterable[str]) -> int:
    return len(list(filter(test, cells)))


def _split(line: str, separator: str) -> list[str]:
    """A space as the separator stands for any run of blanks."""
    line = line.expandtabs().strip() if separator == " " else line.strip(" ")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A cell is too long to be a number or a name.
        return [line]
    return list(map(tidy_text, cells))


def _shape(text: str, given: Dialect) -> Layout:
    """Return the separator that gives the most numbers, and the commonest shape of a row."""
    end = text.find("\n", len(text.rstrip(',;|\t \n"'))) + 1
    chunks = (text[max(0, stop - OPENING_SIZE) : stop] for stop in (end // 2, end))
    probe = [line for chunk in chunks for line in chunk.split("\n")[-_LINES_PROBED:-1]]
    declared = re.match(r'(?i)"?sep=(.)', text)

    def merit(separator: str) -> tuple[int, ...]:
        lines = [line for line in probe if separator in line]
        if separator == " ":
            # Names hold spaces too. These part only numbers, on lines with no other separator.
            lines = list(filter(_SPACED.fullmatch, lines))
        cells = [cell for line in lines for cell in _split(line, separator)]
        n_numbers = _count(is_like_number, cells)
        return n_numbers, len(lines), 0 if n_numbers else len(cells) + (separator == ",")

    separator = max(SEPARATORS.values(), key=merit)
    # As two whole numbers, 5,057 and -0,5 have a zero too many, and 12 lacks its partner.
    signs = _count(re.compile(r"-?([1-9]\d*|0)(,0\d+)?|-0,\d+").fullmatch, probe)
    if signs > 2 and 2 * _count(re.compile(r"-?\d+,\d+").fullmatch, probe) > len(probe):
        separator = ";"
    separator = SEPARATORS.get(given.separator or "", declared[1] if declared else separator)
    rows = [_split(line, separator) for line in probe]
    shapes = Counter(
        (len(row), tuple(n for n, cell in enumerate(row) if is_like_number(cell))) for row in rows
    )
    width, numeric = max(shapes, key=lambda shape: shapes[shape] * len(shape[1]) ** 2)
    # Semicolons go with decimal commas and other separators with points, unless the numbers differ.
    usual, other = ",." if separator == ";" else ".,"
    clear = [c for row in rows for c in row if is_like_number(c) and not may_be_grouped(c)]
    decimal = max(usual, other, key="".join(clear).count)
    return Layout(separator, MARKS.get(given.decimal or "", decimal), width, numeric)


def _header_by_names(rows: Sequence[list[str]], wanted: Collection[str] | None) -> int:
    if wanted is None:
        return 0
    ranks = []
    for cells in rows:
        words = {plain(c) for c in cells if not (is_missing(c) or is_like_number(c))}
        ranks.append((sum(name in wanted or has_role(name) for name in words), len(words)))
    return ranks.index(max(ranks)) + 1 if max(ranks)[0] else 0


def _header_by_shape(rows: Sequence[list[str]], layout: Layout) -> int:
    """Return the line that looks most like the names of the numeric columns, or 0."""
    ranks, n_samples = [], 0
    for number, cells in enumerate(rows, start=1):
        rank = _rank(cells, layout, rows[-1])
        # Lines of numbers above a header were metadata. It takes good signs to believe that.
        if rank and (not n_samples or (rank[1] and (n_samples <= 2 or rank[0] > 1))):
            ranks.append((rank[0], not n_samples, rank, number))
        n_samples += layout.is_full(cells)
    return max(ranks)[-1] if ranks else 0


def _rank(row: list[str], layout: Layout, sample: list[str]) -> tuple[int, ...] | None:
    """Return how much a line looks like the names of the columns, or None if it cannot be them."""
    cells, last = _uncommented(row, layout), max(layout.numeric, default=0)
    is_plain = cells == row
    # A first column without a name is the index that pandas and R write.
    names = [cells[n] for n in layout.numeric if n < len(cells) and (n or cells[n])]
    numbers = list(filter(is_like_number, names))
    # pandas numbers the columns 0, 1, 2, which only samples with fractions cannot be.
    counts = [str(n) for n in range(len(numbers) + 1)]
    may_count = len(numbers) < len(names) or (
        numbers[1:2] == ["1"] and re.search("[.,]", "".join(sample))
    )
    if (
        len(cells) <= last
        or not all(names)
        or not any(re.search(r"\w", name) and not is_missing(name) for name in names)
        or (len(cells) != layout.width and (layout.separator == " " or not is_plain))
        or (numbers and not (may_count and numbers in (counts[:-1], counts[1:])))
        or (layout.width == 1 and not is_plain)
        or _is_metadata(cells)
    ):
        return None
    units = is_units(cells)
    known = sum(on_scalp(name) or bool(kind_by_name(name)) for name in cells if name and not units)
    n_filled = _count(bool, cells[: last + 1])
    return min(known, 2), is_plain, not units, n_filled, len(set(names)) == len(names), known


def _is_metadata(cells: Sequence[str]) -> bool:
    return 2 * _count(KEY_AND_VALUE.fullmatch, cells) >= _count(bool, cells) or any(
        map(_NO_NAME.match, cells)
    )


def _uncommented(cells: list[str], layout: Layout) -> list[str]:
    """NumPy, among others, writes its header as a comment."""
    if layout.separator == " " and cells[:1] in (["#"], ["%"]):
        return cells[1:]
    mark = cells and COMMENT.match(cells[0])
    return [cells[0][mark.end() :], *cells[1:]] if mark else cells


def _first_sample(rows: Sequence[list[str]], layout: Layout) -> int:
    """Return how many lines precede the samples, the first of which may lack values."""
    if layout.header:
        for n, cells in enumerate(rows[layout.header :], layout.header):
            is_wide = len(cells) > layout.numeric[-1] and any(cells) and not is_units(cells)
            if is_wide and layout.is_sample(cells, n + 1):
                return n
        return len(rows)
    first = next((n for n, cells in enumerate(rows) if layout.is_full(cells)), 0)
    while first and layout.fits(rows[first - 1]) and any(rows[first - 1]):
        first -= 1
    # Names that miss some columns may show that the one or the other was split wrongly.
    names = [name for name in rows[first - 1] if first and not is_missing(name)]
    may_be_decimals = layout.separator == "," and "." not in "".join(rows[first])
    if (
        2 * len(names) + may_be_decimals > layout.width
        and layout.separator != " "
        and not (COMMENT.match(names[0]) or _is_metadata(names) or any(map(is_like_number, names)))
    ):
        raise unnamed_columns(layout.width, names)
    return first


def unnamed_columns(count: int, names: Sequence[str]) -> UserError:
    """Build the error for a header that does not fit the samples."""
    return UserError(
        f"the line above the numbers must name each of the {count} columns, but it is "
        f"'{some(names)}'. Give the file one line of channel names, or set --dialect."
    )
