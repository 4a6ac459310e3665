"""Reads new data as a model's training data was read."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from autobayes.data.trials import Trials
from autobayes.errors import UserError, naming, some
from autobayes.features.measurement import numbers_of
from autobayes.reading import forms, limits
from autobayes.reading.channels import UNUSED, check_present, lacking, left_out_notes, numbered
from autobayes.reading.cutting import cut, sliding_windows, why_none_left
from autobayes.reading.formats.arrays import load_npy
from autobayes.reading.formats.bids import bids_rows, sidecars
from autobayes.reading.formats.features import read_known_features
from autobayes.reading.given import as_float32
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
    label that the model does not know, as the file spells it. ``sources`` are all the files that
    were read, and ``pieces`` has each one's name with all that it says but its numbers.
    """

    x: np.ndarray
    file: np.ndarray
    onset: np.ndarray
    label: np.ndarray
    subject: np.ndarray
    usable: np.ndarray
    summary: list[str]
    sources: tuple[Path, ...] = ()
    pieces: tuple[tuple[str, Recording], ...] = ()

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
    rows, parts, pieces, unusable, amplitude = _rows(path, spec), [], [], Counter[str](), None
    for row in rows:
        for piece in _read(row, spec, step):
            x, events, kept = as_float32(piece.x, row.name), piece.events, piece.events.usable
            x[~kept] = 0
            if spec.amplitude and kept.any():
                amplitude = amplitude or amplitude_of(x[kept])
            if reduce:
                trials = Trials.from_arrays(x[kept], subject=events.nuisances["subject"][kept])
                x = np.zeros((len(x), len(spec.classes)))
                x[kept] = reduce(trials) if trials else 0
            parts.append(
                (
                    x,
                    [row.name] * len(x),
                    events.onset,
                    events.name,
                    events.nuisances["subject"],
                    kept,
                )
            )
            unusable += Counter(events.flaw[~kept]) + piece.dropped
            bare = replace(piece, x=piece.x[:0].copy(), vectors={}, clock=None, times=None)
            pieces.append((row.name, bare))
    x, files, onsets, labels, subjects, usable = map(np.concatenate, zip(*parts, strict=True))
    notes = [note for _, piece in pieces for note in piece.notes]
    if not usable.any():
        raise UserError(
            f"{path} has no usable trial, only {why_none_left(unusable, notes)} The model needs "
            f"whole trials of {trial_shape(spec)}."
        )
    summary = describe_new(path, amplitude, labels, spec, unusable, notes)
    sources = tuple(
        file for row in rows for file in (*row.raw_files(), *sidecars(row.file).values())
    )
    return NewInput(x, files, onsets, labels, subjects, usable, summary, sources, tuple(pieces))


def as_in_training(recording: Recording, spec: InputSpec) -> Recording:
    """Pick, filter, resample and crop trials that came ready cut."""
    with naming(recording.path):
        return _cut_trials(identified(recording, spec.options), spec)


def _rows(path: Path, spec: InputSpec) -> list[Row]:
    is_signal = spec.kind == "signal"
    if is_signal and (
        sheet := forms.sheet_in(path) if path.is_dir() else forms.names_files(path) and path
    ):
        return read_sheet(sheet, spec.options)
    if is_signal and forms.is_bids_root(path):
        return bids_rows(path, spec.options)
    files = [path]
    if path.is_dir() and path.suffix.lower() not in (".ds", ".mff"):
        suffixes = forms.ARRAY_SUFFIXES if is_signal else TABLE_SUFFIXES
        # Beside recordings, tables and arrays are likely to be notes on them.
        files = forms.recordings_in(path) * is_signal or forms.files_in(path, (*suffixes, ".npz"))
    if not files:
        what = "recordings" if is_signal else "tables"
        raise UserError(f"{path} holds no {what} of a known kind. Give the path of a file.")
    return [Row.of(file, path) for file in files]


def _read(row: Row, spec: InputSpec, step: float | None) -> Iterator[Recording]:
    """Yield a file's trials, in the model's shape and classes, in one piece or several."""
    path, suffix, is_table = row.file, suffix_of(row.file), spec.kind == "table"
    with naming(path):
        if is_table and suffix in TABLE_SUFFIXES:
            table = read_table(
                path,
                (),
                [spec.label, spec.subject],
                limits.TABLE,
                spec.channels or (),
                spec.dialect,
            )
            recording = described(read_known_features(table, spec), row, spec.options)
        elif is_table and suffix == ".npy":
            recording = Recording.of_trials(path, np.atleast_2d(load_npy(path)))
        elif suffix == ".npz" or not (is_table or suffix == ".xlsx"):
            recording = load(row, spec.options, lazily=True)
        else:
            form = "a table or an .npz file" if is_table else "recordings or a sample sheet"
            raise UserError(
                f"the file does not suit a model that takes {trial_shape(spec)}. Give it {form}."
            )
        if step and not recording.continuous:
            raise UserError("the file is cut into trials already, so a step does not apply.")
        pieces = (
            _cut_signal(recording, row, spec, step)
            if recording.continuous
            else [_cut_trials(recording, spec)]
        )
        yield from (_labelled(piece, row, spec) for piece in pieces)


def _matched(recording: Recording, spec: InputSpec) -> Recording:
    """Pick the model's channels by name or, where either side has no names, by position."""
    what = "columns" if spec.kind == "table" else "channels"
    unnamed, wanted = (
        recording.channels == numbered(len(recording.channels)),
        spec.recorded_channels,
    )
    if unnamed and spec.array_channels and len(spec.array_channels) == len(recording.channels):
        recording, unnamed = recording.named(spec.array_channels), False
    if spec.channels and not (unnamed and lacking(wanted, recording.channels)):
        check_present(wanted, recording.channels, what)
        unused = lacking(recording.channels, [*wanted, *recording.excluded])
        notes = left_out_notes(what.capitalize(), dict.fromkeys(unused, UNUSED))
        return typed(recording.pick(wanted), spec).noting(*notes)
    if len(recording.channels) != len(wanted):
        recording = select_channels(recording, InputOptions())
    if len(recording.channels) != len(wanted):
        raise UserError(
            f"the file has {len(recording.channels)} {what}, and the model takes "
            f"{len(wanted)}. One of the two has no names to match them by, so give just those, "
            "in the order of training."
        )
    note = f"The {what} were taken in order, since the file or the model has no names for them."
    return typed(recording.named(wanted), spec).noting(note, when=spec.channels or not unnamed)


def _preparation(recording: Recording, spec: InputSpec) -> tuple[Recording, InputOptions]:
    """Return the model's channels, with notes on how they are to be prepared, and the settings."""
    recording, sfreq, settings = _matched(recording, spec), recording.sfreq, spec.options
    if sfreq and spec.sfreq:
        told = describe_preparation(
            settings.but(sfreq=spec.sfreq * (sfreq != spec.sfreq)), recording.continuous
        )
        recording = recording.noting(
            f"The samples were taken to be at {sfreq:g} Hz.", when=recording.sfreq_assumed
        )
        return recording.noting(f"As in training: {told}", when=told), settings
    if spec.sfreq and recording.continuous:
        raise UserError(
            "the file does not tell its sampling rate, and the model needs it. Save it as "
            "EDF or FIF, or save its trials in an .npz file with `sfreq`."
        )
    note = "The file or the model tells no sampling rate, so nothing was filtered or resampled."
    return recording.noting(note, when=sfreq or spec.sfreq), settings.but(
        band=None, sfreq=None, notch=None
    )


def _cut_trials(recording: Recording, spec: InputSpec) -> Recording:
    """Prepare trials that came ready cut, and crop those that are longer than the model's."""
    if recording.is_signal == (spec.kind == "signal"):
        recording, settings = _preparation(recording, spec)
        window, tmin = spec.window, recording.tmin if spec.sfreq else None
        may_crop = recording.sfreq or not spec.sfreq
        recording = replace(
            recording, sfreq=spec.sfreq and (recording.sfreq or spec.sfreq), tmin=tmin
        )
        if window and tmin is None:
            if may_crop and round(recording.duration * (spec.sfreq or 1)) > spec.shape[1]:
                recording = recording.noting(
                    "The arrays were taken to start at their events, and cropped as in training."
                )
            else:
                recording, window = replace(recording, tmin=window[0]), None
        recording = cut(recording, window, settings)
    if recording.x.shape[1:] != spec.shape:
        raise UserError(
            f"the file gives trials of {' × '.join(map(str, recording.x.shape[1:]))} "
            f"values, and the model takes {trial_shape(spec)}. Cut them as for training, with "
            "trials on the first axis."
        )
    return recording


def _known_events(recording: Recording, row: Row, spec: InputSpec) -> Events:
    events = recording.events
    if spec.target:
        wanted = np.isfinite(numbers_of(events.name))
    else:
        wanted = events.among(row.classes or [*spec.events, *spec.classes])
    if row.events or not any(events.name):
        # A trial that nobody has labelled yet. If none is known, a table still lists the trials.
        wanted |= (events.name == "") | ~wanted.any()
    return events.take(wanted)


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


def _cut_signal(
    recording: Recording, row: Row, spec: InputSpec, step: float | None
) -> Iterator[Recording]:
    """Cut at the events that marked trials in training, or else into sliding windows."""
    recording, settings = _preparation(recording, spec)
    # A model without a rate counts samples.
    unit, units = (1, "s") if spec.sfreq else (1 / recording.rate, "samples")
    length = spec.shape[1] / (spec.sfreq or 1)
    first, span = unit * (spec.window or (0,))[0], unit * length
    known, (start, end), shift = _known_events(recording, row, spec), span_of(recording, row), 0.0
    events = known.take((known.onset >= (row.start or -np.inf)) & (known.onset < row.end))
    has_moments = (row.events or row.classes) and known.duration.max(initial=0) < span
    how = f"Cut at the events {some(filter(None, np.unique(events.name))) or 'that are listed'}."
    if step or row.label or not events or (spec.step and not has_moments):
        how = (
            f"Cut into sliding windows of {length:g} {units}, one every {step or length:g} {units}."
        )
        if not (step or row.label or spec.step):
            how = f"{row.name} has none of the events {some(row.classes or spec.events)}. {how}"
        borders = np.unique((recording.segments() / recording.rate).clip(start, end))
        stretches = Events.of([""] * (len(borders) - 1), borders[:-1], np.diff(borders))
        # Windows of labelled files began this far into each.
        lead = max(first, 0) if spec.step else 0
        whole = described(replace(recording, events=stretches), row, settings)
        events = sliding_windows(whole, (lead, lead + span), (step or length) * unit)
        starts, names = events.onset + lead, events.name.astype(object)
        # A window gets the label that lasts through it.
        for name, onset, duration in zip(known.name, known.onset, known.duration, strict=True):
            ends = [onset - recording.slack, onset + duration - span + recording.slack]
            names[slice(*starts.searchsorted(ends))] = name
        # Each lies beside its event as a trial did, and so does its baseline.
        events, shift = replace(events, name=names.astype(str), onset=starts - first), first
    window = (first, first + span)
    recording = within_row(replace(recording, events=events).noting(how), row, window)
    for piece in cut_in_sections(recording, window, settings):
        yield replace(piece, events=replace(piece.events, onset=piece.events.onset + shift))
