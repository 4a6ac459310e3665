"""The sizes past which input is refused before it is read."""

import os
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from autobayes.errors import UserError
from autobayes.reading.text import opened, parsing


@dataclass(frozen=True)
class Limit:
    """A number of bytes, and what to tell those who pass it."""

    size: float
    advice: str

    def check(self, what: object, size: float) -> None:
        """Refuse ``size`` bytes, if that is over the limit."""
        if size > self.size:
            raise UserError(f"{what} is over {self.advice}")

    def check_file(self, path: Path) -> None:
        """Refuse too large a file. One that is compressed counts as it would be unpacked."""
        if path.suffix.lower() in (".npz", ".xlsx"):
            # Python's zipfile never yields more of a member than its entry declares.
            with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
                self.check(f"{path}, unpacked,", sum(m.file_size for m in archive.infolist()))
        if path.is_file():
            with parsing(path, "a file", "Check that it is whole."), opened(path) as stream:
                self.check(path, stream.seek(0, os.SEEK_END))


SHEET = Limit(10e6, "10 MB, too large for a sample sheet. Is it the right file?")
LIST = Limit(50e6, "50 MB, too large for a list of events or labels. Is it the right file?")
TABLE = Limit(250e6, "250 MB, too large for a table. Save it as .npz.")
RECORDING = Limit(16e9, "16 GB, too large to read. Split it.")
TRIALS = Limit(RECORDING.size, "16 GB, so lengthen `step`.")
MOST_CLASSES = 200
AS_NPZ = (
    "Load it in Python and save the trials as .npz: numpy.savez('trials.npz', x=x, y=y, "
    "subject=subject, sfreq=sfreq), where x is trials × channels × time."
)


def check_classes(count: int) -> None:
    """Refuse more classes than are trained and reported in reasonable time and memory."""
    if count > MOST_CLASSES:
        raise UserError(
            f"There are {count:,} classes, and the limit is {MOST_CLASSES}. Choose some with "
            "--classes, or name another column with --label."
        )
