"""Finds the samples in a text file: the block of lines that have one numeric shape.

Titles, comments, metadata, units and lines of events may stand above the block or inside it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path

import numpy as np

from autobayes.errors import UserError
from autobayes.reading import tables
from autobayes.reading.clocks import unit_of
from autobayes.reading.formats.headers import (
    COMMENT,
    Shape,
    column_names,
    column_rates,
    is_units,
    read_opening,
    split_line,
    stated_rate,
)
from autobayes.reading.markers import CLOCK, COUNTER, kind_by_name
from autobayes.reading.notation import is_like_number, unclear_number

# What a spreadsheet or a bad line leaves in place of a number.
_SPOILT_NUMBER = re.compile(r"#[A-Z/0]+[!?]|Err:\d+|#{3,}$|[-+]?\d*[.,]\d+[.,-][\d.,-]*$")
# Lines that differ only in these have the same shape.
_DIGITS = str.maketrans("", "", "0123456789+-.eE")
_QUOTED = re.compile(r'(?<![^,;|\t\n])"(?:[^"]|""){0,2000}"(?![^,;|\t\n])')
_LINES_PROBED = 80


@dataclass(frozen=True)
class Block:
    """The samples, which are ``text`` from ``start`` on, and what the lines above them said.

    ``names`` is empty without a header. ``units`` and ``rates`` have an entry for each column where
    a line gives them. Other lines may lie among the samples until the block is ``screened``. Then
    ``n_skipped`` counts those, and ``restarts`` are the samples before which the header came again.
    ``has_remarks`` says that some samples have words past the last column.
    """

    path: Path
    text: str
    start: int
    shape: Shape
    decimal: str
    names: list[str]
    units: list[str]
    rates: list[float]
    sfreq: float | None
    n_skipped: int = 0
    restarts: tuple[int, ...] = ()
    has_remarks: bool = False

    def is_even(self) -> bool:
        """Tell, at a glance, that all lines have as many cells, and that none is a comment."""
        text, shape = self.text, self.shape
        n_lines = text.count("\n", self.start) + 1
        return (
            shape.delimiter != " "
            and text.count(shape.delimiter, self.start) == n_lines * (shape.width - 1)
            and len(self.names) <= shape.width
            and not any(text.find(mark, self.start) >= 0 for mark in "#%")
        )

    def screened(self) -> "Block":
        """Return the block with nothing but its samples."""
        above, body = self.text[: self.start].split("\n")[:-1], self.text[self.start :]
        lines = body.split("\n")
        keep, has_remarks = _samples(self, body, lines, len(above))
        dropped = [int(n) for n in np.flatnonzero(~keep) if any(self.shape.cells(lines[n]))]
        again = [n for n in dropped if self.names and self.shape.cells(lines[n]) == self.names]
        return replace(
            self,
            text=body if keep.all() else "\n".join(compress(lines, keep.tolist())),
            start=0,
            has_remarks=has_remarks,
            n_skipped=len(dropped),
            restarts=tuple(np.cumsum(keep)[again].tolist()),
        )


def find_block(path: Path, text: str, is_role: Callable[[str], bool]) -> Block:
    """Find where a file's samples start. A column whose name ``is_role`` may hold words too."""
    end = text.find("\n", len(text.rstrip(',;|\t \n"')))
    text = text if end < 0 else text[:end]
    if '"' in text and any(line.count('"') % 2 for line in text.split("\n")):
        text = _QUOTED.sub(lambda cell: cell[0].replace("\n", " "), text)
    tail = len(text)
    for _ in range(_LINES_PROBED):
        tail = max(0, text.rfind("\n", 0, tail))
    probe = list(_lines(text, tail))
    if len(text) > 10 * (len(text) - tail):
        probe += islice(_lines(text, len(text) // 2), 1, _LINES_PROBED)
    shape = _shape(path, next(_lines(text, 0)), probe)
    above, header = read_opening(path, _lines(text, 0), shape)
    names = column_names(above, header, shape)
    measured = tuple(n for n in shape.numeric if not (names[n:] and is_role(names[n])))
    shape = replace(shape, numeric=measured or shape.numeric)
    above = above[: _first_sample(above, header, shape)]
    preamble = list(islice(_lines(text, 0), len(above)))
    start = sum(len(line) + 1 for line in preamble)
    rows = map(shape.cells, (*islice(_lines(text, start), _LINES_PROBED), *probe))
    rates = column_rates(above, shape.numeric[-1])
    return Block(
        path=path,
        text=text,
        start=start,
        shape=shape,
        decimal=_decimal_mark(path, list(filter(shape.fits, rows)), shape),
        names=names,
        units=next((row for row in above[(header or 0) + 1 :] if is_units(row)), []),
        rates=rates,
        sfreq=max(rates, default=None) or stated_rate(preamble),
    )


def _lines(text: str, start: int) -> Iterator[str]:
    while (end := text.find("\n", start)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]


def _shape(path: Path, first_line: str, probe: Sequence[str]) -> Shape:
    """Return the shape that holds the most numbers. Headers stand above, so look from below."""
    lines = [line for line in probe if line.strip()]
    declared = tables.declared_delimiter(first_line)
    shapes: dict[Shape, int] = {}
    for delimiter in declared or (*tables.DELIMITERS, " "):
        if delimiter != "," and not declared and not any(delimiter in line for line in lines):
            continue
        rows = [split_line(line, delimiter) for line in lines]
        counts = Counter(
            Shape(
                delimiter,
                len(row),
                tuple(compress(range(len(row)), map(is_like_number, row))),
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
    first, last = split[0], split[-1]
    splits_decimals = first == Shape(",", last.width + 1, (0, last.width))
    return last if splits_decimals and len(last.numeric) == last.width else first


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
                and not is_units(row)
                and (n_numbers or spoilt or not words)
            ):
                return n
        return len(above)
    first = len(above)
    while first and shape.fits(above[first - 1]) and any(above[first - 1]):
        first -= 1
    return first


def _samples(
    block: Block, body: str, lines: Sequence[str], n_above: int
) -> tuple[np.ndarray, bool]:
    """Mask the lines that are samples, and say whether any has a remark past the last column.

    Of lines that differ only in digits, one stands for all.
    """
    shape, skeletons, whole = block.shape, body.translate(_DIGITS).split("\n"), set()
    for skeleton, line in dict(zip(skeletons, lines, strict=True)).items():
        cells = shape.cells(line)
        # A line with a single cell has no skeleton to speak of.
        fits = 1 < len(cells) <= max(shape.width, len(block.names)) and shape.fits(cells)
        if fits and not COMMENT.match(cells[0]):
            whole.add(skeleton)
    keep = np.fromiter(map(whole.__contains__, skeletons), bool, len(lines))
    has_remarks, width = False, max(shape.width, len(block.names))
    for n in np.flatnonzero(~keep).tolist():
        is_lone_number = shape.width == 1 and is_like_number(lines[n])
        place = f"{block.path}, line {n_above + n + 1}"
        keep[n] = is_lone_number or _is_sample(place, lines[n], shape, block.names)
        has_remarks |= bool(keep[n]) and not is_lone_number and len(shape.cells(lines[n])) > width
    return keep, has_remarks


def _is_sample(place: str, line: str, shape: Shape, names: Sequence[str]) -> bool:
    """Tell a sample from a line of another shape, and refuse one that may be either."""
    cells, width = shape.cells(line), max(shape.width, len(names))
    n_numbers, words = shape.count(cells)
    if not line.strip() or (COMMENT.match(cells[0]) and n_numbers < len(shape.numeric)):
        return False
    spoilt = [n for n in words if _SPOILT_NUMBER.match(cells[n])]
    if words and not spoilt:
        # A line of events has little but its name, its time and a code.
        first = names[0] if names and shape.numeric[0] == 0 else "?"
        is_timed = kind_by_name(first) in (CLOCK, COUNTER) or bool(unit_of(first))
        is_named = words[0] == 0 and n_numbers <= 2 and not re.search(r"\d[.,]\d", cells[0])
        is_full = n_numbers + len(words) == len(shape.numeric) and not any(cells[width:])
        if is_named or not is_full or n_numbers - is_timed < len(words):
            return False
    if words:
        column = (spoilt or words)[0]
        raise UserError(
            f"{place}: column {column + 1} has '{cells[column][:40]}' among its numbers. Correct "
            "that, or remove it."
        )
    if any(cells[width:]):
        if not all(map(is_like_number, filter(None, cells[width:]))):
            return n_numbers == len(shape.numeric) and shape.width > 1
        raise UserError(
            f"{place} has more cells than the others. The samples must have equally many cells on "
            "each line, or a header that names them all."
        )
    return len(cells) > shape.numeric[-1] or 2 * n_numbers >= len(shape.numeric)


def _decimal_mark(path: Path, rows: Sequence[Sequence[str]], shape: Shape) -> str:
    numbers = [cell for row in rows for cell in row if is_like_number(cell)]
    if (unclear := unclear_number(numbers, shape.delimiter)) is not None:
        raise UserError(
            f"{path}: in '{unclear}', the mark could stand for decimals or for thousands. Use one "
            "decimal mark, and no grouping."
        )
    return "," if any("," in cell for cell in numbers) else "."
