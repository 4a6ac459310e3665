"""SSVEP exoskeleton: EEG while looking at one of three flickering lights (Kalunga et al. 2016)."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from pydantic import PositiveFloat

from autobayes.config.data import Band, EpochSettings, Window
from autobayes.data.trials import Trials, concatenate
from autobayes.datasets.source import Archive, Part, RemoteFile, Source
from autobayes.errors import UserError
from autobayes.reading.cutting import cut_trials, with_dropped
from autobayes.reading.formats.mne_files import read_event_file, read_raw

CLASSES = ("rest", "13 Hz", "17 Hz", "21 Hz")
SUBJECTS = tuple(f"subject{n:02d}" for n in range(1, 13))
_COMMIT = "faf331c1707135a62fcf08db6575d1553c56e196"
ARCHIVE = RemoteFile(
    "dataset-ssvep-exoskeleton.zip",
    f"https://github.com/sylvchev/dataset-ssvep-exoskeleton/archive/{_COMMIT}.zip",
)
# The codes do not rise with the frequency.
_CLASS_OF = {"1": "rest", "2": "13 Hz", "3": "21 Hz", "4": "17 Hz"}
# The first is a copy of one of subject03's. The authors call the others faulty.
_LEFT_OUT = {
    "subject07": ("2012.07.11-15.33.08",),
    "subject08": ("2013.04.06-16.22.32",),
    "subject10": ("2014.02.26-15.10.48", "2014.02.26-15.50.09"),
    "subject11": ("2014.02.24-17.56.37", "2014.02.24-18.02.40"),
}
# MNE's filter stops all from a quarter above its upper edge.
_STOP_BAND = 1.25
_NOTE = (
    "In SSVEP exoskeleton the order of classes is fixed, and in most recordings all rest trials "
    "come first."
)


class SsvepSettings(EpochSettings):
    """Two seconds, from when the gaze has settled."""

    band: Band | None = (1.0, 45.0)
    window: Window = (2.0, 4.0)
    sfreq: PositiveFloat | None = 128.0


def _subject(path: Path) -> str:
    subject = path.parent.name.lower()
    return "" if any(time in path.name for time in _LEFT_OUT.get(subject, ())) else subject


_FILES = Archive(
    ARCHIVE,
    SUBJECTS,
    r"subject\d\d/record-\[[\d.-]+\](_raw|-eve)\.fif",
    "subject01/record-[2012.07.06-19.02.16]_raw.fif",
    _subject,
    one_part=True,
)


def read(part: Part, settings: SsvepSettings) -> Trials:
    """Read every recording. Each is a session, and their names sort by time."""
    files = {(_subject(path), path.name.lower()): path for path in part.files}
    recordings, sessions = [], Counter[str]()
    for subject, stem in sorted({(subject, name[: -len("_raw.fif")]) for subject, name in files}):
        names = (f"{stem}_raw.fif", f"{stem}-eve.fif")
        if absent := [name for name in names if (subject, name) not in files]:
            raise UserError(f"{subject} lacks {absent[0]}. Unpack it again from {ARCHIVE.name}.")
        sessions[subject] += 1
        raw, events = (files[subject, name] for name in names)
        recordings.append(_read_session(raw, events, sessions[subject], settings))
    return with_dropped(concatenate(recordings), {}, [_NOTE])


def _read_session(raw: Path, event_file: Path, session: int, settings: SsvepSettings) -> Trials:
    recording = read_raw(raw)
    cues = read_event_file(event_file, recording)
    cues = cues.take([name in _CLASS_OF for name in cues.name]).renamed(_CLASS_OF)
    # Where the filter allows, keep every n-th sample. Resampling would shift every other cue.
    rate, high = settings.sfreq or recording.rate, settings.band and settings.band[1]
    thinned = high and high * _STOP_BAND <= rate / 2 and recording.rate % rate == 0
    settings = settings.model_copy(update={"sfreq": None}) if thinned else settings
    nuisances = {"subject": _subject(raw), "session": str(session)}
    name = f"{_subject(raw)}/{raw.name}"
    trials = cut_trials(recording.annotated(cues), settings, CLASSES, name, **nuisances)
    if not thinned:
        return trials
    return replace(trials, x=trials.x[:, :, :: round(recording.rate / rate)].copy(), sfreq=rate)


SOURCE = Source(
    title="SSVEP exoskeleton",
    kind="signal",
    modality="EEG",
    credit="Kalunga et al. (2016)",
    settings=SsvepSettings,
    locate=_FILES.locate,
    read=read,
    download=_FILES.download,
    n_subjects=len(SUBJECTS),
    protocols=("cross_subject",),
    tuning_subjects=SUBJECTS[::2],
    frequencies=(13.0, 17.0, 21.0),
)
