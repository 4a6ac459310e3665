"""Fetches one file from one address, in as many pieces as it takes, and checks it.

Every file has a checksum or is a zip archive with CRCs. That one check also finds pieces that do
not belong together, as when the file changes on the server midway.
"""

import logging
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import requests
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from autobayes.datasets.source import RemoteFile
from autobayes.files import ZIP_ERRORS, file_hash
from autobayes.version import __version__

_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 250_000
_MD5_DIGITS = 32
_HEADERS = {"User-Agent": f"autobayes/{__version__}", "Accept-Encoding": "identity"}
_WORTH_RETRYING = [s for s in HTTPStatus if s >= HTTPStatus.INTERNAL_SERVER_ERROR]
_WORTH_RETRYING += [HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS]

logger = logging.getLogger(__name__)


class Failure(Exception):
    """Why an address gave no good file."""


def transfer(
    url: str, file: RemoteFile, scratch: Path, retries: int, on_bytes: Callable[[int], object]
) -> None:
    """Make ``scratch``, which may hold the beginning of ``file``, the whole of it.

    An attempt that gets further than those before it renews the ``retries``. A file that is all
    there and wrong is started afresh, until the same one comes twice.
    """
    furthest = n_stalls = 0
    wrong: set[str] = set()
    while True:
        is_complete = False
        try:
            is_complete = _extend(url, scratch, retries, on_bytes)
            if not (cause := _flaw(scratch, file, is_complete)):
                return
        except HTTPError as error:
            cause = f"the connection was cut ({type(error).__name__})"
        size = scratch.stat().st_size
        logger.warning("%s, at byte %d: %s", file.name, size, cause)
        n_stalls, furthest = (0, size) if size > furthest else (n_stalls + 1, furthest)
        if is_complete:
            digest, furthest = file_hash(scratch), 0
            scratch.unlink()
            if digest in wrong or len(wrong) > retries:
                raise Failure(f"a wrong file came again: {cause}")
            wrong.add(digest)
        if n_stalls > retries:
            raise Failure(cause)
        time.sleep(min(2**n_stalls - 1, _TIMEOUT_SECONDS))


def _extend(url: str, scratch: Path, retries: int, on_bytes: Callable[[int], object]) -> bool:
    """Ask for the missing bytes, and return whether the server says that there are no more.

    One that states no length says nothing, and its answer may have ended early. urllib3 repeats a
    request that fails before its body, and obeys ``Retry-After``.
    """
    retry = Retry(
        retries, status_forcelist=_WORTH_RETRYING, backoff_factor=1, raise_on_status=False
    )
    with requests.Session() as session, scratch.open("ab") as stream:
        for adapter in session.adapters.values():
            adapter.max_retries = retry
        headers = _HEADERS | ({"Range": f"bytes={stream.tell()}-"} if stream.tell() else {})
        try:
            answer = session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)
        except requests.RequestException as error:
            raise Failure(f"the connection failed ({type(error).__name__})") from None
        with answer:
            if answer.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return True
            if not answer.ok:
                raise Failure(f"the server answered {answer.status_code} {answer.reason}")
            if answer.status_code != HTTPStatus.PARTIAL_CONTENT:
                stream.truncate(0)
            # Unlike `read`, this keeps what came before a cut.
            while chunk := answer.raw.read1(_CHUNK_BYTES):
                on_bytes(stream.write(chunk))
            total = answer.headers.get("Content-Range", "").rpartition("/")[2]
            # A server may answer a range in part.
            return total == str(stream.tell()) if total else "Content-Length" in answer.headers


def _flaw(scratch: Path, file: RemoteFile, is_complete: bool) -> str:
    """Say why ``scratch`` is not the whole of ``file``, if it is not."""
    algorithm = "md5" if len(file.checksum or "") == _MD5_DIGITS else "sha256"
    if (digest := file_hash(scratch, algorithm)) == file.checksum:
        return ""
    with scratch.open("rb") as stream:
        if stream.peek().lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in b"<":
            return "the server sent nothing, or a web page such as a login form"
        if file.name.endswith(".zip"):
            try:
                if name := ZipFile(stream).testzip():
                    raise BadZipFile(f"{name} is damaged")
            except ZIP_ERRORS as error:
                return f"it is not a whole archive ({error})"
        elif not (file.checksum and is_complete):
            # A cut file's digest is never shown, since listing it would pass that for good.
            return "it may be cut, and no checksum in `downloads.checksums` shows it to be whole"
    advice = "if you trust the new file, list it in `downloads.checksums`"
    return f"its checksum is {digest}, not {file.checksum} ({advice})" if file.checksum else ""
