"""The recordings and epochs files that MNE reads."""

import inspect
import logging
import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.sensors import UNKNOWN_TYPE, Sensor, types_by_name
from autobayes.errors import UserError, some
from autobayes.reading import limits
from autobayes.reading.channels import blank_unit_note
from autobayes.reading.columns import column_named, label_column, role_column
from autobayes.reading.formats import edf
from autobayes.reading.formats.suffixes import in_lower_case
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import EVENTS_OUTSIDE, Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, parsing

EPOCHS_ENDING = re.compile(r"[-_]epo\.fif(\.gz)?$", re.IGNORECASE)
# Where the name of MNE's reader is not the suffix.
_READER_NAMES = {"vhdr": "brainvision", "set": "eeglab", "mff": "egi", "ds": "ctf", "cdt": "curry"}
_ON_THE_HEAD = ("eeg", "eog", "ecog", "seeg", "dbs")
_OMITTED = re.compile(r"Omitted (\d+) annotation")
# A longer recording is left on disk, where a model has only to go through it once.
_MOST_VALUES_AT_ONCE = 2**22

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class OnDisk:
    """Stands for an array of 1 × channels × time, and reads the samples that are asked for."""

    raw: Any
    picks: np.ndarray
    factors: np.ndarray
    ndim = 3

    @property
    def shape(self) -> tuple[int, int, int]:
        """That of the whole array."""
        return 1, len(self.picks), self.raw.n_times

    def __getitem__(self, index: tuple) -> Any:
        if len(index) == 2:
            return replace(self, picks=self.picks[index[1]])
        with read_by_mne(Path(self.raw.filenames[0])):
            signal = self.raw.get_data(self.picks, index[2].start or 0, index[2].stop)
        return (signal * self.factors[self.picks, None])[None]

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        return self[:, :, :]


def read_continuous(row: Row, options: InputOptions) -> Recording:
    """Read a row's file, which stays on disk if it is long."""
    given = options.reader_options or {}
    if not options.required and (known := _reader_options(row.file)):
        # New data may be in another format than the training data.
        given = {key: value for key, value in given.items() if key in known}
    return read_raw(row.file, row.wanted(options), True, given)


def read_raw(
    path: Path,
    classes: Collection[str] = (),
    lazily: bool = False,
    reader_options: Mapping[str, Any] | None = None,
) -> Recording:
    """Read a continuous recording, with its annotations as events."""
    import mne

    is_edf = path.suffix.lower() in edf.SUFFIXES
    # MNE takes these in any case, so they can stay on disk.
    shown = nullcontext(path) if is_edf else in_lower_case(path)
    with read_by_mne(path, is_raw=True) as caught, shown as spelt:
        # With options, say what the format's own reader finds wrong, where MNE tries several.
        read = (reader_options and _reader(path)) or mne.io.read_raw
        raw = _decoded(read, spelt, verbose="warning", **reader_options or {})
        header = edf.Header.read(path) if is_edf else None
        factors = header.factors(raw.ch_names) if header else np.ones(len(raw.ch_names))
        starts = header.record_starts() if header else None
        # MNE resamples a slower channel of an EDF file, which it does well only in one piece.
        whole = starts is not None or (header and header.has_several_rates) or spelt != path
        x: Any = OnDisk(raw, np.arange(len(factors)), factors)
        if whole or not lazily or math.prod(x.shape) <= _MOST_VALUES_AT_ONCE:
            x = raw.load_data(verbose="warning").get_data()[None] * factors[:, None]
    omitted = (_OMITTED.match(str(warning.message)) for warning in caught)
    sfreq, triggers = float(raw.info["sfreq"]), _triggers(raw)
    recording = Recording(
        path, x, tuple(raw.ch_names), continuous=True, sfreq=sfreq, triggers=triggers
    )
    recording = replace(recording, sensors=_sensors(raw, ".fif" in path.name.lower()))
    if header and not any(header.signal_units):
        recording = recording.noting(blank_unit_note(path.name))
    if starts is not None:
        return _with_gaps(recording, starts).annotated(read_annotations(path, path), classes)
    dropped = Counter({EVENTS_OUTSIDE: sum(int(match[1]) for match in omitted if match)})
    events = _as_events(raw.annotations, -raw.first_time, path)
    return replace(recording, dropped=dropped).annotated(events, classes)


def read_annotations(path: Path, recording: Path) -> Events:
    """Read a file of annotations, such as a hypnogram, in the time of its ``recording``."""
    import mne

    with read_by_mne(path), in_lower_case(path) as spelt:
        marks, shift = _decoded(mne.read_annotations, spelt), 0.0
        if path != recording and {path.suffix.lower(), recording.suffix.lower()} <= {*edf.SUFFIXES}:
            shift = (edf.Header.read(path).start - edf.Header.read(recording).start).total_seconds()
        elif path.suffix.lower() == ".fif" and marks.orig_time:
            raw = mne.io.read_raw(recording, verbose="error")
            shift = (marks.orig_time - (raw.info["meas_date"] or marks.orig_time)).total_seconds()
            shift -= raw.first_time
    return _as_events(marks, shift, path)


def _decoded(read: Callable[..., Any], path: Path, **options: Any) -> Any:
    """EDF+ asks for UTF-8 in annotations, and older recorders write Latin-1."""
    try:
        return read(path, **options)
    except Exception as error:
        if not any(isinstance(each, UnicodeDecodeError) for each in (error, error.__cause__)):
            raise
        return read(path, **options | {"encoding": "latin1"})


def _as_events(marks: Any, shift: float, path: Path) -> Events:
    names = [str(name).strip() for name in marks.description]
    if path.suffix.lower() == ".set":
        # MATLAB stores EEGLAB's numeric types as floats.
        names = [re.sub(r"^(-?\d+)\.0$", r"\1", name) for name in names]
    return Events.of(names, marks.onset + shift, marks.duration)


def _with_gaps(recording: Recording, starts: np.ndarray) -> Recording:
    """Put each record at its own time, so that every onset keeps its meaning."""
    n_chans, length = recording.x.shape[1], recording.x.shape[2] // len(starts)
    firsts = np.round(starts * recording.rate).astype(int)
    gaps = np.flatnonzero(np.diff(firsts) > length + 1)
    if (np.diff(firsts) < length - 1).any():
        raise UserError(f"{recording.path} has records that overlap in time. Export it again.")
    limits.RECORDING.check(f"{recording.path}, with its gaps,", 8 * n_chans * (firsts[-1] + length))
    x = np.full((1, n_chans, firsts[-1] + length + len(starts)), np.nan)
    borders = [0, *(gaps + 1), len(starts)]
    breaks = []
    for first, last in pairwise(borders):
        end = firsts[first] + (last - first) * length
        x[..., firsts[first] : end] = recording.x[..., first * length : last * length]
        breaks += [firsts[first] / recording.rate, end / recording.rate]
    note = f"{recording.path.name} has gaps in time ({len(gaps):,}). No trial spans one."
    return replace(recording, x=x[..., :end], breaks=tuple(breaks)).noting(
        *[note] * bool(len(gaps))
    )


def read_epochs(row: Row, options: InputOptions) -> Recording:
    """Read trials that MNE has cut. Labels are their events' names, or a column of metadata."""
    import mne

    with read_by_mne(row.file), in_lower_case(row.file) as spelt:
        epochs = mne.read_epochs(spelt, preload=True, verbose="warning")
    metadata = {} if epochs.metadata is None else epochs.metadata.rename(columns=str)
    columns = list(metadata)
    label = label_column(columns, options, row.file)
    subject = None if row.subject else role_column(columns, "subject", options, row.file)
    recording = from_epochs(epochs, row.file)
    events = Events.of(as_names(metadata[label])) if label else recording.events
    # One file may lack a nuisance that the others have.
    nuisances = {name: column_named(columns, name) for name in options.nuisances}
    nuisances["subject"] = subject
    values = {name: as_names(metadata[column]) for name, column in nuisances.items() if column}
    events = events.with_nuisances(dict.fromkeys(nuisances, "") | values)
    others = [name for name in columns if name not in (label, *nuisances.values())]
    events = events.with_columns({name: as_names(metadata[name]) for name in others})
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
        sensors=_sensors(epochs, path.suffix.lower() != ".set"),
    )


def read_event_file(path: Path, recording: Recording) -> Events:
    """Read the codes of an ``-eve.fif`` file, whose samples count from the device's start."""
    import mne

    with read_by_mne(path):
        first_sample = mne.io.read_raw(recording.path, verbose="error").first_samp
        samples, _, codes = mne.read_events(path, verbose="warning").T
    return Events.of(codes, (samples - first_sample) / recording.rate)


def _triggers(signal: Any) -> tuple[str, ...]:
    kinds = zip(signal.ch_names, signal.get_channel_types(), strict=True)
    return tuple(name for name, kind in kinds if kind == "stim")


def _sensors(signal: Any, stores_types: bool) -> dict[str, Sensor]:
    """Where a format stores no types, MNE calls every channel EEG. A name may know better."""
    sensors = {}
    kinds = zip(signal.get_channel_types(), types_by_name(signal.ch_names), strict=True)
    for channel, (kind, implied) in zip(signal.info["chs"], kinds, strict=True):
        at = channel["loc"][:3]
        place = (
            tuple(at.tolist())
            if kind in _ON_THE_HEAD and np.isfinite(at).all() and at.any()
            else None
        )
        if kind == "eeg" and (implied != UNKNOWN_TYPE or not (stores_types or place)):
            kind = implied
        sensors[channel["ch_name"]] = Sensor(kind, place)
    return sensors


def _reader(path: Path) -> Callable[..., Any] | None:
    import mne

    suffix = path.suffix.lower()[1:]
    return getattr(mne.io, f"read_raw_{_READER_NAMES.get(suffix, suffix)}", None)


def _reader_options(path: Path) -> list[str]:
    """Return the options that MNE's reader of a file takes, where it is known which that is."""
    reader = _reader(path)
    names = list(inspect.signature(reader).parameters)[1:] if reader else []
    return [name for name in names if name not in ("preload", "verbose")]


@contextmanager
def read_by_mne(path: Path, is_raw: bool = False) -> Iterator[list[warnings.WarningMessage]]:
    """Turn MNE's errors into a message, and log its warnings."""
    fix = "Check that it is whole, and that its suffix names its format."
    if is_raw:
        example = "data_format=int16" if path.suffix.lower() == ".cnt" else "KEY=VALUE"
        fix += f" If MNE's reader needs an option, pass it on with --reader-options {example}"
        fix += f" (`reader_options`). It takes: {some(_reader_options(path)) or 'see its manual'}."
    with parsing(path, "a recording", fix), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught
    # Boundaries are dealt with, so MNE's advice on them would mislead.
    for warning in (each for each in caught if "'boundary' events" not in str(each.message)):
        logger.warning("%s: %s", path, warning.message)
