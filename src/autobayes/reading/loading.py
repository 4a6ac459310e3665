"""Opens a file of any format, and applies what its row of a sheet says."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.data.sensors import UNKNOWN_TYPE, Sensor, standard_names
from autobayes.errors import UserError, naming
from autobayes.reading import limits
from autobayes.reading.channels import find_channels, sharing
from autobayes.reading.clocks import on_one_clock, timed
from autobayes.reading.dialect import OPENING_SIZE
from autobayes.reading.events import read_events, with_own_events
from autobayes.reading.formats.arrays import read_npy, read_npz
from autobayes.reading.formats.bids import with_sidecars
from autobayes.reading.formats.delimited import read_delimited
from autobayes.reading.formats.matlab import read_matlab
from autobayes.reading.formats.mne_files import (
    EPOCHS_ENDING,
    read_continuous,
    read_eeglab,
    read_epochs,
)
from autobayes.reading.formats.wfdb_files import is_wfdb, read_wfdb
from autobayes.reading.formats.xdf import read_xdf
from autobayes.reading.options import InputOptions
from autobayes.reading.order import with_order
from autobayes.reading.recording import Events, Recording
from autobayes.reading.roles import with_roles
from autobayes.reading.sheet import Row
from autobayes.reading.tables import TEXT_SUFFIXES
from autobayes.reading.text import NA, plain, read_text, suffix_of
from autobayes.reading.triggers import with_markers

_READERS = {".npz": read_npz, ".npy": read_npy, ".mat": read_matlab, ".set": read_eeglab}
_READERS |= {".xdf": read_xdf} | dict.fromkeys(TEXT_SUFFIXES, read_delimited)
# How dense caps name their electrodes.
_NUMBERED_ELECTRODE = re.compile(r"(?i)([a-h]|ch) ?\d+")


def load(row: Row, options: InputOptions, lazily: bool = False) -> Recording:
    """Return a row's recording with its events, before any channel is left out.

    With ``lazily``, a long signal stays on disk where its format allows that.
    """
    parts = [_opened(replace(row, file=file), options, lazily) for file in (row.file, *row.others)]
    with naming(row.file):
        recording = on_one_clock(parts) if row.others else parts[0]
        classes = row.wanted(options)
        if not recording.continuous:
            recording = replace(recording, events=_trial_events(recording, row, options))
        elif row.label is not None:
            start, end = span_of(recording, row)
            recording = replace(recording, events=Events.of([row.label], start, end - start))
        elif row.events:
            recording = recording.annotated(
                read_events(row.events, recording, options, classes), classes
            )
        else:
            recording = with_own_events(recording, options, classes)
            recording = recording.annotated(recording.events, classes)
        return described(with_markers(recording), row, options)


def identified(recording: Recording, options: InputOptions) -> Recording:
    """Settle a signal's rate, its channels' names and types, and which of them are no signals."""
    if not recording.is_signal:
        return recording
    names, renames = list(recording.channels), options.rename or {}
    present = sharing(list(renames), names)
    for name, at in zip(present, find_channels(present, names), strict=True):
        names[at] = renames[name]
    if len(set(map(plain, names))) < len(set(map(plain, recording.channels))):
        raise UserError("`rename` gives two channels one name. Change one.")
    # A type that followed from the old name no longer holds.
    kept = {n: s for n, s in recording.sensors.items() if n in names or s.place or s.type != "eeg"}
    recording = replace(recording, sensors=kept, renamed=tuple(present)).named(
        standard_names(names)
    )
    types = dict(zip(recording.channels, recording.types, strict=True))
    unknown = [name for name in types if types[name] == UNKNOWN_TYPE and "eeg" in types.values()]
    electrodes = dict.fromkeys(filter(_NUMBERED_ELECTRODE.fullmatch, unknown), Sensor("eeg"))
    recording = replace(recording, sensors={**recording.sensors, **electrodes})
    return timed(with_roles(recording, options.roles), options)


def described(recording: Recording, row: Row, options: InputOptions) -> Recording:
    """Give every event its nuisances and other columns: its first sample's, and its row's."""
    events = recording.events
    if recording.continuous:
        first = np.rint(events.onset * recording.rate).astype(int).clip(0, recording.x.shape[2] - 1)
        columns = {n: v[first] for n, v in recording.vectors.items() if n != recording.label_column}
        events = events.with_columns(columns, None, recording.nuisance_columns)
    else:
        # New data needs no `order`, so one that is faulty must not stop it.
        recording = with_order(recording, [*options.ignore, *["order"] * (not options.required)])
        events = recording.events
    # In a sheet, where everyone must have a name, NA is someone's initials.
    subject = {"subject": row.subject or events.nuisances["subject"]}
    events = events.with_columns(row.cells, None, row.nuisances).with_nuisances(subject)
    is_blank = (events.name == NA) & (NA not in row.wanted(options))
    return replace(
        recording, events=replace(events, name=np.where(is_blank, "", events.name))
    ).noting(
        f"The label '{NA}' counts as missing. If it is a class, list all classes in --classes.",
        when=is_blank.any(),
    )


def span_of(recording: Recording, row: Row) -> tuple[float, float]:
    """Return the seconds of its recording that a row covers."""
    start, end = row.start, row.end if row.end < np.inf else recording.duration
    if not start < end <= recording.duration + recording.slack:
        raise UserError(
            f"the file ends at {recording.duration:g} s, before the start or end in {row.place}."
        )
    return start, end


def within_row(recording: Recording, row: Row, window: tuple[float, float]) -> Recording:
    """Flag the trials that reach past a row's start or end. The cutter minds the file's own."""
    early = recording.events.onset + window[0] + recording.slack < (row.start or -np.inf)
    late = recording.events.onset + window[1] - recording.slack > row.end
    return recording.flagged(early | late, "events outside their row's start and end")


def _opened(row: Row, options: InputOptions, lazily: bool) -> Recording:
    with naming(row.file):
        limits.RECORDING.check_file(row.file)
        recording = _reader(row.file)(row, options)
        recording = recording if lazily else replace(recording, x=np.asarray(recording.x))
        if recording.continuous:
            recording = with_sidecars(recording, options)
            recording = recording.annotated(recording.events, row.wanted(options))
        return identified(recording, options)


def _reader(path: Path) -> Callable[[Row, InputOptions], Recording]:
    if is_wfdb(path):
        return read_wfdb
    # Many programs call their file .dat. Curry's has a .dap beside it, and may be text as well.
    if suffix_of(path) == ".dat" and not path.with_suffix(".dap").exists():
        with suppress(UserError):
            read_text(path, OPENING_SIZE)
            return read_delimited
    usual = read_epochs if EPOCHS_ENDING.search(path.name) else read_continuous
    return _READERS.get(suffix_of(path), usual)


def _trial_events(recording: Recording, row: Row, options: InputOptions) -> Events:
    events = recording.events
    if not row.is_whole:
        raise UserError(f"the file is cut into trials. Remove start and end from {row.place}.")
    if row.events is None:
        return replace(events, name=np.full(len(events), row.label)) if row.label else events
    names = read_events(row.events, recording, options, ()).name
    if len(names) != len(events):
        raise UserError(
            f"{row.events} has {len(names)} labels for the {len(events)} trials. "
            "Give a row per trial, with n/a where it has no label."
        )
    return replace(events, name=names)
