"""SSVEP exoskeleton: EEG while looking at one of three flickering lights (Kalunga et al. 2016)."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat

from autobayes.config.data import Band, EpochSettings, Window
from autobayes.data.trials import Trials, concatenate
from autobayes.datasets.source import Archive, Part, RemoteFile
from autobayes.errors import UserError
from autobayes.reading.cutting import cut_trials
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


def read(part: Part, settings: SsvepSettings) -> Trials:
    """Read every recording. Each is a session, and their names sort by time."""
    sessions = defaultdict[str, dict[str, list[Path]]](lambda: defaultdict(list))
    for path in part.files:
        sessions[_subject(path)][path.name.partition("]")[0].lower()].append(path)
    return concatenate(
        [
            _read_session(files, subject, session, settings)
            for subject, own in sessions.items()
            for session, files in enumerate(own.values(), start=1)
        ]
    )


def _read_session(files: list[Path], subject: str, session: int, settings: SsvepSettings) -> Trials:
    if len(files) < 2:
        raise UserError(f"{files[0]} needs both its _raw.fif and its -eve.fif. Fetch them again.")
    event_file, raw = files
    recording = read_raw(raw)
    cues = read_event_file(event_file, recording)
    cues = cues.take(np.isin(cues.name, list(_CLASS_OF))).renamed(_CLASS_OF)
    # Where the filter allows, keep every n-th sample. Resampling would shift every other cue.
    rate, high = settings.sfreq or recording.rate, settings.band and settings.band[1]
    step = 1
    if high and high * _STOP_BAND <= rate / 2 and recording.rate % rate == 0:
        step, settings = round(recording.rate / rate), settings.updated({"sfreq": None})
    recording, name = recording.annotated(cues), f"{subject}/{raw.name}"
    trials = cut_trials(recording, settings, CLASSES, name, subject=subject, session=str(session))
    return replace(trials, x=trials.x[:, :, ::step], sfreq=rate)


SOURCE = Archive(
    ARCHIVE,
    SUBJECTS,
    r"subject\d\d/record-\[[\d.-]+\](_raw|-eve)\.fif",
    "subject01/record-[2012.07.06-19.02.16]_raw.fif",
    _subject,
    one_part=True,
).source(
    title="SSVEP exoskeleton",
    modality="EEG",
    credit="Kalunga et al. (2016)",
    settings=SsvepSettings,
    read=read,
    protocols=("cross_subject",),
    frequencies=(13.0, 17.0, 21.0),
    notes=(_NOTE,),
)
