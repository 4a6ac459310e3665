"""The sample sheet: a table of recordings, their subjects, and where their labels come from."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from autobayes.datasets.archives import walk
from autobayes.errors import UserError, some, unknown
from autobayes.reading.tables import (
    Table,
    check_spelling,
    name_or_blank,
    plain,
    read_table,
    tidy_text,
)

MISSING_VALUES = "trials with missing values"
COLUMNS = ("file", "subject", "label", "events", "classes", "start", "end")
# Formats that keep a recording in several files, and the suffixes of the others.
_COMPANIONS = {".vhdr": (".eeg", ".dat", ".vmrk"), ".set": (".fdt",), ".data": (".head",)}


@dataclass(frozen=True)
class Sample:
    """One row of a sheet. ``name`` is the file as the sheet gives it, ``place`` the row's line."""

    place: str
    name: str
    file: Path
    nuisances: dict[str, str]
    label: str | None = None
    events: Path | None = None
    classes: dict[str, str] | None = None
    start: float | None = None
    end: float | None = None

    @property
    def subject(self) -> str:
        """Who was recorded."""
        return self.nuisances["subject"]

    def raw_files(self) -> list[Path]:
        """Return every file that the row's trials depend on."""
        if self.file.is_dir():
            files = list(walk(self.file))
        else:
            suffixes = _COMPANIONS.get(self.file.suffix.lower(), ())
            files = [self.file, *filter(Path.is_file, map(self.file.with_suffix, suffixes))]
        return [*files, self.events] if self.events else files


def read_sheet(
    path: Path,
    nuisances: Sequence[str] = (),
    synonyms: Mapping[str, str] | None = None,
    required: Sequence[str] = ("file", "subject"),
    unused: Sequence[str] = (),
) -> list[Sample]:
    """Read and check a sheet.

    ``nuisances`` names further columns to keep, and ``unused`` others that are no misspelling.
    """
    table = read_table(path, required, synonyms)
    extra = [plain(name) for name in nuisances if plain(name) != "subject"]
    for name in extra:
        if name not in table.columns:
            raise UserError(f"{path}, for `nuisances`: {unknown('column', name, table.columns)}")
    check_spelling(table, [*COLUMNS, *extra, *(name for name in unused if name in table.columns)])
    if not table.lines:
        raise UserError(f"{path} lists no recording under its header. Add a row for each.")
    spans = zip(table.numbers("start"), table.numbers("end"), strict=True)
    cells = {name: table.texts(name) for name in (*COLUMNS, *extra)}
    optional = ("label", "events", "classes", *extra)
    cells |= {name: list(map(name_or_blank, cells[name])) for name in optional}
    for name in required:
        if "" in cells[name]:
            place = table.place(cells[name].index(""))
            raise UserError(f"{place} has no {name}. Fill it in, or remove the row.")
    samples = [
        _sample(table, row, {name: column[row] for name, column in cells.items()}, extra, *span)
        for row, span in enumerate(spans)
    ]
    for name in ("subject", *extra):
        check_distinct(cells[name], f"{path}: the values of {name}")
    _check_overlaps(samples)
    return samples


def read_events(path: Path, timed: bool, labelled: bool = True) -> tuple[list[float], list[str]]:
    """Return the onsets, if ``timed``, and labels of an events file. A blank label stays blank."""
    required = ["onset"] * timed + ["label"] * (labelled or not timed)
    table = read_table(path, required, {"trial_type": "label"})
    labels = list(map(name_or_blank, table.texts("label")))
    onsets = table.numbers("onset") if timed else []
    if None in onsets:
        raise UserError(f"{table.place(onsets.index(None))} has no onset. Give it in seconds.")
    return [onset for onset in onsets if onset is not None], labels


def parse_classes(text: str, what: str) -> dict[str, str]:
    """Read ``T1=left; T2=right``. An event without a class is a class of its own."""
    classes: dict[str, str] = {}
    for pair in filter(str.strip, re.split(r"[,;]", text)):
        event, sign, name = (side.strip() for side in pair.partition("="))
        if not event or (sign and not name) or event in classes or "=" in name[1:]:
            raise UserError(f"{what} is '{text}'. Name each event once, as in 'T1=left; T2=right'.")
        classes[event] = name or event
    return classes


def classify(
    names: Sequence[str], classes: Mapping[str, str] | None, what: str = "events"
) -> tuple[np.ndarray, Counter[str]]:
    """Return each name's class, blank where it has none, and the count of those."""
    class_of = {name: name for name in names}
    if classes is not None:
        for name in class_of:
            alike = {classes[event] for event in classes if plain(event) == plain(name)}
            class_of[name] = classes.get(name) or (alike.pop() if len(alike) == 1 else "")
    dropped = Counter(
        f"{what} '{name}', which `classes` does not list" if name else f"{what} without a label"
        for name in names
        if not class_of[name]
    )
    return np.array([class_of[name] for name in names], dtype=str), dropped


def name_key(name: str) -> str:
    """Return what names share that may mean the same, such as S1 and s1, or 7 and 007."""
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", plain(name).rstrip("."))


def check_distinct(names: Iterable[str], what: str, fix: str = "") -> None:
    """Refuse two names that may or may not mean the same, such as S1 and s1, or 7 and 007."""
    spellings: dict[str, str] = {}
    for name in names:
        key = name_key(name)
        if spellings.setdefault(key, name) != name:
            raise UserError(
                f"{what} include '{spellings[key]}' and '{name}', which may or may not be the "
                f"same. Spell them alike, or clearly apart.{fix}"
            )


def _sample(
    table: Table,
    row: int,
    cells: dict[str, str],
    extra: Sequence[str],
    start: float | None,
    end: float | None,
) -> Sample:
    place = table.place(row)
    if cells["label"] and (cells["events"] or cells["classes"]):
        raise UserError(f"{place} has a label for the whole file, and events too. Keep one.")
    if (start or 0) < 0 or (end is not None and end <= (start or 0)):
        raise UserError(f"{place}: start and end are seconds into the file, and end is the later.")
    folder = table.path.parent
    return Sample(
        place=place,
        name=cells["file"].replace("\\", "/"),
        file=_existing(folder, cells["file"], place),
        nuisances={name: cells[name] for name in ("subject", *extra)},
        label=cells["label"] or None,
        events=_existing(folder, cells["events"], place) if cells["events"] else None,
        classes=parse_classes(cells["classes"], f"{place}: classes") if cells["classes"] else None,
        start=start,
        end=end,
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


def _check_overlaps(samples: Sequence[Sample]) -> None:
    """Refuse samples that are listed twice, which could land in training and in test data."""
    by_file: dict[Path, list[Sample]] = {}
    for sample in samples:
        by_file.setdefault(sample.file.resolve(), []).append(sample)
    for rows in by_file.values():
        for earlier, later in pairwise(sorted(rows, key=lambda sample: sample.start or 0)):
            if earlier.end is None or earlier.end > (later.start or 0):
                raise UserError(
                    f"{later.place} lists {later.name} again. Keep one row, or give each a start "
                    "and an end that do not overlap."
                )
