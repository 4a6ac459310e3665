"""Finds raw files whether or not their zip archive was unpacked.

A file inside an archive has the path that it would have if the archive were a folder:
``faces_basic.zip/faces_basic/data/aa/aa_faceshouses.mat``.
"""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZipFile

from autobayes.errors import UserError
from autobayes.files import walk
from autobayes.reading.text import parsing

# Turns any failure to read a publisher's file into a message that names the file.
published = partial(parsing, what="the publisher's file", fix="Move it away and fetch it again.")


def find_files(folder: Path, pattern: str) -> dict[str, Path]:
    """Return the files under ``folder`` whose name matches, by name in lower case, sorted.

    A pattern with slashes takes the innermost folders for part of the name. An unpacked file wins
    over its copy in an archive.
    """
    loose = list(walk(folder))
    members: list[Path] = []
    for archive in filter(_is_archive, loose):
        with published(archive), ZipFile(archive) as opened:
            members += _members(opened, archive)
    return dict(sorted((_by_name(members, pattern) | _by_name(loose, pattern)).items()))


def on_disk(path: Path) -> Path:
    """Return the file itself, or the archive that holds it."""
    return next(filter(_is_archive, reversed(path.parents)), path)


@contextmanager
def unpacked(files: Sequence[Path]) -> Iterator[tuple[Path, ...]]:
    """Yield real paths for ``files``. Members of archives are copied to a scratch folder."""

    @cache
    def members(archive: Path) -> dict[Path, Callable[[], IO[bytes]]]:
        source = archive if archive.is_file() else open_member(archive)
        return _members(held.enter_context(ZipFile(source)), archive)

    def open_member(file: Path) -> IO[bytes]:
        return members(next(filter(_is_archive, file.parents)))[file]()

    def real(file: Path) -> Path:
        if on_disk(file) == file:
            return file
        copy = Path(scratch, *file.resolve().parts[1:])
        copy.parent.mkdir(parents=True, exist_ok=True)
        with published(on_disk(file)), open_member(file) as member, copy.open("wb") as stream:
            shutil.copyfileobj(member, stream)
        return copy

    with TemporaryDirectory(prefix="autobayes-") as scratch, ExitStack() as held:
        try:
            yield tuple(map(real, files))
        except UserError as error:
            raise UserError(str(error).replace(scratch, "")) from None


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not path.is_dir()


def _members(opened: ZipFile, archive: Path) -> dict[Path, Callable[[], IO[bytes]]]:
    """Return what opens each member, by its path."""
    names = [name for name in opened.namelist() if not name.endswith("/")]
    # Windows paths take both kinds of slash, and know drives.
    for path in map(PureWindowsPath, names):
        if path.anchor or ".." in path.parts:
            raise ValueError(f"its member {path} would land outside its folder")
    return {archive / name: partial(opened.open, name) for name in names}


def _by_name(paths: Iterable[Path], pattern: str) -> dict[str, Path]:
    by_name: dict[str, Path] = {}
    for path in paths:
        name = "/".join(path.parts[-1 - pattern.count("/") :]).lower()
        if re.fullmatch(pattern, name, re.IGNORECASE) and by_name.setdefault(name, path) != path:
            raise UserError(f"{by_name[name]} and {path} are the same raw file. Keep one copy.")
    return by_name
