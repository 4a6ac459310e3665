"""The error that users see as one message, without a traceback."""

import errno
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

_MOST_CHOICES_LISTED = 24
_FIXES: dict[Any, str] = dict.fromkeys(
    (errno.EACCES, errno.EPERM, errno.EROFS),
    " Check its permissions, or choose a folder that you may write to.",
) | {errno.ENOSPC: " Check the free space there."}
# Python and NumPy, the system, the loader of libraries, C++ and torch each say it in their own way.
_NO_MEMORY = re.compile(
    r"^\w*MemoryError|Cannot allocate memory|can't start new thread|failed to map segment"
    r"|bad_alloc|can't allocate memory|^SystemError.*without (setting an )?exception"
)


class UserError(ValueError):
    """Bad input. The message names the file or key, the cause and the fix."""


class NotApplicable(Exception):
    """A view or a baseline does not suit the data. The message, which its row shows, says why."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Start any message from the block with the file or key that it is about, if it lacks it."""
    try:
        yield
    except UserError as error:
        if str(error).startswith(str(place)):
            raise
        raise UserError(f"{place}: {error}") from None


def explain(error: BaseException) -> str:
    """Return the one message for an error, or nothing if it is a fault of ours."""
    if _lacks_memory(error):
        return "Out of memory. Close other programs, or use fewer --cores or less data."
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}.{_FIXES.get(error.errno, '')}"
    return str(error) if isinstance(error, UserError | OSError) else ""


def _lacks_memory(error: BaseException | None) -> bool:
    return error is not None and (
        bool(_NO_MEMORY.search(f"{error!r} {error}")) or _lacks_memory(error.__context__)
    )


def unknown(what: str, name: str, choices: Iterable[str]) -> UserError:
    """Build the error for a name that is not among ``choices``, with the nearest one."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    near = get_close_matches(name.lower(), by_lower_case, n=1)
    hint = f" Did you mean '{by_lower_case[near[0]]}'?" if near else ""
    return UserError(f"Unknown {what} '{name}'.{hint} Choose from: {some(by_lower_case.values())}.")


def some(names: Iterable[object], most: int = _MOST_CHOICES_LISTED) -> str:
    """Join names for a message, and count those past the first ``most``."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
