"""``autobayes predict``, ``suggest`` and ``calibrate``: a fitted model on new data."""

from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.cli.labels import read_labels
from autobayes.data.selection import class_balance
from autobayes.data.trials import encode, levels_of
from autobayes.errors import UserError, naming, some
from autobayes.files import write_csv
from autobayes.model.core import Model
from autobayes.model.folder import DESCRIPTION, SUBFOLDER
from autobayes.model.person.inference import UNLABELLED
from autobayes.reading.new import NewInput, read_new


def predict(folder: Path, source: Path, out: Path, step: float | None, overwrite: bool) -> None:
    """Write a row per trial, with its predicted class and a probability for each."""
    _check_file(out, source, overwrite)
    model, new = _open(folder, source, step, classify=True)
    if model.calibration or model.reference is not None:
        _check_one_person(new, source)
    classes = model.spec.classes
    posterior = np.where(new.usable[:, None], new.x, np.nan)
    predicted = np.where(new.usable, np.array(classes)[posterior.argmax(axis=1)], "")
    has_labels = any(new.label)
    rows = (
        _position(new, row)
        | {"prediction": str(predicted[row])}
        | {f"p_{name}": value for name, value in zip(classes, probabilities, strict=True)}
        | ({"label": str(new.label[row])} if has_labels else {})
        for row, probabilities in enumerate(posterior)
    )
    write_csv(out, rows, same_columns=True)
    print(f"Wrote {new.usable.sum()} predictions to {out}")
    y = encode(new.label, classes)
    if (scored := new.usable & (y >= 0)).any():
        right = (predicted == new.label)[scored]
        print(
            f"On the {scored.sum():,} with a label: {right.mean():.1%} accuracy, and "
            f"{class_balance(y[scored]) @ right:.1%} balanced accuracy."
        )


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
    picked = rows[model.picks(new.trials(), count)]
    write_csv(out, [_position(new, row) | {"label": ""} for row in picked])
    print(f"Wrote {count} trials to {out}. Fill in `label` with: {some(model.spec.classes)}")


def calibrate(
    folder: Path,
    source: Path,
    labels: Path | None,
    no_labels: bool,
    out: Path,
    step: float | None,
    overwrite: bool,
) -> None:
    """Write a model that is adapted to the person in ``source``."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give --out a folder.")
    if (out / SUBFOLDER).exists() and not (overwrite and (out / SUBFOLDER / DESCRIPTION).is_file()):
        raise UserError(
            f"{out / SUBFOLDER} exists. Choose another --out, or add --overwrite if it is a model."
        )
    model, new = _open(folder, source, step)
    _check_one_person(new, source)
    y = np.full(len(new), UNLABELLED)
    if not no_labels:
        y = read_labels(labels, new, model.spec.classes, source)
    if labels and (y[new.usable] == UNLABELLED).all() and not model.aligned:
        raise UserError(
            f"{labels} has no label on a usable trial. Fill in its `label` column, or leave out "
            "--labels."
        )
    if model.aligned:
        print(
            f"Aligning on all {new.usable.sum()} trials of {source}. They must cover the classes."
        )
    with naming(source):
        model = model.calibrated(new.trials(), y[new.usable])
    model.save(out)
    print(f"{model.calibration}\nCalibrated with {model.n_labels} labels. Model: {out}")


def _open(
    folder: Path, source: Path, step: float | None, classify: bool = False
) -> tuple[Model, NewInput]:
    model = Model.load(folder)
    new = read_new(source, model.spec, step, model.probabilities if classify else None)
    print("\n".join(new.summary), flush=True)
    return model, new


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
