"""Tells the forms of input apart, and lists the recordings in a folder."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from autobayes.errors import UserError, some
from autobayes.files import user_path, walk
from autobayes.reading.channels import lacking
from autobayes.reading.columns import is_obvious
from autobayes.reading.limits import AS_NPZ
from autobayes.reading.options import InputOptions
from autobayes.reading.sheet import COLUMNS
from autobayes.reading.tables import (
    TABLE_SUFFIXES,
    TEXT_SUFFIXES,
    Table,
    read_header,
)
from autobayes.reading.text import plain, suffix_of

ARRAY_SUFFIXES = (".mat", ".npy", *TEXT_SUFFIXES)
_RECORDING = re.compile(
    r"(?i)(?<!acq-crosstalk_meg)\.(edf|bdf|gdf|vhdr|set|cnt|fif|fif\.gz|snirf|nxe|cdt|xdf|hea)$"
)
_UNREADABLE = {
    ".xls .xlsm .xlsb .ods .numbers": "a workbook that is not read. Save it as .xlsx or CSV.",
    ".pkl .pickle .joblib .pt": "a pickle, and loading one could run code. Save it as .npz.",
    ".ts .arff .h5 .hdf5 .parquet": f"in a format that is not read. {AS_NPZ}",
}
# A sheet may note a person's age and the like, but more numbers than this look like features.
_MOST_NUMERIC_NOTES = 3
_ROWS_SHOWN = 3


def checked(path: Path) -> Path:
    """Return the path of input that exists, and is of no kind that is known to be unreadable."""
    path = user_path(path)
    if not path.exists():
        raise UserError(f"{path} does not exist. Check its spelling, and the folder you run from.")
    for suffixes, cause in _UNREADABLE.items():
        if path.is_file() and path.suffix.lower() in suffixes.split():
            raise UserError(f"{path} is {cause}")
    return path


def is_bids_root(folder: Path) -> bool:
    """Tell a BIDS data set by its description and its subjects' folders."""
    return (folder / "dataset_description.json").is_file() and any(folder.glob("sub-*/"))


def files_in(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """Return the files with these suffixes, at any depth, but for our own lists of trials."""
    files = (path for path in walk(folder) if suffix_of(path) in suffixes)
    return [path for path in files if path.name[0] != "~" and not _lists_trials(path)]


def recordings_in(given: Path) -> list[Path]:
    """Return the recordings and epochs files that MNE reads at any depth, or a file itself."""
    if given.is_file():
        return [given]
    files = [path for path in walk(given) if _RECORDING.search(path.name)]
    # MNE continues a large raw.fif in raw-1.fif, and reads both from the first.
    later = r"(?i)-\d+(?=\.fif(\.gz)?$)"
    firsts = {path: path.with_name(re.sub(later, "", path.name)) for path in files}
    return [path for path, first in firsts.items() if first == path or first not in firsts]


def names_files(path: Path) -> bool:
    """Tell whether a file is a table with a column ``file``, and no output of ours."""
    return "file" in read_header(path, COLUMNS) and not _lists_trials(path)


def sheet_in(folder: Path) -> Path | None:
    """Return the sample sheet at the top of a folder. One named ``samples`` wins over others."""
    # A spreadsheet program marks an open file with one that starts with a tilde.
    tables = sorted(path for path in folder.glob("[!.~]*") if suffix_of(path) in TABLE_SUFFIXES)
    sheets = [path for path in tables if plain(path.stem) == "samples"] or [
        *filter(names_files, tables)
    ]
    if len(sheets) > 1:
        raise UserError(
            f"There are several sample sheets: {some(sheets)}. Give the path of the one to use."
        )
    return next(iter(sheets), None)


def may_be_sheet(header: set[str], options: InputOptions) -> bool:
    """Tell from its header whether a table may list recordings, under any name."""
    if "file" in header:
        return "file" not in map(plain, options.ignore)
    return len(header) < 5 and any(
        re.fullmatch("file[_ ]?name|path|files|recording", n) for n in header
    )


def is_sheet(table: Table, options: InputOptions) -> bool:
    """Tell a sample sheet from a table of features, which may name each row's file too."""
    names = lacking(table.names, options.ignore)
    known = [*COLUMNS, *options.nuisances, *filter(None, (options.label, options.subject))]
    others = [name for name in lacking(names, known) if not is_obvious(name, "subject")]
    numeric = [name for name in others if table.is_numeric(name) and table.series(name).count()]
    are_notes = len(numeric) <= _MOST_NUMERIC_NOTES
    if "file" not in map(plain, names):
        # A sheet may list its recordings under another name, and its notes are no features.
        for name in others if are_notes and table else ():
            if _RECORDING.search(str(table.series(name).iloc[0])) and _lists_files(table, name):
                raise UserError(
                    f"{table.path} lists recordings in its column '{plain(name)}'. Rename that to "
                    "`file` to learn from them, or put it under `ignore` to learn from the table's "
                    "numbers."
                )
        return False
    if not numeric or table.columns.keys() & {"events", "classes"}:
        return True
    if "start" not in table.columns and not table.series("file").is_unique:
        return False
    if not are_notes and _lists_files(table, "file"):
        raise UserError(
            f"{table.path} lists recordings, as a sample sheet does, and has columns of numbers, "
            f"as a table of features does: {some(numeric)}. Put `file` under `ignore` to learn "
            "from the numbers, or remove them to learn from the recordings."
        )
    return are_notes


def not_enough(path: Path) -> UserError:
    """Build the error for a file or folder that does not say whose recordings it holds."""
    if path.is_file():
        cause = f"{path} is no table, .npz or epochs file, and a recording needs a sample sheet."
        return sheet_needed(path, [path], cause)
    arrays = files_in(path, (*ARRAY_SUFFIXES, ".npz", ".xlsx"))
    if files := recordings_in(path) or arrays * (len(arrays) > 1):
        return sheet_needed(
            path, files, f"{path} has no sample sheet to say whose recordings these are."
        )
    hint = f" To read {some(arrays)}, give its own path." * len(arrays)
    return UserError(
        f"{path} holds no sample sheet, recordings, MNE epochs (*-epo.fif) or BIDS data set.{hint}"
    )


def sheet_needed(given: Path, files: Sequence[Path], cause: str) -> UserError:
    """Build the error that shows which sample sheet to write."""
    text, folder = io.StringIO(), given if given.is_dir() else given.parent
    rows = [(file.relative_to(folder).as_posix(), "...") for file in files[:_ROWS_SHOWN]]
    csv.writer(text, lineterminator="\n").writerows([("file", "subject"), *rows])
    return UserError(
        f"{cause} Write {folder / 'samples.csv'}, with a row for each file and who was recorded "
        f"in it:\n\n{text.getvalue()}\nTrials are cut at each recording's annotations. For a file "
        "that is one class throughout, add a column `label`. docs/inputs.md has the other columns."
    )


def _lists_files(table: Table, column: str) -> bool:
    first = table.path.parent / table.texts(column)[0].replace("\\", "/")
    return first.is_file() and (column == "file" or table.series(column).is_unique)


def _lists_trials(path: Path) -> bool:
    return {"trial", "file", "onset"} <= read_header(path, COLUMNS)
