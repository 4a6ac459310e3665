"""Finds the columns that hold labels and subjects, and reads their values as text."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from autobayes.errors import UserError, some, unknown
from autobayes.reading.tables import name_or_blank, plain, tidy_text

Role = Literal["label", "subject"]
# A later group counts only where no earlier one is there: y may be an axis, beside a label.
OBVIOUS: dict[Role, tuple[tuple[str, ...], ...]] = {
    "label": (("label", "labels", "class", "target"), ("y",), ("condition", "trial_type")),
    "subject": (
        ("subject", "subjects", "subject_id", "subjectid", "subj", "sub"),
        ("participant", "participant_id", "participantid", "person", "patient", "patient_id"),
        ("groups",),
    ),
}


def is_obvious(column: str, role: Role) -> bool:
    """Tell whether a column's name says that it has this role."""
    return any(_key(column) in group for group in OBVIOUS[role])


def find_column(columns: Sequence[str], name: str, path: Path, option: str) -> str:
    """Return the column that an option names, whatever its letter case and spaces."""
    if name in columns:
        return name
    if found := next((column for column in columns if plain(column) == plain(name)), None):
        return found
    raise UserError(f"{path}, for `{option}`: {unknown('column', name, columns)}")


def obvious_column(columns: Sequence[str], role: Role, path: Path) -> str | None:
    """Return the one column whose name says that it has this role, if there is any."""
    for group in OBVIOUS[role]:
        found = [column for column in columns if _key(column) in group]
        if len(found) > 1:
            raise UserError(
                f"{path}: the {role} could be in {' or '.join(found)}. Name one with --{role}."
            )
        if found and not (group == ("y",) and {"x", "z"} <= set(map(_key, columns))):
            return found[0]
    return None


def needed_column(
    columns: Sequence[str], role: Role, given: str | None, path: Path, what: str = "column"
) -> str:
    """Return the column, or array, that was given for a role, or else the obvious one."""
    if given is not None:
        return find_column(columns, given, path, role)
    if found := obvious_column(columns, role, path):
        return found
    raise UserError(
        f"{path} has no {what} that plainly holds the {role}. Add one named `{role}`, or name "
        f"it with --{role}. It has: {some(columns)[:600] or 'nothing'}."
    )


def optional_column(columns: Sequence[str], role: Role, known: str | None) -> str | None:
    """Return the column that had a role in training or else, if just one is obvious, that."""
    if same := [column for column in columns if known and plain(column) == plain(known)]:
        return same[0]
    # Beside other measurements, y is as likely to be one of them.
    obvious = [column for column in columns if is_obvious(column, role) and _key(column) != "y"]
    return obvious[0] if len(obvious) == 1 else None


def as_names(values: Iterable[object]) -> np.ndarray:
    """Return labels or ids as text, blank where they are missing. The number 2.0 is '2'."""
    return np.array([name_or_blank(tidy_text(_text(value))) for value in values], dtype=str)


def _text(value: object) -> str:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.decode("cp1252", errors="replace")
    if isinstance(value, float | np.floating) and math.isfinite(value) and value % 1 == 0:
        return str(int(value))
    return "" if value is None else str(value)


def _key(column: str) -> str:
    return plain(column).replace(" ", "_").replace("-", "_")
