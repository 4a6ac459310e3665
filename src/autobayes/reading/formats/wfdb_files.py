"""WFDB records, as PhysioNet publishes them."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.reading import limits
from autobayes.reading.formats.edf import volts
from autobayes.reading.formats.suffixes import in_lower_case
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, numbered_apart, parsing


def is_wfdb(path: Path) -> bool:
    """Tell a record's header, or its signal file beside a header."""
    has_header = any(path.with_suffix(suffix).is_file() for suffix in (".hea", ".HEA"))
    return has_header and path.suffix.lower() in (".hea", ".dat")


def read_wfdb(row: Row, options: InputOptions) -> Recording:
    """Read a record in physical units, with the events of its ``.atr`` file, if it has one.

    A header's rate is that of frames, in each of which a signal may have several samples. Slower
    signals are interpolated to the fastest.
    """
    import wfdb

    fix = "Check that its header and its signal file are whole, and side by side."
    with parsing(row.file, "a WFDB record", fix), in_lower_case(row.file) as path:
        stem = _stem(path)
        header = wfdb.rdheader(stem)
        limits.RECORDING.check(row.file, 8 * (header.sig_len or 0) * header.n_sig)
        record = wfdb.rdrecord(stem, smooth_frames=not options.as_mne)
        signals = record.e_p_signal or record.p_signal.T
        n_times = max(map(len, signals))
        x = [
            np.interp(np.arange(n_times) * len(each) / n_times, np.arange(len(each)), each)
            * volts(unit or "")
            for each, unit in zip(signals, record.units, strict=True)
        ]
        names = numbered_apart([name or str(n) for n, name in enumerate(record.sig_name, start=1)])
        rate = record.fs * (n_times / record.sig_len)
        recording = Recording.of_signal(row.file, np.array(x), names, rate)
        if not (atr := path.with_suffix(".atr")).is_file():
            return recording
        return replace(recording, events=read_wfdb_annotations(atr, recording, row.wanted(options)))


def read_wfdb_annotations(path: Path, recording: Recording, classes: Collection[str]) -> Events:
    """Return beats by their symbols, and rhythms and notes by their text.

    A rhythm lasts until the next. Beside rhythms, a note is a mere comment unless ``classes`` lists
    it. Without them notes last, as sleep stages do.
    """
    import wfdb

    with (
        parsing(path, "WFDB annotations", "Check that it is whole."),
        in_lower_case(recording.path) as record,
    ):
        marks = wfdb.rdann(_stem(path), path.suffix[1:])
        onsets = marks.sample / (marks.fs or wfdb.rdheader(_stem(record)).fs)
    texts = np.array([text.strip("\0 ") for text in marks.aux_note], str)
    is_rhythm, is_note = (np.isin(marks.symbol, symbol) & (texts != "") for symbol in '+"')
    events = Events.of(as_names(np.where(is_rhythm | is_note, texts, marks.symbol)), onsets)
    lasts = is_rhythm if is_rhythm.any() else is_note
    events.duration[lasts] = np.diff(onsets[lasts], append=recording.duration).clip(0)
    return events.take(lasts | ~is_note | events.among(classes))


def _stem(path: Path) -> str:
    return str(path.absolute().with_suffix(""))
