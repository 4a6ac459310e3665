"""The sizes past which input is refused before it is read."""

import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from autobayes.errors import UserError


@dataclass(frozen=True)
class Limit:
    """A number of bytes, and what to tell those who pass it."""

    size: int
    advice: str

    def check(self, what: str, size: float) -> None:
        """Refuse ``size`` bytes, if that is over the limit."""
        if size > self.size:
            shown = f"{self.size // 10**9} GB" if self.size >= 10**9 else f"{self.size // 10**6} MB"
            raise UserError(f"{what} is over {shown}, {self.advice}")

    def check_file(self, path: Path) -> None:
        """Refuse too large a file. A zip archive counts as it would be unpacked."""
        if path.suffix.lower() in (".npz", ".xlsx"):
            # Python's zipfile never yields more of a member than its entry declares.
            with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
                self.check(f"{path}, unpacked,", sum(m.file_size for m in archive.infolist()))
        self.check(str(path), path.stat().st_size if path.is_file() else 0)


SHEET = Limit(10 * 10**6, "too large for a sample sheet. Is it the right file?")
LIST = Limit(50 * 10**6, "too large for a list of events or labels. Is it the right file?")
TABLE = Limit(250 * 10**6, "too large for a table. Save it as .npz.")
RECORDING = Limit(16 * 10**9, "too large to read. Split it.")
TRIALS = Limit(RECORDING.size, "so lengthen `step`.")
MOST_CLASSES = 200


def check_classes(count: int) -> None:
    """Refuse more classes than are trained and reported in reasonable time and memory."""
    if count > MOST_CLASSES:
        raise UserError(
            f"There are {count:,} classes, and the limit is {MOST_CLASSES}. Choose some with "
            "--classes, or name another column with --label."
        )
