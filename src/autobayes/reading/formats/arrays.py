"""Numeric arrays in ``.npy`` and ``.npz`` files. Nothing is unpickled."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from autobayes.config.data import Axes
from autobayes.errors import UserError, some
from autobayes.reading.channels import lacking
from autobayes.reading.columns import column_named, nuisance_columns, role_column
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, parsing, plain


def read_npy(row: Row, options: InputOptions) -> Recording:
    """Read an array of time × channels, or of trials × channels × time."""
    return as_recording(row.file, load_npy(row.file), options.axes)


def load_npy(path: Path) -> np.ndarray:
    """Return the numbers of a ``.npy`` file."""
    with parsing(path, "a NumPy array", "Save one with numpy.save."), path.open("rb") as stream:
        return _numeric(np.lib.format.read_array(stream))


def as_recording(path: Path, array: np.ndarray, axes: Axes | None) -> Recording:
    """Wrap a continuous signal or ready-cut trials, whose channels have no names."""
    x = in_order(_numeric(array).astype(float), axes)
    return (Recording.of_signal if x.ndim == 2 else Recording.of_trials)(path, x, ())


def in_order(array: np.ndarray, axes: Axes | None) -> np.ndarray:
    """Return an array with channels and time as its last axes."""
    array = array[:, None] if array.ndim == 1 else array
    order = axes or (("time", "channel") if array.ndim == 2 else ("trial", "channel", "time"))
    if len(order) == array.ndim:
        x = array.transpose([order.index(a) for a in ("trial", "channel", "time") if a in order])
        if axes or x.shape[-2] <= x.shape[-1]:
            return x
    raise UserError(
        f"the file has shape {array.shape}, which does not look like {' × '.join(order)}. Give the "
        "order of its axes under `axes`, such as [channel, time]."
    )


def read_npz(row: Row, options: InputOptions) -> Recording:
    """Read ``x``, ``y`` and ``subject``, and ``sfreq`` and ``channels`` if they are there."""
    fix = (
        "Save it with numpy.savez: text with .astype(str), and trials of one length as numbers. "
        "Python objects are not loaded, since that could run code."
    )
    with parsing(row.file, "an .npz file", fix), row.file.open("rb") as stream:
        return _from_arrays(row, np.lib.npyio.NpzFile(stream), options)


def _numeric(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "biuf" or not array.size:
        raise UserError("the file holds no real numbers. Save the signal as a plain numeric array.")
    return array


def _from_arrays(row: Row, arrays: Mapping[str, np.ndarray], options: InputOptions) -> Recording:
    needed = "" if row.subject else "array"
    label = role_column(arrays, "label", options, needed) or column_named(arrays, "y")
    nuisances = nuisance_columns(arrays, options, label, needed)
    trials, channels, rate = (column_named(arrays, key) for key in ("x", "channels", "sfreq"))
    if not trials:
        raise UserError(
            f"the file has no array `x`, only: {some(arrays)}. Save the trials with "
            "numpy.savez(file, x=...)."
        )
    x = _numeric(arrays[trials])
    if x.ndim not in (2, 3):
        raise UserError(
            f"x has shape {x.shape}. It must hold trials × features, or trials × channels × time."
        )
    # A model may remember the axes of continuous arrays.
    if options.axes and ("trial" in options.axes or options.required):
        x = in_order(x, options.axes)

    def vector(key: str, each: str = "trial") -> np.ndarray:
        values, count = arrays[key].squeeze(), x.shape[each == "channel"]
        if values.shape not in ((), (count,)):
            raise UserError(
                f"{key} has shape {values.shape}, but x, of shape {x.shape}, has {count} "
                f"{each}s. Give one value per {each}."
            )
        return np.broadcast_to(values, count)

    columns, roles = {}, (label, *nuisances.values())
    for key in lacking(list(arrays), ["x", "channels", "sfreq"]):
        # An array of another shape, or of Python objects, is no fault unless it is needed.
        with suppress(*[] if key in (*roles, "order") else [ValueError]):
            is_number = (values := vector(key)).dtype.kind in "iuf" and key not in roles
            columns[key] = values.astype(float) if is_number else as_names(values)
    names = as_names(vector(channels, "channel")).tolist() if channels else []
    if "" in names or len(set(map(plain, names))) < len(names):
        raise UserError(f"{channels} has a blank or repeated name. Give each its own.")
    sfreq = float(arrays[rate].item()) if rate and x.ndim > 2 else None
    if sfreq is not None and not 0 < sfreq < np.inf:
        raise UserError(f"{rate} must be one positive number, the sampling rate in Hz.")
    # Floats pass as they are, and whole numbers get a type that holds them.
    x = x.astype(np.promote_types(x.dtype, np.float32), copy=False)
    return Recording.of_trials(row.file, x, names, sfreq=sfreq).with_columns(
        columns, label, nuisances
    )
