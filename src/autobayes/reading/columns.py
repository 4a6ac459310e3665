"""Finds the columns that hold labels, subjects and further nuisances."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from autobayes.errors import UserError, some, unknown
from autobayes.reading.options import InputOptions
from autobayes.reading.text import plain

Role = Literal["label", "subject"]
# A later group counts only where no earlier one is there: y may be an axis, beside a label.
_OBVIOUS: dict[Role, tuple[tuple[str, ...], ...]] = {
    "label": (("label", "labels", "class", "target"), ("y",), ("condition", "trial_type")),
    "subject": (
        ("subject", "subjects", "subject_id", "subjectid", "subj", "sub"),
        ("participant", "participant_id", "participantid", "person", "patient", "patient_id"),
        ("groups",),
    ),
}


def is_obvious(column: str, role: Role) -> bool:
    """Tell whether a column's name says that it has this role."""
    return any(_key(column) in group for group in _OBVIOUS[role])


def column_named(columns: Sequence[str], name: str | None) -> str | None:
    """Return the column of this name, whatever its letter case and spaces."""
    alike = (column for column in columns if name and plain(column) == plain(name))
    return name if name in columns else next(alike, None)


def find_column(columns: Sequence[str], name: str, path: Path, option: str) -> str:
    """Return the column that an option names."""
    if column := column_named(columns, name):
        return column
    raise UserError(f"{path}, for `{option}`: {unknown('column', name, columns)}")


def label_column(columns: Sequence[str], options: InputOptions, path: Path) -> str | None:
    """Return the column that ``label`` names, if it is set. New data may lack it."""
    if options.label and options.required:
        return find_column(columns, options.label, path, "label")
    return column_named(columns, options.label)


def likely_column(columns: Sequence[str], role: Role, name: str | None) -> str | None:
    """Return the column of this name or else, if just one is obvious for the role, that."""
    # Beside other measurements, y is as likely to be one of them.
    obvious = [column for column in columns if is_obvious(column, role) and _key(column) != "y"]
    return column_named(columns, name) or (obvious[0] if len(obvious) == 1 else None)


def role_column(
    columns: Sequence[str], role: Role, options: InputOptions, path: Path, needed: str | None = None
) -> str | None:
    """Return the column that the options name for a role, or else the obvious one.

    Training data must have one if ``needed`` says what a column is called in this file.
    """
    name = getattr(options, role)
    if not options.required:
        return likely_column(columns, role, name)
    if name is not None:
        return find_column(columns, name, path, role)
    for group in _OBVIOUS[role]:
        obvious = [column for column in columns if _key(column) in group]
        if len(obvious) > 1:
            raise UserError(
                f"{path}: the {role} could be in {' or '.join(obvious)}. Name one with --{role}."
            )
        if obvious and not (group == ("y",) and {"x", "z"} <= set(map(_key, columns))):
            return obvious[0]
    if needed:
        raise UserError(
            f"{path} has no {needed} that plainly holds the {role}. Add one named `{role}`, or "
            f"name it with --{role}. It has: {some(columns)[:600] or 'nothing'}."
        )
    return None


def nuisance_columns(
    columns: Sequence[str], options: InputOptions, label: str | None, path: Path
) -> dict[str, str]:
    """Return each further nuisance's column. New data needs none."""
    names = options.nuisances if options.required else ()
    by_name = {name: find_column(columns, name, path, "nuisances") for name in names}
    if label in by_name.values():
        raise UserError(f"{path}: '{label}' is the label, so take it out of `nuisances`.")
    return by_name


def _key(column: str) -> str:
    return plain(column).replace(" ", "_").replace("-", "_")
