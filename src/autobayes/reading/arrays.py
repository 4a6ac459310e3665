"""Reads numeric arrays from ``.mat``, ``.npy`` and delimited text files."""

import io
import re
import zlib
from pathlib import Path

import numpy as np

from autobayes.errors import UserError, some, unknown
from autobayes.reading.tables import find_delimiter, read_text, split_rows, unclear_number

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
ARRAY_SUFFIXES = (".mat", ".npy", *TEXT_SUFFIXES)
_LINES_SAMPLED = 200
_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+|inf)(e[+-]?\d+)?|nan|n/?a", re.IGNORECASE)
_Row = tuple[int, list[str]]


def read_array(path: Path, variable: str | None) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return a file's array, and the names of its columns if it has any."""
    suffix = path.suffix.lower()
    if suffix in TEXT_SUFFIXES:
        return read_columns(path)
    array = _choose(read_mat(path), variable, path) if suffix == ".mat" else _read_npy(path)
    if array.dtype.kind not in "biuf" or not array.size:
        raise UserError(f"{path} holds no real numbers. Save the signal as a plain numeric array.")
    return array.astype(np.float64), ()


def crop(
    x: np.ndarray, sfreq: float, tmin: float, window: tuple[float, float], path: Path
) -> np.ndarray:
    """Return a window of trials whose first sample lies at ``tmin``."""
    first = round((window[0] - tmin) * sfreq)
    last = first + round((window[1] - window[0]) * sfreq)
    if not 0 <= first < last <= x.shape[2]:
        raise UserError(
            f"The trials in {path} span {tmin:g} to {tmin + x.shape[2] / sfreq:g} s. "
            "Set a `window` inside that, or none."
        )
    return x[:, :, first:last]


def read_mat(path: Path) -> dict[str, np.ndarray]:
    """Return the numeric variables of a MATLAB file."""
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        content = loadmat(path, appendmat=False)
    except NotImplementedError:
        raise UserError(
            f"{path} is in MATLAB's v7.3 format. Save it again with save(..., '-v7')."
        ) from None
    except (MatReadError, ValueError, OSError, IndexError, TypeError, zlib.error) as error:
        raise UserError(
            f"{path} cannot be read as a MATLAB file ({error}). Copy or save it again."
        ) from None
    arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
    return {name: array for name, array in arrays.items() if array.dtype.kind in "biuf"}


def read_columns(path: Path) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return a text file's columns of numbers, and their names if it has a header."""
    import pandas as pd

    text = read_text(path).replace("−", "-").rstrip("\x1a")
    opening = "\n".join(text.split("\n", _LINES_SAMPLED)[:_LINES_SAMPLED])
    delimiter = find_delimiter(opening)
    if delimiter not in opening:
        delimiter = " "
    names, rows = _split_off_header(split_rows(opening, delimiter, path).rows, path)
    sampled = [cell for _, cells in rows for cell in cells if _NUMBER.fullmatch(cell)]
    if (unclear := unclear_number(sampled, delimiter)) is not None:
        raise UserError(
            f"{path}: in '{unclear}', the mark could stand for decimals or for thousands. Use one "
            "decimal mark, and no grouping."
        )
    try:
        frame = pd.read_csv(
            io.BytesIO(text.split("\n", rows[0][0] - 1)[-1].encode()),
            sep=r"\s+" if delimiter == " " else delimiter,
            decimal="," if any("," in cell for cell in sampled) else ".",
            header=None,
            skipinitialspace=True,
            low_memory=False,
        )
    except ValueError as error:
        raise UserError(
            f"{path} must hold equally many cells on each line below its header "
            f"({str(error).strip()}). Remove the rest."
        ) from None
    of_text = [n for n, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf"]
    for column in of_text:
        _check_text(frame.iloc[:, column].dropna().astype(str).str.strip().tolist(), column, path)
    table = frame.drop(columns=of_text).reindex(columns=frame.columns).to_numpy(np.float64)
    return _named(path, table, names, of_text)


def _split_off_header(rows: list[_Row], path: Path) -> tuple[list[str], list[_Row]]:
    """Return the names of the columns, if there are any, and the rows of samples."""
    rows = [row for row in rows if not row[1][0].lower().startswith("sep=")]
    numeric = [
        2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= sum(map(bool, cells))
        for _, cells in rows
    ]
    # A title may hold numbers too, but the lines that follow it do not.
    first = next((n for n in range(len(rows)) if all(numeric[n : n + 3])), None)
    if first is None:
        raise UserError(
            f"{path} has no lines of numbers. It must hold a column per channel and a line per "
            "sample."
        )
    if first == 0:
        return (rows[0][1], rows[1:]) if _numbers_the_columns(rows) else ([], rows)
    line, names = rows[first - 1]
    above = dict(rows).get(line - 1, [])
    if sum(map(bool, above)) >= sum(map(bool, names)):
        raise UserError(
            f"{path}: lines {line - 1} and {line} could each be the header. Keep one line of "
            "channel names, and put an empty line under any title."
        )
    return names, rows[first:]


def _numbers_the_columns(rows: list[_Row]) -> bool:
    """Tell the header 0, 1, 2... that pandas writes, above samples that are not whole numbers."""
    names = [cell for cell in rows[0][1] if cell]
    counts = len(names) > 1 and names == [str(n) for n in range(len(names))]
    return counts and any("." in cell or "," in cell for _, cells in rows[1:] for cell in cells)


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


def _choose(variables: dict[str, np.ndarray], variable: str | None, path: Path) -> np.ndarray:
    if variable is not None:
        if variable not in variables:
            raise UserError(f"{path}: {unknown('numeric variable', variable, variables)}")
        return variables[variable]
    arrays = [name for name, array in variables.items() if array.size > 1]
    if len(arrays) != 1:
        raise UserError(
            f"{path} must hold one numeric array outside any struct, but has: "
            f"{some(arrays) or 'none'}. Name the signal under `variable`."
        )
    return variables[arrays[0]]


def _read_npy(path: Path) -> np.ndarray:
    try:
        with path.open("rb") as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)
    except (OSError, ValueError, EOFError, MemoryError) as error:
        raise UserError(
            f"{path} cannot be read as a NumPy array ({error}). Save one numeric array with "
            "numpy.save."
        ) from None
