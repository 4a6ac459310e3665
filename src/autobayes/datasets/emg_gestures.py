"""EMG gestures: two series of six hand postures, with a class on every row (Lobov et al. 2018)."""

from pathlib import Path

import numpy as np

from autobayes.config.data import SlidingSettings, Window
from autobayes.data.trials import Trials, concatenate
from autobayes.datasets.source import Archive, Part, RemoteFile, Source
from autobayes.errors import UserError
from autobayes.reading.cutting import cut_trials, with_dropped
from autobayes.reading.formats.delimited import read_columns
from autobayes.reading.recording import Events, Recording

CLASSES = (
    "rest", "fist", "wrist_flexion", "wrist_extension", "radial_deviation", "ulnar_deviation",
)  # fmt: skip
CHANNELS = tuple(f"channel{n}" for n in range(1, 9))
SUBJECTS = tuple(f"{n:02d}" for n in range(1, 37))
ARCHIVE = RemoteFile(
    "emg_data_for_gestures.zip",
    "https://archive.ics.uci.edu/static/public/481/emg+data+for+gestures.zip",
)
_FILES = Archive(
    ARCHIVE,
    SUBJECTS,
    r"\d\d/[12]_raw_data_.*\.txt",
    "01/1_raw_data_13-12_22.03.16.txt",
    lambda path: path.parent.name,
    one_part=True,
)
# Every other one of the 33 people whose files were at hand for tuning.
_TUNING = tuple(subject for subject in SUBJECTS if subject not in ("11", "13", "30"))[::2]
_SERIES = 2
_SFREQ = 1000.0
_NOTE = "EMG gestures has about 1,000 rows a second, and most of them repeat the row before."


class GestureSettings(SlidingSettings):
    """Windows of 200 rows."""

    window: Window = (0.0, 0.2)


def read(part: Part, settings: GestureSettings) -> Trials:
    """Read every subject's series."""
    trials = concatenate([_read_series(path, settings) for path in part.files])
    absent = _SERIES * len(part.subjects) - len(part.files)
    trials = with_dropped(trials, {"series whose file is missing": absent}, [_NOTE])
    return trials.with_provenance(scope="some series missing" if absent > 0 else "")


def _read_series(path: Path, settings: GestureSettings) -> Trials:
    table, names = read_columns(path)
    if names != ("time", *CHANNELS, "class"):
        raise UserError(
            f"{path} must have the columns time, channel1 to channel8, and class. Unpack it again "
            f"from {ARCHIVE.name}."
        )
    # Class 0 is unmarked, few people have a class 7, and one file ends in a row without a class.
    codes = np.where(np.isin(table[:, -1], range(1, 1 + len(CLASSES))), table[:, -1], 0)
    runs = Events.of_runs(np.array(["", *CLASSES])[codes.astype(int)], _SFREQ)
    recording = Recording.of_signal(path, table[:, 1:-1].T, CHANNELS, _SFREQ)
    recording = recording.annotated(runs.take(runs.name != ""))
    subject, session = path.parent.name, path.name[0]
    name = f"{subject}/{path.name}"
    return cut_trials(recording, settings, CLASSES, name, subject=subject, session=session)


SOURCE = Source(
    title="EMG gestures",
    kind="signal",
    modality="EMG",
    credit="Lobov et al. (2018)",
    settings=GestureSettings,
    locate=_FILES.locate,
    read=read,
    download=_FILES.download,
    n_subjects=len(SUBJECTS),
    protocols=("cross_subject",),
    tuning_subjects=_TUNING,
)
