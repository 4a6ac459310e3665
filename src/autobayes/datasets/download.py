"""Fetches raw files. A file gets its name only when it is whole and has passed its checks."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path
from threading import Event
from urllib.parse import urlsplit

from filelock import FileLock
from tqdm import tqdm

from autobayes.config.downloads import DownloadSettings
from autobayes.datasets.source import RemoteFile
from autobayes.datasets.transfer import Failure, transfer
from autobayes.errors import UserError
from autobayes.files import user_path
from autobayes.reading.text import read_text

# A line of ``sha256sum`` or ``md5sum``, a comment, or a blank.
_CHECKSUM_LINE = re.compile(r"([0-9a-f]{32}|[0-9a-f]{64})\s+\*?(?:\./)?(.+)|#.*|", re.IGNORECASE)

logger = logging.getLogger(__name__)


def fetch_files(files: Sequence[RemoteFile], folder: Path, settings: DownloadSettings) -> None:
    """Download files into a data set's folder, a few at a time. Those that are there stay.

    A mirror and a checksum list name a file as ``<dataset>/<name>``, as ``raw_dir`` does.
    """
    checksums = _read_checksums(settings.checksums) if settings.checksums else {}
    stop, pool = Event(), ThreadPoolExecutor(settings.parallel)
    failed_hosts: set[str] = set()
    # The line above is the workflow's own progress.
    bar = tqdm(desc=folder.name, unit="B", unit_scale=True, disable=None, leave=False, position=1)

    def on_bytes(count: int) -> None:
        bar.update(count)
        if stop.is_set():
            raise CancelledError

    def fetch(file: RemoteFile) -> None:
        key, path = f"{folder.name}/{file.name}", folder / file.name
        urls = [f"{mirror.rstrip('/')}/{key}" for mirror in settings.mirrors]
        file = replace(file, checksum=checksums.get(key, file.checksum))
        lock = path.with_name(f".{path.name}.lock")
        path.parent.mkdir(parents=True, exist_ok=True)
        # Runs with other results may share one `raw_dir`.
        with FileLock(lock):
            if not os.path.lexists(path):
                urls = urls or [file.url, *file.fallbacks]
                _from_any(urls, failed_hosts, file, path, settings.retries, on_bytes)
        lock.unlink(missing_ok=True)

    try:
        for count, future in enumerate(as_completed(pool.submit(fetch, f) for f in files), start=1):
            future.result()
            bar.set_description(f"{folder.name}, {count}/{len(files)} files")
    except OSError as error:
        raise UserError(
            f"{folder} cannot be written: {error.strerror}. Check the free space and the "
            "permissions there, choose another raw_dir, or set download=false to use just the "
            "files that are there."
        ) from None
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        bar.close()


def _from_any(
    urls: Sequence[str],
    failed_hosts: set[str],
    file: RemoteFile,
    path: Path,
    retries: int,
    on_bytes: Callable[[int], None],
) -> None:
    """Try the addresses in turn. A host that has failed one file is the last to be asked again."""
    # What has arrived is hidden, so that it is never taken for a raw file.
    causes, scratch = [], path.with_name(f".{path.name}.partial")
    for url in sorted(urls, key=lambda url: urlsplit(url).netloc in failed_hosts):
        try:
            transfer(url, file, scratch, retries, on_bytes)
        except Failure as failure:
            failed_hosts.add(urlsplit(url).netloc)
            # Messages reach the report, so they hold no password.
            causes.append(f"{re.sub('//[^/]*@', '//', url)}: {failure}")
        else:
            scratch.rename(path)
            logger.info("Downloaded %s", path)
            return
    raise UserError(
        f"Could not download {', nor '.join(causes)}. Run again to go on from where it stopped, "
        f"set `downloads.mirror`, or put the file at {path} yourself."
    )


def _read_checksums(path: Path) -> dict[str, str]:
    checksums = {}
    for number, line in enumerate(read_text(user_path(path)).splitlines(), start=1):
        if not (match := _CHECKSUM_LINE.fullmatch(line.strip())):
            raise UserError(
                f"{path}, line {number}: expected a sha256 or md5 and a name such as "
                "mi/S001/S001R04.edf, as sha256sum prints them."
            )
        if match[1]:
            checksums[match[2].replace("\\", "/")] = match[1].lower()
    return checksums
