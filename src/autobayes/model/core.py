"""The model that folds, ``fit`` and the estimators all make, and its folder."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.features.alignment import Reference
from autobayes.files import file_hash, read_arrays, read_json, readable, write_arrays, write_json
from autobayes.model.ensemble import Ensemble
from autobayes.reading.options import InputSpec
from autobayes.version import __version__

if TYPE_CHECKING:
    from autobayes.model.head import Head

FORMAT_VERSION = 1
SUBFOLDER = "model"
_DESCRIPTION = "model.json"


@dataclass(frozen=True)
class Model:
    """An ensemble, with how to read its input and how to adapt it to a person.

    ``reference`` aligns the calibrated person, and ``n_labels`` counts their labels. ``origin`` is
    a digest of the trials and settings that the model was fitted on.
    """

    spec: InputSpec
    ensemble: Ensemble
    head: "Head | None" = None
    aligned: bool = False
    origin: str = ""
    reference: Reference | None = None
    n_labels: int = 0

    @classmethod
    def assemble(
        cls, ensemble: Ensemble, posteriors: Posteriors, trials: Trials, split: Split, seed: int
    ) -> "Model":
        """Learn how people differ from an ensemble's out-of-fold ``posteriors``."""
        if not hasattr(next(iter(ensemble.members.values())), "representation"):
            return cls(describe(trials), ensemble)
        from autobayes.model.head import Head, sample_rows

        rows = sample_rows(trials.subject, posteriors.held_out(split), seed)
        sample, head = trials.take(rows), None
        if (representation := ensemble.representation(sample)).size:
            head = Head.fit(representation, posteriors.task[rows], sample.y, sample.subject, seed)
        return cls(describe(trials), ensemble, head)

    @classmethod
    def of_fold(cls, folder: Path, trials: Trials, split: Split, seed: int) -> "Model":
        """Assemble the model whose predictions are a fold's row ``ensemble``."""
        posteriors = Posteriors.load(folder / "ensemble")
        return cls.assemble(Ensemble.of_fold(folder), posteriors, trials, split, seed)

    def probabilities(self, trials: Trials) -> np.ndarray:
        """Return the (trials, classes) posterior."""
        if self.head and self.n_labels:
            return self.head.probabilities(self.head_inputs(trials))
        return self.ensemble.predict_proba(self._aligned(trials))

    def head_inputs(self, trials: Trials) -> np.ndarray:
        """Return what the head reads for these trials."""
        trials = self._aligned(trials)
        representation = self.ensemble.representation(trials)
        return self.adaptable_head.inputs(representation, self.ensemble.predict_proba(trials))

    @property
    def adaptable_head(self) -> "Head":
        """The head, or a message."""
        if self.head is None:
            raise UserError("This model has no graph model, and so no head to calibrate.")
        return self.head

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
    def load(cls, folder: Path) -> "Model":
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
            spec,
            Ensemble.load(inner),
            load_head(inner),
            aligned,
            origin,
            reference,
            n_labels,
        )

    def _aligned(self, trials: Trials) -> Trials:
        if not self.aligned:
            return trials
        if self.reference is None:
            raise UserError(
                "This model aligns each person, and has no reference for this one. Run `autobayes "
                "calibrate` on a recording of theirs that covers the classes. It needs no labels."
            )
        return replace(trials, x=self.reference(trials.x))

    def _write(self, folder: Path) -> None:
        self.ensemble.save(folder)
        if self.head:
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


def describe(trials: Trials) -> InputSpec:
    """Say what trials a model takes, where it is not known how they were read from files."""
    return InputSpec(
        kind="table" if trials.kind == "table" else "signal",
        shape=trials.x.shape[1:],
        classes=trials.classes,
        channels=trials.channels or None,
        sfreq=trials.sfreq,
    )


def load_head(folder: Path) -> "Head | None":
    """Open the hierarchical head, if the model has one. It imports torch."""
    if not (folder / "head.npz").is_file():
        return None
    from autobayes.model.head import Head

    return Head.load(folder)


def read_description(inner: Path) -> dict:
    """Read ``model.json``."""
    if not (inner / _DESCRIPTION).is_file():
        raise UserError(
            f"{inner.parent} holds no model. Give the folder that was `--out` to a finished "
            "`autobayes fit` or `autobayes calibrate`."
        )
    return read_json(inner / _DESCRIPTION, FORMAT_VERSION, "Copy the model again, or fit it anew.")
