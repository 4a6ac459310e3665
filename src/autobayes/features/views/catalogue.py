"""Which views there are, which of them suit a shape of trial, and their stored form.

A view reads no label and no other trial, so one copy serves every fold and model. The logarithm
of a flat channel is ``-inf``: read views through a ``ViewScaler``, whose floor lifts it.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from autobayes.config.views import VIEWS
from autobayes.data.trials import Trials
from autobayes.features.views import spectral, temporal
from autobayes.features.views.channels import evenly
from autobayes.files import read_json, readable, write_json, write_npy

FORMAT_VERSION = 1
_MOST_CHANNELS = 256
_MOST_COLUMNS = 4096
_SHORTEST_FOR_PEAKS = 0.5
# Small enough for a chunk's intermediate arrays to stay in the processor's cache.
_CHUNK_VALUES = 2**16

# Each view's function, and the fewest samples that it takes.
_VIEWS: dict[str, tuple[Callable[[np.ndarray, float | None], np.ndarray], int]] = {
    "stats": (temporal.stats, 1),
    "waves": (temporal.waves, 4),
    "spectrum": (spectral.spectrum, 8),
    "covariance": (spectral.covariance, 8),
    "kernels": (temporal.kernels, 16),
    "peaks": (spectral.peaks, 64),
}


def unsuited_views(shape: Sequence[int], sfreq: float | None) -> dict[str, str]:
    """Say why each view that stands down does so. ``shape`` is one trial's."""
    n_chans, n_times = shape[0], math.prod(shape[1:])
    reasons = {
        name: f"needs {fewest} samples in time, and a trial has {n_times}"
        for name, (_, fewest) in _VIEWS.items()
        if n_times < fewest
    }
    if n_chans == 1:
        reasons.setdefault("covariance", "needs two channels")
    if sfreq and n_times < _SHORTEST_FOR_PEAKS * sfreq:
        reasons.setdefault("peaks", f"needs {_SHORTEST_FOR_PEAKS} s to tell frequencies apart")
    if "waves" in reasons and n_chans * n_times > _MOST_COLUMNS:
        reasons["stats"] = f"takes up to {_MOST_COLUMNS} columns"
    return reasons


def suited_views(trials: Trials, names: Iterable[str] = VIEWS) -> tuple[str, ...]:
    """Return those of ``names`` that are views, and suit these trials."""
    unsuited = unsuited_views(trials.x.shape[1:], trials.sfreq)
    return tuple(name for name in names if name in _VIEWS and name not in unsuited)


def views_of(trials: Trials, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Return float32 (trials, features) for each of ``names``. Each is computed once at most."""
    views = {}
    for name in names:
        if name not in trials.views:
            trials.views[name] = np.concatenate(list(_in_chunks(name, trials.x, trials.sfreq)))
        views[name] = trials.views[name]
    return views


def write_views(trials: Path, out: Path) -> None:
    """Write each suited view as ``NAME.npy``, a chunk at a time, and last their index ``out``."""
    data = Trials.load(trials)
    x, names = data.x, suited_views(data)
    for name in names:
        width = next(_in_chunks(name, x[:1], data.sfreq)).shape[1]
        write_npy(out.with_name(f"{name}.npy"), (len(x), width), _in_chunks(name, x, data.sfreq))
    index = {"views": names, "unsuited": unsuited_views(x.shape[1:], data.sfreq)}
    write_json(out, index, FORMAT_VERSION)


def load_with_views(trials: Path, indexes: Iterable[Path]) -> Trials:
    """Open stored trials, with the views that any of ``indexes`` lists. All are memory-mapped."""
    data = Trials.load(trials)
    for index in indexes:
        for name in read_json(index, FORMAT_VERSION)["views"]:
            with readable(path := index.with_name(f"{name}.npy"), f"Delete {index} to remake it."):
                data.views[name] = np.asarray(np.load(path, mmap_mode="r"))
    return data


def _in_chunks(name: str, x: np.ndarray, sfreq: float | None) -> Iterator[np.ndarray]:
    step = max(1, _CHUNK_VALUES // math.prod(x.shape[1:]))
    for first in range(0, len(x), step):
        chunk = np.ascontiguousarray(x[first : first + step], dtype=np.float32)
        if math.prod(x.shape[2:]) < _VIEWS["waves"][1]:
            # A table's columns are its statistics.
            yield chunk.reshape(len(chunk), -1)
            continue
        with np.errstate(divide="ignore"):
            view = _VIEWS[name][0](chunk[:, evenly(x.shape[1], _MOST_CHANNELS)], sfreq)
        yield view
