"""Atomic writes, and the versioned JSON and array files that results are made of."""

import csv
import hashlib
import json
import math
import os
import re
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from autobayes.errors import UserError

Array = TypeVar("Array")
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)
_REMAKE = "Delete it and run again to remake it."
_OF_WRONG_CONTENT = (AttributeError, LookupError, RecursionError, TypeError, ValueError)
_SCRATCH = ".scratch-"
# What a spreadsheet would run. A number with a sign is no formula.
_FORMULA = re.compile(r"(?![+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)[=+\-@\t\r']")

# ``autobayes.ownership`` sets this, to see each finished file before it takes its name.
BEFORE_NAMING: ContextVar[Callable[[Path, Path], None] | None] = ContextVar("hook", default=None)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that replaces ``path`` if the block succeeds."""
    # Process numbers repeat among the nodes of a cluster.
    scratch = path.with_name(f"{_SCRATCH}{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if hook := BEFORE_NAMING.get():
            hook(scratch, path)
        scratch.replace(path)
    except OSError as error:
        raise OSError(
            f"{path} could not be written ({error.strerror or error}). Check the free space and "
            "the permissions there, and run the same command again."
        ) from error
    finally:
        # On a read-only file system, even deleting nothing fails.
        with suppress(OSError):
            scratch.unlink()


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expand a leading ``~``, which a shell leaves in ``--out=~/study`` and in a config."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        if os.path.lexists(path):
            return Path(path)
        raise UserError(
            f"{path} starts with the home folder of an unknown user. Write the whole path."
        ) from None


def walk(folder: Path) -> Iterator[Path]:
    """Yield the files under a folder, through links, without hidden ones."""
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def megabytes(files: Iterable[Any]) -> float:
    """Add up the sizes of those files that exist."""
    return sum(map(os.path.getsize, filter(os.path.exists, files))) / 1e6


def remove_scratch(folder: Path) -> None:
    """Delete what killed writers left in a folder."""
    for scratch in folder.glob(f"{_SCRATCH}{'[0-9a-f]' * 8}.*"):
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def copy_file(source: Path, out: Path) -> None:
    """Copy a file atomically."""
    with atomic(out) as scratch:
        shutil.copyfile(source, scratch)


def write_json(path: Path, content: Mapping[str, Any], version: int) -> None:
    """Write a JSON object with its format version."""
    write_text(path, json.dumps({"format_version": version, **content}, indent=1) + "\n")


def read_json(path: Path, version: int, fix: str = _REMAKE) -> dict[str, Any]:
    """Read what ``write_json`` wrote, unless its format is newer than ``version``."""
    with readable(path, fix):
        content = json.loads(path.read_text(encoding="utf-8"))
        stored_version = int(content.pop("format_version"))
    _check_version(path, stored_version, version)
    return content


def write_arrays(
    path: Path, arrays: Mapping[str, Any], version: int, compress: bool = True
) -> None:
    """Write named arrays as an ``.npz`` file, with its format version and no pickles."""
    with atomic(path) as scratch, scratch.open("wb") as stream:
        save = np.savez_compressed if compress else np.savez
        save(stream, allow_pickle=False, format_version=version, **arrays)


def read_arrays(path: Path, version: int) -> dict[str, np.ndarray]:
    """Read what ``write_arrays`` wrote, unless its format is newer than ``version``."""
    with readable(path), path.open("rb") as stream, np.load(stream, allow_pickle=False) as stored:
        arrays = dict(stored)
        stored_version = int(arrays.pop("format_version"))
    _check_version(path, stored_version, version)
    return arrays


def write_npy(path: Path, shape: tuple[int, ...], pieces: Iterable[np.ndarray]) -> None:
    """Write a float32 array from consecutive ``pieces``, which are never all in memory."""
    header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
    with atomic(path) as scratch, scratch.open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, header)
        for piece in pieces:
            stream.write(np.ascontiguousarray(piece, dtype=np.float32).data)


def with_prefix(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    """Return the arrays whose names start with ``prefix``, by the rest of their names."""
    return {name.removeprefix(prefix): v for name, v in arrays.items() if name.startswith(prefix)}


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]], same_columns: bool = False) -> None:
    """Write rows as UTF-8 CSV. None and NaN are blank, and no text can run as a formula.

    Rows with the ``same_columns`` are written as they come, and not held in memory.
    """
    rows = iter(rows)
    seen = list(islice(rows, 1 if same_columns else None))
    columns = list(dict.fromkeys(column for row in seen for column in row))
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(_cell(column) for column in columns)
        writer.writerows([_cell(row.get(name)) for name in columns] for row in chain(seen, rows))


def read_csv(path: Path) -> list[dict[str, str]]:
    """Read what ``write_csv`` wrote, as text."""
    with readable(path), path.open(encoding="utf-8", newline="") as stream:
        header, *rows = ([cell.removeprefix("'") for cell in row] for row in csv.reader(stream))
        return [dict(zip(header, row, strict=True)) for row in rows]


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    """Return the hex digest of a file."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest()


@contextmanager
def readable(path: Path, fix: str = _REMAKE) -> Iterator[None]:
    """Turn a failure to parse one of our own files into a message."""
    try:
        yield
    except (OSError, EOFError, *_OF_WRONG_CONTENT, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is missing or damaged ({error}). {fix}") from error


def _check_version(path: Path, stored_version: int, known: int) -> None:
    """Refuse a file that a later release wrote."""
    if stored_version > known:
        raise UserError(
            f"{path} has format version {stored_version}, and this autobayes reads up to {known}. "
            "Upgrade autobayes."
        )


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else f"{value:.6g}"
    return "" if value is None else str(value)
