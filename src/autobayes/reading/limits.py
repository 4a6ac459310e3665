"""The sizes past which input is refused before it is read."""

import zipfile
from pathlib import Path

from autobayes.errors import UserError

LARGEST_LIST_BYTES = 50_000_000
LARGEST_TABLE_BYTES = 250_000_000
LARGEST_ARRAY_BYTES = 16_000_000_000
_ARCHIVES = (".npz", ".xlsx")


def check_file_size(path: Path, largest: int, advice: str) -> None:
    """Refuse a file over ``largest`` bytes. A zip archive counts as it would be unpacked."""
    size = path.stat().st_size if path.is_file() else 0
    if size and path.suffix.lower() in _ARCHIVES:
        try:
            # Python's zipfile never yields more of a member than its entry declares.
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
        except (OSError, zipfile.BadZipFile):
            unpacked = 0  # The file's own reader says what is wrong with it.
        check_size(f"{path}, unpacked,", unpacked, largest, advice)
    check_size(str(path), size, largest, advice)


def check_size(what: str, size: float, largest: int, advice: str) -> None:
    """Refuse ``size`` bytes, if that is over ``largest``."""
    if size > largest:
        limit = f"{largest // 10**9} GB" if largest >= 10**9 else f"{largest // 10**6} MB"
        raise UserError(f"{what} is over {limit}, {advice}")
