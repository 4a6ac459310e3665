"""Reads new data as a model's training data was read."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autobayes.inputs.options import InputSpec


@dataclass(frozen=True)
class NewInput:
    """One entry per trial, in the input's order, and lines to print."""

    x: np.ndarray
    file: np.ndarray
    onset: np.ndarray
    label: np.ndarray
    subject: np.ndarray
    usable: np.ndarray
    summary: list[str]


def read_new(path: Path, spec: InputSpec, step: float | None = None) -> NewInput:
    """Read any form that ``fit`` reads, one recording, or a folder of them."""
    raise NotImplementedError
