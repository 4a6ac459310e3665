"""WFDB records, as PhysioNet publishes them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.reading import limits
from autobayes.reading.formats.edf import volts
from autobayes.reading.formats.suffixes import in_lower_case
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, parsing

# With these symbols, an annotation's own text says what begins there.
_CHANGES = ("+", '"')


def is_wfdb(path: Path) -> bool:
    """Tell a record's header, or its signal file beside a header."""
    has_header = any(path.with_suffix(suffix).is_file() for suffix in (".hea", ".HEA"))
    return has_header and path.suffix.lower() in (".hea", ".dat")


def read_wfdb(row: Row, options: InputOptions) -> Recording:
    """Read a record in physical units, with the events of its ``.atr`` file, if it has one."""
    import wfdb

    fix = "Check that its header and its signal file are whole, and side by side."
    with parsing(row.file, "a WFDB record", fix), in_lower_case(row.file) as path:
        stem = str(path.absolute().with_suffix(""))
        header = wfdb.rdheader(stem)
        limits.RECORDING.check(str(row.file), 8 * (header.sig_len or 0) * header.n_sig)
        record = wfdb.rdrecord(stem)
        annotations, rate = path.with_suffix(".atr"), float(record.fs)
        events = read_wfdb_annotations(annotations, rate) if annotations.is_file() else Events.of()
    names = [name or str(n) for n, name in enumerate(record.sig_name, start=1)]
    names = [
        f"{n}-{names[:at].count(n)}" if names.count(n) > 1 else n for at, n in enumerate(names)
    ]
    factors = np.array([volts(unit or "") for unit in record.units])
    recording = Recording.of_signal(row.file, (record.p_signal * factors).T, names, rate)
    lengths = np.minimum(events.duration, recording.duration - events.onset)
    return recording.annotated(replace(events, duration=lengths), row.wanted(options))


def read_wfdb_annotations(path: Path, rate: float) -> Events:
    """Return beats by their symbols, and notes by their text. A note lasts until the next."""
    import wfdb

    with parsing(path, "WFDB annotations", "Check that it is whole."):
        marks = wfdb.rdann(str(path.absolute().with_suffix("")), path.suffix[1:])
    onsets = marks.sample / (marks.fs or rate)
    texts = [text.strip("\0 ") for text in marks.aux_note]
    is_note = np.isin(marks.symbol, _CHANGES) & (np.array(texts, dtype=str) != "")
    durations = np.zeros(len(onsets))
    durations[is_note] = np.diff(onsets[is_note], append=np.finfo(np.float32).max)
    return Events.of(as_names(np.where(is_note, texts, marks.symbol)), onsets, durations)
