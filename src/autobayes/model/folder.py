"""The model folder: all that prediction needs, as JSON, safetensors and plain arrays."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autobayes import __version__
from autobayes.errors import UserError
from autobayes.features.alignment import Reference
from autobayes.files import file_hash, read_arrays, read_json, readable, write_arrays, write_json
from autobayes.model.ensemble import Ensemble
from autobayes.model.head import Head
from autobayes.reading.options import InputSpec

FORMAT_VERSION = 1
SUBFOLDER = "model"
_DESCRIPTION = "model.json"


@dataclass(frozen=True)
class FittedModel:
    """``reference`` aligns the calibrated person, and ``n_labels`` counts their labels.

    ``origin`` is a digest of the trials and settings that the model was fitted on.
    """

    spec: InputSpec
    ensemble: Ensemble
    head: Head
    aligned: bool
    origin: str
    reference: Reference | None = None
    n_labels: int = 0

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """Return the (trials, classes) posterior."""
        if self.n_labels:
            return self.head.probabilities(self.head_inputs(x))
        return self.ensemble.probabilities(self._aligned(x))

    def head_inputs(self, x: np.ndarray) -> np.ndarray:
        """Return what the head reads for these trials."""
        x = self._aligned(x)
        return self.head.inputs(self.ensemble.representation(x), self.ensemble.probabilities(x))

    def save(self, folder: Path) -> None:
        """Write ``folder/model/``. A model that is there stays until the new one is whole."""
        target = folder / SUBFOLDER
        new, old = (folder / f".{SUBFOLDER}.{os.getpid()}.{age}" for age in ("new", "old"))
        try:
            self._write(new)
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            shutil.rmtree(new, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)

    @classmethod
    def load(cls, folder: Path) -> "FittedModel":
        """Open the folder that ``fit`` or ``calibrate`` wrote, or the ``model/`` inside it."""
        inner = folder if (folder / _DESCRIPTION).is_file() else folder / SUBFOLDER
        about = read_description(inner)
        with readable(inner / _DESCRIPTION):
            hashes, spec = dict(about["files"]), InputSpec.parse(about["input"])
            aligned, origin, n_labels = about["aligned"], about["origin"], int(about["n_labels"])
        for name, digest in hashes.items():
            if not (inner / name).is_file() or file_hash(inner / name) != digest:
                raise UserError(
                    f"{inner / name} is missing, cut off or changed. Copy the model again, or fit "
                    "it anew."
                )
        reference = None
        if "reference.npz" in hashes:
            reference = Reference(**read_arrays(inner / "reference.npz", FORMAT_VERSION))
        return cls(
            spec, Ensemble.load(inner), Head.load(inner), aligned, origin, reference, n_labels
        )

    def _aligned(self, x: np.ndarray) -> np.ndarray:
        if not self.aligned:
            return x
        if self.reference is None:
            raise UserError(
                "This model aligns each person, and has no reference for this one. Run `autobayes "
                "calibrate` on a recording of theirs that covers the classes. It needs no labels."
            )
        return self.reference(x)

    def _write(self, folder: Path) -> None:
        self.ensemble.save(folder)
        self.head.save(folder)
        if self.reference is not None:
            write_arrays(folder / "reference.npz", vars(self.reference), FORMAT_VERSION)
        about = {
            "autobayes": __version__,
            "input": self.spec.model_dump(mode="json"),
            "aligned": self.aligned,
            "n_labels": self.n_labels,
            "origin": self.origin,
            "files": {file.name: file_hash(file) for file in sorted(folder.iterdir())},
        }
        write_json(folder / _DESCRIPTION, about, FORMAT_VERSION)


def read_description(inner: Path) -> dict:
    """Read ``model.json``."""
    if not (inner / _DESCRIPTION).is_file():
        raise UserError(
            f"{inner.parent} holds no model. Give the folder that was `--out` to a finished "
            "`autobayes fit` or `autobayes calibrate`."
        )
    return read_json(inner / _DESCRIPTION, FORMAT_VERSION, "Copy the model again, or fit it anew.")
