"""Finds raw files whether or not their zip archive was unpacked.

A file inside an archive has the path that it would have if the archive were a folder:
``faces_basic.zip/faces_basic/data/aa/aa_faceshouses.mat``.
"""

import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO

from autobayes.errors import UserError
from autobayes.files import ZIP_ERRORS, walk


def find_files(folder: Path, pattern: str) -> dict[str, Path]:
    """Return the files under ``folder`` whose name matches, by name in lower case, sorted.

    A pattern with slashes takes the innermost folders for part of the name. An unpacked file wins
    over its copy in an archive.
    """
    loose = list(walk(folder))
    members = (
        archive / name
        for archive in loose
        if archive.suffix.lower() == ".zip"
        for name in _member_names(archive)
    )
    return dict(sorted((_by_name(members, pattern) | _by_name(loose, pattern)).items()))


def on_disk(path: Path) -> Path:
    """Return the file itself, or the archive that holds it."""
    archives = (p for p in reversed(path.parents) if p.suffix.lower() == ".zip" and p.is_file())
    return next(archives, path)


def escaping_member(archive: zipfile.ZipFile) -> str | None:
    """Return the name of a member that would be unpacked outside its folder, if there is one."""
    # Windows paths take both kinds of slash, and know drives.
    paths = ((name, PureWindowsPath(name)) for name in archive.namelist())
    return next((name for name, path in paths if path.anchor or ".." in path.parts), None)


@contextmanager
def unpacked(files: Sequence[Path]) -> Iterator[tuple[Path, ...]]:
    """Yield real paths for ``files``. Members of archives are copied to a scratch folder."""
    with TemporaryDirectory(prefix="autobayes-") as scratch, ExitStack() as stack:
        copies: dict[Path, Path] = {}
        opened: dict[Path, zipfile.ZipFile] = {}
        real = []
        for file in files:
            archive = on_disk(file)
            if archive == file:
                real.append(file)
                continue
            root = copies.setdefault(archive, Path(scratch, f"{len(copies)}.zip"))
            real.append(root / file.relative_to(archive))
            real[-1].parent.mkdir(parents=True, exist_ok=True)
            with (
                _whole(archive),
                _open_member(file, archive, opened, stack) as member,
                real[-1].open("wb") as copy,
            ):
                shutil.copyfileobj(member, copy)
        try:
            yield tuple(real)
        except UserError as error:
            message = str(error)
            for archive, root in copies.items():
                message = message.replace(str(root), str(archive))
            raise UserError(message) from None


def _open_member(
    file: Path, archive: Path, opened: dict[Path, zipfile.ZipFile], stack: ExitStack
) -> IO[bytes]:
    """Open a member, which may lie in an archive inside ``archive``."""
    if archive not in opened:
        opened[archive] = stack.enter_context(zipfile.ZipFile(archive))
    members = _members(opened[archive], archive)
    if file in members:
        return opened[archive].open(members[file])
    inner = next((parent for parent in file.parents if parent in members), None)
    if inner is None:
        raise UserError(f"{archive} lacks {file.name}. Move it away and fetch it again.")
    if inner not in opened:
        stream = stack.enter_context(opened[archive].open(members[inner]))
        opened[inner] = stack.enter_context(zipfile.ZipFile(stream))
    return _open_member(file, inner, opened, stack)


@lru_cache(maxsize=2)
def _members(opened: zipfile.ZipFile, archive: Path) -> dict[Path, str]:
    return {archive / name: name for name in _safe_names(opened, archive)}


def _member_names(archive: Path) -> list[str]:
    with _whole(archive), zipfile.ZipFile(archive) as opened:
        return _safe_names(opened, archive)


def _safe_names(opened: zipfile.ZipFile, archive: Path) -> list[str]:
    if (name := escaping_member(opened)) is not None:
        raise UserError(
            f"{archive} is refused: its member '{name}' would land outside its folder. Move it "
            "away and fetch the publisher's own archive."
        )
    return [name for name in opened.namelist() if not name.endswith("/")]


@contextmanager
def _whole(archive: Path) -> Iterator[None]:
    try:
        yield
    except ZIP_ERRORS as error:
        raise UserError(
            f"{archive} cannot be read as a zip file ({error}). Move it away and fetch it again."
        ) from None
    except (FileNotFoundError, PermissionError) as error:
        raise UserError(f"{archive} cannot be opened: {error.strerror}.") from None


def _by_name(paths: Iterable[Path], pattern: str) -> dict[str, Path]:
    matches, depth = re.compile(pattern, re.IGNORECASE).fullmatch, pattern.count("/") + 1
    by_name: dict[str, Path] = {}
    for path in paths:
        name = "/".join(path.parts[-depth:]).lower()
        first = by_name.setdefault(name, path) if matches(name) else path
        if first != path:
            raise UserError(f"{first} and {path} are the same raw file. Keep one copy.")
    return by_name
