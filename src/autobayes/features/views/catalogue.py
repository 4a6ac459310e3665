"""The registry of views: every way in which a trial becomes features.

A fixed view reads no label and no other trial, so one copy serves every fold and model. The
logarithm of a flat channel is ``-inf``: read fixed views through a ``ViewScaler``, whose floor
lifts it. A fitted view is estimated on a fold's training side.

Stored models name their views, so a name keeps its meaning for good.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np

from autobayes.config.profile import Profile
from autobayes.data.scaling import Scaler, bin_means, chunks
from autobayes.data.trials import Trials
from autobayes.errors import NotApplicable
from autobayes.features.views import classic, fitted, spectral, temporal
from autobayes.features.views.channels import evenly
from autobayes.files import read_json, readable, write_json, write_npy
from autobayes.store import FORMAT_VERSION

_MOST_CHANNELS = 256
_MOST_COLUMNS = 4096
# Small enough for a chunk's intermediate arrays to stay in the processor's cache.
_CHUNK_VALUES = 2**16


@dataclass(frozen=True)
class View:
    """One way from (trials, channels, times) to (trials, features).

    Attributes:
        function: A fixed view's takes the signals and their sampling rate. A fitted view's takes
            the signals and the ``arguments`` that were estimated.
        fit: None for a fixed view. Else it takes the trials, the rows to learn from, their profile
            and any options, and returns the fields of ``Features``, or raises ``NotApplicable``.
        samples: The fewest samples in time that a fixed view takes. Likewise ``seconds`` and
            ``channels``.
        head: Whether a linear head is fitted on it, which is then blended and reported.
    """

    function: Callable[..., np.ndarray]
    fit: Callable[..., dict[str, Any]] | None = None
    samples: int = 4
    seconds: float = 0
    channels: int = 1
    head: bool = True


VIEWS = {
    "stats": View(temporal.stats, samples=1),
    "waves": View(temporal.waves),
    "spectrum": View(spectral.spectrum, samples=8),
    "covariance": View(spectral.covariance, samples=8, channels=2),
    "kernels": View(temporal.kernels, samples=16),
    "peaks": View(spectral.peaks, samples=64, seconds=0.5),
    "tangent": View(fitted.filter_bank, fitted.fit_filter_bank),
    "evoked": View(fitted.smoothed, fitted.fit_smoothed),
    # Those of the baselines.
    "signal": View(np.asarray, classic.fit_scaler, head=False),
    "flat": View(classic.flat, classic.fit_scaler, head=False),
    "summary": View(classic.summary, classic.fit_summary, head=False),
    "bins": View(bin_means, classic.fit_bins, head=False),
    "hudgins": View(classic.hudgins, classic.fit_scaler, head=False),
    "cca": View(classic.cca, classic.fit_cca, head=False),
    "oas_tangent": View(classic.oas_tangent, classic.fit_oas_tangent, head=False),
    "xdawn": View(classic.oas_tangent, classic.fit_xdawn, head=False),
}
FIXED_VIEWS = tuple(name for name, view in VIEWS.items() if not view.fit)
HEAD_VIEWS = tuple(name for name, view in VIEWS.items() if view.head)


@dataclass(frozen=True, eq=False)
class Features:
    """The view ``name``, ready to be applied.

    A fitted view's trials pass ``scaler`` and any ``mixing`` of the channels first, and ``columns``
    may select from the result. Features that have one unit fall into ``n_groups`` equal runs, such
    as frequency bands, and ``n_groups`` is 0 for any others.
    """

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    scaler: Scaler | None = None
    mixing: np.ndarray | None = None
    columns: np.ndarray | None = None
    n_groups: int = 0

    @classmethod
    def fit(
        cls, name: str, trials: Trials, rows: np.ndarray, profile: Profile, **options: Any
    ) -> "Features":
        """Estimate a view from ``rows``, or raise ``NotApplicable`` if it does not suit them."""
        if fit := VIEWS[name].fit:
            return cls(name, **fit(trials, rows, profile, **options))
        if reason := _unsuited(name, trials):
            raise NotApplicable(reason)
        return cls(name)

    def __call__(self, trials: Trials, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the features of all trials, or of ``rows``."""
        if not VIEWS[self.name].fit:
            view = views_of(trials, [self.name])[self.name]
            return view if rows is None else view[rows]
        pieces = _chunks(trials.x, np.arange(len(trials)) if rows is None else rows)
        return np.concatenate([self.of_signals(x) for x in pieces])

    def of_signals(self, x: np.ndarray) -> np.ndarray:
        """Apply a fitted view to an array of trials."""
        x = self.scaler(x) if self.scaler else x
        x = VIEWS[self.name].function(
            x if self.mixing is None else self.mixing @ x, **self.arguments
        )
        return x if self.columns is None else x[:, self.columns]


def suited_views(trials: Trials, names: Iterable[str] = VIEWS) -> tuple[str, ...]:
    """Return those of ``names`` that are fixed views, and suit these trials."""
    fixed = (name for name, view in VIEWS.items() if name in names and not view.fit)
    return tuple(name for name in fixed if not _unsuited(name, trials))


def views_of(trials: Trials, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Return float32 (trials, features) for each fixed view. Each is computed once at most."""
    for name in names:
        if name not in trials.views:
            trials.views[name] = np.concatenate(list(_fixed(name, trials.x, trials.sfreq)))
    return {name: trials.views[name] for name in names}


def write_views(trials: Path, out: Path) -> None:
    """Write each suited view as ``NAME.npy``, a chunk at a time, and last their index ``out``."""
    data = Trials.load(trials)
    x, names = data.x, suited_views(data)
    for name in names:
        width = next(_fixed(name, x[:1], data.sfreq)).shape[1]
        write_npy(out.with_name(f"{name}.npy"), (len(x), width), _fixed(name, x, data.sfreq))
    write_json(out, {"views": names}, FORMAT_VERSION)


@dataclass(frozen=True)
class _StoredView:
    """A view's file, which is mapped only while rows are read. Views can outweigh the trials."""

    path: Path
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> np.ndarray:
        return np.asarray(np.load(self.path, mmap_mode="r"))[rows]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


def load_with_views(trials: Path, indexes: Iterable[Path]) -> Trials:
    """Open stored trials, with the views that any of ``indexes`` lists."""
    data = Trials.load(trials)
    for index in indexes:
        for name in read_json(index, FORMAT_VERSION)["views"]:
            with readable(path := index.with_name(f"{name}.npy"), f"Delete {index} to remake it."):
                data.views[name] = cast(Any, _StoredView(path.absolute(), np.load(path, "r").shape))
    return data


def _unsuited(name: str, trials: Trials) -> str:
    """Say why a fixed view does not apply to these trials, or return nothing if it does."""
    view, n_chans, n_times = VIEWS[name], trials.x.shape[1], math.prod(trials.x.shape[2:])
    if n_times < view.samples:
        return f"needs {view.samples} samples in time, and a trial has {n_times}"
    if n_times < view.seconds * (trials.sfreq or 0):
        return f"needs {view.seconds} s to tell frequencies apart"
    if n_chans < view.channels:
        return f"needs {view.channels} channels"
    too_wide = n_times < View.samples and n_chans * n_times > _MOST_COLUMNS
    return f"takes up to {_MOST_COLUMNS} columns" if too_wide else ""


def _chunks(x: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    return (np.asarray(x)[at] for at in chunks(rows, x[0].size, _CHUNK_VALUES))


def _fixed(name: str, x: np.ndarray, sfreq: float | None) -> Iterator[np.ndarray]:
    for chunk in _chunks(x, np.arange(len(x))):
        if math.prod(x.shape[2:]) < View.samples:
            # A table's columns are its statistics.
            yield classic.flat(chunk)
            continue
        with np.errstate(divide="ignore"):
            view = VIEWS[name].function(chunk[:, evenly(x.shape[1], _MOST_CHANNELS)], sfreq)
        yield view
