"""Finds the samples in a text file: the block of lines that have one numeric shape.

Titles, comments, metadata, units and lines of events may stand above the block or inside it.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from autobayes.data.sensors import on_scalp
from autobayes.errors import UserError, some
from autobayes.reading import tables
from autobayes.reading.clocks import unit_of
from autobayes.reading.markers import CLOCK, COUNTER, kind_by_name
from autobayes.reading.text import tidy_text

_COMMENT = re.compile(r"(#+|%+|//|!)(?![A-Z/0]+[!?]$|N/A$)\s*(?=\S)")
# What a spreadsheet or a bad line leaves in place of a number.
_SPOILT_NUMBER = re.compile(r"#[A-Z/0]+[!?]|Err:\d+|#{3,}$|[-+]?\d*[.,]\d+[.,-][\d.,-]*$")
_KEY_AND_VALUE = re.compile(r".*[:=]\s*([-+\d.]+\s?\w{0,3})?|[\w ]+(=|:(?! )).+")
_UNIT = re.compile(
    r"[(\[].*[)\]]|([numkµμ]|micro|milli)?(v|volts?|s|sec|seconds?|g|t|pa|ohms?|hz|siemens|w)"
    r"|(m|mm|cm|deg|rad|°|g|n|nm)([/*^·²].*)?|dps|bpm|%|°?c|a\.?u\.?|no[ _]?units?|unitless|counts?"
    r"|bits?|degrees?|ticks|(un)?cal|raw|local.*|.*yyyy.*|hh:mm.*|[\d.,]+ ?k?hz|-|n/?a",
    re.IGNORECASE,
)
_RATE = re.compile(
    r"(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|\b(?:fs|sfreq|srate)\b|\btime(?=:\d+hz))"
    r"\W{0,3}(?:(k?)hz\W+|eeg_|\W*)(\d+(?:\.\d+|,\d+(?=\s?k?hz))?) ?(khz)?",
    re.IGNORECASE,
)
_HERTZ = re.compile(r"(\d+(?:[.,]\d+)?) ?(k?)hz", re.IGNORECASE)
# Lines that differ only in these have the same shape.
_DIGITS = str.maketrans("", "", "0123456789+-.eE")
_LINES_PROBED = 150
_MOST_LINES_ABOVE = 200


@dataclass(frozen=True)
class Shape:
    """How a line of samples splits, how many cells it has, and which of them hold numbers."""

    delimiter: str
    width: int
    numeric: tuple[int, ...]

    def cells(self, line: str) -> list[str]:
        """Return a line's tidy cells."""
        return _split(line, self.delimiter)

    def count(self, cells: Sequence[str]) -> tuple[int, list[int]]:
        """Return how many of the numeric columns hold a number, and which hold a word."""
        filled = [n for n in self.numeric if n < len(cells) and not tables.is_missing(cells[n])]
        words = [n for n in filled if not tables.is_like_number(cells[n])]
        return len(filled) - len(words), words

    def fits(self, cells: Sequence[str]) -> bool:
        """Tell a line that is wide enough for a sample, and has no word in place of a number."""
        return len(cells) > self.numeric[-1] and not self.count(cells)[1]


@dataclass(frozen=True)
class Block:
    """The lines of samples as one text, and what the other lines said.

    ``names`` is empty without a header. ``units`` and ``rates`` have an entry for each column where
    a line gives them. ``skipped`` holds the numbers of the lines inside the block that are no
    samples, and ``restarts`` the samples before which the header came again.
    """

    text: str
    shape: Shape
    decimal: str
    names: list[str]
    units: list[str]
    rates: list[float]
    sfreq: float | None
    skipped: list[int]
    restarts: list[int]


def find_block(path: Path, text: str, is_role: Callable[[str], bool]) -> Block:
    """Part a file's text. Columns whose name ``is_role`` may hold numbers and words alike."""
    end = text.find("\n", len(text.rstrip(',;|\t \n"')))
    text = text if end < 0 else text[:end]
    lines = text.split("\n")
    probe = lines[-_LINES_PROBED:]
    if len(lines) > 6 * _LINES_PROBED:
        probe += lines[len(lines) // 2 :][:_LINES_PROBED]
    shape = _shape(path, lines[0], probe)
    above, header = _opening(path, lines, shape)
    names = _names(above, header, shape)
    measured = tuple(n for n in shape.numeric if not (names[n:] and is_role(names[n])))
    shape = replace(shape, numeric=measured or shape.numeric)
    first = _first_sample(above, header, shape)
    keep = _samples(path, text, lines, first, shape, names)
    dropped = [int(n) for n in np.flatnonzero(~keep) if n >= first and any(shape.cells(lines[n]))]
    again = [n for n in dropped if header is not None and lines[n] == lines[header]]
    opening = [lines[n] for n in np.flatnonzero(keep)[:_LINES_PROBED]]
    rows = [row for row in map(shape.cells, opening + probe) if shape.fits(row)]
    described = above[:first]
    rates = _column_rates(described, shape)
    return Block(
        text="\n".join(lines[first:] if keep[first:].all() else compress(lines, keep.tolist())),
        shape=shape,
        decimal=_decimal_mark(path, rows, shape),
        names=names,
        units=next((row for row in described[(header or 0) + 1 :] if _is_units(row)), []),
        rates=rates,
        sfreq=max(rates, default=None) or _stated_rate(lines[:first]),
        skipped=[n + 1 for n in dropped],
        restarts=np.cumsum(keep)[again].tolist(),
    )


def _split(line: str, delimiter: str) -> list[str]:
    line = line.expandtabs().strip() if delimiter == " " else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # A cell is too long to be a number or a name.
        return [line]
    return list(map(tidy_text, cells))


def _shape(path: Path, first_line: str, probe: Sequence[str]) -> Shape:
    """Return the shape that holds the most numbers. Headers stand above, so look from below."""
    lines = [line for line in probe if line.strip()]
    declared = tables.declared_delimiter(first_line)
    shapes: dict[Shape, int] = {}
    for delimiter in declared or (*tables.DELIMITERS, " "):
        if delimiter != "," and not declared and not any(delimiter in line for line in lines):
            continue
        rows = [_split(line, delimiter) for line in lines]
        counts = Counter(
            Shape(
                delimiter,
                len(row),
                tuple(compress(range(len(row)), map(tables.is_like_number, row))),
            )
            for row in rows
        )
        best = max(counts, key=lambda s: counts[s] * len(s.numeric) ** 2, default=None)
        if best and best.numeric:
            shapes[best] = sum(best.fits(row) and best.count(row)[0] > 0 for row in rows)
    if not shapes:
        raise UserError(
            f"{path} has no lines of numbers. It must hold a column per channel and a line per "
            "sample."
        )
    common = [shape for shape in shapes if 2 * shapes[shape] >= max(shapes.values())]
    split = [shape for shape in common if shape.width > 1] or common
    # Of several the first wins, since a comma may be a decimal mark. Spaces may part such numbers.
    spaced = split[-1].delimiter == " " and len(split[-1].numeric) == split[-1].width
    return (
        split[-1]
        if spaced and len(split[0].numeric) < split[0].width > split[-1].width
        else split[0]
    )


def _opening(path: Path, lines: Sequence[str], shape: Shape) -> tuple[list[list[str]], int | None]:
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
    mark = _COMMENT.match(row[0]) if row else None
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
    numbers = list(filter(tables.is_like_number, names))
    if numbers and not (len(numbers) < len(names) and _count_up(numbers)):
        return None
    if 2 * sum(bool(_KEY_AND_VALUE.fullmatch(cell)) for cell in filled) >= len(filled):
        return None
    if all(map(tables.is_missing, names)) or not any(re.search(r"\w", name) for name in names):
        return None
    if shape.width == 1 and (not plain_line or row[0].lower().startswith("sep=")):
        return None
    units = _is_units(cells)
    known = 0 if units else sum(on_scalp(name) or bool(kind_by_name(name)) for name in filled)
    distinct = len(set(names)) == len(names)
    return min(known, 2), plain_line, not units, distinct, known


def _count_up(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(n + first) for n in range(len(cells))] for first in (0, 1))


def _is_units(row: Sequence[str]) -> bool:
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
    if any(tables.is_like_number(name) or _KEY_AND_VALUE.fullmatch(name) for name in names):
        return
    may_be_decimals = shape.delimiter == "," and not any("." in c for c in rows[first])
    halved = 2 * len(names) == shape.width and may_be_decimals
    if (halved or 2 * len(names) > shape.width) and not all(map(tables.is_missing, names)):
        raise UserError(
            f"{path}: the line above the numbers must name each of the {shape.width} columns, but "
            f"it is '{some(names, 8)}'. Give the file one line of channel names."
        )


def _names(above: Sequence[list[str]], header: int | None, shape: Shape) -> list[str]:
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


def _first_sample(above: Sequence[list[str]], header: int | None, shape: Shape) -> int:
    """Return the block's first line. Samples that lack values may precede the first whole one."""
    if header is not None:
        for n, row in enumerate(above[header + 1 :], header + 1):
            n_numbers, words = shape.count(row)
            filled = any(row[at] for at in shape.numeric if at < len(row))
            spoilt = any(_SPOILT_NUMBER.match(row[at]) for at in words)
            if (
                len(row) > shape.numeric[-1]
                and filled
                and not _is_units(row)
                and (n_numbers or spoilt or not words)
            ):
                return n
        return len(above)
    first = len(above)
    while first and shape.fits(above[first - 1]) and any(above[first - 1]):
        first -= 1
    return first


def _samples(
    path: Path, text: str, lines: Sequence[str], first: int, shape: Shape, names: Sequence[str]
) -> np.ndarray:
    """Mask the lines that are samples. Of lines that differ only in digits, one stands for all."""
    skeletons = text.translate(_DIGITS).split("\n")[first:]
    examples = dict(zip(skeletons, range(first, len(lines)), strict=True))
    whole = set()
    for skeleton, n in examples.items():
        cells = shape.cells(lines[n])
        # A line with a single cell has no skeleton to speak of.
        if shape.width > 1 and shape.fits(cells) and len(cells) <= max(shape.width, len(names)):
            whole |= {skeleton} if not _COMMENT.match(cells[0]) else set()
    keep = np.zeros(len(lines), dtype=bool)
    keep[first:] = list(map(whole.__contains__, skeletons))
    for n in first + np.flatnonzero(~keep[first:]):
        keep[n] = tables.is_like_number(lines[n]) and shape.width == 1
        keep[n] = keep[n] or _is_sample(f"{path}, line {n + 1}", lines[n], shape, names)
    return keep


def _is_sample(place: str, line: str, shape: Shape, names: Sequence[str]) -> bool:
    """Tell a sample from a line of another shape, and refuse one that may be either."""
    cells = shape.cells(line)
    n_numbers, words = shape.count(cells)
    if not line.strip() or (_COMMENT.match(cells[0]) and n_numbers < len(shape.numeric)):
        return False
    spoilt = [n for n in words if _SPOILT_NUMBER.match(cells[n])]
    if words and not spoilt:
        # A line of events starts with its name, or has little but its time.
        timed = bool(names) and shape.numeric[0] == 0 and kind_by_name(names[0]) in (CLOCK, COUNTER)
        timed = timed or (bool(names) and shape.numeric[0] == 0 and bool(unit_of(names[0])))
        full = n_numbers + len(words) == len(shape.numeric) and len(cells) <= max(
            shape.width, len(names)
        )
        if words[0] == 0 or not full or n_numbers - timed < len(words):
            return False
    if words:
        column = (spoilt or words)[0]
        raise UserError(
            f"{place}: column {column + 1} has '{cells[column][:40]}' among its numbers. Correct "
            "that, or remove it."
        )
    if any(cells[max(shape.width, len(names)) :]):
        if not all(
            map(tables.is_like_number, filter(None, cells[shape.width :]))
        ) and n_numbers < len(shape.numeric):
            return False
        raise UserError(
            f"{place} has more cells than the others. The samples must have equally many cells on "
            "each line, or a header that names them all."
        )
    return len(cells) > shape.numeric[-1] or 2 * n_numbers >= len(shape.numeric)


def _decimal_mark(path: Path, rows: Sequence[Sequence[str]], shape: Shape) -> str:
    numbers = [cell for row in rows for cell in row if tables.is_like_number(cell)]
    if (unclear := tables.unclear_number(numbers, shape.delimiter)) is not None:
        raise UserError(
            f"{path}: in '{unclear}', the mark could stand for decimals or for thousands. Use one "
            "decimal mark, and no grouping."
        )
    return "," if any("," in cell for cell in numbers) else "."


def _hertz(number: str, kilo: str) -> float:
    return float(number.replace(",", ".")) * (1000 if kilo else 1)


def _column_rates(above: Sequence[list[str]], shape: Shape) -> list[float]:
    """Return each column's rate, or 0, from a line that holds nothing but rates."""
    for row in reversed(above):
        matches = [_HERTZ.fullmatch(cell) for cell in row]
        n_rates = sum(map(bool, matches))
        if len(row) > shape.numeric[-1] and 0 < n_rates == sum(map(bool, row)):
            return [_hertz(*match.groups()) if match else 0.0 for match in matches]
    return []


def _stated_rate(lines: Sequence[str]) -> float | None:
    """Return the sampling rate that the lines above the samples name, if they name just one."""
    matches = (match for line in lines for match in _RATE.finditer(line))
    rates = {_hertz(match[2], match[1] or match[3]) for match in matches} - {0}
    return rates.pop() if len(rates) == 1 else None
