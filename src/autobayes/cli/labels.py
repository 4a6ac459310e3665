"""A person's labels: from the file that ``suggest`` wrote, or else from their data itself."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from autobayes.errors import UserError
from autobayes.reading.given import class_code
from autobayes.reading.new import NewInput
from autobayes.reading.tables import read_table

# A spreadsheet may round an onset when it saves the file.
_ONSET_TOLERANCE = 0.051


def read_labels(
    path: Path | None, new: NewInput, classes: Sequence[str], source: Path
) -> np.ndarray:
    """Return each trial's class number, or -1 where it has no label."""
    if path is None:
        return np.array([class_code(str(label), classes, str(source)) for label in new.label])
    table = read_table(path, ["trial", "label"])
    y = np.full(len(new), -1)
    columns = (
        table.numbers("trial"),
        table.texts("label"),
        table.texts("file"),
        table.numbers("onset"),
    )
    for row, (trial, label, file, onset) in enumerate(zip(*columns, strict=True)):
        place = table.place(row)
        if trial % 1 != 0 or not 1 <= trial <= len(y):
            raise UserError(f"{place}: `trial` must be from 1 to {len(y)}, the trials of {source}.")
        at = int(trial) - 1
        other_file = file and new.file[at] not in (file, file.removeprefix("'"))
        if other_file or not (
            np.isnan(onset) or math.isclose(onset, new.onset[at], abs_tol=_ONSET_TOLERANCE)
        ):
            raise UserError(
                f"{place}: trial {at + 1} of {source} has another file or onset. Give the same "
                "input and --step as to `autobayes suggest`."
            )
        code = class_code(label, classes, place)
        if code >= 0 and y[at] not in (-1, code):
            raise UserError(f"{place}: trial {at + 1} has two different labels. Keep one.")
        y[at] = max(code, y[at])
    return y
