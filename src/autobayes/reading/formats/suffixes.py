"""Shows files to libraries that know a suffix only in lower case."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def in_lower_case(path: Path) -> Iterator[Path]:
    """Yield a path to the same file with its suffix in lower case, and its neighbours beside it."""
    lower = path.with_suffix(path.suffix.lower())
    if lower.exists() and lower.samefile(path):
        yield lower
        return
    with TemporaryDirectory() as folder:
        for other in (path, *path.parent.iterdir()):
            for name in (other.stem + other.suffix.lower(), other.name):
                if not (link := Path(folder, name)).is_symlink():
                    link.symlink_to(other.absolute())
        yield Path(folder, lower.name)
