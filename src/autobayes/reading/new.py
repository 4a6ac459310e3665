"""Reads new data as a model's training data was read."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from autobayes.config.data import SignalSettings
from autobayes.data.trials import Trials
from autobayes.errors import UserError, some
from autobayes.reading import forms, limits
from autobayes.reading.channels import check_present, lacking, numbered
from autobayes.reading.cutting import cut, sliding_windows, why_none_left
from autobayes.reading.formats.arrays import load_npy
from autobayes.reading.formats.bids import bids_rows
from autobayes.reading.formats.features import read_known_features
from autobayes.reading.labelled import class_of, select_channels
from autobayes.reading.loading import described, identified, load, span_of, within_row
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.preparation import describe_preparation, typed
from autobayes.reading.recording import Events, Recording, matching
from autobayes.reading.sections import cut_in_sections
from autobayes.reading.sheet import Row, read_sheet
from autobayes.reading.summary import amplitude_of, describe_new, trial_shape
from autobayes.reading.tables import TABLE_SUFFIXES, read_table
from autobayes.reading.text import suffix_of

Reduce = Callable[[Trials], np.ndarray]


@dataclass(frozen=True)
class NewInput:
    """One entry per trial, in the input's order, and lines to print.

    ``x`` is zero where a trial is not ``usable``. ``file`` is relative to the folder or sheet
    that was given. ``onset`` is the time of the event, or of a sliding window's start, and NaN
    for trials that came ready cut. ``label`` is one of the model's classes, or blank, or else a
    label that the model does not know, as the file spells it.
    """

    x: np.ndarray
    file: np.ndarray
    onset: np.ndarray
    label: np.ndarray
    subject: np.ndarray
    usable: np.ndarray
    summary: list[str]
    sources: tuple[Path, ...] = ()

    def __len__(self) -> int:
        return len(self.usable)

    def trials(self) -> Trials:
        """Return the usable trials."""
        return Trials.from_arrays(self.x[self.usable], subject=self.subject[self.usable])


def read_new(
    path: Path, spec: InputSpec, step: float | None = None, reduce: Reduce | None = None
) -> NewInput:
    """Read any form that ``fit`` reads, one recording, or a folder of them.

    With ``reduce``, ``x`` holds its row for each trial, and the trials are never all in memory.
    """
    if step is not None and not 0 < step < math.inf:
        raise UserError(
            f"The step is the time from one window to the next, so it cannot be {step}."
        )
    path = forms.checked(path)
    rows = _rows(path, spec)
    pieces, files, amplitudes = [], [], []
    for row, piece in ((each, part) for each in rows for part in _read(each, spec, step)):
        with np.errstate(over="ignore"):
            x, kept = piece.x.astype(np.float32), piece.events.usable
        x[~kept] = 0
        if kept.any() and spec.amplitude:
            amplitudes.append(amplitude_of(x[kept]) or 0)
        if reduce:
            results = np.zeros((len(x), len(spec.classes)))
            results[kept] = reduce(Trials.from_arrays(x[kept])) if kept.any() else 0
        pieces.append(_labelled(replace(piece, x=results if reduce else x), row, spec))
        files += [row.name] * len(x)
    events = [piece.events for piece in pieces]
    flaws = np.concatenate([each.flaw for each in events])
    usable = flaws == ""
    unusable = sum((piece.dropped for piece in pieces), Counter(flaws[~usable].tolist()))
    notes = [note for piece in pieces for note in piece.notes]
    if not usable.any():
        raise UserError(
            f"{path} has no usable trial, only {why_none_left(unusable, notes)} The model needs "
            f"whole trials of {trial_shape(spec)}."
        )
    labels = np.concatenate([each.name for each in events])
    n_files = len({row.name for row in rows})
    source = f"{n_files} files by way of {path}" if n_files > 1 else str(path)
    amplitude = float(np.median(amplitudes or [0]))
    return NewInput(
        x=np.concatenate([piece.x for piece in pieces]),
        file=np.array(files),
        onset=np.concatenate([each.onset for each in events]),
        label=labels,
        subject=np.concatenate([each.nuisances["subject"] for each in events]),
        usable=usable,
        sources=tuple(file for row in rows for file in (row.file, row.events) if file),
        summary=describe_new(source, amplitude, labels, spec, unusable, notes),
    )


def as_in_training(recording: Recording, spec: InputSpec) -> Recording:
    """Pick, filter, resample and crop trials that came ready cut."""
    if spec.kind != "signal":
        raise UserError(f"{recording.path} holds signals, and the model takes {trial_shape(spec)}.")
    recording, settings = _preparation(_matched(identified(recording, spec.options), spec), spec)
    return _cut_trials(recording, spec, settings)


def _rows(path: Path, spec: InputSpec) -> list[Row]:
    if spec.kind == "signal":
        sheet = forms.sheet_in(path) if path.is_dir() else path if forms.names_files(path) else None
        if sheet is not None:
            return read_sheet(sheet, spec.options)
        if forms.is_bids_root(path):
            return bids_rows(path, spec.options)
    if not path.is_dir() or path.suffix.lower() in (".ds", ".mff"):
        return [Row.of(path, path)]
    if spec.kind == "table":
        files = forms.files_in(path, (*TABLE_SUFFIXES, ".npz"))
    else:
        # Beside recordings, tables and arrays are likely to be notes on them.
        files = forms.recordings_in(path) or forms.files_in(path, (*forms.ARRAY_SUFFIXES, ".npz"))
    if not files:
        what = "tables" if spec.kind == "table" else "recordings"
        raise UserError(f"{path} holds no {what} of a known kind. Give the path of a file.")
    return [Row.of(file, path) for file in files]


def _read(row: Row, spec: InputSpec, step: float | None) -> Iterator[Recording]:
    """Yield a file's trials, in the shape that the model was fitted on, in one piece or several."""
    path, suffix = row.file, suffix_of(row.file)
    if spec.kind == "table" and suffix in TABLE_SUFFIXES:
        table = read_table(
            path, (), [spec.label, spec.subject], limits.TABLE, spec.channels or (), spec.dialect
        )
        recording = described(read_known_features(table, spec), row, spec.options)
    elif spec.kind == "table" and suffix == ".npy":
        recording = Recording.of_trials(path, np.atleast_2d(load_npy(path).astype(float)))
    elif suffix in (".npz", ".npy") or (spec.kind == "signal" and suffix != ".xlsx"):
        recording = load(row, spec.options, lazily=True)
    else:
        form = "a table or an .npz file" if spec.kind == "table" else "recordings or a sample sheet"
        raise UserError(
            f"{path} does not suit a model that takes {trial_shape(spec)}. Give it {form}."
        )
    if step is not None and not recording.continuous:
        raise UserError(f"{path} is cut into trials already, so a step does not apply.")
    pieces: Iterable[Recording] = [recording]
    if recording.x.ndim == len(spec.shape) + 1:
        recording, settings = _preparation(_matched(recording, spec).less(spec.offsets), spec)
        if recording.continuous:
            recording, window = _with_trials(recording, row, spec, step)
            pieces = cut_in_sections(recording, window, _shifted(settings, window[0], spec))
        else:
            pieces = [_cut_trials(recording, spec, settings)]
    for piece in pieces:
        if piece.x.shape[1:] != spec.shape:
            raise UserError(
                f"{path} gives trials of {' × '.join(map(str, piece.x.shape[1:]))} values, and the "
                f"model takes {trial_shape(spec)}. Cut them as for training, with trials on the "
                "first axis."
            )
        yield piece


def _matched(recording: Recording, spec: InputSpec) -> Recording:
    """Pick the model's channels by name or, where either side has no names, by position."""
    what = "columns" if spec.kind == "table" else "channels"
    unnamed, wanted = (
        recording.channels == numbered(len(recording.channels)),
        spec.recorded_channels,
    )
    if unnamed and spec.array_channels and len(spec.array_channels) == len(recording.channels):
        recording, unnamed = recording.named(spec.array_channels), False
    if spec.channels is not None and not (unnamed and lacking(wanted, recording.channels)):
        check_present(wanted, recording.channels, recording.path, what)
        return typed(recording.pick(wanted), spec)
    if len(recording.channels) != len(wanted):
        recording = select_channels(recording, InputOptions())
    if len(recording.channels) != len(wanted):
        raise UserError(
            f"{recording.path} has {len(recording.channels)} {what}, and the model takes "
            f"{len(wanted)}. One of the two has no names to match them by, so give just those, "
            "in the order of training."
        )
    note = f"The {what} were taken in order, since the file or the model has no names for them."
    return typed(recording.named(wanted), spec).noting(note, when=spec.channels or not unnamed)


def _shifted(settings: SignalSettings, start: float, spec: InputSpec) -> SignalSettings:
    """A sliding window starts at zero, and its baseline lies as it did beside a trial's start."""
    if settings.baseline is None or spec.window is None:
        return settings
    shift = start - spec.window[0]
    baseline = tuple(None if time is None else time + shift for time in settings.baseline)
    return settings.but(baseline=baseline)


def _preparation(recording: Recording, spec: InputSpec) -> tuple[Recording, SignalSettings]:
    """Return how to filter and resample a recording, and note that in it."""
    sfreq, settings = recording.sfreq, spec.options
    if sfreq and spec.sfreq:
        told = describe_preparation(settings.but(sfreq=None), recording.continuous)
        notes = {
            f"The arrays were taken to be at {sfreq:g} Hz too.": recording.sfreq_assumed,
            f"Resampled from {sfreq:g} to {spec.sfreq:g} Hz.": sfreq != spec.sfreq,
            f"As in training: {told}": told,
        }
        return recording.noting(*filter(notes.get, notes)), settings
    if spec.sfreq and recording.continuous:
        raise UserError(
            f"{recording.path} does not tell its sampling rate, and the model needs it. Save it as "
            "EDF or FIF, or save its trials in an .npz file with `sfreq`."
        )
    note = "The model's sampling rate is not known, so none was matched."
    if spec.sfreq:
        note = (
            "The arrays tell no sampling rate, so nothing was filtered or resampled. They must be "
            f"at {spec.sfreq:g} Hz already, and filtered as in training."
        )
    return recording.noting(note, when=sfreq or spec.sfreq), settings.but(
        band=None, sfreq=None, notch=None
    )


def _cut_trials(recording: Recording, spec: InputSpec, settings: SignalSettings) -> Recording:
    """Prepare trials that came ready cut, and crop those that are longer than the model's."""
    if spec.sfreq is None:
        recording = replace(recording, sfreq=None, tmin=None)
    if recording.tmin is not None or spec.window is None:
        return cut(replace(recording, sfreq=recording.sfreq or spec.sfreq), spec.window, settings)
    length = round(recording.duration * (spec.sfreq or 1.0))
    if length <= spec.shape[1] or (spec.sfreq and not recording.sfreq):
        recording = replace(recording, tmin=spec.window[0], sfreq=recording.sfreq or spec.sfreq)
        return cut(recording, None, settings)
    note = "The arrays were taken to start at their events, and cropped as in training."
    return cut(recording.noting(note), spec.window, settings)


def _with_trials(
    recording: Recording, row: Row, spec: InputSpec, step: float | None
) -> tuple[Recording, tuple[float, float]]:
    """Return a window, at the events that marked trials in training, or else sliding."""
    # A model without a rate counts samples.
    unit, units = (1.0, "s") if spec.sfreq else (1 / recording.rate, "samples")
    length = spec.shape[1] / (spec.sfreq or 1.0)
    first = spec.window[0] if spec.window else 0.0
    events, how = Events.of(), ""
    if step is None and row.label is None:
        how = "The model was fitted on windows. "
        lasting = recording.events.duration.max(initial=0) >= length * unit
        if spec.step is None or ((row.events or row.classes) and not lasting):
            events = _known_events(recording, row, spec)
            how = f"{row.name} has none of the events {some(row.classes or spec.events)}. "
    if len(events):
        window = (first * unit, (first + length) * unit)
        names = sorted(set(events.name.tolist()) - {""})
        how = f"Cut at the events {some(names)}." if names else "Cut at the listed onsets."
    else:
        # Windows of labelled files began this far into each.
        lead = max(first, 0.0) * unit if spec.step else 0.0
        window, step = (0.0, length * unit), step or length
        borders = np.unique((recording.segments() / recording.rate).clip(*span_of(recording, row)))
        stretches = Events.of(
            [row.label or ""] * (len(borders) - 1), borders[:-1], np.diff(borders)
        )
        whole = described(replace(recording, events=stretches), row, spec.options)
        events = sliding_windows(whole, (lead, lead + window[1]), step * unit)
        events = replace(events, onset=lead + events.onset)
        if row.label is None:
            events = replace(events, name=_covering(recording, events.onset, window[1], row, spec))
        how += f"Cut into sliding windows of {length:g} {units}, one every {step:g} {units}."
    return within_row(replace(recording, events=events).noting(how), row, window), window


def _covering(
    recording: Recording, onsets: np.ndarray, length: float, row: Row, spec: InputSpec
) -> np.ndarray:
    """Return the label that lasts through each window, or blank. Windows are in time order."""
    names, slack = np.full(len(onsets), "", dtype=object), recording.slack
    known = _known_events(recording, replace(row, events=None, start=None, end=None), spec)
    for name, start, duration in zip(known.name, known.onset, known.duration, strict=True):
        first, last = np.searchsorted(onsets, [start - slack, start + duration - length + slack])
        names[first:last] = name
    return names.astype(str)


def _known_events(recording: Recording, row: Row, spec: InputSpec) -> Events:
    events = recording.events
    wanted = events.among(row.classes or [*spec.events, *spec.classes])
    if row.events or not any(events.name):
        wanted |= events.name == ""  # A trial that nobody has labelled yet.
    if row.events and not wanted.any():
        wanted[:] = True
    within = (events.onset >= (row.start or -np.inf)) & (events.onset < (row.end or np.inf))
    return events.take(wanted & within)


def _labelled(recording: Recording, row: Row, spec: InputSpec) -> Recording:
    """Name the trials by the model's classes, where their events stand for any."""
    meaning = {name: name for name in spec.classes} | ({} if row.classes else spec.events)
    classes, unclear = class_of(recording.events.name, row.classes), []
    for event, label in classes.items():
        alike = {meaning[name] for name in matching(label, meaning)}
        classes[event] = alike.pop() if len(alike) == 1 else label
        unclear += [label] * bool(label and not classes[event])
    return replace(recording, events=recording.events.renamed(classes)).noting(
        f"The events {some(sorted(set(unclear)))} stood for different classes in different "
        "training files, so they give no label. The column `classes` of a sample sheet can say "
        "which is meant.",
        when=unclear,
    )
