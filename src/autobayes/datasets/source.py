"""What a data set tells the workflow about itself."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.config.base import Kind, Method, Protocol
from autobayes.config.data import DataSettings
from autobayes.data.trials import Trials, concatenate
from autobayes.datasets.archives import find_files
from autobayes.errors import UserError
from autobayes.reading.cutting import with_dropped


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
    """A published file: its path in the data set's folder, its address, and its md5 or sha256.

    ``fallbacks`` are further addresses of the same file, to be tried in order.
    """

    name: str
    url: str
    checksum: str | None = None
    fallbacks: tuple[str, ...] = ()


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
    lacks. Where another library fetches the files, ``prepare(folder, settings, may_download)`` has
    it do so. ``review(trials, settings)`` has the last word on all but ``x``.

    ``n_subjects`` is the size of the whole data set: fewer make it a subset. ``tuning_subjects``
    is the half that recipes for unseen people are tuned on. ``frequencies`` are those of its
    stimuli, which only the baseline ``cca`` is told. ``notes`` go under every table of its results.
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
    frequencies: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()
    download: Callable[[Path, Any], Download] | None = None
    prepare: Callable[[Path, Any, bool], None] | None = None
    review: Callable[[Trials, Any], Trials] | None = None


def source_module(name: str) -> str:
    """Return the import path of a source's module."""
    return f"autobayes.datasets.{name}"


def load_source(name: str) -> Source:
    """Import one source alone, so that a job's code digest covers no other."""
    source: Source = import_module(source_module(name)).SOURCE
    return source


@dataclass(frozen=True)
class Archive:
    """A data set that is published as one archive.

    ``pattern`` matches the paths of its files, such as ``example``, and ``subject_of`` says whose
    a file is. Each subject is a part, unless all are so quickly read that ``one_part`` serves. The
    archive is fetched while a subject has fewer than ``n_files``.
    """

    file: RemoteFile
    subjects: tuple[str, ...]
    pattern: str
    example: str
    subject_of: Callable[[Path], str]
    one_part: bool = False
    n_files: int = 1

    def source(self, **fields: Any) -> Source:
        """Return the data set. Every other subject is for tuning, unless ``fields`` differ."""
        usual: dict[str, Any] = {"locate": self.locate, "download": self.download, "kind": "signal"}
        usual |= {"n_subjects": len(self.subjects), "tuning_subjects": self.subjects[::2]}
        return Source(**usual | fields)

    def locate(self, folder: Path, settings: DataSettings) -> list[Part]:
        """Return the parts of the subjects who have files."""
        files = self._by_subject(folder)
        if not any(files.values()):
            raise UserError(
                f"{folder} holds no file such as {self.example}. Unpack {self.file.name} there, or "
                "put it there as it is."
            )
        return self._parts(settings.chosen_subjects(filter(files.get, files)), files)

    def download(self, folder: Path, settings: DataSettings) -> Download:
        """Ask for the archive, unless it is there or every subject has their files."""
        subjects, files = settings.chosen_subjects(self.subjects), self._by_subject(folder)
        is_whole = all(len(files[subject]) >= self.n_files for subject in subjects)
        is_there = is_whole or (folder / self.file.name).exists()
        return Download([] if is_there else [self.file], self._parts(subjects, defaultdict(list)))

    def _by_subject(self, folder: Path) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {subject: [] for subject in self.subjects}
        for path in find_files(folder, self.pattern).values():
            files.get(self.subject_of(path), []).append(path)
        return files

    def _parts(self, subjects: tuple[str, ...], files: dict[str, list[Path]]) -> list[Part]:
        names = {"all": subjects} if self.one_part else {name: (name,) for name in subjects}
        return [
            Part(name, tuple(file for subject in own for file in files[subject]), own)
            for name, own in names.items()
        ]


def gathered(pieces: Sequence[Trials], n_absent: int, what: str) -> Trials:
    """Join a part's recordings, of which ``n_absent`` had no file. ``what`` is their plural."""
    trials = with_dropped(concatenate(pieces), {f"{what} whose file is missing": n_absent})
    return trials.with_provenance(scope=f"some {what} missing" * (n_absent > 0))


def rows_of(
    x: Any, y: Any, classes: tuple[str, ...], subject: Any, recording: Any, start: Any, end: Any
) -> Trials:
    """Wrap trials that need no cutting. One subject or recording stands for all."""
    subjects, recordings = (np.full(len(x), names) for names in (subject, recording))
    trials = Trials.from_arrays(np.array(x, np.float32), np.array(y, np.int64), classes, subjects)
    return replace(trials, recording=recordings, start=start, end=end)
