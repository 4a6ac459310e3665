"""Reads trials from NumPy's ``.npz`` files, without unpickling anything."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.config.data import Axes
from autobayes.datasets.archives import ZIP_ERRORS
from autobayes.errors import UserError, some
from autobayes.reading.batch import Batch
from autobayes.reading.limits import LARGEST_ARRAY_BYTES, check_file_size
from autobayes.reading.names import as_names, needed_column, optional_column
from autobayes.reading.nuisances import nuisance_columns
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.tables import plain, tidy_text

_Arrays = Mapping[str, np.ndarray]


def training_arrays(path: Path, options: InputOptions) -> Batch:
    """Read ``x``, ``y`` and ``subject``, and ``sfreq`` and ``channels`` if they are there."""
    with _opened(path) as arrays:
        keys = list(arrays)
        label = needed_column(keys, "label", options.label, path, "array")
        subject = needed_column(keys, "subject", options.subject, path, "array")
        extra = nuisance_columns(keys, options.nuisances, label, path)
        batch = _batch(path, arrays, label, {"subject": subject} | extra, options.axes)
    if batch.sfreq and options.recorded_sfreq not in (None, batch.sfreq):
        raise UserError(
            f"{path} says that it is sampled at {batch.sfreq:g} Hz, and `recorded_sfreq` says "
            f"{options.recorded_sfreq:g}. Remove the one that is wrong."
        )
    return replace(batch, sfreq=batch.sfreq or options.recorded_sfreq)


def new_arrays(path: Path, spec: InputSpec) -> Batch:
    """Read ``x``, and whatever else is there."""
    with _opened(path) as arrays:
        keys = list(arrays)
        label = optional_column(keys, "label", spec.label) or _key(arrays, "y")
        subject = optional_column(keys, "subject", spec.subject)
        axes = spec.axes if spec.axes and "trial" in spec.axes else None
        return _batch(path, arrays, label, {"subject": subject}, axes)


@contextmanager
def _opened(path: Path) -> Iterator[_Arrays]:
    check_file_size(path, LARGEST_ARRAY_BYTES, "too large to read. Use fewer trials, or float32.")
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as arrays:
            yield arrays
    except UserError:
        raise
    except (OSError, ValueError, MemoryError, *ZIP_ERRORS) as error:
        if "allow_pickle" in str(error):
            raise UserError(
                f"{path} holds Python objects, and loading those could run code. Save text with "
                ".astype(str), and trials of one length as numbers."
            ) from None
        raise UserError(
            f"{path} cannot be read as an .npz file ({error}). Save it again with numpy.savez."
        ) from None


def _key(arrays: _Arrays, name: str) -> str | None:
    return name if name in arrays else next((key for key in arrays if plain(key) == name), None)


def _batch(
    path: Path,
    arrays: _Arrays,
    label: str | None,
    nuisances: Mapping[str, str | None],
    axes: Axes | None,
) -> Batch:
    x = _signals(path, arrays, axes)

    def names(key: str | None) -> np.ndarray:
        return np.full(len(x), "") if key is None else as_names(_list(path, arrays, key, x, 0))

    return Batch(
        path=path,
        x=x,
        labels=names(label),
        nuisances={name: names(key) for name, key in nuisances.items()},
        channels=_channels(path, arrays, x),
        sfreq=_rate(path, arrays) if x.ndim == 3 else None,
        label_column=label,
        subject_column=nuisances["subject"],
    )


def _signals(path: Path, arrays: _Arrays, axes: Axes | None) -> np.ndarray:
    if (key := _key(arrays, "x")) is None:
        raise UserError(
            f"{path} has no array `x`, only: {some(arrays) or 'nothing'}. Save the trials with "
            "numpy.savez(file, x=...)."
        )
    x = np.asarray(arrays[key])
    if x.dtype.kind not in "biuf" or x.ndim not in (2, 3) or not x.size:
        raise UserError(
            f"{path}: x has shape {x.shape} and type {x.dtype}. It must hold real numbers, as "
            "trials × features or trials × channels × time."
        )
    if axes is not None:
        if not len(axes) == x.ndim == 3:
            raise UserError(
                f"{path}: x has shape {x.shape}, which is not {' × '.join(axes)}. In an .npz "
                "file, `axes` orders trial, channel and time."
            )
        x = x.transpose([axes.index(axis) for axis in ("trial", "channel", "time")])
    return x if x.dtype in (np.float32, np.float64) else x.astype(np.float32)


def _list(path: Path, arrays: _Arrays, key: str, x: np.ndarray, axis: int) -> np.ndarray:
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


def _channels(path: Path, arrays: _Arrays, x: np.ndarray) -> tuple[str, ...] | None:
    if (key := _key(arrays, "channels")) is None:
        return None
    values = _list(path, arrays, key, x, 1)
    # A channel may be called NA.
    names = values.tolist() if values.dtype.kind == "U" else as_names(values).tolist()
    channels = tuple(map(tidy_text, names))
    if "" in channels or len(set(map(plain, channels))) < len(channels):
        raise UserError(f"{path}: {key} has a blank or repeated name. Give each its own.")
    return channels


def _rate(path: Path, arrays: _Arrays) -> float | None:
    if (key := _key(arrays, "sfreq")) is None:
        return None
    rate = np.asarray(arrays[key])
    if rate.size != 1 or rate.dtype.kind not in "iuf" or not 0 < rate.item() < np.inf:
        raise UserError(f"{path}: {key} must be one positive number, the sampling rate in Hz.")
    return float(rate.item())
