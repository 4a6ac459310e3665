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
from autobayes.reading.text import as_names, parsing, tidy_text

# The major version of what MATLAB calls v7.3.
_HDF5 = 2
_RATE = re.compile(r"fs|srate|sfreq|fsample|sampl(e|ing)_?(rate|freq(uency)?)", re.IGNORECASE)
_CHANNELS = re.compile(r"(ch(an(nel)?)?_?)?(labels?|names?)|channels|clab", re.IGNORECASE)
_DEEPEST = 6
# Each is an array of numbers, or a cell array as a list of such arrays or of texts.
_Fields = dict[str, Any]


def read_matlab(row: Row, options: InputOptions) -> Recording:
    """Read the one signal, or the one that ``variable`` names, with what stands beside it."""
    path, fields = row.file, _fields(row.file)
    name = _choose(fields, options.variable, path)
    struct = name.rpartition(".")[0]
    beside = {
        key.removeprefix(f"{struct}."): value
        for key, value in fields.items()
        if key != name and key.rpartition(".")[0] == struct
    }
    parts = fields[name] if isinstance(fields[name], list) else [fields[name]]
    texts = (v for k, v in beside.items() if _CHANNELS.fullmatch(k) and isinstance(v, list))
    names = next((v for v in texts if struct and _names_an_axis(v, parts[0])), [])
    axes = options.axes
    if names and not axes and parts[0].ndim == 2 and parts[0].shape[0] == len(names):
        axes = ("channel", "time")
    recording = _as_one([as_recording(path, part, axes) for part in parts])
    if len(names) == len(recording.channels):
        recording = recording.named(names)
    rates = {v.item() for k, v in beside.items() if _RATE.fullmatch(k) and _is_positive(v)}
    if len(rates) == 1 and options.uses_clocks:
        recording = replace(recording, sfreq=float(rates.pop()))
    if recording.continuous:
        borders = np.cumsum([part.size // len(recording.channels) for part in parts[:-1]])
        recording = replace(recording, breaks=tuple(borders / recording.rate))
        return _with_vectors(recording, beside)
    return _with_trial_fields(recording, beside, options)


def read_mat(path: Path) -> dict[str, np.ndarray]:
    """Return the numeric variables of a MATLAB file. A struct's are named ``struct.field``."""
    return {name: value for name, value in _fields(path).items() if isinstance(value, np.ndarray)}


def _fields(path: Path) -> _Fields:
    from pymatreader import read_mat as read_hdf5
    from scipy.io.matlab import loadmat, matfile_version

    with parsing(path, "a MATLAB file", "Check that it is whole, or save it again."):
        is_hdf5 = matfile_version(path, appendmat=False)[0] == _HDF5
        return dict(_entered("", read_hdf5(path) if is_hdf5 else loadmat(path, appendmat=False)))


def _entered(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the numbers and texts in a value, by their dotted names."""
    if name.count(".") > _DEEPEST or name.startswith("__"):
        return
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        value = {field: value.flat[0][field] for field in value.dtype.names}
    if isinstance(value, Mapping):
        for field, inner in value.items():
            yield from _entered(f"{name}.{field}".removeprefix("."), inner)
    elif isinstance(value, list) or np.asarray(value).dtype.kind in "OU":
        cells = [
            np.asarray(cell, object if isinstance(cell, list) else None)
            for cell in (value if isinstance(value, list) else np.ravel(value))
        ]
        if cells and all(cell.dtype.kind == "U" and cell.size == 1 for cell in cells):
            yield name, [tidy_text(cell.item()) for cell in cells]
        elif cells and all(cell.dtype.kind in "biuf" for cell in cells):
            yield name, cells
    elif np.asarray(value).dtype.kind in "biuf":
        yield name, np.asarray(value)


def _choose(fields: _Fields, variable: str | None, path: Path) -> str:
    arrays = {
        name: value[0] if isinstance(value, list) else value
        for name, value in fields.items()
        if not (isinstance(value, list) and isinstance(value[0], str))
    }
    if variable in arrays:
        return variable
    inside = [name for name in arrays if variable is None or name.startswith(f"{variable}.")]
    if variable and not inside:
        raise UserError(f"{path}: {unknown('numeric variable', variable, arrays)}")
    names = [name for name in inside if arrays[name].size > 1]
    # Beside one matrix, vectors are its labels and times.
    matrices = [name for name in names if arrays[name].size > max(arrays[name].shape)]
    names = matrices or [n for n in names if kind_by_name(n.rpartition(".")[2]) != CLOCK] or names
    # What lies deeper describes the signal, as its electrodes' places or its history do.
    depth = min((name.count(".") for name in names), default=0)
    names = [name for name in names if name.count(".") == depth]
    if depth and names:
        # So do a struct's small tables, such as each trial's first and last sample.
        sizes = {name: sum(map(np.size, fields[name])) for name in names}
        names = [name for name in names if 10 * sizes[name] >= max(sizes.values())]
    if len(names) != 1:
        raise UserError(
            f"{path} must hold one numeric array, but has: {some(names) or 'none'}. Name the "
            "signal under `variable`."
        )
    return names[0]


def _names_an_axis(names: list[Any], array: np.ndarray) -> bool:
    return isinstance(names[0], str) and len(set(names)) == len(names) in array.shape and all(names)


def _is_positive(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.size == 1 and 0 < value.item() < np.inf


def _as_one(parts: list[Recording]) -> Recording:
    """Cells of one length are ready-cut trials, and others are stretches of one recording."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if not all(part.continuous and part.channels == first.channels for part in parts):
        raise UserError(f"{first.path}: each cell must hold a matrix with the same channels.")
    arrays = [part.x for part in parts]
    if len(set(map(np.shape, arrays))) > 1:
        return replace(first, x=np.concatenate(arrays, axis=2))
    return Recording.of_trials(first.path, np.concatenate(arrays))


def _with_vectors(recording: Recording, beside: _Fields) -> Recording:
    """Keep the fields with a value for each sample: its label, or its time."""
    cells = {k: v[0] for k, v in beside.items() if isinstance(v, list) and len(v) == 1}
    vectors = {
        name: values.ravel()
        for name, values in sorted((beside | cells).items())
        if isinstance(values, np.ndarray) and values.ndim
        if values.size == max(values.shape) == recording.x.shape[2]
    }
    name = next((name for name in vectors if kind_by_name(name) == CLOCK), None)
    clock = Clock(name, vectors[name].astype(float), unit_of(name)) if name else None
    return replace(recording, vectors=vectors, clock=clock)


def _with_trial_fields(recording: Recording, beside: _Fields, options: InputOptions) -> Recording:
    """Take ready-cut trials' start from their times, and their labels from a field."""
    times = beside.get("time")
    if isinstance(times, list) and isinstance(times[0], np.ndarray):
        starts = np.array([cell.flat[0] for cell in times])
        if np.ptp(starts) * recording.rate < 1:
            recording = replace(recording, tmin=float(starts[0]))
    name = options.label if options.label in beside else "trialinfo"
    labels = np.array(beside.get(name, []), dtype=object)
    if labels.size != len(recording.x):
        return recording
    return replace(recording, events=Events.of(as_names(labels.ravel())), label_column=name)
