"""``raw.json``: the raw files that a data set's results were made from.

``files`` maps each file's name to its sha256. ``seen`` holds its size and time of change, which
spare hashing it again. ``stamp`` is new whenever the files are, and tells Snakemake so.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from autobayes.config.downloads import DownloadSettings
from autobayes.datasets.archives import on_disk
from autobayes.datasets.source import Part, load_source
from autobayes.errors import UserError
from autobayes.files import file_hash, read_json, write_json

FORMAT_VERSION = 1


def collect_files(
    source_name: str,
    folder: Path,
    settings: dict[str, Any],
    downloads: DownloadSettings | None,
    stamp: str,
    out: Path,
) -> None:
    """Fetch what ``folder`` lacks, unless ``downloads`` is None, and write the manifest."""
    source = load_source(source_name)
    parsed = source.settings.parse(settings)
    if downloads and source.download and (missing := source.download(folder, parsed).files):
        from autobayes.datasets.download import fetch_files

        fetch_files(missing, folder, downloads)
    if source.prepare:
        source.prepare(folder, parsed, downloads is not None)
    files = _by_name(source.locate(folder, parsed), folder)
    seen = {name: _size_and_time(path) for name, path in files.items()}
    hashes = {name: file_hash(path) for name, path in files.items()}
    write_json(out, {"files": hashes, "seen": seen, "stamp": stamp}, FORMAT_VERSION)


def current_stamp(manifest: Path, parts: Collection[Part], folder: Path) -> str | None:
    """Return the manifest's stamp if it lists just the files of ``parts``, as they are now."""
    files = _by_name(parts, folder)
    if files and not all(part.files for part in parts):
        # Some parts' files are still to come.
        return None
    with suppress(UserError, KeyError, OSError):
        stored = read_json(manifest, FORMAT_VERSION)
        # A copied or touched file is hashed, which costs less than training again.
        if files.keys() == stored["files"].keys() and all(
            _size_and_time(path) == stored["seen"][name] or file_hash(path) == stored["files"][name]
            for name, path in files.items()
        ):
            return str(stored["stamp"])
    return None


def _size_and_time(path: Path) -> list[int]:
    return [path.stat().st_size, path.stat().st_mtime_ns]


def _by_name(parts: Iterable[Part], folder: Path) -> dict[str, Path]:
    """Name files from the data set's folder or, for a sheet elsewhere, from the one they share."""
    paths = sorted({on_disk(file).absolute() for part in parts for file in part.files})
    base = folder.absolute()
    if not all(path.is_relative_to(base) for path in paths):
        base = Path(os.path.commonpath([path.parent for path in paths]))
    return {path.relative_to(base).as_posix(): path for path in paths}
