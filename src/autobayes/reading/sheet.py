"""The sample sheet: a table of recordings, their subjects, and where their labels come from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path

from autobayes.errors import UserError, some
from autobayes.files import walk
from autobayes.reading import limits
from autobayes.reading.channels import lacking
from autobayes.reading.columns import column_named, likely_column, nuisance_columns, role_column
from autobayes.reading.options import InputOptions, parse_classes
from autobayes.reading.tables import Table, read_table
from autobayes.reading.text import check_distinct, name_or_blank, plain, tidy_text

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
    """A file to read, and what a sheet says of it. ``place`` is the row's line, for messages."""

    place: str
    name: str
    file: Path
    nuisances: dict[str, str] = field(default_factory=dict)
    label: str | None = None
    events: Path | None = None
    classes: dict[str, str] | None = None
    start: float | None = None
    end: float | None = None
    columns: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, file: Path, given: Path, nuisances: dict[str, str] | None = None) -> "Row":
        """Return the row that a sheet would have for a file at or under the path that was given."""
        name = file.name if file == given else file.relative_to(given).as_posix()
        return cls(str(file), name, file, nuisances or {})

    @property
    def subject(self) -> str:
        """Who was recorded, or blank."""
        return self.nuisances.get("subject", "")

    def wanted(self, options: InputOptions) -> list[str]:
        """Return the events that are asked for by name, if any are."""
        return list(self.classes or options.classes or ())

    def raw_files(self) -> list[Path]:
        """Return every file that the row's trials depend on."""
        if self.file.is_dir():
            files = list(walk(self.file))
        else:
            suffixes = _COMPANIONS.get(self.file.suffix.lower(), ())
            spelt = dict.fromkeys(
                (*suffixes, *map(str.upper, suffixes * self.file.suffix.isupper()))
            )
            files = [self.file, *filter(Path.is_file, map(self.file.with_suffix, spelt))]
        return [*files, self.events] if self.events else files


@dataclass(frozen=True)
class Sheet:
    """A sheet's rows, and its columns of labels and of subjects, if it has them."""

    rows: list[Row]
    label: str | None
    subject: str | None


def read_sheet(path: Path, options: InputOptions) -> Sheet:
    """Read and check a sheet. One of new data needs to name nothing but files."""
    table = read_table(path, ["file"], [*COLUMNS, options.label, options.subject], limits.SHEET)
    must_label = options.required and options.label
    subject = role_column(table.names, "subject", options, path, "column")
    label = column_named(table.names, "label")
    # A `label` that the sheet lacks is looked for in its files.
    if column_named(table.names, options.label) or (must_label and label):
        label = role_column(table.names, "label", options, path)
    elif not any(table.texts("events") + table.texts("classes")) and not must_label:
        label = likely_column(lacking(table.names, options.nuisances), "label", "label")
    extra = nuisance_columns(table.names, options, label, path)
    extra = {name: column for name, column in extra.items() if column != subject}
    _check_columns(table, {"label": label, "subject": subject}, options.nuisances)
    optional = {"label": label, "events": "events", "classes": "classes", **extra}
    cells = {"file": table.texts("file"), "subject": table.texts(subject)}
    for name in cells if options.required else ["file"]:
        if "" in cells[name]:
            place = table.place(cells[name].index(""))
            raise UserError(f"{place} has no {name}. Fill it in, or remove the row.")
    cells |= {name: list(map(name_or_blank, table.texts(c))) for name, c in optional.items()}
    spans = zip(table.numbers("start").tolist(), table.numbers("end").tolist(), strict=True)
    rows = [
        _row(table, n, {name: column[n] for name, column in cells.items()}, list(extra), *span)
        for n, span in enumerate(spans)
    ]
    others = lacking(table.names, [*COLUMNS, *filter(None, (label, subject)), *extra.values()])
    for name in others:
        for row, cell in zip(rows, table.texts(name), strict=True):
            row.columns[name] = name_or_blank(cell)
    for name in ("subject", *extra):
        check_distinct(cells[name], f"{path}: the values of {name}")
    _check_overlaps(rows)
    return Sheet(rows, label if any(cells["label"]) else None, subject)


def _check_columns(table: Table, roles: dict[str, str | None], nuisances: Sequence[str]) -> None:
    """Refuse a column that looks as if it were read, and would be passed over in silence."""
    for role, column in roles.items():
        if column and plain(column) != role and role in table.columns:
            raise UserError(
                f"{table.path} has a column '{role}' beside '{plain(column)}', which is to hold "
                f"the {role}. Rename or remove one."
            )
    known = [*COLUMNS, *nuisances, *(plain(column) for column in roles.values() if column)]
    absent = [name for name in COLUMNS if name not in table.columns and not roles.get(name)]
    for name in table.columns:
        if name not in known and (near := get_close_matches(name, absent, n=1, cutoff=0.8)):
            raise UserError(
                f"{table.path} has a column '{name}'. Did you mean '{near[0]}'? Rename it."
            )
    if not len(table.lines):
        raise UserError(f"{table.path} lists no recording under its header. Add a row for each.")


def _row(
    table: Table, n: int, cells: dict[str, str], extra: Sequence[str], start: float, end: float
) -> Row:
    place, folder = table.place(n), table.path.parent
    if cells["label"] and (cells["events"] or cells["classes"]):
        raise UserError(f"{place} has a label for the whole file, and events too. Keep one.")
    # A blank cell is NaN, which fails every comparison.
    if start < 0 or end <= 0 or end <= start:
        raise UserError(f"{place}: start and end are seconds into the file, and end is the later.")
    return Row(
        place=place,
        name=cells["file"].replace("\\", "/"),
        file=_existing(folder, cells["file"], place),
        nuisances={name: cells[name] for name in ("subject", *extra)},
        label=cells["label"] or None,
        events=_existing(folder, cells["events"], place) if cells["events"] else None,
        classes=parse_classes(cells["classes"], f"{place}: classes") if cells["classes"] else None,
        start=start if start >= 0 else None,
        end=end if end > 0 else None,
    )


def _existing(folder: Path, name: str, place: str) -> Path:
    path = folder
    for part in Path(name.replace("\\", "/")).expanduser().parts:
        # Cells are tidied, and names on disk are not: macOS stores an accent apart from its letter.
        same = (other for other in path.glob("*") if tidy_text(other.name) == part)
        path = path / part if (path / part).exists() else next(same, path / part)
    if path.exists():
        return path
    alike = [other.name for other in path.parent.glob("*") if plain(other.name) == plain(path.name)]
    hint = f"Did you mean '{some(alike)}'?" if alike else "Paths start at the sheet's folder."
    raise UserError(f"{place}: {path} does not exist. {hint}")


def _check_overlaps(rows: Sequence[Row]) -> None:
    """Refuse samples that are listed twice, which could land in training and in test data."""
    by_file: dict[Path, list[Row]] = {}
    for row in rows:
        by_file.setdefault(row.file.resolve(), []).append(row)
    for same_file in by_file.values():
        for earlier, later in pairwise(sorted(same_file, key=lambda row: row.start or 0)):
            if earlier.end is None or earlier.end > (later.start or 0):
                raise UserError(
                    f"{later.place} lists {later.name} again. Keep one row, or give each a start "
                    "and an end that do not overlap."
                )
