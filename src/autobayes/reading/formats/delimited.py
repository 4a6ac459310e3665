"""Delimited text with a line per sample and a column per channel."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.errors import UserError, some
from autobayes.reading import tables
from autobayes.reading.channels import is_signal
from autobayes.reading.formats.arrays import in_order
from autobayes.reading.options import HowToRead
from autobayes.reading.recording import Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import parsing, read_text

_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+|inf)(e[+-]?\d+)?|nan|n/?a", re.IGNORECASE)


def read_delimited(row: Row, settings: HowToRead) -> Recording:
    """Read a continuous signal. Columns are told from clocks and markers by their names."""
    path = row.file
    if settings.axes not in (None, ("time", "channel")):
        raise UserError(f"{path} is text, so its columns are the channels. Remove `axes`.")
    table, names = read_columns(path)
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"{path} has two columns named '{twice[0]}'. Rename one.")
    recording = Recording.of_signal(path, in_order(table, settings.axes, path), names)
    return replace(recording, excluded={n: "no signals" for n in names if not is_signal(n)})


def read_columns(path: Path) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return a text file's columns of numbers, and their names if it has a header."""
    text = read_text(path).replace("−", "-").rstrip("\x1a")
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
    with parsing(path, "a table", "It must hold equally many cells on each line below its header."):
        frame = tables.parse_csv(body, delimiter, decimal="," if "," in "".join(numbers) else ".")
    of_text = [n for n, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf"]
    for column in of_text:
        _check_text(frame[column].dropna().astype(str).str.strip().tolist(), column, path)
    table = frame.drop(columns=of_text).reindex(columns=frame.columns).to_numpy(np.float64)
    return _named(path, table, names, of_text)


def _find_header(table: tables.Table) -> tuple[list[str], int]:
    """Return the names of the columns, if there are any, and the first row of samples."""
    rows = table.cells.tolist()
    top = int(bool(rows) and rows[0][0].lower().startswith("sep="))
    filled = (table.cells != "").sum(axis=1)
    numeric = 2 * np.array([sum(bool(_NUMBER.fullmatch(c)) for c in r) for r in rows]) >= filled
    # A title may hold numbers too, but the lines that follow it do not.
    first = next((n for n in range(top, len(rows)) if numeric[n : n + 3].all()), None)
    if first is None:
        raise UserError(
            f"{table.path} has no lines of numbers. It must hold a column per channel and a line "
            "per sample."
        )
    if first == top:
        return (rows[top], top + 1) if _numbers_the_columns(rows[top:]) else ([], top)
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
