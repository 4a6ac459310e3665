"""One HTTP request for the rest of a file. urllib3 retries it, and obeys ``Retry-After``."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

import requests
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from autobayes.version import __version__

# To connect, and between two packets.
_TIMEOUT_SECONDS = (15, 60)
_CHUNK_BYTES = 1 << 18
_HEADERS = {"User-Agent": f"autobayes/{__version__}", "Accept-Encoding": "identity"}
_WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600))

logger = logging.getLogger(__name__)


class Failure(Exception):
    """Why an attempt gave no good file. ``final`` means that another there would not help."""

    def __init__(self, cause: str, final: bool = False) -> None:
        super().__init__(cause)
        self.final = final


@dataclass
class Partial:
    """What has arrived of a file. It is hidden, so that it is never taken for a raw file.

    A note beside it says which version of the file that is. ``n_restarts`` counts how often it was
    thrown away.
    """

    target: Path
    n_restarts: int = 0

    @property
    def path(self) -> Path:
        """Where its bytes are."""
        return self.target.with_name(f".{self.target.name}.partial")

    @property
    def size(self) -> int:
        """How many have arrived."""
        return self.path.stat().st_size if self.path.exists() else 0

    def discard(self) -> None:
        """Start afresh."""
        self.n_restarts += self.path.exists()
        self.path.unlink(missing_ok=True)
        self._note.unlink(missing_ok=True)

    def extend(self, url: str, retries: int, on_bytes: Callable[[int], object]) -> bool:
        """Ask for the missing bytes, and return whether the server says that there are no more.

        One that states no length says nothing, and its answer may have ended early.
        """
        offset, version = self.size, self._version()
        headers = _HEADERS | ({"Range": f"bytes={offset}-"} if offset else {})
        if offset and version.get("url") == without_login(url) and version["validator"]:
            headers["If-Range"] = version["validator"]
        with _get(url, headers, retries) as response:
            if offset and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return True
            if not response.ok:
                cause = f"the server answered {response.status_code} {response.reason}"
                raise Failure(cause, final=True)
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                self._begin(url, response)
            elif not _continues(response, offset, version.get("length")):
                self.discard()
                raise Failure("the file changed on the server")
            with self.path.open("ab") as stream:
                # Unlike `read`, this keeps what came before a cut.
                while chunk := response.raw.read1(_CHUNK_BYTES):
                    on_bytes(stream.write(chunk))
        length = _stated_length(response) or self._version().get("length") or ""
        if length.isdecimal() and self.size < int(length):
            raise Failure(f"the answer ended at byte {self.size} of {length}")
        return length.isdecimal()

    @property
    def _note(self) -> Path:
        return self.path.with_name(f"{self.path.name}.json")

    def _version(self) -> dict[str, str]:
        with suppress(OSError, ValueError):
            return dict(json.loads(self._note.read_bytes()))
        return {}

    def _begin(self, url: str, response: requests.Response) -> None:
        self.discard()
        etag = response.headers.get("ETag", "W/")
        version = {
            "url": without_login(url),
            # If-Range takes no weak ETag.
            "validator": response.headers.get("Last-Modified") if etag.startswith("W/") else etag,
            "length": response.headers.get("Content-Length"),
        }
        self._note.write_text(json.dumps(version), encoding="utf-8")


def without_login(url: str) -> str:
    """Drop any name and password, since messages reach the report."""
    return re.sub(r"//[^/]*@", "//", url, count=1)


def _stated_length(response: requests.Response) -> str:
    """Return the whole file's length as an answer to a range gives it, or nothing."""
    return str(response.headers.get("Content-Range", "")).rpartition("/")[2].strip("*")


def _continues(response: requests.Response, offset: int, length: str | None) -> bool:
    stated = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", response.headers.get("Content-Range", ""))
    return bool(stated and int(stated[1]) == offset and stated[2] in (length or stated[2], "*"))


@contextmanager
def _get(url: str, headers: dict[str, str], retries: int) -> Iterator[requests.Response]:
    retry = Retry(
        retries, status_forcelist=_WORTH_RETRYING, backoff_factor=1, raise_on_status=False
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        try:
            with session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as answer:
                yield answer
        except (requests.RequestException, HTTPError) as error:
            logger.info("%r", error)
            # What fails before the body, urllib3 has tried again already.
            final = isinstance(error, requests.RequestException)
            cause = f"the connection failed or was cut ({type(error).__name__})"
            raise Failure(cause, final) from None
