"""The controls ``nuisance:NAME``, which see a column such as the site, the age or the date.

Each declared nuisance is checked, and so is each unused column of the user's files but for ids,
measurements and the label in other words. If none is a confound alone, they are checked jointly.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autobayes.data.trials import MISSING
from autobayes.errors import some
from autobayes.evaluation.controls.adjusting import (
    ALL_BUT_PERFECT,
    HALF,
    MOST,
    Audit,
    indicators,
    joint,
)
from autobayes.evaluation.verdict import ControlResult

# Up to so many values are categories, even if they are numbers.
_FEW_LEVELS = 5
_ID = re.compile(r"(?i:(.*[\W_])?(id|uid|index)|name|file|filename|path)|.*[a-z]I[Dd]")
_DAY_FIRST = re.compile(r"(1[3-9]|[23]\d)\D")


@dataclass(frozen=True)
class Column:
    """Each trial's ``level``, a number from 0. If they are ``ordered``, they rise with the value.

    Values are ``known`` unless they are blank or, like the ``odd`` ones, have no place in an order.
    """

    level: np.ndarray
    known: np.ndarray
    ordered: bool = False
    odd: Sequence[str] = ()
    numeric: bool = False

    @classmethod
    def of(cls, values: np.ndarray) -> "Column":
        """Read numbers, or text that may spell numbers or dates."""
        names, level = np.unique(values, return_inverse=True)
        blank = np.isin(names.astype(str), (MISSING, "nan"))
        if len(names[~blank]) > _FEW_LEVELS:
            places, numeric = _places(names.astype(str))
            if (known := ~np.isnan(places))[~blank].mean() > HALF:
                rank = np.unique(places, return_inverse=True)[1]
                return cls(rank[level], known[level], True, [*names[~known & ~blank]], numeric)
        return cls(level, ~blank[level])

    def features(self) -> np.ndarray:
        """Return the rank from -1 to 1 and its square, or else which common level a trial has."""
        if not self.ordered:
            return indicators(self.level)
        rank = self.known * (2 * self.level / max(1, self.level[self.known].max()) - 1)
        return np.c_[rank, rank**2]

    def restates(self, y: np.ndarray) -> bool:
        """Tell whether each level has one label and, in an order, each label one range."""
        level, labels = np.unique(np.c_[self.level, y][self.known], axis=0).T
        one_range = np.count_nonzero(np.diff(labels)) < len(set(labels))
        return bool(np.diff(level).all() and (one_range or not self.ordered))


def nuisance_controls(audit: Audit, unused: Mapping[str, np.ndarray]) -> Iterator[ControlResult]:
    """Yield a control for each declared nuisance but the subject, and each ``unused`` column."""
    cases, checked, passed, found = audit.cases, {}, [], False
    declared = dict([*cases.trials.nuisances.items()][1:])
    for name, values in (dict(unused) | declared).items():
        column, unasked = Column.of(values), name not in declared
        if not column.level.any() or (unasked and _is_id(name, column, cases.person)):
            continue
        measured = unasked and _is_measurement(column, cases.person)
        control = None if measured else _judge(audit, {name: column})
        if measured or (unasked and control and _is_label(audit, column, control)):
            passed.append(name)
        elif control:
            checked[name], found = column, found or control.confound
            _remark(audit, name, column, control)
            yield control
        elif not unasked:
            why = "its values do not recur in training, and have no order"
            audit.unchecked[f"nuisance:{name}"] = why
    if passed:
        audit.notes.append(
            "These columns restate the label or change with every trial, and were not checked: "
            f"{some(passed)}. If one is a nuisance, such as the site, name it under --nuisances."
        )
    if len(checked) > 1 and not found:
        yield from filter(None, [_judge(audit, checked)])


def _remark(audit: Audit, name: str, column: Column, control: ControlResult) -> None:
    if column.odd:
        audit.notes.append(
            f"In '{name}', {some(column.odd)} cannot be ordered with the other values, and counts "
            "as missing. Write it like them."
        )
    if column.known.mean() < MOST and not control.confound:
        audit.unchecked[control.name] = f"{np.mean(~column.known):.0%} of it is missing"


def _judge(audit: Audit, columns: Mapping[str, Column]) -> ControlResult | None:
    """Return the graver of two readings of the columns: as categories, and by a linear model."""
    name, readings = f"nuisance:{'+'.join(columns)}", []
    categories = [column for column in columns.values() if not column.ordered]
    cell = joint(*(column.level for column in categories or columns.values()))
    if audit.cases.share_seen(cell) > HALF:
        readings.append(audit.nuisance(name, cell))
    if len(categories) != 1 or len(columns) > 1:
        features = np.hstack([column.features() for column in columns.values()], dtype=float)
        readings.append(audit.nuisance(name, features))
    return max(readings, key=lambda r: (r.confound, r.partial, r.alone.value), default=None)


def _is_id(name: str, column: Column, person: np.ndarray) -> bool:
    """Tell whether a column is called an id, or is another name for the person."""
    alias = column.level.max() == person.max() == joint(person, column.level).max()
    return bool(_ID.fullmatch(name) or (alias and not column.ordered))


def _is_measurement(column: Column, person: np.ndarray) -> bool:
    """A number that changes with most trials is a feature that was left out, or a counter."""
    changes = np.diff(column.level)[np.diff(person) == 0] != 0
    return bool(column.numeric and changes.sum() > len(changes) / 2)


def _is_label(audit: Audit, column: Column, control: ControlResult) -> bool:
    """A marker of each trial's class may have a few slips. Among a few people, so may an age."""
    cases = audit.cases
    marker = cases.target.metric.lead(control.alone.value, cases.chance) >= ALL_BUT_PERFECT
    return column.restates(cases.trials.y) or (marker and not cases.by_person)


def _places(names: np.ndarray) -> tuple[np.ndarray, bool]:
    """Read text as numbers or else as dates, and tell whether as numbers. The rest is NaN."""
    import pandas as pd

    numbers = pd.to_numeric(np.char.replace(names, ",", "."), errors="coerce").astype(float)
    if np.isnan(numbers).mean() < HALF:
        return numbers, True
    day_first = any(map(_DAY_FIRST.match, names))
    dates = pd.to_datetime(names.tolist(), "coerce", day_first, utc=True, format="mixed")
    return np.where(dates.isna(), np.nan, dates.asi8), False
