"""The recordings and epochs files that MNE reads."""

import logging
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.reading.columns import column_named, find_column, role_column
from autobayes.reading.options import HowToRead, InputOptions
from autobayes.reading.recording import Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, parsing

EPOCHS_ENDING = re.compile(r"[-_]epo\.fif(\.gz)?$", re.IGNORECASE)
EVENTS_OUTSIDE = "events outside their recording"
_OMITTED = re.compile(r"Omitted (\d+) annotation")
# MNE converts uV, µV and mV, spelt just so, and takes any other unit for volts.
_UNITS_LEFT = {"uv": 1e-6, "UV": 1e-6, "Uv": 1e-6, "mv": 1e-3, "nV": 1e-9, "nv": 1e-9}

logger = logging.getLogger(__name__)


def read_raw(path: Path) -> Recording:
    """Read a continuous recording, with its annotations as events."""
    import mne

    is_edf = path.suffix.lower() in (".edf", ".bdf")
    with _read_by_mne(path) as caught:
        try:
            raw = mne.io.read_raw(path, preload=True, verbose="warning")
        except Exception as error:
            if not (is_edf and isinstance(error.__cause__, UnicodeDecodeError)):
                raise
            raw = mne.io.read_raw(path, preload=True, encoding="latin1", verbose="warning")
    signal, marks = raw.get_data(), raw.annotations
    if is_edf:
        signal *= _unit_factors(path)[:, None]
    omitted = (_OMITTED.match(str(warning.message)) for warning in caught)
    recording = replace(
        Recording.of_signal(path, signal, raw.ch_names, float(raw.info["sfreq"])),
        triggers=_triggers(raw),
        dropped=Counter({EVENTS_OUTSIDE: sum(int(match[1]) for match in omitted if match)}),
    )
    names = [str(name).strip() for name in marks.description]
    return recording.annotated(Events.of(names, marks.onset - raw.first_time, marks.duration))


def read_epochs(row: Row, settings: HowToRead) -> Recording:
    """Read trials that MNE has cut. Labels are their events' names, or a column of metadata."""
    import mne

    with _read_by_mne(row.file):
        epochs = mne.read_epochs(row.file, preload=True, verbose="warning")
    metadata = {} if epochs.metadata is None else epochs.metadata.rename(columns=str)
    columns = list(metadata)
    label = column_named(columns, settings.label)
    if settings.label and isinstance(settings, InputOptions):
        label = find_column(columns, settings.label, row.file, "label")
    subject = None if row.subject else role_column(columns, "subject", settings, row.file)
    recording = from_epochs(epochs, row.file)
    events = Events.of(as_names(metadata[label])) if label else recording.events
    # One file may lack a nuisance that the others have.
    nuisances = {name: column_named(columns, name) for name in settings.nuisances}
    nuisances["subject"] = subject
    values = {name: as_names(metadata[column]) for name, column in nuisances.items() if column}
    events = events.with_nuisances(dict.fromkeys(nuisances, "") | values)
    recording = replace(recording, events=events, metadata=tuple(columns))
    return replace(recording, label_column=label, subject_column=subject)


def from_epochs(epochs: Any, path: Path) -> Recording:
    """Wrap ``mne.Epochs``, which messages will call ``path``."""
    x = epochs.get_data(copy=False, verbose="warning")
    name_of = {code: name for name, code in epochs.event_id.items()}
    return Recording(
        path=path,
        x=x,
        channels=tuple(epochs.ch_names),
        events=Events.of(as_names(name_of[code] for code in epochs.events[:, 2])),
        sfreq=float(epochs.info["sfreq"]),
        tmin=float(epochs.tmin),
        triggers=_triggers(epochs),
    )


def read_event_file(path: Path, recording: Recording) -> Events:
    """Read the codes of an ``-eve.fif`` file, whose samples count from the device's start."""
    import mne

    with _read_by_mne(path):
        first_sample = mne.io.read_raw(recording.path, verbose="error").first_samp
        samples, _, codes = mne.read_events(path, verbose="warning").T
    return Events.of(codes, (samples - first_sample) / recording.rate)


def _triggers(signal: Any) -> tuple[str, ...]:
    kinds = zip(signal.ch_names, signal.get_channel_types(), strict=True)
    return tuple(name for name, kind in kinds if kind == "stim")


@contextmanager
def _read_by_mne(path: Path) -> Iterator[list[warnings.WarningMessage]]:
    fix = "Check that it is whole, and that its suffix names its format."
    with parsing(path, "a recording", fix), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught
    for warning in caught:
        logger.warning("%s: %s", path, warning.message)


def _unit_factors(path: Path) -> np.ndarray:
    with path.open("rb") as stream:
        n_signals = int(stream.read(256)[252:].strip(b"\0 "))
        labels = [stream.read(16).decode("latin-1").strip() for _ in range(n_signals)]
        stream.read(80 * n_signals)
        units = [stream.read(8).decode("latin-1").strip() for _ in range(n_signals)]
    signals = zip(labels, units, strict=True)
    units = [unit for label, unit in signals if label not in ("EDF Annotations", "BDF Annotations")]
    return np.array([_UNITS_LEFT.get(unit, 1.0) for unit in units])
