"""Finds the columns that hold labels, subjects and further nuisances."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from autobayes.errors import UserError, some, unknown
from autobayes.reading.options import InputOptions
from autobayes.reading.text import plain

Role = Literal["label", "subject"]
# A later pattern counts only where no earlier one fits: y may be an axis, beside a label.
_OBVIOUS = {
    "label": ("labels?|class|target", "y", "condition|trial[ _-]type"),
    "subject": (
        "subjects?|subject[ _-]?id|subj?",
        "participant([ _-]?id)?|person|patient([ _-]id)?",
        "groups",
    ),
}


def is_obvious(column: str, role: Role) -> bool:
    """Tell whether a name alone says that a column has this role. A ``y`` may be an axis."""
    return plain(column) != "y" and bool(re.fullmatch("|".join(_OBVIOUS[role]), plain(column)))


def has_role(column: str) -> bool:
    """Tell the usual names for labels and subjects."""
    return is_obvious(column, "label") or is_obvious(column, "subject")


def column_named(columns: Collection[str], name: str | None) -> str | None:
    """Return the column of this name, whatever its letter case and spaces."""
    alike = (column for column in columns if name and plain(column) == plain(name))
    return name if name in columns else next(alike, None)


def find_column(columns: Collection[str], name: str, path: Path, option: str) -> str:
    """Return the column that an option names."""
    if column := column_named(columns, name):
        return column
    raise UserError(f"{path}, for `{option}`: {unknown('column', name, columns)}")


def label_column(columns: Collection[str], options: InputOptions, path: Path) -> str | None:
    """Return the column that ``label`` names, if it is set. New data may lack it."""
    if options.label and options.required:
        return find_column(columns, options.label, path, "label")
    return column_named(columns, options.label)


def likely_column(columns: Collection[str], role: Role, name: str | None) -> str | None:
    """Return the column of this name or else, if just one is obvious for the role, that."""
    obvious = [column for column in columns if is_obvious(column, role)]
    return column_named(columns, name) or (obvious[0] if len(obvious) == 1 else None)


def role_column(
    columns: Collection[str], role: Role, options: InputOptions, path: Path, needed: str = ""
) -> str | None:
    """Return the column that the options name for a role, or else the obvious one.

    Training data must have one if ``needed`` says what a column is called in this file.
    """
    name = getattr(options, role)
    if not options.required:
        return likely_column(columns, role, name)
    if name:
        return find_column(columns, name, path, role)
    for pattern in _OBVIOUS[role]:
        obvious = [column for column in columns if re.fullmatch(pattern, plain(column))]
        if len(obvious) > 1:
            raise UserError(
                f"{path}: the {role} could be in {' or '.join(obvious)}. Name one with --{role}."
            )
        if obvious and not (pattern == "y" and {"x", "z"} <= set(map(plain, columns))):
            return obvious[0]
    if needed:
        raise UserError(
            f"{path} has no {needed} that plainly holds the {role}. Add one named `{role}`, or "
            f"name it with --{role}. It has: {some(columns) or 'nothing':.600}."
        )
    return None


def nuisance_columns(
    columns: Collection[str], options: InputOptions, label: str | None, path: Path, needed: str = ""
) -> dict[str, str | None]:
    """Return the column of the subject, and of each further nuisance. New data needs none."""
    subject = role_column(columns, "subject", options, path, needed)
    names = options.nuisances if options.required else ()
    further = {name: find_column(columns, name, path, "nuisances") for name in names}
    if label and label in (subject, *further.values()):
        raise UserError(
            f"{path}: '{label}' is the label, so it cannot be the subject or a nuisance."
        )
    return {"subject": subject, **further}
