"""``autobayes predict``, and what it shares with the other commands that read new data."""

from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.selection import class_balance
from autobayes.data.trials import encode, levels_of
from autobayes.errors import UserError, some
from autobayes.files import write_csv
from autobayes.model.core import Model
from autobayes.reading.new import NewInput, read_new


def predict(folder: Path, source: Path, out: Path, step: float | None, overwrite: bool) -> None:
    """Write a row per trial, with its predicted class and a probability for each."""
    check_file(out, source, overwrite)
    model, new = open_input(folder, source, step, classify=True)
    if model.calibration or model.reference is not None:
        check_one_person(new, source)
    classes = model.spec.classes
    posterior = np.where(new.usable[:, None], new.x, np.nan)
    predicted = np.where(new.usable, np.array(classes)[posterior.argmax(axis=1)], "")
    has_labels = any(new.label)
    rows = (
        position(new, row)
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


def open_input(
    folder: Path, source: Path, step: float | None, classify: bool = False
) -> tuple[Model, NewInput]:
    """Open a model and read new data for it, saying what was read."""
    model = Model.load(folder)
    new = read_new(source, model.spec, step, model.probabilities if classify else None)
    print("\n".join(new.summary), flush=True)
    return model, new


def position(new: NewInput, row: int) -> dict[str, Any]:
    """Return the columns that say where a trial lies in the input."""
    # Six significant digits would blur the onsets of a long recording.
    onset = None if np.isnan(new.onset[row]) else Decimal(f"{new.onset[row]:.4f}")
    return {"trial": row + 1, "file": str(new.file[row]), "onset": onset}


def check_file(out: Path, source: Path, overwrite: bool) -> None:
    """Refuse an output file that would replace something."""
    if out.is_dir():
        raise UserError(f"{out} is a folder. Give --out the name of a .csv file.")
    if out.exists() and source.exists() and out.samefile(source):
        raise UserError(f"{out} is the input. Choose another --out.")
    if out.exists() and not overwrite:
        raise UserError(f"{out} exists. Choose another --out, or add --overwrite.")


def check_one_person(new: NewInput, source: Path) -> None:
    """Refuse input that names several subjects."""
    if len(people := levels_of(new.subject)) > 1:
        raise UserError(
            f"{source} holds {len(people)} subjects ({some(people, 5)}), and calibration is for "
            "one person. Give one person's data."
        )
