"""What the commands that apply a model to new data share."""

from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.scaling import groups_of
from autobayes.data.trials import levels_of
from autobayes.errors import UserError, naming, some
from autobayes.model.core import UNMONITORED, Model
from autobayes.model.monitor.screening import Screening, channels_are
from autobayes.reading.new import NewInput, Reduce, read_new

# A file of fewer trials that is mostly bad may be a bad moment, and is no reason to refuse others.
_FEWEST_TO_REFUSE = 5


def read_input(
    model: Model, source: Path, step: float | None, reduce: Reduce | None = None
) -> NewInput:
    """Read new data for a model. Say what was read, and what speaks against the model."""
    new = read_new(source, model.spec, step, reduce)
    cautions = (
        model.doubt and f"Warning: {model.doubt} See its report.",
        not model.monitor and UNMONITORED,
    )
    print(*new.summary, *filter(None, cautions), sep="\n", flush=True)
    return new


def check_signals(
    screening: Screening, names: tuple[str, ...], new: NewInput, source: Path
) -> None:
    """Refuse input with a file that is mostly bad, or else say what is wrong with its trials."""
    files, left_out = new.file[new.usable], screening.left_out
    with naming(source):
        screening.require_mostly_good(names)
        for rows in groups_of(files):
            if len(rows) >= _FEWEST_TO_REFUSE:
                with naming(files[rows[0]]):
                    Screening(*(part[rows] for part in screening)).require_mostly_good(names)
    if screening.bad.any():
        print(f"Warning: {screening.describe(names)} They are not used.")
    if left_out.any():
        print(
            f"Warning: {channels_are(names, left_out.sum(axis=0) > 0)} flat, or all but flat, in "
            f"{left_out.any(axis=1).sum():,} of {len(files):,} trials, which were classified from "
            "the other channels."
        )


def position(new: NewInput, row: int) -> dict[str, Any]:
    """Return the columns that say where a trial lies in the input."""
    # Six significant digits would blur the onsets of a long recording.
    onset = None if np.isnan(new.onset[row]) else Decimal(f"{new.onset[row]:.4f}")
    return {"trial": row + 1, "file": str(new.file[row]), "onset": onset}


def check_one_person(new: NewInput, source: Path) -> None:
    """Refuse input that names several subjects."""
    if len(people := levels_of(new.subject)) > 1:
        raise UserError(
            f"{source} holds {len(people)} subjects ({some(people)}), and calibration is for "
            "one person. Give one person's data."
        )
