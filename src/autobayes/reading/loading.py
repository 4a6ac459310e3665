"""Opens a file of any format, and applies what its row of a sheet says."""

from dataclasses import replace
from typing import Any

import numpy as np

from autobayes.data.sensors import standard_names
from autobayes.errors import UserError
from autobayes.reading import limits
from autobayes.reading.channels import find_channels, lacking
from autobayes.reading.clocks import placed, timed
from autobayes.reading.cutting import HALF_SAMPLE
from autobayes.reading.events import read_events, with_own_events
from autobayes.reading.formats.arrays import read_npy, read_npz
from autobayes.reading.formats.bids import with_sidecars
from autobayes.reading.formats.delimited import read_delimited
from autobayes.reading.formats.eeglab import read_eeglab
from autobayes.reading.formats.matlab import read_matlab
from autobayes.reading.formats.mne_files import EPOCHS_ENDING, read_continuous, read_epochs
from autobayes.reading.formats.wfdb_files import is_wfdb, read_wfdb
from autobayes.reading.formats.xdf import read_xdf
from autobayes.reading.markers import with_non_signals
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.tables import TEXT_SUFFIXES
from autobayes.reading.text import as_names, plain

_READERS = {".npz": read_npz, ".npy": read_npy, ".mat": read_matlab, ".set": read_eeglab}
_READERS |= {".xdf": read_xdf} | dict.fromkeys(TEXT_SUFFIXES, read_delimited)


def load(row: Row, options: InputOptions, lazily: bool = False) -> Recording:
    """Return a row's recording with its events, before any channel is left out.

    With ``lazily``, a long signal stays on disk where its format allows that.
    """
    limits.RECORDING.check_file(row.file)
    reader = _READERS.get(row.file.suffix.lower(), read_continuous)
    reader = read_wfdb if is_wfdb(row.file) else reader
    recording = (read_epochs if EPOCHS_ENDING.search(row.name) else reader)(row, options)
    recording = recording if lazily else replace(recording, x=np.asarray(recording.x))
    classes = row.wanted(options)
    if recording.continuous:
        recording = with_sidecars(recording, options, classes)
    recording = identified(recording, options)
    if not recording.continuous:
        return describe(replace(recording, events=_trial_events(recording, row, options)), row)
    start, end = span_of(recording, row)
    if row.label is not None:
        recording = replace(recording, events=Events.of([row.label], start, end - start))
    elif row.events is not None:
        recording, events = placed(recording, read_events(row.events, recording, options))
        recording = recording.annotated(events, classes)
    else:
        recording = with_own_events(recording, options, classes)
    return describe(recording, row)


def identified(recording: Recording, options: InputOptions) -> Recording:
    """Settle a signal's rate, its channels' names, and which of them are no signals."""
    if recording.x.ndim != 3:
        return recording
    names = list(recording.channels)
    renames = options.rename or {}
    present = [name for name in renames if name not in lacking(list(renames), names)]
    for name, at in zip(present, find_channels(present, names, str(recording.path)), strict=True):
        names[at] = renames[name]
    if present and len(set(map(plain, names))) < len(set(map(plain, recording.channels))):
        raise UserError(f"{recording.path}: `rename` gives two channels one name. Change one.")
    # A type that followed from the old name no longer holds.
    kept = {n: s for n, s in recording.sensors.items() if n in names or s.place or s.type != "eeg"}
    recording = replace(recording, sensors=kept, renamed=tuple(present))
    return timed(with_non_signals(recording.named(standard_names(names))), options)


def describe(recording: Recording, row: Row) -> Recording:
    """Give every event its subject and further nuisances: the row's, or else its first sample's."""
    values: dict[str, Any] = {}
    columns: dict[str, Any] = {}
    if recording.continuous:
        first = np.round(recording.events.onset * recording.rate).astype(int)
        first = first.clip(0, recording.x.shape[2] - 1)
        values = {name: as_names(column[first]) for name, column in recording.nuisances.items()}
        others = lacking(list(recording.vectors), [recording.label_column or ""])
        columns = {name: as_names(recording.vectors[name][first]) for name in others}
    values |= {name: value for name, value in row.nuisances.items() if value or name != "subject"}
    events = recording.events.with_nuisances(values).with_columns(columns | row.columns)
    return replace(recording, events=events)


def span_of(recording: Recording, row: Row) -> tuple[float, float]:
    """Return the seconds of its recording that a row covers."""
    start, end = row.start or 0.0, row.end or recording.duration
    if (max(start, end) - recording.duration) * recording.rate > HALF_SAMPLE or start >= end:
        raise UserError(
            f"{row.place}: {row.name} ends at {recording.duration:g} s, before the row's start or "
            "end."
        )
    return start, end


def within_row(recording: Recording, row: Row, window: tuple[float, float]) -> Recording:
    """Flag the trials that reach past a row's start or end. The cutter minds the file's own."""
    events, slack = recording.events, HALF_SAMPLE / recording.rate
    early = events.onset + window[0] + slack < (row.start or -np.inf)
    late = events.onset + window[1] - slack > (row.end or np.inf)
    flagged = events.flagged(early | late, "events outside their row's start and end")
    return replace(recording, events=flagged)


def _trial_events(recording: Recording, row: Row, options: InputOptions) -> Events:
    events = recording.events
    if row.start is not None or row.end is not None:
        raise UserError(f"{row.place}: {row.name} is cut into trials. Remove start and end.")
    if row.events is None:
        return replace(events, name=np.full(len(events), row.label)) if row.label else events
    names = read_events(row.events, recording, options).name
    if len(names) != len(events):
        raise UserError(
            f"{row.events} has {len(names)} labels for the {len(events)} trials in {row.file}. "
            "Give a row per trial, with n/a where it has no label."
        )
    return replace(events, name=names)
