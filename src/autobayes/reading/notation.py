"""Numbers as people and programs write them in a cell."""

import math
import re
from collections.abc import Sequence

_FIRST_CELLS = 200
_CELLS_SAMPLED = 1000
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# Wider than what is read, so that 1,234.5, (2) or 12% gets a message, and does not pass for text.
_LIKE_A_NUMBER = re.compile(
    r"[-+−(]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|\d{1,3}([.,'\s]\d{3})+([.,]\d+)?)\s?[-)%]?",
    re.IGNORECASE,
)
_NO_NUMBER = frozenset(
    ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", ".", "inf", "-inf", "+inf")
)
# pandas parses infinities itself, and is much slower if told to look for them.
MISSING_SPELLINGS = sorted(
    {
        "NaN",
        *(case(n) for n in _NO_NUMBER if "inf" not in n for case in (str, str.upper, str.title)),
    }
)


def is_missing(cell: str) -> bool:
    """Tell a blank, or a word that stands for no number."""
    return cell.lower() in _NO_NUMBER


def is_like_number(cell: str) -> bool:
    """Tell a number, in any notation."""
    return bool(_LIKE_A_NUMBER.fullmatch(cell))


def holds_numbers(cells: Sequence[str]) -> bool:
    """Tell whether at least half of a column's values look like numbers."""
    filled = [cell for cell in cells if cell.lower() not in _NO_NUMBER]
    sampled = filled[:: len(filled) // _CELLS_SAMPLED + 1]
    return 2 * sum(bool(_LIKE_A_NUMBER.fullmatch(cell)) for cell in sampled) >= len(sampled)


def unclear_number(cells: Sequence[str], delimiter: str) -> str | None:
    """Return a cell whose point or comma may group thousands, if there is one."""
    commas, points = ([cell for cell in cells if mark in cell] for mark in ",.")
    if commas and points:
        return next(filter(_GROUPED.fullmatch, commas + points), commas[0])
    marked = commas or points
    if not delimiter and not commas:
        return None  # A workbook stores numbers, not their notation.
    # Semicolons go with decimal commas, and other delimiters with decimal points.
    foreign = bool(commas) != (delimiter == ";")
    # With three decimals throughout, a value under 1,000 would have them too.
    bare = any(cell and "," not in cell and "." not in cell for cell in cells[:_FIRST_CELLS])
    if marked and foreign and (bare or commas) and all(map(_GROUPED.fullmatch, marked)):
        return marked[0]
    return None


def is_plain_number(cell: str) -> bool:
    """Tell a finite number with either decimal mark, and no grouping."""
    return bool(_NUMBER.fullmatch(cell)) and math.isfinite(as_float(cell))


def as_float(cell: str) -> float:
    """Return a plain number's value."""
    return float(cell.replace(",", "."))


def plain_mark(cells: Sequence[str], delimiter: str) -> str | None:
    """Return the decimal mark of a column of plain numbers, blank if it has none, or else None."""
    numbers = [cell for cell in cells if not is_missing(cell)]
    if (
        not numbers
        or not all(map(_NUMBER.fullmatch, numbers))
        or unclear_number(numbers, delimiter)
    ):
        return None
    marked = [cell for cell in numbers if "," in cell or "." in cell]
    mark = "" if not marked else "," if "," in marked[0] else "."
    foreign = (mark == ",") != (delimiter == ";")
    return None if marked and foreign and all(map(_GROUPED.fullmatch, marked)) else mark
