"""The sample sheet: a table of recordings, their subjects, and where their labels come from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path

import numpy as np

from autobayes.errors import UserError, naming, some
from autobayes.files import user_path, walk
from autobayes.reading import limits
from autobayes.reading.channels import lacking
from autobayes.reading.columns import column_named, nuisance_columns, role_column
from autobayes.reading.options import InputOptions, parse_classes
from autobayes.reading.tables import Table, read_table
from autobayes.reading.text import NA, check_distinct, name_or_blank, plain, tidy_text

COLUMNS = ("file", "subject", "label", "events", "classes", "start", "end")
# Formats that keep a recording in several files, and the suffixes of the others.
_COMPANIONS = {
    ".hea": (".dat", ".mat", ".atr"),
    ".dat": (".hea", ".atr"),
    ".vhdr": (".eeg", ".dat", ".vmrk"),
    ".set": (".fdt",),
    ".data": (".head",),
}


@dataclass(frozen=True)
class Row:
    """A file to read, and what a sheet says of it. ``place`` is the row's line, for messages.

    ``others`` are further files of the same recording. ``cells`` holds the row's other values by
    column, and ``nuisances`` names the column of each nuisance.
    """

    place: str
    name: str
    file: Path
    cells: Mapping[str, str] = field(default_factory=dict)
    nuisances: Mapping[str, str | None] = field(default_factory=dict)
    label: str | None = None
    label_column: str | None = None
    events: Path | None = None
    classes: dict[str, str] | None = None
    start: float = 0.0
    end: float = np.inf
    others: Sequence[Path] = ()

    @classmethod
    def of(cls, file: Path, given: Path) -> "Row":
        """Return the row that a sheet would have for a file at or under the path that was given."""
        return cls(
            str(file), file.name if file == given else file.relative_to(given).as_posix(), file
        )

    @property
    def subject(self) -> str:
        """Who was recorded, or blank."""
        return self.cells.get(self.nuisances.get("subject") or "", "")

    def wanted(self, options: InputOptions) -> dict[str, str]:
        """Return the events that are asked for by name, if any are, each with its class."""
        return self.classes or options.classes or {}

    @property
    def is_whole(self) -> bool:
        """Whether the row covers all of its file."""
        return (self.start, self.end) == (0, np.inf)

    def raw_files(self) -> list[Path]:
        """Return every file that the row's trials depend on."""
        files: list[Path] = []
        for file in (self.file, *self.others):
            suffixes = _COMPANIONS.get(file.suffix.lower(), ())
            beside = map(file.with_suffix, (*suffixes, *map(str.upper, suffixes)))
            files += walk(file) if file.is_dir() else [file, *filter(Path.is_file, beside)]
        return [*files, self.events] if self.events else files


def read_sheet(path: Path, options: InputOptions) -> list[Row]:
    """Read and check a sheet. One of new data needs to name nothing but files."""
    with naming(path):
        table = read_table(path, ["file"], [*COLUMNS, options.label, options.subject], limits.SHEET)
        names, must_label = table.names, options.required and options.label
        label = column_named(names, "label")
        # A `label` that the sheet lacks is looked for in its files.
        if column_named(names, options.label) or (must_label and label):
            label = role_column(names, "label", options)
        elif not any([*table.texts("events"), *table.texts("classes"), must_label]):
            label = role_column(
                lacking(names, options.nuisances), "label", options.but(required=False)
            )
        label = label if set(table.texts(label)) - {"", NA} else None
        roles = nuisance_columns(names, options, label, "column")
        _check_columns(table, {"label": label, **roles}, options.nuisances)
        others = [
            n for n in names if n in roles.values() or (n != label and plain(n) not in COLUMNS)
        ]
        spans, rows = np.c_[table.numbers("start"), table.numbers("end")].tolist(), []
        for n, cells in enumerate(table.records([*COLUMNS, *names])):
            place, file, (start, end) = table.place(n), cells["file"].replace("\\", "/"), spans[n]
            for name in filter(None, ["file", roles["subject"] if options.required else None]):
                if not cells[name]:
                    raise UserError(f"{place} has no {name}. Fill it in, or remove the row.")
            own, events, classes = (
                cells.get(key or "", "") for key in (label, "events", "classes")
            )
            own = own if NA in (options.classes or ()) else name_or_blank(own)
            events, classes = map(name_or_blank, (events, classes))
            if own and (events or classes):
                raise UserError(
                    f"{place} has a label for the whole file, and events too. Keep one."
                )
            # A blank cell is NaN, which fails every comparison.
            if start < 0 or end <= 0 or end <= start:
                raise UserError(
                    f"{place}: start and end are seconds into the file, and end is the later."
                )
            listed = [file] if (path.parent / file).exists() else file.split(";")
            first, *more = (_existing(path.parent, name.strip(), place) for name in listed)
            row = Row(
                place,
                file,
                first,
                {name: cells[name] for name in others},
                roles,
                label=own or None,
                label_column=label,
                events=_existing(path.parent, events, place) if events else None,
                classes=parse_classes(classes, f"{place}: classes"),
                start=start if start >= 0 else 0,
                end=end if end > 0 else np.inf,
                others=more,
            )
            rows.append(row)
        check_distinct(table.texts(roles["subject"]), "the values of subject")
        _check_overlaps(rows)
        return rows


def _check_columns(table: Table, roles: dict[str, str | None], nuisances: Sequence[str]) -> None:
    """Refuse a column that looks as if it were read, and would be passed over in silence."""
    for role, column in roles.items():
        if column and plain(column) != role and role in table.columns:
            raise UserError(
                f"the file has a column '{role}' beside '{column}', which is to hold the "
                f"{role}. Rename or remove one."
            )
    absent = [name for name in COLUMNS if name not in table.columns and not roles.get(name)]
    for name in lacking(table.names, [*COLUMNS, *nuisances, *filter(None, roles.values())]):
        if near := get_close_matches(plain(name), absent, cutoff=0.8):
            raise UserError(f"the file has a column '{name}'. Did you mean '{near[0]}'? Rename it.")
    if not table:
        raise UserError("the file lists no recording under its header. Add a row for each.")


def _existing(folder: Path, name: str, place: str) -> Path:
    path = folder
    for part in user_path(name.replace("\\", "/")).parts:
        # Cells are tidied, and names on disk are not: macOS stores an accent apart from its letter.
        same = (other for other in path.glob("*") if tidy_text(other.name) == part)
        path = path / part if (path / part).exists() else next(same, path / part)
    if path.exists() and name:
        return path
    alike = [other.name for other in path.parent.glob("*") if plain(other.name) == plain(path.name)]
    hint = f"Did you mean '{some(alike)}'?" if alike else "Paths start at the sheet's folder."
    raise UserError(f"{place}: {path} does not exist. {hint}")


def _check_overlaps(rows: Sequence[Row]) -> None:
    """Refuse samples that are listed twice, which could land in training and in test data."""
    listed = [(file.resolve(), row) for row in rows for file in (row.file, *row.others)]
    listed.sort(key=lambda pair: (pair[0], pair[1].start))
    for (one, earlier), (other, later) in pairwise(listed):
        if one == other and earlier.end > later.start:
            raise UserError(
                f"{later.place} lists {later.name} again. Keep one row, or give each a start and "
                "an end that do not overlap."
            )
