"""Opens a file of any format, and applies what its row of a sheet says."""

from dataclasses import replace
from typing import Any

import numpy as np

from autobayes.data.trials import WARNING
from autobayes.errors import UserError
from autobayes.reading import limits
from autobayes.reading.cutting import HALF_SAMPLE
from autobayes.reading.events import read_events, with_own_events
from autobayes.reading.formats.arrays import read_array, read_npz
from autobayes.reading.formats.bids import with_sidecars
from autobayes.reading.formats.delimited import read_delimited
from autobayes.reading.formats.eeglab import read_eeglab
from autobayes.reading.formats.mne_files import EPOCHS_ENDING, read_continuous, read_epochs
from autobayes.reading.formats.xdf import read_xdf
from autobayes.reading.markers import with_non_signals
from autobayes.reading.options import HowToRead, InputOptions
from autobayes.reading.recording import Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.tables import TEXT_SUFFIXES
from autobayes.reading.text import as_names

_READERS = {".npz": read_npz, ".npy": read_array, ".mat": read_array, ".set": read_eeglab}
_READERS |= {".xdf": read_xdf} | dict.fromkeys(TEXT_SUFFIXES, read_delimited)


def load(row: Row, settings: HowToRead) -> Recording:
    """Return a row's recording with its events, before any channel is left out."""
    limits.RECORDING.check_file(row.file)
    reader = _READERS.get(row.file.suffix.lower(), read_continuous)
    recording = (read_epochs if EPOCHS_ENDING.search(row.name) else reader)(row, settings)
    if recording.x.ndim == 3:
        recording = with_non_signals(_with_rate(recording, settings))
    if not recording.continuous:
        return describe(replace(recording, events=_trial_events(recording, row, settings)), row)
    classes = row.wanted(settings)
    recording = with_sidecars(recording, settings, classes)
    start, end = span_of(recording, row)
    if row.label is not None:
        recording = replace(recording, events=Events.of([row.label], start, end - start))
    elif row.events is not None:
        recording = recording.annotated(read_events(row.events, recording, settings), classes)
    else:
        recording = with_own_events(recording, settings, classes)
    return describe(recording, row)


def _with_rate(recording: Recording, settings: HowToRead) -> Recording:
    given = settings.recorded_sfreq
    if recording.sfreq is None and given:
        breaks = tuple(sample / given for sample in recording.breaks)
        return replace(recording, sfreq=given, sfreq_assumed=True, breaks=breaks)
    if given and recording.sfreq != given and isinstance(settings, InputOptions):
        return recording.noting(
            f"{WARNING}`recorded_sfreq` says {given:g} Hz, but files that give their own rate, "
            f"such as {recording.sfreq:g} Hz, keep it. To resample, set `sfreq`."
        )
    return recording


def describe(recording: Recording, row: Row) -> Recording:
    """Give every event its subject and further nuisances: the row's, or else its first sample's."""
    values: dict[str, Any] = {}
    if recording.continuous:
        first = np.round(recording.events.onset * recording.rate).astype(int)
        first = first.clip(0, recording.x.shape[2] - 1)
        values = {name: as_names(column[first]) for name, column in recording.nuisances.items()}
    values |= {name: value for name, value in row.nuisances.items() if value or name != "subject"}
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
    names = read_events(row.events, recording, settings).name
    if len(names) != len(events):
        raise UserError(
            f"{row.events} has {len(names)} labels for the {len(events)} trials in {row.file}. "
            "Give a row per trial, with n/a where it has no label."
        )
    return replace(events, name=names)
