"""Trials that come ready cut, as a table's rows or an array's, before any is dropped."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from autobayes.config.data import SignalSettings
from autobayes.data.trials import Provenance, Trials, encode
from autobayes.errors import UserError, some
from autobayes.reading.arrays import crop
from autobayes.reading.channels import find_channels, flat_note, numbered
from autobayes.reading.options import InputOptions
from autobayes.reading.sheet import MISSING_VALUES, classify

_GAPS = "Values are missing"
# MNE filters in float64, which would triple the memory that a whole array takes.
_TRIALS_AT_ONCE = 256


@dataclass(frozen=True)
class Batch:
    """One file's trials. ``x`` may hold NaN, and labels and nuisances may be blank.

    ``tmin`` is the time from a trial's event to its first sample, if the file tells it.
    ``label_column`` and ``subject_column`` say where those were found.
    """

    path: Path
    x: np.ndarray
    labels: np.ndarray
    nuisances: Mapping[str, np.ndarray]
    channels: tuple[str, ...] | None = None
    sfreq: float | None = None
    tmin: float | None = None
    label_column: str | None = None
    subject_column: str | None = None
    notes: Sequence[str] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """The channels' names or, without any, their numbers."""
        return self.channels or numbered(self.x.shape[1])

    def complete(self) -> np.ndarray:
        """Mask the trials without a missing value."""
        return np.asarray(~self._gaps().any(axis=1))

    def pick(self, channels: Sequence[str]) -> "Batch":
        """Return these channels, in this order and spelling."""
        if tuple(channels) == self.channels:
            return self
        chosen = find_channels(channels, self.names, str(self.path))
        return replace(self, x=self.x[:, chosen], channels=tuple(channels))

    def remarks(self) -> list[str]:
        """Return the notes, and say where values are missing and which channels are flat."""
        counts = zip(self.names, self._gaps().sum(axis=0), strict=True)
        gaps = [f"{name} ({count})" for name, count in counts if count]
        notes = [f"{_GAPS} in {self.path.name}: {some(gaps, 8)}."] if gaps else []
        if self.x.ndim == 3:
            highest, lowest = (extreme.reduce(self.x, (0, 2)) for extreme in (np.fmax, np.fmin))
            notes += [flat_note(self.names[n]) for n in np.flatnonzero(highest == lowest)]
        return [*self.notes, *notes]

    def _gaps(self) -> np.ndarray:
        # NaN fails the comparison, and so does a value that float32 would make infinite.
        x = self.x.reshape(*self.x.shape[:2], -1)
        largest = np.finfo(np.float32).max
        return ~((x.max(axis=2) <= largest) & (x.min(axis=2) >= -largest))


def why_none_left(dropped: Mapping[str, int], notes: Sequence[str]) -> str:
    """Say why trials were dropped and, from the notes, where values are missing."""
    reasons = some(f"{count} {reason}" for reason, count in dropped.items())
    return " ".join([f"{reasons or 'nothing'}.", *(n for n in notes if n.startswith(_GAPS))])


def filtered(batch: Batch, settings: SignalSettings) -> Batch:
    """Filter and resample each trial on its own. One with missing values becomes NaN throughout."""
    if batch.sfreq is None or (settings.band is None and settings.sfreq in (None, batch.sfreq)):
        return batch
    import mne

    from autobayes.reading.epoching import prepare

    info = mne.create_info(batch.x.shape[1], batch.sfreq, "eeg")
    complete = batch.complete()
    pieces = []
    for first in range(0, len(batch.x), _TRIALS_AT_ONCE):
        rows = slice(first, first + _TRIALS_AT_ONCE)
        values = np.where(complete[rows, None, None], batch.x[rows], 0).astype(np.float64)
        epochs = mne.EpochsArray(values, info, verbose="error")
        prepare(epochs, str(batch.path), settings)
        pieces.append(epochs.get_data(copy=False).astype(np.float32))
    x = np.concatenate(pieces)
    x[~complete] = np.nan
    return replace(batch, x=x, sfreq=settings.sfreq or batch.sfreq)


def as_trials(batch: Batch, options: InputOptions, recording: str) -> Trials:
    """Prepare the trials that can be trained on, and count the others."""
    subjects = batch.nuisances["subject"]
    wanted = (
        np.isin(subjects, options.subjects) if options.subjects else np.full(len(batch.x), True)
    )
    labels, _ = classify(batch.labels.tolist(), options.classes)
    _, dropped = classify(batch.labels[wanted].tolist(), options.classes, "trials")
    kept = wanted & (labels != "")
    flaws = {"trials without a subject": subjects == "", MISSING_VALUES: ~batch.complete()}
    for reason, affected in flaws.items():
        dropped[reason] = int((kept & affected).sum())
        kept &= ~affected
    notes = batch.remarks()
    x, sfreq, seconds = batch.x, None, 1.0
    if x.ndim == 3:
        x, sfreq, seconds = _prepared(batch, options)
    classes = tuple(sorted(set(labels[kept].tolist())))
    rows = np.flatnonzero(kept)
    return Trials(
        kind="signal" if x.ndim == 3 else "table",
        x=np.ascontiguousarray(x if kept.all() else x[rows], dtype=np.float32),
        y=encode(labels[rows], classes),
        classes=classes,
        nuisances={name: values[rows] for name, values in batch.nuisances.items()},
        # Times are not known, so each subject's trials are laid end to end.
        recording=np.char.add(f"{recording}: ", subjects[rows]),
        start=_places(subjects)[rows] * seconds,
        end=(_places(subjects)[rows] + 1) * seconds,
        reserved=np.zeros(len(rows), dtype=bool),
        channels=batch.names,
        sfreq=sfreq,
        provenance=Provenance(notes=tuple(notes), dropped=dict(+Counter(dropped))),
    )


def _prepared(batch: Batch, options: InputOptions) -> tuple[np.ndarray, float | None, float]:
    """Return the signals, their rate, and how long each lasted before it was cropped."""
    in_samples = all(edge % 1 == 0 for edge in options.window or ())
    if batch.sfreq is None and (options.band or options.sfreq or not in_samples):
        raise UserError(
            f"{batch.path} does not tell its sampling rate. Store it as `sfreq` in the file, or "
            "set `recorded_sfreq`."
        )
    batch = filtered(batch, options)
    x, rate = batch.x, batch.sfreq or 1.0
    if options.window is not None:
        x = crop(x, rate, batch.tmin or 0.0, options.window, batch.path)
    return x, batch.sfreq, batch.x.shape[2] / rate


def _places(subjects: np.ndarray) -> np.ndarray:
    """Number each subject's trials from zero, in order."""
    order = np.argsort(subjects, kind="stable")
    places = np.empty(len(order))
    places[order] = np.arange(len(order)) - np.searchsorted(subjects[order], subjects[order])
    return places
