"""Opens a file of any format, and applies what its row of a sheet says."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.errors import UserError
from autobayes.reading import limits
from autobayes.reading.cutting import HALF_SAMPLE
from autobayes.reading.formats.arrays import read_array, read_npz
from autobayes.reading.formats.bids import with_sidecars
from autobayes.reading.formats.delimited import read_delimited
from autobayes.reading.formats.mne_files import EPOCHS_ENDING, read_epochs, read_raw
from autobayes.reading.options import HowToRead, InputOptions
from autobayes.reading.recording import Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.tables import TEXT_SUFFIXES, read_table
from autobayes.reading.text import as_names

_READERS = {".npz": read_npz, ".npy": read_array, ".mat": read_array}
_READERS |= dict.fromkeys(TEXT_SUFFIXES, read_delimited)
# Where one of these sums up the trigger lines, MNE reads it alone.
_SUM_CHANNELS = ("STI101", "STI 014")


def load(row: Row, settings: HowToRead) -> Recording:
    """Return a row's recording with its events, before any channel is left out."""
    limits.RECORDING.check_file(row.file)
    reader = (
        read_epochs if EPOCHS_ENDING.search(row.name) else _READERS.get(row.file.suffix.lower())
    )
    recording = reader(row, settings) if reader else read_raw(row.file)
    if recording.sfreq is None and recording.x.ndim == 3 and settings.recorded_sfreq:
        recording = replace(recording, sfreq=settings.recorded_sfreq, sfreq_assumed=True)
    if not recording.continuous:
        return describe(replace(recording, events=_trial_events(recording, row, settings)), row)
    recording = with_sidecars(recording, settings)
    start, end = span_of(recording, row)
    if row.label is not None:
        recording = replace(recording, events=Events.of([row.label], start, end - start))
    elif row.events is not None:
        events = _read_events(row.events, settings, timed=True)
        recording = replace(recording, events=events.take(np.argsort(events.onset, kind="stable")))
    elif not len(recording.events):
        recording = recording.annotated(_trigger_events(recording))
    return describe(recording, row)


def describe(recording: Recording, row: Row) -> Recording:
    """Give every event the row's subject, if it names one, and its further nuisances."""
    values = {name: value for name, value in row.nuisances.items() if value or name != "subject"}
    return replace(recording, events=recording.events.with_nuisances(values))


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


def _trial_events(recording: Recording, row: Row, settings: HowToRead) -> Events:
    events = recording.events
    if row.start is not None or row.end is not None:
        raise UserError(f"{row.place}: {row.name} is cut into trials. Remove start and end.")
    if row.events is None:
        return replace(events, name=np.full(len(events), row.label)) if row.label else events
    names = _read_events(row.events, settings, timed=False).name
    if len(names) != len(events):
        raise UserError(
            f"{row.events} has {len(names)} labels for the {len(events)} trials in {row.file}. "
            "Give a row per trial, with n/a where it has no label."
        )
    return replace(events, name=names)


def _read_events(path: Path, settings: HowToRead, timed: bool) -> Events:
    """Read a table of events. In new data, onsets need no labels."""
    table = read_table(path, ["onset"] if timed else [])
    column = next((name for name in ("label", "trial_type") if name in table.columns), None)
    if column is None and (isinstance(settings, InputOptions) or not timed):
        raise UserError(f"{path} needs a header with the column label. Add it.")
    onsets = table.numbers("onset") if timed else np.nan
    if timed and np.isnan(onsets).any():
        place = table.place(int(np.isnan(onsets).argmax()))
        raise UserError(f"{place} has no onset. Give it in seconds.")
    return Events.of(as_names(table.texts(column)), onsets)


def _trigger_events(recording: Recording) -> Events:
    """Return an event wherever a trigger channel steps to a code, as ``mne.find_events`` does."""
    summed = [name for name in _SUM_CHANNELS if name in recording.triggers][:1]
    steps: dict[tuple[int, int], None] = {}
    for name in summed or recording.triggers:
        codes = np.abs(np.nan_to_num(recording.pick([name]).x[0, 0])).astype(np.int64)
        onsets = np.flatnonzero((np.diff(codes, prepend=codes[0]) != 0) & (codes != 0))
        steps |= dict.fromkeys(zip(onsets.tolist(), codes[onsets].tolist(), strict=True))
    return Events.of([code for _, code in steps], [n / recording.rate for n, _ in steps])
