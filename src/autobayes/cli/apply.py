"""What the commands that apply a model to new data share."""

from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.trials import levels_of
from autobayes.errors import UserError, naming, some
from autobayes.model.core import UNMONITORED, Model
from autobayes.model.monitor.sample import groups_of
from autobayes.model.monitor.screening import Screening
from autobayes.reading.new import NewInput, Reduce, read_new

# A file of fewer trials that is mostly bad may be a bad moment, and is no reason to refuse others.
_FEWEST_TO_REFUSE = 5


def open_input(folder: Path, source: Path, step: float | None) -> tuple[Model, NewInput]:
    """Open a model and read new data for it. A file whose signals are mostly bad is refused."""
    model = Model.load(folder)
    new = read_input(model, source, step)
    if model.monitor:
        check_signals(model.monitor.screen(new.x[new.usable])[0], model.monitor.names, new, source)
    return model, new


def read_input(
    model: Model, source: Path, step: float | None, reduce: Reduce | None = None
) -> NewInput:
    """Read new data for a model, and say what was read."""
    new = read_new(source, model.spec, step, reduce)
    print("\n".join(new.summary + [UNMONITORED] * (model.monitor is None)), flush=True)
    return new


def check_signals(
    screening: Screening, names: tuple[str, ...], new: NewInput, source: Path
) -> None:
    """Refuse input with a file that is mostly bad, or else say what is wrong with its trials."""
    files, codes = np.unique(new.file[new.usable], return_inverse=True)
    with naming(source):
        screening.require_mostly_good(names)
        for file, rows in zip(files, groups_of(codes), strict=True):
            if len(rows) >= _FEWEST_TO_REFUSE:
                with naming(file):
                    screening.take(rows).require_mostly_good(names)
    if screening.bad.any():
        print(f"Warning: {screening.describe(names)} They are not used.")
    if screening.left_out.any():
        print(f"Warning: {screening.describe_left_out(names)}")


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
