"""``autobayes predict``, ``suggest`` and ``calibrate``: a fitted model on new data."""

from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.cli.labels import read_labels
from autobayes.data.trials import MISSING, Trials, levels_of
from autobayes.errors import UserError, some
from autobayes.features.alignment import Reference
from autobayes.files import write_csv
from autobayes.model.core import SUBFOLDER, Model
from autobayes.reading.new import NewInput, read_new

_SEED = 0


def predict(folder: Path, source: Path, out: Path, step: float | None, overwrite: bool) -> None:
    """Write a row per trial, with its predicted class and a probability for each."""
    _check_file(out, source, overwrite)
    model, new = _open(folder, source, step)
    if model.n_labels or model.reference is not None:
        _check_one_person(new, source)
    classes = model.spec.classes
    posterior = np.full((len(new.x), len(classes)), np.nan)
    posterior[new.usable] = model.probabilities(_usable(new))
    rows = [
        _position(new, row)
        | {"prediction": classes[probabilities.argmax()] if new.usable[row] else ""}
        | {f"p_{name}": value for name, value in zip(classes, probabilities, strict=True)}
        for row, probabilities in enumerate(posterior)
    ]
    write_csv(out, rows)
    print(f"Wrote {new.usable.sum()} predictions to {out}")


def suggest(
    folder: Path, source: Path, count: int, out: Path, step: float | None, overwrite: bool
) -> None:
    """Write the trials that are most worth labelling."""
    _check_file(out, source, overwrite)
    model, new = _open(folder, source, step)
    _check_one_person(new, source)
    rows = np.flatnonzero(new.usable)
    if not 0 < count <= len(rows):
        raise UserError(f"{source} has {len(rows)} usable trials. Give -n from 1 to that.")
    inputs = _with_reference(model, new, source).head_inputs(_usable(new))
    picked = rows[model.adaptable_head.suggest(inputs, count, _SEED)]
    write_csv(out, [_position(new, row) | {"label": ""} for row in picked])
    print(f"Wrote {count} trials to {out}. Fill in `label` with: {some(model.spec.classes)}")


def calibrate(
    folder: Path, source: Path, labels: Path | None, out: Path, step: float | None, overwrite: bool
) -> None:
    """Write a model that is adapted to the person in ``source``."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give --out a folder.")
    if (out / SUBFOLDER).exists() and not (
        overwrite and (out / SUBFOLDER / "model.json").is_file()
    ):
        raise UserError(
            f"{out / SUBFOLDER} exists. Choose another --out, or add --overwrite if it is a model."
        )
    model, new = _open(folder, source, step)
    _check_one_person(new, source)
    y = read_labels(labels, new, model.spec.classes, source)
    rows = np.flatnonzero((y >= 0) & new.usable)
    if not len(rows) and not model.aligned:
        raise UserError(
            f"{labels or source} has no label on a usable trial. Fill in the `label` column of "
            "the file that `autobayes suggest` wrote, and pass it as --labels."
        )
    model = _with_reference(replace(model, reference=None, n_labels=len(rows)), new, source)
    if len(rows):
        head = model.adaptable_head.calibrated(
            model.head_inputs(_usable(new)), y[new.usable], _SEED
        )
        model = replace(model, head=head)
    replace(model, origin=f"{model.origin}, calibrated").save(out)
    print(f"Calibrated with {len(rows)} labels. Model: {out}")


def _open(folder: Path, source: Path, step: float | None) -> tuple[Model, NewInput]:
    model = Model.load(folder)
    new = read_new(source, model.spec, step)
    print("\n".join(new.summary), flush=True)
    return model, new


def _usable(new: NewInput) -> Trials:
    return Trials.from_arrays(new.x[new.usable], subject=new.subject[new.usable])


def _position(new: NewInput, row: int) -> dict[str, Any]:
    # Six significant digits would blur the onsets of a long recording.
    onset = None if np.isnan(new.onset[row]) else Decimal(f"{new.onset[row]:.4f}")
    return {"trial": row + 1, "file": str(new.file[row]), "onset": onset}


def _check_file(out: Path, source: Path, overwrite: bool) -> None:
    if out.is_dir():
        raise UserError(f"{out} is a folder. Give --out the name of a .csv file.")
    if out.exists() and source.exists() and out.samefile(source):
        raise UserError(f"{out} is the input. Choose another --out.")
    if out.exists() and not overwrite:
        raise UserError(f"{out} exists. Choose another --out, or add --overwrite.")


def _check_one_person(new: NewInput, source: Path) -> None:
    if len(people := levels_of(new.subject)) > 1:
        raise UserError(
            f"{source} holds {len(people)} subjects ({some(people, 5)}), and calibration is for "
            "one person. Give one person's data."
        )


def _with_reference(model: Model, new: NewInput, source: Path) -> Model:
    """Estimate the person's alignment from all of ``new``, if the model needs one."""
    if not model.aligned or model.reference is not None:
        return model
    known = levels_of(new.label[new.usable])
    if len(known) == 1 and MISSING not in new.label[new.usable]:
        raise UserError(
            f"Every trial of {source} is '{known[0]}'. Aligning on one class would erase it. Give "
            "a recording that covers the classes."
        )
    print(f"Aligning on all {new.usable.sum()} trials of {source}. They must cover the classes.")
    trials = _usable(new)
    return replace(model, reference=Reference.fit(trials, np.arange(len(trials))))
