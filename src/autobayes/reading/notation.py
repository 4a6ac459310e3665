"""Numbers and times as people and programs write them in a cell."""

import re
from typing import Any

import numpy as np

is_plain_number = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?").fullmatch
# Wider than what is read, so that 1,234.5, (2) or 12% gets a message, and does not pass for text.
is_like_number = re.compile(
    r"[-+−(]?((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|\d{1,3}([.,' ]\d{3})+([.,]\d+)?)\s?[-)%]?"
).fullmatch
# Here the mark may stand for decimals or for thousands.
may_be_grouped = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}").fullmatch
_NO_NUMBER = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", ".")
MISSING_SPELLINGS = [
    "NaN",
    *(case(word) for word in _NO_NUMBER for case in (str, str.upper, str.title)),
]
_TIME_OF_DAY = r"(?:(\d+):)?(\d\d?):(\d\d(?:[.,]\d+|:\d{3})?)"
_ISO_DATE = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:[\d.]+(Z|[-+][\d:]+)?$"
HOUR = 3600
HALF_DAY = 12 * HOUR
# The share of values that makes a rule. The others are gaps or slips.
NEARLY_ALL = 0.9
# So many values show what a column holds.
SAMPLED = 1000


def is_missing(cell: str) -> bool:
    """Tell a blank, or a word that stands for no finite number."""
    return cell.lower() in _NO_NUMBER or cell.lower().lstrip("+-") == "inf"


def as_seconds(column: Any) -> np.ndarray | None:
    """Return the seconds that a pandas series of dates or times of day stands for, or None.

    ISO dates count from 1970. Of other dates only the time of day is used, since the order of day
    and month is not known.
    """
    import pandas as pd

    opening = column[:SAMPLED].dropna().astype(str).str.strip()
    if not opening.str.count(_TIME_OF_DAY).astype(bool).mean() >= NEARLY_ALL:
        return None
    if opening.str.match(_ISO_DATE).mean() >= NEARLY_ALL:
        dates = pd.to_datetime(column.str.strip(), format="ISO8601", errors="coerce", utc=True)
        return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)
    parts = column.str.extract(_TIME_OF_DAY).replace("[,:]", ".", regex=True)
    hours, minutes, seconds = parts.to_numpy(float, na_value=np.nan).T
    no_hours = np.isnan(hours).all()
    if no_hours and not (seconds % 1 > 0).any():
        return None  # 10:30 may be hours or minutes.
    times = HOUR * (np.nan_to_num(hours) + minutes / 60) + seconds
    known = np.isfinite(times)
    times[known] = np.unwrap(times[known], period=HOUR if no_hours else HALF_DAY)
    return times
