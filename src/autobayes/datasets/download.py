"""Fetches raw files. A file gets its name only when it is whole and has passed its checks."""

import gzip
import logging
import os
import re
import time
import uuid
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path

import pooch
import requests
from tqdm import tqdm

from autobayes.config.downloads import DownloadSettings
from autobayes.datasets.archives import escaping_member
from autobayes.datasets.source import RemoteFile
from autobayes.errors import UserError
from autobayes.files import ZIP_ERRORS, file_hash
from autobayes.reading.text import read_text

_TIMEOUT_SECONDS = 60
_LONGEST_WAIT_SECONDS = 30
_CHUNK_BYTES = 1 << 18
_ALGORITHMS = {32: "md5", 64: "sha256"}
_CHECKSUM_LINE = re.compile(r"([0-9a-f]{32}|[0-9a-f]{64})\s+\*?(?:\./)?(.+)", re.IGNORECASE)
_WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

logger = logging.getLogger(__name__)


class _FailedAttempt(Exception):
    """Why one attempt gave no good file. ``final`` means that another would not help."""

    def __init__(self, cause: str, final: bool = False) -> None:
        super().__init__(cause)
        self.final = final


def fetch_files(files: Sequence[RemoteFile], folder: Path, settings: DownloadSettings) -> None:
    """Download files into a data set's folder. Those that are there are left alone.

    A mirror and a checksum list name a file as ``<dataset>/<name>``, as ``raw_dir`` does.
    """
    checksums = read_checksums(settings.checksums) if settings.checksums else {}
    for file in tqdm(files, desc=folder.name, unit="file", disable=None):
        key = f"{folder.name}/{file.name}"
        url = f"{settings.mirror.rstrip('/')}/{key}" if settings.mirror else file.url
        wanted = replace(file, url=url, checksum=checksums.get(key, file.checksum))
        try:
            _fetch(wanted, folder / file.name, settings.retries)
        except OSError as error:
            raise UserError(
                f"{folder / file.name} cannot be written: {error.strerror}. Choose a raw_dir that "
                "can be, or set download=false to use just the files that are there."
            ) from None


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


def _fetch(file: RemoteFile, path: Path, retries: int) -> None:
    if os.path.lexists(path):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    # Hidden, so that what a killed process leaves is never taken for a raw file.
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        for attempt in range(1 + retries):
            try:
                _receive(file.url, scratch, path.name)
                _check(scratch, file)
                break
            except _FailedAttempt as failure:
                logger.warning("Attempt %d at %s: %s", attempt + 1, file.url, failure)
                if failure.final or attempt == retries:
                    raise UserError(
                        f"Could not download {file.url}: {failure}. Nothing of it was kept. Run "
                        f"again, set `downloads.mirror`, or put the file at {path} yourself."
                    ) from None
                time.sleep(min(2**attempt, _LONGEST_WAIT_SECONDS))
        if not os.path.lexists(path):
            scratch.rename(path)
        logger.info("Downloaded %s, checksum %s", file.url, file.checksum or "not known")
    finally:
        scratch.unlink(missing_ok=True)


def _receive(url: str, scratch: Path, name: str) -> None:
    with tqdm(total=1, desc=name, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        download = pooch.HTTPDownloader(
            progressbar=False if bar.disable else bar,
            chunk_size=_CHUNK_BYTES,
            timeout=_TIMEOUT_SECONDS,
        )
        try:
            download(url, str(scratch), None)
        except requests.HTTPError as error:
            status = error.response.status_code
            final = status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in _WORTH_RETRYING
            cause = f"the server answered {status} {error.response.reason}"
            raise _FailedAttempt(cause, final) from None
        except requests.RequestException as error:
            logger.info("%r", error)
            cause = f"the connection failed or was cut ({type(error).__name__})"
            raise _FailedAttempt(cause) from None


def _check(scratch: Path, file: RemoteFile) -> None:
    with scratch.open("rb") as stream:
        opening = stream.read(256).removeprefix(b"\xef\xbb\xbf").lstrip()
    if opening.startswith(b"<"):
        raise _FailedAttempt("the server sent a web page, such as a login form, not the file")
    if file.checksum is not None:
        algorithm = _ALGORITHMS[len(file.checksum)]
        digest = file_hash(scratch, algorithm)
        if digest != file.checksum:
            raise _FailedAttempt(
                f"its {algorithm} checksum is {digest}, not {file.checksum} (if you trust the new "
                "file, list it in `downloads.checksums`)"
            )
    elif not opening:
        raise _FailedAttempt("the file is empty")
    elif not file.name.endswith((".zip", ".gz")):
        raise _FailedAttempt(
            "it has no checksum and is no archive, so nothing shows that it is whole (list it in "
            "`downloads.checksums`)"
        )
    try:
        _check_archive(scratch, file)
    except (*ZIP_ERRORS, gzip.BadGzipFile) as error:
        raise _FailedAttempt(f"it is not a whole archive ({error})") from None


def _check_archive(scratch: Path, file: RemoteFile) -> None:
    """Look at members' names, and at their CRCs where no checksum has vouched for the content."""
    if file.name.endswith(".zip"):
        with zipfile.ZipFile(scratch) as archive:
            if (name := escaping_member(archive)) is not None:
                cause = f"its member '{name}' would land outside its folder"
                raise _FailedAttempt(cause, final=True)
            if file.checksum is None and (name := archive.testzip()) is not None:
                raise zipfile.BadZipFile(f"{name} is damaged")
    elif file.checksum is None:
        with gzip.open(scratch) as stream:
            while stream.read(_CHUNK_BYTES):
                pass
