"""What a data set tells the workflow about itself."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from autobayes.config.base import Kind, Method, Protocol
from autobayes.config.data import DataSettings
from autobayes.data.trials import Trials
from autobayes.errors import unknown


@dataclass(frozen=True)
class Part:
    """One preprocessing job: its name, its raw files, and the subjects that they hold.

    A file may lie inside a zip archive, as ``autobayes.datasets.archives`` describes.
    """

    name: str
    files: tuple[Path, ...]
    subjects: tuple[str, ...]


@dataclass(frozen=True)
class RemoteFile:
    """A published file: its path in the data set's folder, its address, and its md5 or sha256."""

    name: str
    url: str
    checksum: str | None = None


@dataclass(frozen=True)
class Download:
    """The files that a folder lacks, and the parts that it will have with them.

    The parts' names and subjects let the workflow plan before any file is there.
    """

    files: Sequence[RemoteFile]
    parts: Sequence[Part]


@dataclass(frozen=True)
class Source:
    """A data set.

    ``locate(folder, settings)`` lists the parts that the files in ``folder`` allow, or raises a
    ``UserError`` that says which files to put there. It runs whenever the Snakefile is parsed, so
    it is quick, and a source module imports MNE and the like inside ``read(part, settings)``.
    ``read`` is given unpacked files. ``download(folder, settings)`` says what an open data set
    lacks, and ``review(trials, settings)`` has the last word on all but ``x``.

    ``n_subjects`` is the size of the whole data set: fewer make it a subset. ``tuning_subjects``
    is the half that recipes for unseen people are tuned on.
    """

    title: str
    kind: Kind
    modality: str
    credit: str
    settings: type[DataSettings]
    locate: Callable[[Path, Any], list[Part]]
    read: Callable[[Part, Any], Trials]
    n_subjects: int | None = None
    methods: tuple[Method, ...] = ("autobayes",)
    protocols: tuple[Protocol, ...] = ("paper",)
    tuning_subjects: tuple[str, ...] = ()
    download: Callable[[Path, Any], Download] | None = None
    review: Callable[[Trials, Any], Trials] | None = None


def source_module(name: str) -> str:
    """Return the import path of a source's module."""
    return f"autobayes.datasets.{name}"


def load_source(name: str) -> Source:
    """Import one source alone, so that a job's code digest covers no other."""
    source: Source = import_module(source_module(name)).SOURCE
    return source


def chosen_subjects(settings: DataSettings, subjects: Iterable[str]) -> tuple[str, ...]:
    """Return those of ``subjects`` that the settings keep, in the same order."""
    offered = tuple(subjects)
    for subject in settings.subjects or ():
        if subject not in offered:
            raise unknown("subject", subject, offered)
    return tuple(s for s in offered if settings.subjects is None or s in settings.subjects)


def archive_download(
    archive: RemoteFile, folder: Path, found: Iterable[str], parts: Sequence[Part]
) -> Download:
    """Ask for a data set's one archive, unless it is there or every subject was ``found``."""
    lacking = {subject for part in parts for subject in part.subjects}.difference(found)
    return Download([archive] if lacking and not (folder / archive.name).exists() else [], parts)
