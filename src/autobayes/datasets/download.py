"""Fetches raw files. A file gets its name only when it is whole and has passed its checks."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock
from tqdm import tqdm

from autobayes.config.downloads import DownloadSettings
from autobayes.datasets.checksums import Mismatch, check_download, read_checksums
from autobayes.datasets.source import RemoteFile
from autobayes.datasets.transfer import Failure, Partial, without_login
from autobayes.errors import UserError
from autobayes.files import file_hash

_LONGEST_WAIT_SECONDS = 30
_Wrong = dict[str, tuple[int, str]]

logger = logging.getLogger(__name__)


def fetch_files(files: Sequence[RemoteFile], folder: Path, settings: DownloadSettings) -> None:
    """Download files into a data set's folder, a few at a time. Those that are there stay.

    A mirror and a checksum list name a file as ``<dataset>/<name>``, as ``raw_dir`` does.
    """
    checksums = read_checksums(settings.checksums) if settings.checksums else {}
    stop, pool = threading.Event(), ThreadPoolExecutor(settings.parallel)
    # The line above is the workflow's own progress.
    bar = tqdm(desc=folder.name, unit="B", unit_scale=True, disable=None, leave=False, position=1)

    def on_bytes(count: int) -> None:
        bar.update(count)
        if stop.is_set():
            raise CancelledError

    def located(file: RemoteFile) -> RemoteFile:
        key = f"{folder.name}/{file.name}"
        mirrored = [f"{mirror.rstrip('/')}/{key}" for mirror in settings.mirrors]
        url, *others = mirrored or (file.url, *file.fallbacks)
        checksum = checksums.get(key, file.checksum)
        return replace(file, url=url, checksum=checksum, fallbacks=tuple(others))

    fetcher = _Fetcher(settings.retries, on_bytes)
    try:
        futures = [pool.submit(fetcher.fetch, located(file), folder / file.name) for file in files]
        for count, future in enumerate(as_completed(futures), start=1):
            future.result()
            bar.set_description(f"{folder.name}, {count}/{len(files)} files")
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        bar.close()


@dataclass(frozen=True)
class _Fetcher:
    """A host that has failed one file is the last to be asked for the next."""

    retries: int
    on_bytes: Callable[[int], None]
    failed_hosts: set[str] = field(default_factory=set)

    def fetch(self, file: RemoteFile, path: Path) -> None:
        lock = path.with_name(f".{path.name}.lock")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Runs with other results may share one `raw_dir`.
            with FileLock(lock):
                if not os.path.lexists(path):
                    self._from_any_address(file, path)
            lock.unlink(missing_ok=True)
        except OSError as error:
            raise UserError(
                f"{path} cannot be written: {error.strerror}. Check the free space and the "
                "permissions there, choose another raw_dir, or set download=false to use just the "
                "files that are there."
            ) from None

    def _from_any_address(self, file: RemoteFile, path: Path) -> None:
        causes, urls = [], (file.url, *file.fallbacks)
        for url in sorted(urls, key=lambda url: urlsplit(url).netloc in self.failed_hosts):
            partial = Partial(path)
            try:
                self._from_address(url, file, partial)
            except Failure as failure:
                self.failed_hosts.add(urlsplit(url).netloc)
                causes.append(f"{without_login(url)}: {failure}")
                continue
            partial.path.rename(path)
            partial.discard()
            logger.info("Downloaded %s, checksum %s", path, file.checksum or "not known")
            return
        resumes = " to go on from where it stopped" * bool(partial.size)
        raise UserError(
            f"Could not download {', nor '.join(causes)}. Run again{resumes}, set "
            f"`downloads.mirror`, or put the file at {path} yourself."
        )

    def _from_address(self, url: str, file: RemoteFile, partial: Partial) -> None:
        """Progress renews the retries. Starting afresh does not, or it might never end."""
        n_stalls, most_restarts = 0, self.retries + bool(partial.size)
        wrong: _Wrong = {}
        while True:
            before = partial.size
            try:
                complete = partial.extend(url, self.retries, self.on_bytes)
                return _check(partial, file, complete, wrong)
            except Failure as failure:
                logger.warning("%s, at byte %d: %s", without_login(url), partial.size, failure)
                n_stalls = 0 if partial.size != before else n_stalls + 1
                if failure.final or n_stalls > self.retries or partial.n_restarts > most_restarts:
                    raise
                if n_stalls:
                    time.sleep(min(2 ** (n_stalls - 1), _LONGEST_WAIT_SECONDS))


def _check(partial: Partial, file: RemoteFile, complete: bool, wrong: _Wrong) -> None:
    """Raise ``Failure`` unless the file is good. Keep what may be its beginning, to ask for more.

    ``wrong`` holds why each digest has failed, and in which attempt at the whole file.
    """
    try:
        check_download(partial.path, file, complete)
    except Mismatch as mismatch:
        digest = file_hash(partial.path)
        attempt, cause = wrong.get(digest, (partial.n_restarts, ""))
        if attempt < partial.n_restarts:
            partial.discard()
            raise Failure(f"the same wrong file came twice: {cause}", final=True) from None
        wrong[digest] = attempt, str(mismatch)
        if complete:
            partial.discard()
        raise
    except Failure:
        partial.discard()
        raise
