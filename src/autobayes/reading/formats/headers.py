"""What the lines above a text file's samples say: the columns' names, their units, and the rate."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autobayes.data.sensors import on_scalp
from autobayes.errors import UserError, some
from autobayes.reading.clocks import unit_of
from autobayes.reading.markers import kind_by_name
from autobayes.reading.notation import is_like_number, is_missing
from autobayes.reading.text import tidy_text

COMMENT = re.compile(r"(#+|%+|//|!)(?![A-Z/0]+[!?]$|N/A$)\s*(?=\S)")
_KEY_AND_VALUE = re.compile(r".*[:=]\s*([-+\d.]+\s?\w{0,3})?|[\w ]+(=|:(?! )).+")
_DATE_OR_TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b|\d\d?:\d\d\b")
_UNIT = re.compile(
    r"[(\[].*[)\]]|([numkµμ]|micro|milli)?(v|volts?|s|sec|seconds?|g|t|pa|ohms?|hz|siemens|w)"
    r"|(m|mm|cm|deg|rad|°|g|n|nm)([/*^·²].*)?|dps|bpm|%|°?c|a\.?u\.?|no[ _]?units?|unitless|counts?"
    r"|bits?|degrees?|ticks|(un)?cal|raw|local.*|.*yyyy.*|hh:mm.*|[\d.,]+ ?(k?hz|[umµ]?v)|-|n/?a",
    re.IGNORECASE,
)
_RATE = re.compile(
    r"(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|\b(?:fs|sfreq|srate)\b|\btime(?=:\d+hz))"
    r"\W{0,3}(?:(k?)hz\W+|eeg_|\W*)(\d+(?:\.\d+|,\d+(?=\s?k?hz))?) ?(khz)?",
    re.IGNORECASE,
)
_HERTZ = re.compile(r"(\d+(?:[.,]\d+)?) ?(k?)hz", re.IGNORECASE)
_MOST_LINES_ABOVE = 80


@dataclass(frozen=True)
class Shape:
    """How a line of samples splits, how many cells it has, and which of them hold numbers."""

    delimiter: str
    width: int
    numeric: tuple[int, ...]

    def cells(self, line: str) -> list[str]:
        """Return a line's tidy cells."""
        return split_line(line, self.delimiter)

    def count(self, cells: Sequence[str]) -> tuple[int, list[int]]:
        """Return how many of the numeric columns hold a number, and which hold a word."""
        filled = [n for n in self.numeric if n < len(cells) and not is_missing(cells[n])]
        words = [n for n in filled if not is_like_number(cells[n])]
        return len(filled) - len(words), words

    def fits(self, cells: Sequence[str]) -> bool:
        """Tell a line that is wide enough for a sample, and has no word in place of a number."""
        return len(cells) > self.numeric[-1] and not self.count(cells)[1]


def split_line(line: str, delimiter: str) -> list[str]:
    """Return a line's tidy cells. A space as the delimiter stands for any run of blanks."""
    line = line.expandtabs().strip() if delimiter == " " else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # A cell is too long to be a number or a name.
        return [line]
    return list(map(tidy_text, cells))


def read_opening(
    path: Path, lines: Iterable[str], shape: Shape
) -> tuple[list[list[str]], int | None]:
    """Return the cells of the lines above the first whole sample, and which is the header."""
    rows: list[list[str]] = []
    header: tuple[tuple[int, ...], int] | None = None
    samples: list[int] = []
    for n, line in enumerate(lines):
        rows.append(row := shape.cells(line))
        if shape.fits(row) and 2 * shape.count(row)[0] > len(shape.numeric):
            samples.append(n)
        elif rank := _header_rank(row, shape):
            known = header[0][0] if header else -1
            # Lines of numbers above a header were metadata. It takes good signs to believe that.
            overrules = rank[0] > known and rank[1] and (len(samples) < 3 or rank[0] > 1)
            if overrules or (not samples and (header is None or rank >= header[0])):
                header, samples = (rank, n), []
        if len(samples) > _MOST_LINES_ABOVE:
            break
    if not samples:
        return rows, header[1] if header else None
    if header is None and _numbers_the_columns(rows[samples[0] :]):
        return rows[: samples[0] + 1], samples[0]
    if header is None:
        _check_no_header(path, rows, samples[0], shape)
    return rows[: samples[0]], header[1] if header else None


def _uncommented(row: Sequence[str], shape: Shape) -> list[str]:
    """NumPy, among others, writes its header as a comment."""
    if shape.delimiter == " " and row[:1] in (["#"], ["%"]):
        return list(row[1:])
    mark = COMMENT.match(row[0]) if row else None
    return [row[0][mark.end() :], *row[1:]] if mark else list(row)


def _header_rank(row: Sequence[str], shape: Shape) -> tuple[int, ...] | None:
    """Return how much a line looks like the names of the columns, or None if it cannot be them."""
    cells = _uncommented(row, shape)
    plain_line = cells == list(row)
    # A first column without a name is the index that pandas and R write.
    names = [cells[n] for n in shape.numeric if n < len(cells) and (n or cells[n])]
    filled = list(filter(None, cells))
    if len(cells) <= shape.numeric[-1] or not names or not all(names):
        return None
    if len(cells) != shape.width and (shape.delimiter == " " or not plain_line):
        return None
    numbers = list(filter(is_like_number, names))
    if numbers and not (len(numbers) < len(names) and _count_up(numbers)):
        return None
    if 2 * sum(bool(_KEY_AND_VALUE.fullmatch(cell)) for cell in filled) >= len(filled):
        return None
    if any(map(_DATE_OR_TIME.match, filled)):
        return None
    if all(map(is_missing, names)) or not any(re.search(r"\w", name) for name in names):
        return None
    if shape.width == 1 and (not plain_line or row[0].lower().startswith("sep=")):
        return None
    units = is_units(cells)
    known = 0 if units else sum(on_scalp(name) or bool(kind_by_name(name)) for name in filled)
    distinct = len(set(names)) == len(names)
    return (
        min(known, 2),
        plain_line,
        not units,
        sum(map(bool, cells[: shape.numeric[-1] + 1])),
        distinct,
        known,
    )


def _count_up(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(n + first) for n in range(len(cells))] for first in (0, 1))


def is_units(row: Sequence[str]) -> bool:
    """Tell a line that mostly holds units or rates."""
    filled = list(filter(None, row))
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in filled) > len(filled)


def _numbers_the_columns(rows: Sequence[Sequence[str]]) -> bool:
    """Tell the header 0, 1, 2... that pandas writes, above samples that are not whole numbers."""
    names = list(filter(None, rows[0]))
    counts = len(names) > 1 and names[0] == "0" and _count_up(names)
    return counts and any("." in cell or "," in cell for cells in rows[1:] for cell in cells)


def _check_no_header(path: Path, rows: Sequence[Sequence[str]], first: int, shape: Shape) -> None:
    """Refuse names that miss some columns, since one of the two may have been split wrongly."""
    row = rows[first - 1] if first else []
    names = list(filter(None, row))
    if not names or _uncommented(row, shape) != list(row) or shape.delimiter == " ":
        return
    if any(is_like_number(name) or _KEY_AND_VALUE.fullmatch(name) for name in names):
        return
    if any(map(_DATE_OR_TIME.match, names)):
        return
    may_be_decimals = shape.delimiter == "," and not any("." in c for c in rows[first])
    halved = 2 * len(names) == shape.width and may_be_decimals
    if (halved or 2 * len(names) > shape.width) and not all(map(is_missing, names)):
        raise UserError(
            f"{path}: the line above the numbers must name each of the {shape.width} columns, but "
            f"it is '{some(names, 8)}'. Give the file one line of channel names."
        )


def column_names(above: Sequence[list[str]], header: int | None, shape: Shape) -> list[str]:
    """Return the header. Signals that share a name get that of their group, from a line above."""
    if header is None:
        return []
    names = _uncommented(above[header], shape)

    def clash(names: Sequence[str]) -> bool:
        signals = [name for name in names if name and not kind_by_name(name) and not unit_of(name)]
        return len(set(signals)) < len(signals)

    for row in reversed(above[:header] if clash(names) else []):
        groups = [next(filter(None, reversed(row[: n + 1])), "") for n in range(len(names))]
        grouped = [
            f"{group}: {name}" if group and name and not kind_by_name(name) else name
            for group, name in zip(groups, names, strict=True)
        ]
        if not clash(grouped) and not any(map(_KEY_AND_VALUE.fullmatch, row)):
            return grouped
    return names


def _hertz(number: str, kilo: str) -> float:
    return float(number.replace(",", ".")) * (1000 if kilo else 1)


def column_rates(above: Sequence[list[str]], last: int) -> list[float]:
    """Return each column's rate, or 0, from a line that holds nothing but rates."""
    for row in reversed(above):
        matches = [_HERTZ.fullmatch(cell) for cell in row]
        n_rates = sum(map(bool, matches))
        if len(row) > last and 0 < n_rates == sum(map(bool, row)):
            return [_hertz(*match.groups()) if match else 0.0 for match in matches]
    return []


def stated_rate(lines: Sequence[str]) -> float | None:
    """Return the sampling rate that the lines above the samples name, if they name just one."""
    matches = (match for line in lines for match in _RATE.finditer(line))
    rates = {_hertz(match[2], match[1] or match[3]) for match in matches} - {0}
    return rates.pop() if len(rates) == 1 else None
