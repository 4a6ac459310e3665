"""The error that users see as one message, without a traceback."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_MOST_CHOICES_LISTED = 24


class UserError(ValueError):
    """Bad input. The message names the file or key, the cause and the fix."""


class NotApplicable(Exception):
    """A view or a baseline does not suit the data. The message, which its row shows, says why."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Start any message from the block with the file or key that it is about."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from None


def explain(error: BaseException) -> str:
    """Return an expected error's message. A bare one from the system gets its file and a fix."""
    if not (isinstance(error, OSError) and error.strerror and error.filename):
        return str(error)
    text = f"{error.filename}: {error.strerror}."
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return f"{text} Check its permissions, or choose a folder that you may write to."
    return f"{text} Check the free space there." if error.errno == errno.ENOSPC else text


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
