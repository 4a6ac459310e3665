"""What a data set tells the workflow about itself."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from autobayes.config.base import Kind, Method, Protocol
from autobayes.config.data import DataSettings
from autobayes.data.trials import Trials


@dataclass(frozen=True)
class Part:
    """One preprocessing job: its name, its raw files, and the subjects that they hold."""

    name: str
    files: tuple[Path, ...]
    subjects: tuple[str, ...]


@dataclass(frozen=True)
class Source:
    """A data set.

    ``locate(folder, settings)`` lists the parts that the files in ``folder`` allow, or raises a
    ``UserError`` that says which files to put there. It runs whenever the Snakefile is parsed, so
    it is quick, and a source module imports MNE and the like inside ``read(part, settings)``.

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


def source_module(name: str) -> str:
    """Return the import path of a source's module."""
    return f"autobayes.data.sources.{name}"


def load_source(name: str) -> Source:
    """Import one source alone, so that a job's code digest covers no other."""
    source: Source = import_module(source_module(name)).SOURCE
    return source
