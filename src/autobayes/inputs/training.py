"""Reads the data that ``fit`` is given."""

from dataclasses import dataclass
from pathlib import Path

from autobayes.data.trials import Trials
from autobayes.inputs.options import InputOptions, InputSpec


@dataclass(frozen=True)
class TrainingInput:
    """Labelled trials, how to read more like them, lines to print, and the files that were read."""

    trials: Trials
    spec: InputSpec
    summary: list[str]
    files: tuple[Path, ...]


def read_training(path: Path, options: InputOptions) -> TrainingInput:
    """Read a table, an ``.npz`` file, a sample sheet, MNE epochs or a BIDS folder."""
    raise NotImplementedError
