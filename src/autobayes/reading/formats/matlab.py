"""MATLAB's ``.mat`` files: plain variables, and the fields of structs such as FieldTrip's."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.errors import UserError, some, unknown
from autobayes.reading.formats.arrays import as_recording
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Clock, Events, Recording
from autobayes.reading.roles import CLOCK, kind_by_name, unit_of
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, parsing

# The major version of what MATLAB calls v7.3.
_HDF5 = 2
_is_rate = re.compile(r"(?i)fs|srate|sfreq|fsample|sampl(e|ing)_?(rate|freq(uency)?)").fullmatch
_is_names = re.compile(r"(?i)(ch(an(nel)?)?_?)?(labels?|names?)|channels|clab").fullmatch
# The cells of each variable, by its dotted name. A plain array is one cell.
_Fields = dict[str, list[np.ndarray]]


def read_matlab(row: Row, options: InputOptions) -> Recording:
    """Read the one signal, or the one that ``variable`` names, with what stands beside it."""
    fields = _fields(row.file)
    name = _choose(fields, options.variable)
    parts, struct = fields.pop(name), name.rpartition(".")[0]
    beside = {
        key.rpartition(".")[2]: np.concatenate(fields[key], axis=None)
        for key in sorted(fields)
        if key.rpartition(".")[0] == struct
    }
    texts = (v for k, v in beside.items() if struct and _is_names(k) and v.dtype.kind == "U")
    names: list[str] = next(
        (as_names(v).tolist() for v in texts if len(set(v)) == len(v) in parts[0].shape), []
    )
    is_wide = parts[0].shape[:-1] == (len(names),)
    axes = options.axes or (("channel", "time") if is_wide else None)
    recording = _as_one([as_recording(row.file, part, axes) for part in parts])
    if len(names) == len(recording.channels):
        recording = recording.named(names)
    rates = {
        float(v[0])
        for k, v in beside.items()
        if _is_rate(k) and v.dtype.kind != "U" and v.size == 1 and v > 0
    }
    if len(rates) == 1 and options.uses_clocks:
        recording = replace(recording, sfreq=rates.pop())
    n_trials, _, n_times = recording.x.shape
    # These have a value for each sample, such as its label or its time.
    vectors = {key: values for key, values in beside.items() if values.size == n_trials * n_times}
    clocks = [
        Clock(k, v.astype(float), unit_of(k))
        for k, v in vectors.items()
        if kind_by_name(k) == CLOCK
    ]
    if recording.continuous:
        return replace(recording, vectors=vectors, clock=next(iter(clocks), None))
    if clocks and np.ptp(clocks[0].stamps[::n_times]) * recording.rate < 1:
        recording = replace(recording, tmin=float(clocks[0].stamps[0]))
    label = options.label if options.label in beside else "trialinfo"
    if len(beside.get(label, ())) != n_trials:
        return recording
    return replace(recording, events=Events.of(as_names(beside[label])), label_column=label)


def read_mat(path: Path) -> dict[str, np.ndarray]:
    """Return the numeric variables of a MATLAB file. A struct's are named ``struct.field``."""
    return {name: cells[0] for name, cells in _fields(path).items() if cells[0].dtype.kind != "U"}


def _fields(path: Path) -> _Fields:
    from pymatreader import read_mat as read_hdf5
    from scipy.io.matlab import loadmat, matfile_version

    with parsing(path, "a MATLAB file", "Check that it is whole, or save it again."):
        is_hdf5 = matfile_version(path, appendmat=False)[0] == _HDF5
        return dict(_entered("", read_hdf5(path) if is_hdf5 else loadmat(path, appendmat=False)))


def _entered(name: str, value: Any) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Yield the numbers and texts in a value, by their dotted names."""
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        value = dict(zip(value.dtype.names, value.item(), strict=True))
    if isinstance(value, Mapping):
        for field in (field for field in value if not field.startswith("__")):
            yield from _entered(f"{name}.{field}".removeprefix("."), value[field])
        return
    if not isinstance(value, list):
        value = list(value.flat) if (value := np.asarray(value)).dtype == object else [value]
    cells = [np.asarray(cell, object if isinstance(cell, list) else None) for cell in value]
    kinds = {cell.dtype.kind for cell in cells}
    if cells and (kinds == {"U"} or kinds <= set("biuf")):
        yield name, cells


def _choose(fields: _Fields, variable: str | None) -> str:
    arrays = {name: cells[0] for name, cells in fields.items() if cells[0].dtype.kind != "U"}
    names = [name for name in arrays if not variable or f"{name}.".startswith(f"{variable}.")]
    if variable and not names:
        raise unknown("numeric variable", variable, arrays)

    def rank(name: str) -> tuple:
        """Beside a matrix, vectors are its labels and times. What lies deeper describes it."""
        size, is_clock = arrays[name].size, kind_by_name(name.rpartition(".")[2]) == CLOCK
        return size > max(arrays[name].shape, default=1), size > 1, not is_clock, -name.count(".")

    best = max(map(rank, names), default=None)
    sizes = {name: sum(map(np.size, fields[name])) for name in names if rank(name) == best}
    # A struct also holds small tables, such as each trial's first and last sample.
    names = [name for name in sizes if "." not in name or 10 * sizes[name] >= max(sizes.values())]
    if len(names) != 1:
        raise UserError(
            f"the file must hold one numeric array, but has: {some(names) or 'none'}. Name the "
            "signal under `variable`."
        )
    return names[0]


def _as_one(parts: list[Recording]) -> Recording:
    """Cells of one length are ready-cut trials, and others are stretches of one recording."""
    first, *others = parts
    if not others:
        return first
    if not all(part.continuous and part.channels == first.channels for part in parts):
        raise UserError("each cell must hold a matrix with the same channels.")
    arrays, lengths = [part.x for part in parts], [part.x.shape[2] for part in parts]
    if np.ptp(lengths):
        return replace(first, x=np.dstack(arrays), breaks=tuple(np.cumsum(lengths)))
    return Recording.of_trials(first.path, np.vstack(arrays))
