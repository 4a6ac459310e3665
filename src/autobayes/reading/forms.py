"""Tells the forms of input apart, and lists the recordings in a folder."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from autobayes.errors import UserError, some
from autobayes.files import walk
from autobayes.reading.columns import is_obvious
from autobayes.reading.notation import holds_numbers
from autobayes.reading.options import InputOptions
from autobayes.reading.sheet import COLUMNS
from autobayes.reading.tables import (
    TABLE_SUFFIXES,
    TEXT_SUFFIXES,
    Table,
    read_header,
)
from autobayes.reading.text import plain

ARRAY_SUFFIXES = (".mat", ".npy", *TEXT_SUFFIXES)
_RECORDING = re.compile(
    r"\.(edf|bdf|gdf|vhdr|set|cnt|fif|fif\.gz|snirf|nxe|cdt|xdf|hea)$", re.IGNORECASE
)
_LATER_PART = re.compile(r"-\d+\.fif(\.gz)?$", re.IGNORECASE)
_OTHER_WORKBOOKS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt")
# A sheet may note a person's age and the like, but more numbers than this look like features.
_MOST_NUMERIC_NOTES = 3
_ROWS_SHOWN = 3


def checked(path: Path) -> Path:
    """Return the path of input that exists, and is of no kind that is known to be unreadable."""
    path = path.expanduser()
    if not path.exists():
        raise UserError(f"{path} does not exist. Check its spelling, and the folder you run from.")
    if path.is_file() and path.suffix.lower() in _OTHER_WORKBOOKS:
        raise UserError(f"{path} is a kind of workbook that is not read. Save it as .xlsx or CSV.")
    if path.is_file() and path.suffix.lower() in _PICKLES:
        raise UserError(f"{path} is a pickle, and loading one could run code. Save it as .npz.")
    return path


def is_bids_root(folder: Path) -> bool:
    """Tell a BIDS data set by its description and its subjects' folders."""
    return (folder / "dataset_description.json").is_file() and any(folder.glob("sub-*/"))


def files_in(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """Return the files with these suffixes, at any depth, but for our own lists of trials."""
    files = (path for path in walk(folder) if path.suffix.lower() in suffixes)
    return [path for path in files if not _is_lock(path) and not _lists_trials(path)]


def is_maintenance(path: Path) -> bool:
    """Tell a MEG system's cross-talk and calibration files, which BIDS names as recordings."""
    return bool(re.search(r"_acq-(crosstalk|calibration)_meg\.", path.name))


def recordings_in(folder: Path) -> list[Path]:
    """Return the recordings and epochs files that MNE reads, at any depth."""
    files = [
        path for path in walk(folder) if _RECORDING.search(path.name) and not is_maintenance(path)
    ]
    # MNE continues a large raw.fif in raw-1.fif, and reads both from the first.
    return [
        path
        for path in files
        if not _LATER_PART.search(path.name)
        or path.with_name(re.sub(r"-\d+(?=\.[^-]*$)", "", path.name)) not in files
    ]


def names_files(path: Path) -> bool:
    """Tell whether a file is a table with a column ``file``, and no output of ours."""
    return "file" in read_header(path, COLUMNS) and not _lists_trials(path)


def sheet_in(folder: Path) -> Path | None:
    """Return the sample sheet at the top of a folder. One named ``samples`` wins over others."""
    tables = sorted(path for path in folder.glob("[!.]*") if path.is_file() and not _is_lock(path))
    named = [p for p in tables if plain(p.stem) == "samples" and p.suffix.lower() in TABLE_SUFFIXES]
    sheets = named or [path for path in tables if names_files(path)]
    if len(sheets) > 1:
        raise UserError(
            f"{folder} holds several sample sheets: {some(path.name for path in sheets)}. Give "
            "the path of the one to use."
        )
    return sheets[0] if sheets else None


def may_be_sheet(header: set[str], options: InputOptions) -> bool:
    """Tell from its header whether a table may list recordings, under any name."""
    if "file" in header:
        return "file" not in map(plain, options.ignore)
    return (
        bool(header & {"filename", "file_name", "file name", "path", "files", "recording"})
        and len(header) < 5
    )


def is_plain_sheet(header: set[str], options: InputOptions) -> bool:
    """Tell a table that names files, and has no room for features."""
    others = [name for name in header - set(COLUMNS) if not is_obvious(name, "subject")]
    return may_be_sheet(header, options) and len(others) < 2


def is_sheet(table: Table, options: InputOptions) -> bool:
    """Tell a sample sheet from a table of features, which may name each row's file too."""
    if "file" not in table.columns:
        _check_file_column(table, options)
    if "file" not in table.columns or "file" in map(plain, options.ignore):
        return False
    known = {
        *COLUMNS,
        *(plain(n) for n in (*options.nuisances, options.label, options.subject) if n),
    }
    numeric = [
        name
        for name in map(plain, table.names)
        if name not in known and not is_obvious(name, "subject") and table.is_numeric(name)
        if name in table.parsed or any(table.texts(name))
    ]
    files = table.texts("file")
    if not numeric or "events" in table.columns or "classes" in table.columns:
        return True
    if "start" not in table.columns and len(set(files)) < len(files):
        return False
    if len(numeric) <= _MOST_NUMERIC_NOTES:
        return True
    if not _is_beside(table, files[0]):
        return False
    raise UserError(
        f"{table.path} lists recordings, as a sample sheet does, and has columns of numbers, as a "
        f"table of features does: {some(numeric, 6)}. Put `file` under `ignore` to learn from the "
        "numbers, or remove them to learn from the recordings."
    )


def sheet_needed(folder: Path, files: Sequence[Path], cause: str) -> UserError:
    """Build the error that shows which sample sheet to write."""
    text = io.StringIO()
    rows = [(file.relative_to(folder).as_posix(), "...") for file in files[:_ROWS_SHOWN]]
    csv.writer(text, lineterminator="\n").writerows([("file", "subject"), *rows])
    return UserError(
        f"{cause} Write {folder / 'samples.csv'}, with a row for each file and who was recorded "
        f"in it:\n\n{text.getvalue()}\nTrials are cut at each recording's annotations. For a file "
        "that is one class throughout, add a column `label`. docs/inputs.md has the other columns."
    )


def _check_file_column(table: Table, options: InputOptions) -> None:
    """Refuse a sheet that lists its recordings under another name. Its notes are no features."""
    columns = {n: c for n, c in table.columns.items() if n not in map(plain, options.ignore)}
    for name, cells in columns.items():
        listed = all(map(_RECORDING.search, cells)) and len(set(cells)) == len(cells) > 0
        if not listed or not _is_beside(table, cells[0]):
            continue
        if len(table.parsed) + sum(map(holds_numbers, columns.values())) <= _MOST_NUMERIC_NOTES:
            raise UserError(
                f"{table.path} lists recordings in its column '{name}'. Rename that to `file` to "
                "learn from them, or put it under `ignore` to learn from the table's numbers."
            )


def _is_beside(table: Table, file: str) -> bool:
    return (table.path.parent / file.replace("\\", "/")).is_file()


def _lists_trials(path: Path) -> bool:
    return {"trial", "file", "onset"} <= read_header(path, COLUMNS)


def _is_lock(path: Path) -> bool:
    return path.name.startswith("~$")
