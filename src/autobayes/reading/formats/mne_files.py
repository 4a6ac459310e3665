"""The recordings and epochs files that MNE reads."""

import inspect
import logging
import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.sensors import UNKNOWN_TYPE, Sensor, types_by_name
from autobayes.errors import some
from autobayes.reading.columns import column_named, label_column, role_column
from autobayes.reading.formats import edf
from autobayes.reading.formats.suffixes import in_lower_case
from autobayes.reading.limits import AS_NPZ
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import AT_ONCE, EVENTS_OUTSIDE, Events, Recording
from autobayes.reading.roles import MARKER, NO_DATA, TRIGGER, holds_codes, kind_by_name
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, parsing

EPOCHS_ENDING = re.compile(r"(?i)[-_]epo\.fif(\.gz)?$")
# Where the name of MNE's reader is not the suffix.
_READER_NAMES = {"vhdr": "brainvision", "set": "eeglab", "mff": "egi", "ds": "ctf", "cdt": "curry"}
_ON_THE_HEAD = ("eeg", "eog", "ecog", "seeg", "dbs")
_NO_DATA = ("misc", "chpi", "ias", "syst", "exci")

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
    """Read a recording, with its annotations as events and its projectors applied.

    A long one stays on disk.
    """
    import mne

    path, known, is_edf = (
        row.file,
        _reader_options(row.file),
        row.file.suffix.lower() in edf.SUFFIXES,
    )
    # New data may be in another format than the training data.
    given = {
        k: v
        for k, v in (options.reader_options or {}).items()
        if options.required or not known or k in known
    }
    # MNE takes EDF's suffix in any case, so that those files can stay on disk.
    with (
        read_by_mne(path, known) as told,
        (nullcontext if is_edf else in_lower_case)(path) as spelt,
    ):
        # With options, say what the format's own reader finds wrong, where MNE tries several.
        read = (given and _reader(path)) or mne.io.read_raw
        raw = _decoded(read, spelt, **given)
        if options.as_mne and raw.info["projs"]:
            raw.apply_proj()
        header = edf.Header.read(path) if is_edf else None
        factors = header.factors(raw.ch_names) if header else np.ones(len(raw.ch_names))
        x: Any = OnDisk(raw, np.arange(len(factors)), factors)
        slower = header.slower if header else []
        # MNE resamples a slower channel of an EDF file, which it does well only in one piece.
        if slower or spelt != path or math.prod(x.shape) <= AT_ONCE:
            x = raw.load_data().get_data()[None] * factors[:, None]
        for at, name in enumerate(raw.ch_names):
            if name in slower and options.as_mne:
                # Resampling makes codes ring, so they are read at their own rate, and held.
                own = read(path, include=[name], encoding="latin1", verbose="error").get_data()[0]
                held = own[np.arange(raw.n_times) * len(own) // raw.n_times]
                if kind_by_name(name) == MARKER or holds_codes(held):
                    x[0, at] = held * factors[at]
    date, omitted = raw.info["meas_date"], re.findall(r"Omitted (\d+) ann", " ".join(told))
    recording = replace(
        _described(raw, path, x, stores_types=".fif" in path.name.lower()),
        continuous=True,
        start=date and date.timestamp() + raw.first_time,
    ).noting(
        f"The unit in {path.name} is blank, so its numbers were taken as they are.",
        when=header and not any(header.signals("unit")),
    )
    if header and header.has_gaps:
        return replace(header.with_gaps(recording), events=read_annotations(path, recording))
    events = _as_events(raw.annotations, -raw.first_time, path)
    return replace(
        recording, events=events, dropped=Counter({EVENTS_OUTSIDE: sum(map(int, omitted))})
    )


def read_raw(path: Path) -> Recording:
    """Read a whole recording of a published data set."""
    recording = read_continuous(Row.of(path, path), InputOptions())
    return replace(recording.annotated(recording.events), x=np.asarray(recording.x))


def read_annotations(path: Path, recording: Recording) -> Events:
    """Read a file of annotations, such as a hypnogram, in the time of its ``recording``."""
    import mne

    with read_by_mne(path), in_lower_case(path) as spelt:
        marks = _decoded(mne.read_annotations, spelt)
        origin, start = marks.orig_time and marks.orig_time.timestamp(), recording.start
        if {path.suffix.lower(), recording.path.suffix.lower()} <= {*edf.SUFFIXES}:
            origin, start = (edf.Header.read(each).start for each in (path, recording.path))
    # These count from the start of the recording that they were made for.
    is_relative = path.suffix.lower() in (".vmrk", ".set") or origin is None or start is None
    return _as_events(marks, 0 if is_relative else origin - start, path)


def read_eeglab(row: Row, options: InputOptions) -> Recording:
    """An epoch's label is the event that it is locked to. MNE would join all the events in it."""
    import mne
    from pymatreader import read_mat

    with read_by_mne(row.file), in_lower_case(row.file) as path:
        fields = read_mat(path, variable_names=["EEG", "trials", "epoch"])
        fields = fields.get("EEG", fields)
        if fields["trials"] == 1:
            return read_continuous(row, options)
        epochs = mne.read_epochs_eeglab(path, **options.reader_options or {})
        marks = zip(fields["epoch"]["eventtype"], fields["epoch"]["eventlatency"], strict=True)
        names = as_names(
            np.ravel(np.array(kinds, object))[abs(np.ravel(times).astype(float)).argmin()]
            for kinds, times in marks
        )
        return replace(from_epochs(epochs, row.file), events=Events.of(names))


def read_epochs(row: Row, options: InputOptions) -> Recording:
    """Read trials that MNE has cut. Labels are their events' names, or a column of metadata."""
    import mne

    with read_by_mne(row.file), in_lower_case(row.file) as spelt:
        epochs = mne.read_epochs(spelt)
    metadata = {} if epochs.metadata is None else epochs.metadata
    columns = {str(name): as_names(metadata[name]) for name in metadata}
    subject = None if row.subject else role_column(columns, "subject", options)
    # One file may lack a nuisance that the others have.
    nuisances = {"subject": subject} | {n: column_named(columns, n) for n in options.nuisances}
    label = label_column(columns, options)
    return from_epochs(epochs, row.file).with_columns(columns, label, nuisances)


def from_epochs(epochs: Any, path: Path) -> Recording:
    """Wrap ``mne.Epochs``, which messages will call ``path``."""
    x = epochs.get_data(copy=False, verbose="warning")
    name_of = {code: name for name, code in epochs.event_id.items()}
    return replace(
        _described(epochs, path, x, stores_types=path.suffix.lower() != ".set"),
        events=Events.of(as_names(map(name_of.get, epochs.events[:, 2]))),
        tmin=float(epochs.tmin),
    )


def read_event_file(path: Path, recording: Recording) -> Events:
    """Read the codes of an ``-eve.fif`` file, whose samples count from the device's start."""
    import mne

    with read_by_mne(path):
        first_sample = mne.io.read_raw(recording.path, verbose="error").first_samp
        samples, _, codes = mne.read_events(path).T
    return Events.of(codes, (samples - first_sample) / recording.rate)


@contextmanager
def read_by_mne(path: Path, options: Sequence[str] = ()) -> Iterator[list[str]]:
    """Turn MNE's errors into a message. Its warnings are logged, and added to the yielded list.

    ``options`` are those that its reader of this format takes.
    """
    import mne

    fix = f"Check that it is whole. Is its format one that is not read? {AS_NPZ}"
    if options:
        fix = (
            "Check that it is whole, and that its suffix names its format. If MNE's reader needs "
            "an option, pass it on with --reader-options, as in "
            f"data_format=int16 for CNT. It takes: {some(options)}."
        )
    told: list[str] = []
    with (
        parsing(path, "a recording", fix),
        warnings.catch_warnings(action="always"),
        mne.use_log_level("warning"),
    ):
        warnings.showwarning = lambda message, *_, **__: told.append(str(message))
        yield told
    # Boundaries are dealt with, so MNE's advice on them would mislead.
    for message in (each for each in told if "'boundary' events" not in each):
        logger.warning("%s: %s", path, message)


def _decoded(read: Callable[..., Any], path: Path, **options: Any) -> Any:
    """EDF+ asks for UTF-8 in annotations, and older recorders write Latin-1."""
    try:
        return read(path, **options)
    except Exception as error:
        if not any(isinstance(each, UnicodeDecodeError) for each in (error, error.__cause__)):
            raise
        return read(path, **options | {"encoding": "latin1"})


def _as_events(marks: Any, shift: float, path: Path) -> Events:
    # MATLAB stores EEGLAB's numeric types as floats.
    ending = r"(?<=\d)\.0$" if path.suffix.lower() == ".set" else "$"
    names = [re.sub(ending, "", str(name).strip()) for name in marks.description]
    return Events.of(names, marks.onset + shift, marks.duration)


def _described(signal: Any, path: Path, x: Any, stores_types: bool) -> Recording:
    """Where a format stores no types, MNE calls every channel EEG. A name may know better."""
    names, kinds = signal.ch_names, signal.get_channel_types()
    # A file in which all are of no type holds signals all the same.
    has_data = stores_types and set(kinds) - {*_NO_DATA, "stim"}
    sensors, excluded = {}, {}
    for channel, kind, implied in zip(signal.info["chs"], kinds, types_by_name(names), strict=True):
        name, at = channel["ch_name"], channel["loc"][:3]
        place = tuple(at.tolist()) if kind in _ON_THE_HEAD and np.linalg.norm(at) > 0 else None
        is_guess = kind == "eeg" and (implied != UNKNOWN_TYPE or not (stores_types or place))
        sensors[name] = Sensor(implied if is_guess else kind, place)
        if kind == "stim" or (has_data and kind in _NO_DATA):
            excluded[name] = TRIGGER if kind == "stim" else kind_by_name(name) or NO_DATA
    return Recording(
        path,
        x,
        tuple(names),
        sfreq=float(signal.info["sfreq"]),
        excluded=excluded,
        sensors=sensors,
        bad_channels=tuple(signal.info["bads"]),
    )


def _reader(path: Path) -> Callable[..., Any] | None:
    import mne

    suffix = path.suffix.lower()[1:]
    return getattr(mne.io, f"read_raw_{_READER_NAMES.get(suffix, suffix)}", None)


def _reader_options(path: Path) -> list[str]:
    """Return the options that MNE's reader of a file takes, where it is known which that is."""
    reader = _reader(path)
    names = list(inspect.signature(reader).parameters)[1:] if reader else []
    return [name for name in names if name not in ("preload", "verbose")]
