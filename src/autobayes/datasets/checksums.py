"""Tells a whole download from a damaged one, by its checksum or its archive's CRCs."""

import gzip
import re
import zipfile
from pathlib import Path

from autobayes.datasets.archives import escaping_member
from autobayes.datasets.source import RemoteFile
from autobayes.datasets.transfer import Failure
from autobayes.errors import UserError
from autobayes.files import ZIP_ERRORS, file_hash
from autobayes.reading.text import read_text

_CHUNK_BYTES = 1 << 18
_ALGORITHMS = {32: "md5", 64: "sha256"}
_CHECKSUM_LINE = re.compile(r"([0-9a-f]{32}|[0-9a-f]{64})\s+\*?(?:\./)?(.+)", re.IGNORECASE)


def read_checksums(path: Path) -> dict[str, str]:
    """Read the output of ``sha256sum`` or ``md5sum``."""
    checksums = {}
    for number, line in enumerate(read_text(path.expanduser()).splitlines(), start=1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        match = _CHECKSUM_LINE.fullmatch(line.strip())
        if not match:
            raise UserError(
                f"{path}, line {number}: expected a sha256 or md5 and a name such as "
                f"mi/S001/S001R04.edf, as sha256sum prints them, but found '{line[:80]}'."
            )
        checksums[match[2].replace("\\", "/")] = match[1].lower()
    return checksums


class Mismatch(Failure):
    """The bytes are not the file's, though they may be its beginning."""


def check_download(scratch: Path, file: RemoteFile, complete: bool) -> None:
    """Raise ``Failure`` unless ``scratch`` is the whole of ``file``.

    ``complete`` says that the server has no more bytes to send.
    """
    with scratch.open("rb") as stream:
        opening = stream.read(256).removeprefix(b"\xef\xbb\xbf").lstrip()
    if opening.startswith(b"<"):
        raise Failure("the server sent a web page, such as a login form, not the file")
    if not opening:
        raise Failure("the file is empty")
    is_archive = file.name.endswith((".zip", ".gz"))
    if file.checksum is None and not is_archive:
        raise Failure(
            "it has no checksum and is no archive, so nothing shows that it is whole (list the "
            "publisher's in `downloads.checksums`)"
        )
    algorithm = _ALGORITHMS[len(file.checksum)] if file.checksum else None
    digest = algorithm and file_hash(scratch, algorithm)
    # A cut file's digest is never shown, since listing it would pass the cut file for good.
    if is_archive:
        try:
            _check_archive(scratch, file, vouched=bool(digest) and digest == file.checksum)
        except (*ZIP_ERRORS, gzip.BadGzipFile) as error:
            raise Mismatch(f"it is not a whole archive ({error})") from None
    if digest == file.checksum:
        return
    if not (complete or is_archive):
        raise Mismatch(f"it fails its {algorithm} checksum, and may be cut: no length was stated")
    raise Mismatch(
        f"its {algorithm} checksum is {digest}, not {file.checksum} (if you trust the new file, "
        "list it in `downloads.checksums`)"
    )


def _check_archive(scratch: Path, file: RemoteFile, vouched: bool) -> None:
    """Look at members' names, and at their CRCs where no checksum has vouched for the content."""
    if file.name.endswith(".zip"):
        with zipfile.ZipFile(scratch) as archive:
            if (name := escaping_member(archive)) is not None:
                cause = f"its member '{name}' would land outside its folder"
                raise Failure(cause, final=True)
            if not vouched and (name := archive.testzip()) is not None:
                raise zipfile.BadZipFile(f"{name} is damaged")
    elif not vouched:
        with gzip.open(scratch) as stream:
            while stream.read(_CHUNK_BYTES):
                pass
