"""Numeric arrays in ``.npy``, ``.npz`` and ``.mat`` files. Nothing is unpickled."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.config.data import Axes
from autobayes.errors import UserError, some, unknown
from autobayes.reading.channels import numbered
from autobayes.reading.columns import column_named, nuisance_columns, role_column
from autobayes.reading.options import HowToRead, InputSpec
from autobayes.reading.recording import Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, parsing, plain, tidy_text

_Arrays = Mapping[str, np.ndarray]
# The major version of what MATLAB calls v7.3.
_HDF5 = 2


def read_array(row: Row, settings: HowToRead) -> Recording:
    """Read a ``.npy`` or ``.mat`` file of time × channels, or of trials × channels × time."""
    path, variables = row.file, {}
    if path.suffix.lower() == ".mat":
        variables = read_mat(path)
        array = _choose(variables, settings.variable, path)
    else:
        fix = "Save one numeric array with numpy.save."
        with parsing(path, "a NumPy array", fix), path.open("rb") as stream:
            array = np.lib.format.read_array(stream, allow_pickle=False)
    if array.dtype.kind not in "biuf" or not array.size:
        raise UserError(f"{path} holds no real numbers. Save the signal as a plain numeric array.")
    if isinstance(settings, InputSpec) and settings.kind == "table":
        x = np.atleast_2d(array.astype(np.float64))
    else:
        x = in_order(array.astype(np.float64), settings.axes, path)
        if x.ndim == 2:
            vectors = {
                name: values.ravel()
                for name, values in variables.items()
                if values is not array and values.size == max(values.shape) == x.shape[1]
            }
            return replace(Recording.of_signal(path, x, ()), vectors=vectors)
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


def read_mat(path: Path) -> dict[str, np.ndarray]:
    """Return the numeric variables of a MATLAB file."""
    from pymatreader import read_mat as read_hdf5
    from scipy.io.matlab import loadmat, matfile_version

    with parsing(path, "a MATLAB file", "Check that it is whole, or save it again."):
        is_hdf5 = matfile_version(path, appendmat=False)[0] == _HDF5
        content = read_hdf5(path) if is_hdf5 else loadmat(path, appendmat=False)
    arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
    return {name: array for name, array in arrays.items() if array.dtype.kind in "biuf"}


def read_npz(row: Row, settings: HowToRead) -> Recording:
    """Read ``x``, ``y`` and ``subject``, and ``sfreq`` and ``channels`` if they are there."""
    fix = (
        "Save it with numpy.savez: text with .astype(str), and trials of one length as numbers. "
        "Python objects are not loaded, since that could run code."
    )
    with parsing(row.file, "an .npz file", fix), row.file.open("rb") as stream:
        return _from_arrays(row, np.lib.npyio.NpzFile(stream, allow_pickle=False), settings)


def _choose(variables: _Arrays, variable: str | None, path: Path) -> np.ndarray:
    if variable is not None:
        if variable not in variables:
            raise UserError(f"{path}: {unknown('numeric variable', variable, variables)}")
        return variables[variable]
    arrays = [name for name, array in variables.items() if array.size > 1]
    # Beside one matrix, vectors are its labels and times.
    arrays = [
        name for name in arrays if variables[name].size > max(variables[name].shape)
    ] or arrays
    if len(arrays) != 1:
        raise UserError(
            f"{path} must hold one numeric array outside any struct, but has: "
            f"{some(arrays) or 'none'}. Name the signal under `variable`."
        )
    return variables[arrays[0]]


def _from_arrays(row: Row, arrays: _Arrays, settings: HowToRead) -> Recording:
    path, keys, needed = row.file, list(arrays), None if row.subject else "array"
    label = role_column(keys, "label", settings, path, needed) or column_named(keys, "y")
    subject = role_column(keys, "subject", settings, path, needed)
    nuisances = {"subject": subject} | nuisance_columns(keys, settings, label, path)
    x = _trials(path, arrays, settings)

    def names(key: str | None) -> np.ndarray:
        return np.full(len(x), "") if key is None else as_names(_vector(path, arrays, key, x, 0))

    return Recording(
        path=path,
        x=x,
        channels=_channels(path, arrays, x),
        events=Events.of(names(label)).with_nuisances({n: names(k) for n, k in nuisances.items()}),
        sfreq=_rate(path, arrays) if x.ndim == 3 else None,
        label_column=label,
        subject_column=subject,
    )


def _trials(path: Path, arrays: _Arrays, settings: HowToRead) -> np.ndarray:
    if (key := column_named(list(arrays), "x")) is None:
        raise UserError(
            f"{path} has no array `x`, only: {some(arrays) or 'nothing'}. Save the trials with "
            "numpy.savez(file, x=...)."
        )
    x, axes = np.asarray(arrays[key]), settings.axes
    if x.dtype.kind not in "biuf" or x.ndim not in (2, 3) or not x.size:
        raise UserError(
            f"{path}: x has shape {x.shape} and type {x.dtype}. It must hold real numbers, as "
            "trials × features or trials × channels × time."
        )
    # A model may remember the axes of continuous arrays.
    if axes and ("trial" in axes or not isinstance(settings, InputSpec)):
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
