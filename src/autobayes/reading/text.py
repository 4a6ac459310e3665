"""Text as people type it: decoded, tidied, and compared as names."""

import bz2
import gzip
import lzma
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.errors import UserError

_INVISIBLE = str.maketrans("\xa0\u202f", "  ", "\ufeff\u200b\x1a")
# A missing name, as programs spell it. In other spellings these may be a name, such as Nan.
_NO_NAME = ("n/a", "N/A", "#N/A", "<NA>", "nan", "NaN")
# R's missing value, which may also be a class, such as negative affect beside PA.
NA = "NA"
_OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def parsing(path: Path | str, what: str, fix: str) -> Iterator[None]:
    """Turn a library's failure to parse a file into a message."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # Readers of damaged files share no narrower class.
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise UserError(f"{path} cannot be read as {what} ({cause}). {fix}") from error


def decode(content: bytes) -> str:
    """Decode bytes as their byte-order mark says, or as UTF-8, or else as Windows-1252."""
    from bs4 import UnicodeDammit

    text = content and UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    return text or ""


def opened(path: Path) -> Any:
    """Open a file for its bytes, which are unpacked if its suffix says that they are compressed."""
    opener: Any = _OPENERS.get(path.suffix.lower(), open)
    return opener(path, "rb")


def read_text(path: Path, most_bytes: int = -1) -> str:
    """Return a file's text, with plain line ends. The file may be compressed."""
    with parsing(path, "text", "Check the file."), opened(path) as stream:
        text = decode(stream.read(most_bytes))
    if "\0" in text:
        raise UserError(f"{path} is not a text file. Save it as CSV in UTF-8.")
    return re.sub(r"\r\r?\n|\r", "\n", text) if "\r" in text else text


def suffix_of(path: Path) -> str:
    """Return the suffix that names a file's format, in lower case and without a ``.gz``."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


def tidy_text(text: str) -> str:
    """Return text stripped, without invisible marks, with plain spaces and composed accents."""
    return unicodedata.normalize("NFC", text).translate(_INVISIBLE).strip()


def plain(name: str) -> str:
    """Return a name without the differences in case and spacing that people do not mean."""
    return " ".join(name.split()).casefold()


def name_key(name: str) -> str:
    """Return what names share that may mean the same, such as S1 and s1, or 7 and 007."""
    name = plain(unicodedata.normalize("NFKC", name))
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", name.rstrip("."))


def name_or_blank(text: str) -> str:
    """Return a label or an id, or blank for a word that stands for none."""
    return "" if text in (*_NO_NAME, NA) else text


def as_names(values: Iterable[object]) -> np.ndarray:
    """Return labels or ids as text, blank where they are missing. The number 2.0 is '2'."""
    texts = [value if type(value) is str else _as_text(value) for value in values]
    names = {text: tidy_text(text) for text in set(texts).difference(_NO_NAME)}
    return np.array([names.get(text, "") for text in texts], dtype=str)


def numbered_apart(names: Sequence[str]) -> list[str]:
    """Number the names that come twice, as MNE does: ``EEG-0`` and ``EEG-1``."""
    return [
        f"{name}-{names[:at].count(name)}" if names.count(name) > 1 else name
        for at, name in enumerate(names)
    ]


def check_distinct(names: Iterable[str], what: str, fix: str = "") -> None:
    """Refuse two names that may or may not mean the same."""
    spellings: dict[str, str] = {}
    for name in names:
        key = name_key(name)
        if spellings.setdefault(key, name) != name:
            raise UserError(
                f"{what} include '{spellings[key]}' and '{name}', which may or may not be the "
                f"same. Spell them alike, or clearly apart.{fix}"
            )


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        return decode(bytes(value))
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
