"""A person's labels: from the file that ``suggest`` wrote, or else from their data itself."""

from pathlib import Path

import numpy as np

from autobayes.data.target import Target
from autobayes.errors import UserError
from autobayes.model.person.observed import UNLABELLED
from autobayes.reading.given import label_code
from autobayes.reading.new import NewInput
from autobayes.reading.tables import read_table

# A spreadsheet may round an onset when it saves the file.
_ONSET_TOLERANCE = 0.051
_CHECKSUM_STEPS = 1000


def checksums(new: NewInput) -> np.ndarray:
    """Return a small whole number for each trial, which tells it from those of another input.

    It is the standardised value of one fixed projection. Unlike a hash, that survives the rounding
    of another machine's filters.
    """
    projection = new.x.reshape(len(new), -1) @ np.cos(np.arange(new.x[0].size) ** 2)
    scores = (projection - projection.mean()) / (projection.std() or 1)
    return np.rint(_CHECKSUM_STEPS * scores).astype(int)


def read_labels(path: Path | None, new: NewInput, target: Target, source: Path) -> np.ndarray:
    """Return the number of each trial's class or bin, or ``UNLABELLED``."""
    if path is None:
        return np.array([label_code(str(label), target, str(source)) for label in new.label])
    table, y, sums = (
        read_table(path, ["trial", "label"]),
        np.full(len(new), UNLABELLED),
        checksums(new),
    )
    columns = (
        *map(table.numbers, ("trial", "onset", "checksum")),
        *map(table.texts, ("file", "label")),
    )
    for row, (trial, onset, checksum, file, label) in enumerate(zip(*columns, strict=True)):
        place = table.place(row)
        if trial % 1 != 0 or not 1 <= trial <= len(y):
            raise UserError(f"{place}: `trial` must be from 1 to {len(y)}, the trials of {source}.")
        at = int(trial) - 1
        # A blank cell is NaN, which differs from nothing.
        if (
            (file and new.file[at] not in (file, file.removeprefix("'")))
            or abs(onset - new.onset[at]) > _ONSET_TOLERANCE
            or abs(checksum - sums[at]) > 1
        ):
            raise UserError(
                f"{place}: trial {at + 1} of {source} has another file, onset or checksum. Give "
                "the same input and --step as to `autobayes suggest`."
            )
        code = label_code(label, target, place)
        if code >= 0 and y[at] not in (UNLABELLED, code):
            raise UserError(f"{place}: trial {at + 1} has two different labels. Keep one.")
        y[at] = max(code, y[at])
    return y
