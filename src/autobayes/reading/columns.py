"""Finds the columns that hold labels, subjects and further nuisances."""

import re
from collections.abc import Collection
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


def find_column(columns: Collection[str], name: str, option: str) -> str:
    """Return the column that an option names."""
    if column := column_named(columns, name):
        return column
    raise UserError(f"for `{option}`: {unknown('column', name, columns)}")


def label_column(columns: Collection[str], options: InputOptions) -> str | None:
    """Return the column that ``label`` names, if it is set. New data may lack it."""
    if options.label and options.required:
        return find_column(columns, options.label, "label")
    return column_named(columns, options.label)


def role_column(
    columns: Collection[str], role: Role, options: InputOptions, needed: str = ""
) -> str | None:
    """Return the column that the options name for a role, or else the obvious one.

    Training data must have one if ``needed`` says what a column is called in this file.
    """
    name = getattr(options, role)
    if name and (options.required or column_named(columns, name)):
        return find_column(columns, name, role)
    # Beside other measurements in new data, or beside x and z, y is one of them.
    is_axis = not options.required or {"x", "z"} <= set(map(plain, columns))
    for pattern in _OBVIOUS[role]:
        obvious = [column for column in columns if re.fullmatch(pattern, plain(column))]
        if obvious[1:] and options.required:
            raise UserError(
                f"the {role} could be in {' or '.join(obvious)}. Name one with --{role}."
            )
        if len(obvious) == 1 and not (pattern == "y" and is_axis):
            return obvious[0]
    if needed and options.required:
        raise UserError(
            f"there is no {needed} that plainly holds the {role}. Add one named `{role}`, or name "
            f"it with --{role}. It has: {some(columns):.600}."
        )
    return None


def nuisance_columns(
    columns: Collection[str], options: InputOptions, label: str | None, needed: str = ""
) -> dict[str, str | None]:
    """Return the column of the subject, and of each further nuisance. New data needs none."""
    subject = role_column(columns, "subject", options, needed)
    names = options.nuisances if options.required else ()
    further = {name: find_column(columns, name, "nuisances") for name in names}
    if label and label in (subject, *further.values()):
        raise UserError(f"'{label}' is the label, so it cannot be the subject or a nuisance.")
    return {"subject": subject, **further}
