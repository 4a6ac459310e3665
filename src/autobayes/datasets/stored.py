"""Trials that are stored already, such as those that ``autobayes fit`` has read."""

from pathlib import Path

from autobayes.config.data import DataSettings, TargetKind
from autobayes.data.trials import Trials, levels_of
from autobayes.datasets.source import Part, Source


class StoredSettings(DataSettings):
    """``trials`` is the folder, and ``target`` says if those have a measurement."""

    trials: Path
    target: TargetKind | None = None


def locate(folder: Path, settings: StoredSettings) -> list[Part]:
    """Return the one part."""
    subjects = settings.chosen_subjects(levels_of(Trials.load(settings.trials).subject))
    files = tuple(settings.trials / name for name in ("trials.json", "index.npz", "x.npy"))
    return [Part("all", files, subjects)]


def read(part: Part, settings: StoredSettings) -> Trials:
    """Open the trials."""
    return Trials.load(settings.trials)


SOURCE = Source(
    title="the stored trials",
    kind="table",
    modality="Own",
    credit="Own data",
    settings=StoredSettings,
    locate=locate,
    read=read,
    protocols=("cross_subject",),
)
