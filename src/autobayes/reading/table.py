"""Reads a table with a row per trial."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from autobayes.errors import UserError, some
from autobayes.reading.batch import Batch
from autobayes.reading.channels import find_channels, lacking
from autobayes.reading.columns import holds_numbers, is_bookkeeping, read_numbers, why_useless
from autobayes.reading.limits import LARGEST_TABLE_BYTES
from autobayes.reading.names import (
    as_names,
    find_column,
    is_obvious,
    needed_column,
    optional_column,
)
from autobayes.reading.nuisances import nuisance_columns
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.tables import Rows, Table, plain, read_rows, under_header

_ROWS_SEARCHED = 50
_FEWEST_SUMMED = 3


def open_table(path: Path, expected: Collection[str | None]) -> Table:
    """Read the rows under the line that names the most of the columns that one would expect."""
    content = read_rows(path, LARGEST_TABLE_BYTES, "too large for a table. Save it as .npz.")
    if not content.rows:
        raise UserError(f"{path} is empty. It needs a header, and a row per trial.")
    position = find_header(content, expected)
    header = [plain(cell) for cell in content.rows[position][1]]
    table = under_header(path, content, position, header)
    if not table.lines:
        raise UserError(f"{path} has no rows under its header. Add one per trial.")
    return table


def find_header(content: Rows, expected: Collection[str | None]) -> int:
    """Return the position of the header, which may stand under a title."""
    wanted = {plain(name) for name in expected if name}

    def likeness(position: int) -> tuple[int, int]:
        names = set(map(plain, content.rows[position][1]))
        known = sum(
            name in wanted or is_obvious(name, "label") or is_obvious(name, "subject")
            for name in names
        )
        return known, sum(not holds_numbers([name]) for name in names)

    return max(range(min(len(content.rows), _ROWS_SEARCHED)), key=likeness)


def columns_of(table: Table) -> list[str]:
    """Return the columns' names as the file spells them."""
    return [" ".join(name.split()) for name in table.header if name]


def training_rows(table: Table, options: InputOptions) -> Batch:
    """Find the labels, subjects and measurements, and say which columns are left out."""
    path, columns = table.path, columns_of(table)
    ignored = [find_column(columns, name, path, "ignore") for name in options.ignore]
    offered = [name for name in columns if name not in ignored]
    label = needed_column(offered, "label", options.label, path)
    subject = needed_column(offered, "subject", options.subject, path)
    if label == subject:
        raise UserError(f"{path}: '{label}' cannot be both label and subject. Name two columns.")
    extra = nuisance_columns(columns, options.nuisances, label, path)
    labels, subjects = _names(table, label), _names(table, subject)
    others = [name for name in offered if name not in (label, subject, *extra.values())]
    left_out = dict.fromkeys(ignored, "under `ignore`")
    if options.channels is None:
        features, useless = _measurements(table, others, labels, subjects)
    else:
        chosen = [others[n] for n in find_channels(options.channels, others, str(path))]
        features = {name: read_numbers(table, name) for name in chosen}
        useless = {name: "not under `channels`" for name in others if name not in features}
    left_out |= useless
    last_named = max(n for n, name in enumerate(table.header) if name)
    unnamed = [n + 1 for n, name in enumerate(table.header[:last_named]) if not name]
    left_out |= {f"column {n}": "no name" for n in unnamed}
    notes = _left_out_notes(left_out)
    if not features:
        raise UserError(
            f"{path} has no column of measurements. {' '.join(notes)} Name those to use under "
            "`channels`."
        )
    return Batch(
        path=path,
        x=np.column_stack(list(features.values())),
        labels=labels,
        nuisances={"subject": subjects} | {name: _names(table, c) for name, c in extra.items()},
        channels=tuple(features),
        label_column=label,
        subject_column=subject,
        notes=notes,
    )


def new_rows(path: Path, spec: InputSpec) -> Batch:
    """Read the columns that a model was fitted on."""
    table = open_table(path, [*(spec.channels or ()), spec.label, spec.subject])
    columns = columns_of(table)
    spare = lacking(columns, spec.channels or ())
    label = optional_column(spare, "label", spec.label)
    subject = optional_column(spare, "subject", spec.subject)
    if spec.channels is None:
        chosen = [n for n in lacking(columns, spec.nuisances) if n not in (label, subject)]
        if all(holds_numbers([name]) for name in chosen):
            _check_numbered(chosen, path)
    else:
        check_present(spec.channels, columns, path, "columns")
        chosen = [columns[n] for n in find_channels(spec.channels, columns, str(path))]
    if not chosen:
        raise UserError(f"{path} has no column of measurements. Add the model's {spec.shape[0]}.")
    return Batch(
        path=path,
        x=np.column_stack([read_numbers(table, name) for name in chosen]),
        labels=_names(table, label),
        nuisances={"subject": _names(table, subject)},
        channels=spec.channels or tuple(chosen),
    )


def total_row(batch: Batch) -> np.ndarray:
    """Mask a last row that has no label, and is the sum of those above in each of its columns."""
    above, last = np.nan_to_num(batch.x[:-1], posinf=0, neginf=0), batch.x[-1]
    # In one column, or among rows of zeros, a real trial could be such a sum by chance.
    telling = len(last) > 1 and above.any(axis=1).sum() >= _FEWEST_SUMMED and last.any()
    mask = np.zeros(len(batch.x), dtype=bool)
    mask[-1] = telling and not batch.labels[-1] and np.allclose(above.sum(axis=0), last, 1e-4, 0)
    return mask


def check_present(wanted: Sequence[str], present: Sequence[str], path: Path, what: str) -> None:
    """Name all of a model's channels or columns that a file lacks."""
    if missing := lacking(wanted, present):
        spare = lacking(present, wanted)
        instead = f" It has these instead: {some(spare, 8)[:300]}." if spare else ""
        raise UserError(
            f"{path} lacks {len(missing)} of the model's {len(wanted)} {what}: {some(missing)}."
            f"{instead} Add or rename them, or fit a model without them."
        )


def _check_numbered(header: Sequence[str], path: Path) -> None:
    """Refuse a first line of values, which would be lost as a header."""
    if not any(list(header) == [str(n + first) for n in range(len(header))] for first in (0, 1)):
        raise UserError(f"{path} starts with numbers. Put a line of column names above them.")


def _names(table: Table, column: str | None) -> np.ndarray:
    return as_names(table.texts(plain(column or "")))


def _measurements(
    table: Table, columns: Sequence[str], labels: np.ndarray, subjects: np.ndarray
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Return the columns to learn from, and the reason against each other one."""
    features, left_out = {}, {}
    for name in columns:
        if not holds_numbers(table.texts(plain(name))):
            left_out[name] = "text"
        elif is_bookkeeping(name) or is_obvious(name, "subject"):
            left_out[name] = "named like an id, a time or a label, which would leak"
        else:
            values = read_numbers(table, name)
            if reason := why_useless(values, labels, subjects):
                left_out[name] = reason
            else:
                features[name] = values
    return features, left_out


def _left_out_notes(left_out: dict[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Columns left out ({reason}): {some(names)}." for reason, names in by_reason.items()]
