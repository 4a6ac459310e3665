"""Numeric arrays in ``.npy`` and ``.npz`` files. Nothing is unpickled."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.config.data import Axes
from autobayes.errors import UserError, some
from autobayes.reading.channels import numbered
from autobayes.reading.columns import column_named, nuisance_columns, role_column
from autobayes.reading.options import InputOptions
from autobayes.reading.order import ORDER_COLUMNS, with_order
from autobayes.reading.recording import Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, parsing, plain, tidy_text

_Arrays = Mapping[str, np.ndarray]


def read_npy(row: Row, options: InputOptions) -> Recording:
    """Read an array of time × channels, or of trials × channels × time."""
    return as_recording(row.file, load_npy(row.file), options.axes)


def load_npy(path: Path) -> np.ndarray:
    """Return the numbers of a ``.npy`` file."""
    fix = "Save one numeric array with numpy.save."
    with parsing(path, "a NumPy array", fix), path.open("rb") as stream:
        array = np.lib.format.read_array(stream, allow_pickle=False)
    check_numeric(array, path)
    return array


def check_numeric(array: np.ndarray, path: Path) -> None:
    """Refuse an array that is empty, or of anything but real numbers."""
    if array.dtype.kind not in "biuf" or not array.size:
        raise UserError(f"{path} holds no real numbers. Save the signal as a plain numeric array.")


def as_recording(path: Path, array: np.ndarray, axes: Axes | None) -> Recording:
    """Wrap a continuous signal or ready-cut trials, whose channels have no names."""
    x = in_order(array.astype(np.float64), axes, path)
    if x.ndim == 2:
        return Recording.of_signal(path, x, ())
    return Recording(path, x, numbered(x.shape[1]), Events.of([""] * len(x)))


def in_order(array: np.ndarray, axes: Axes | None, path: Path) -> np.ndarray:
    """Return an array with channels and time as its last axes."""
    array = array[:, None] if array.ndim == 1 else array
    order = axes or (("time", "channel") if array.ndim == 2 else ("trial", "channel", "time"))
    size = dict(zip(order, array.shape, strict=False))
    if len(order) != array.ndim or (not axes and size["channel"] > size["time"]):
        raise UserError(
            f"{path} has shape {array.shape}, which does not look like {' × '.join(order)}. "
            "Give the order of its axes under `axes`, such as [channel, time]."
        )
    return array.transpose([order.index(a) for a in ("trial", "channel", "time") if a in order])


def read_npz(row: Row, options: InputOptions) -> Recording:
    """Read ``x``, ``y`` and ``subject``, and ``sfreq`` and ``channels`` if they are there."""
    fix = (
        "Save it with numpy.savez: text with .astype(str), and trials of one length as numbers. "
        "Python objects are not loaded, since that could run code."
    )
    with parsing(row.file, "an .npz file", fix), row.file.open("rb") as stream:
        return _from_arrays(row, np.lib.npyio.NpzFile(stream, allow_pickle=False), options)


def _from_arrays(row: Row, arrays: _Arrays, options: InputOptions) -> Recording:
    path, keys, needed = row.file, list(arrays), None if row.subject else "array"
    label = role_column(keys, "label", options, path, needed) or column_named(keys, "y")
    subject = role_column(keys, "subject", options, path, needed)
    nuisances = {"subject": subject} | nuisance_columns(keys, options, label, path)
    x = _trials(path, arrays, options)

    def names(key: str | None) -> np.ndarray:
        return np.full(len(x), "") if key is None else as_names(_vector(path, arrays, key, x, 0))

    recording = Recording(
        path=path,
        x=x,
        channels=_channels(path, arrays, x),
        events=Events.of(names(label)).with_nuisances({n: names(k) for n, k in nuisances.items()}),
        sfreq=_rate(path, arrays) if x.ndim == 3 else None,
        label_column=label,
        subject_column=subject,
    )
    used = (column_named(keys, "x"), column_named(keys, "channels"), label, *nuisances.values())
    others = {}
    for key in keys if options.required else ():
        # An array of Python objects is not loaded, and is no fault unless it is needed.
        with suppress(ValueError):
            if key not in used and (values := arrays[key]).shape == (len(x),):
                others[key] = as_names(values)
    recording = replace(recording, events=recording.events.with_columns(others))
    named = {name: column_named(keys, name) for name in ORDER_COLUMNS if options.required}
    order = {name: np.asarray(arrays[key]) for name, key in named.items() if key and key != label}
    # Only `order` is sure to be meant so.
    order = {n: v for n, v in order.items() if v.size == len(x) or n == "order"}
    return with_order(recording, {n: _vector(path, order, n, x, 0) for n in order})


def _trials(path: Path, arrays: _Arrays, options: InputOptions) -> np.ndarray:
    if (key := column_named(list(arrays), "x")) is None:
        raise UserError(
            f"{path} has no array `x`, only: {some(arrays) or 'nothing'}. Save the trials with "
            "numpy.savez(file, x=...)."
        )
    x, axes = np.asarray(arrays[key]), options.axes
    if x.dtype.kind not in "biuf" or x.ndim not in (2, 3) or not x.size:
        raise UserError(
            f"{path}: x has shape {x.shape} and type {x.dtype}. It must hold real numbers, as "
            "trials × features or trials × channels × time."
        )
    # A model may remember the axes of continuous arrays.
    if axes and ("trial" in axes or options.required):
        x = in_order(x, axes, path)
    return x if x.dtype in (np.float32, np.float64) else x.astype(np.float32)


def _vector(path: Path, arrays: _Arrays, key: str, x: np.ndarray, axis: int) -> np.ndarray:
    """Return an array that must have one value per trial, or per channel."""
    values = np.asarray(arrays[key])
    if not values.ndim and not axis:
        return np.full(len(x), values)
    if values.size != x.shape[axis] or values.squeeze().ndim > 1:
        each = "channel" if axis else "trial"
        raise UserError(
            f"{path}: {key} has shape {values.shape}, but x, of shape {x.shape}, has "
            f"{x.shape[axis]} {each}s. Give one value per {each}."
        )
    return values.ravel()


def _channels(path: Path, arrays: _Arrays, x: np.ndarray) -> tuple[str, ...]:
    if (key := column_named(list(arrays), "channels")) is None:
        return numbered(x.shape[1])
    values = _vector(path, arrays, key, x, 1)
    # A channel may be called NA.
    names = values.tolist() if values.dtype.kind == "U" else as_names(values).tolist()
    channels = tuple(map(tidy_text, names))
    if "" in channels or len(set(map(plain, channels))) < len(channels):
        raise UserError(f"{path}: {key} has a blank or repeated name. Give each its own.")
    return channels


def _rate(path: Path, arrays: _Arrays) -> float | None:
    if (key := column_named(list(arrays), "sfreq")) is None:
        return None
    rate = np.asarray(arrays[key])
    if rate.size != 1 or rate.dtype.kind not in "iuf" or not 0 < rate.item() < np.inf:
        raise UserError(f"{path}: {key} must be one positive number, the sampling rate in Hz.")
    return float(rate.item())
