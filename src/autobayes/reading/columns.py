"""Tells a table's measurements from the columns that a model must not see."""

import re
from dataclasses import replace

import numpy as np

from autobayes.reading.channels import is_signal
from autobayes.reading.tables import Table, plain

_MISSING = frozenset(
    ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", ".", "inf", "-inf", "+inf")
)
# Wider than what is read, so that 1,234.5, (2) or 12% gets a message, and does not pass for text.
_LIKE_A_NUMBER = re.compile(
    r"[-+−(]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|\d{1,3}([.,'\s]\d{3})+([.,]\d+)?)\s?[-)%]?",
    re.IGNORECASE,
)
_BOOKKEEPING = re.compile(
    r"unnamed: \d+(\.\d+)?|(.*[ _.-])?(id|idx|time[ _]?stamp)|date([ _]?time)?|(start|end)[ _]time"
    r"|(row|trial|epoch|window|segment|sample|frame|session|run|block|recording|repetition|fold"
    r"|file|onset|start|end|no|nr)([ _.]?(no|nr|num|number|id|index))?\.?"
)
_FEWEST_STEPS = 8
_FEWEST_RISES = 20
_EVEN_SHARE = 0.9
_CELLS_SAMPLED = 1000


def holds_numbers(cells: list[str]) -> bool:
    """Tell whether at least half of a column's values look like numbers."""
    filled = [cell for cell in cells if cell.lower() not in _MISSING]
    sampled = filled[:: len(filled) // _CELLS_SAMPLED + 1]
    return 2 * sum(bool(_LIKE_A_NUMBER.fullmatch(cell)) for cell in sampled) >= len(sampled)


def read_numbers(table: Table, column: str) -> np.ndarray:
    """Return a column with NaN for missing values. Any other text gets a message."""
    cells = ["" if cell.lower() in _MISSING else cell for cell in table.texts(plain(column))]
    return np.array(replace(table, columns={column: cells}).numbers(column), dtype=np.float64)


def is_bookkeeping(column: str) -> bool:
    """Tell by its name that a column says where a row lies, or what its answer is."""
    return not is_signal(column) or bool(_BOOKKEEPING.fullmatch(plain(column)))


def why_useless(values: np.ndarray, labels: np.ndarray, subjects: np.ndarray) -> str | None:
    """Say why a column of numbers is no measurement, if it is none."""
    known = ~np.isnan(values)
    if 2 * known.sum() < len(values):
        return "mostly empty"
    values, labels, subjects = values[known], labels[known], subjects[known]
    distinct = np.unique(values)
    if len(distinct) == 1:
        return "constant"
    if _counts_rows(values, distinct, subjects):
        return "counts rows or time, which would leak"
    if _restates(values[labels != ""], labels[labels != ""]):
        return "the label in another form"
    return None


def _counts_rows(values: np.ndarray, distinct: np.ndarray, subjects: np.ndarray) -> bool:
    if len(distinct) == len(values) >= _FEWEST_RISES and (np.diff(distinct) == 1).all():
        return True
    order = np.argsort(subjects, kind="stable")
    steps = np.diff(values[order])[subjects[order][1:] == subjects[order][:-1]]
    if len(steps) < _FEWEST_STEPS:
        return False
    usual = np.median(steps)
    even = usual != 0 and np.isclose(steps, usual, rtol=1e-3, atol=0).mean() >= _EVEN_SHARE
    return bool(even or (len(steps) >= _FEWEST_RISES and (steps > 0).all()))


def _restates(values: np.ndarray, labels: np.ndarray) -> bool:
    distinct = np.unique(values)
    if not len(distinct) or 2 * len(distinct) > len(values):
        return False
    pairs = set(zip(values.tolist(), labels.tolist(), strict=True))
    return len(pairs) == len(distinct) == len({label for _, label in pairs})
