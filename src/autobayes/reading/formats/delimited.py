"""Delimited text with a line per sample and a column per channel."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.errors import UserError, some
from autobayes.reading import tables
from autobayes.reading.channels import left_out_notes
from autobayes.reading.columns import is_obvious, nuisance_columns, role_column
from autobayes.reading.formats.arrays import in_order
from autobayes.reading.markers import kind_by_name
from autobayes.reading.options import HowToRead, InputOptions
from autobayes.reading.recording import Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, parsing, plain, read_text

_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+|inf)(e[+-]?\d+)?|nan|n/?a", re.IGNORECASE)

_RATE = re.compile(r"^%\s*Sample Rate\s*=\s*(\d+\.?\d*)|\bTime:(\d+)Hz", re.MULTILINE)
# A change in one of these columns parts two recordings.
_PARTING = re.compile(r"(epoch|trial|segment|block|run|session|recording|file)([ _]?(id|no))?")


@dataclass(frozen=True)
class Columns:
    """A file's numbers with their ``names``, if it has a header, its ``texts``, and its rate."""

    numbers: np.ndarray
    names: tuple[str, ...]
    texts: dict[str, np.ndarray]
    sfreq: float | None


def read_delimited(row: Row, settings: HowToRead) -> Recording:
    """Read a continuous signal, as Muse's tools, OpenBCI's GUI and BrainFlow save it, among others.

    Columns may give each sample its label, its subject and further nuisances.
    """
    path = row.file
    if settings.axes not in (None, ("time", "channel")):
        raise UserError(f"{path} is text, so its columns are the channels. Remove `axes`.")
    named = {
        plain(name) for name in (settings.label, settings.subject, *settings.nuisances) if name
    }

    def is_role(name: str) -> bool:
        # Beside x and z, y is an axis.
        obvious = is_obvious(name, "subject") or (is_obvious(name, "label") and plain(name) != "y")
        return obvious or plain(name) in named or bool(_PARTING.fullmatch(plain(name)))

    columns = _read(path, is_role)
    names = _distinct(columns.names, path)
    signal = in_order(columns.numbers, settings.axes, path)
    recording = Recording.of_signal(path, signal, names, columns.sfreq)
    texts, roles = columns.texts, {}
    if not row.subject and isinstance(settings, InputOptions) and not (names or texts):
        raise UserError(f"{path} has no header: its first line holds values. Add a line of names.")
    if not row.subject:
        subject = role_column(list(texts), "subject", settings, path, "column")
        roles = {"subject": subject} | nuisance_columns(list(texts), settings, settings.label, path)
    nuisances = {name: texts[column] for name, column in roles.items() if column}
    parting = [v for n, v in texts.items() if _PARTING.fullmatch(plain(n)) or n in roles.values()]
    changes = [np.flatnonzero(values[1:] != values[:-1]) + 1 for values in parting]
    vectors = {name: values for name, values in texts.items() if name not in roles.values()}
    return replace(
        recording,
        vectors=vectors,
        nuisances=nuisances,
        subject_column=roles.get("subject"),
        breaks=tuple(np.concatenate([[], *changes]) / recording.rate),
    ).noting(*left_out_notes("Columns", dict.fromkeys(vectors, "labels or text")))


def read_columns(path: Path) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return a text file's columns of numbers, and their names if it has a header."""
    columns = _read(path, lambda _: False)
    return columns.numbers, columns.names


def _distinct(names: tuple[str, ...], path: Path) -> list[str]:
    """Number the columns that share a name, which is no harm unless they are signals."""
    twice = [name for name, count in Counter(names).items() if count > 1]
    if signals := [name for name in twice if not kind_by_name(name)]:
        raise UserError(f"{path} has two columns named '{signals[0]}'. Rename one.")
    return [f"{n} {names[: at + 1].count(n)}" if n in twice else n for at, n in enumerate(names)]


def _read(path: Path, is_role: Callable[[str], bool]) -> Columns:
    text = tables.without_terminators(read_text(path).replace("−", "-").rstrip("\x1a"))
    rate = _RATE.search(text[:2000])
    # OpenBCI's GUI opens with comments. Blank lines in their place keep the lines' numbers.
    text = re.sub(r"\A(%.*\n)+", lambda comments: "\n" * comments[0].count("\n"), text)
    opening = "\n".join(text.split("\n", tables.LINES_SAMPLED)[: tables.LINES_SAMPLED])
    delimiter = tables.find_delimiter(opening)
    delimiter = delimiter if delimiter in opening else " "
    sampled = tables.split_cells(path, opening, delimiter)
    names, first = _find_header(sampled)
    numbers = [cell for cell in sampled.cells[first:].flat if _NUMBER.fullmatch(cell)]
    if (unclear := tables.unclear_number(numbers, delimiter)) is not None:
        raise UserError(
            f"{path}: in '{unclear}', the mark could stand for decimals or for thousands. Use one "
            "decimal mark, and no grouping."
        )
    body = text.split("\n", sampled.lines[first] - 1)[-1]
    roles = [n for n, name in enumerate(names) if is_role(name)]
    options = {
        "decimal": "," if "," in "".join(numbers) else ".",
        "converters": dict.fromkeys(roles, str),
    }
    with parsing(path, "a table", "It must hold equally many cells on each line below its header."):
        frame = tables.parse_csv(body, delimiter, **options)
    of_text = [n for n, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf"]
    for column in set(of_text) - set(roles):
        _check_text(frame[column].dropna().astype(str).str.strip().tolist(), column, path)
    table = frame.drop(columns=of_text).reindex(columns=frame.columns).to_numpy(np.float64)
    table, numeric = _named(path, table, names, of_text)
    texts = {names[n]: _tidy(frame[n])[: len(table)] for n in of_text if names[n : n + 1] > [""]}
    return Columns(table, numeric, texts, float(rate[1] or rate[2]) if rate else None)


def _tidy(column: Any) -> np.ndarray:
    """Return names, of which few differ. A whole number is the same with a decimal point."""
    codes, distinct = column.fillna("").factorize()
    return as_names(re.sub(r"^(-?\d+)[.,]0*$", r"\1", str(v).strip()) for v in distinct)[codes]


def _find_header(table: tables.Table) -> tuple[list[str], int]:
    """Return the names of the columns, if there are any, and the first row of samples."""
    rows = table.cells.tolist()
    top = int(bool(rows) and rows[0][0].lower().startswith("sep="))
    filled = (table.cells != "").sum(axis=1)
    counts = np.array([sum(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in rows])
    # Most cells of a line are numbers, unless labels and subjects outnumber the channels.
    numeric = 2 * counts >= filled if 2 * counts[-1:].sum() >= filled[-1:].sum() else counts > 0
    # A title may hold numbers too, but the lines that follow it do not.
    first = next((n for n in range(top, len(rows)) if numeric[n : n + 3].all()), None)
    if first is None:
        raise UserError(
            f"{table.path} has no lines of numbers. It must hold a column per channel and a line "
            "per sample."
        )
    if first == top:
        return (rows[top], top + 1) if _numbers_the_columns(rows[top:]) else ([], top)
    # Under a full line of names, a line with few numbers is a sample that lacks the others.
    names = [n for n in range(top, first) if not counts[n] and filled[n] >= filled[first]]
    if names and table.lines[first] - table.lines[names[-1]] == first - names[-1]:
        first = names[-1] + 1 if counts[names[-1] + 1 : first].all() else first
    line, above = table.lines[first - 1], first - 2
    if above >= top and table.lines[above] == line - 1 and filled[above] >= filled[first - 1]:
        raise UserError(
            f"{table.path}: lines {line - 1} and {line} could each be the header. Keep one line of "
            "channel names, and put an empty line under any title."
        )
    return rows[first - 1], first


def _numbers_the_columns(rows: list[list[str]]) -> bool:
    """Tell the header 0, 1, 2... that pandas writes, above samples that are not whole numbers."""
    names = [cell for cell in rows[0] if cell]
    counts = len(names) > 1 and names == [str(n) for n in range(len(names))]
    return counts and any("." in cell or "," in cell for cells in rows[1:] for cell in cells)


def _check_text(cells: list[str], column: int, path: Path) -> None:
    """Refuse a column that is not text throughout, but numbers with something else among them."""
    words = [cell for cell in cells if not _NUMBER.fullmatch(cell)]
    if len(words) < len(cells):
        what = f"'{words[0][:40]}' among its numbers" if words else "numbers in several notations"
        raise UserError(f"{path}: column {column + 1} has {what}. Correct that, or remove it.")


def _named(
    path: Path, table: np.ndarray, names: list[str], of_text: list[int]
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Check the header, and remove text and the blank margins that spreadsheets leave."""
    empty = np.isnan(table)
    filled_rows = np.flatnonzero(~empty.all(axis=1))
    if not len(filled_rows):
        raise UserError(f"{path} holds no numbers.")
    padded = names + [""] * (table.shape[1] - len(names))
    used = [n for n in range(table.shape[1]) if padded[n] or not empty[:, n].all()]
    # A first column without a name is the index that pandas and R write.
    unnamed = [n for n in used[1:] if not padded[n]]
    if names and (unnamed or any(names[table.shape[1] :])):
        raise UserError(
            f"{path}: the line above the numbers must name each of the {len(used)} columns, but "
            f"it is '{some(filter(None, names), 8)}'. Give the file one line of channel names."
        )
    used = [n for n in used if n not in of_text]
    return table[: filled_rows[-1] + 1, used], tuple(padded[n] for n in used) if names else ()
