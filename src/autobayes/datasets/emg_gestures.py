"""EMG gestures: two series of six hand postures, with a class on every row (Lobov et al. 2018)."""

from pathlib import Path

import numpy as np

from autobayes.config.data import SlidingSettings, Window
from autobayes.data.trials import Trials
from autobayes.datasets.source import Archive, Part, RemoteFile, gathered
from autobayes.errors import UserError
from autobayes.reading.cutting import cut_trials
from autobayes.reading.formats.delimited import read_columns
from autobayes.reading.recording import Events, Recording

CLASSES = (
    "rest", "fist", "wrist_flexion", "wrist_extension", "radial_deviation", "ulnar_deviation",
)  # fmt: skip
CHANNELS = tuple(f"channel{n}" for n in "12345678")
SUBJECTS = tuple(f"{n:02d}" for n in range(1, 37))
ARCHIVE = RemoteFile(
    "emg_data_for_gestures.zip",
    "https://archive.ics.uci.edu/static/public/481/emg+data+for+gestures.zip",
)
_SFREQ = 1000.0


class GestureSettings(SlidingSettings):
    """Windows of 200 rows."""

    window: Window = (0.0, 0.2)


def read(part: Part, settings: GestureSettings) -> Trials:
    """Read every subject's two series."""
    series = [_read_series(path, settings) for path in part.files]
    return gathered(series, 2 * len(part.subjects) - len(series), "series")


def _read_series(path: Path, settings: GestureSettings) -> Trials:
    table, names = read_columns(path)
    if names != ("time", *CHANNELS, "class"):
        raise UserError(
            f"{path} must have the columns time, channel1 to channel8, and class. Fetch it again."
        )
    # Class 0 is unmarked, few people have a class 7, and one file ends in a row without a class.
    labels = np.select([table[:, -1] == code for code, _ in enumerate(CLASSES, 1)], CLASSES, "")
    runs = Events.of_runs(labels, _SFREQ)
    recording = Recording.of_signal(path, table[:, 1:-1].T, CHANNELS, _SFREQ)
    recording, subject = recording.annotated(runs.take(runs.name != "")), path.parent.name
    name = f"{subject}/{path.name}"
    return cut_trials(recording, settings, CLASSES, name, subject=subject, session=path.name[0])


SOURCE = Archive(
    ARCHIVE,
    SUBJECTS,
    r"\d\d/[12]_raw_data_.*\.txt",
    "01/1_raw_data_13-12_22.03.16.txt",
    lambda path: path.parent.name,
    one_part=True,
).source(
    title="EMG gestures",
    modality="EMG",
    credit="Lobov et al. (2018)",
    settings=GestureSettings,
    read=read,
    protocols=("cross_subject",),
    # Every other one of the 33 people whose files were at hand for tuning.
    tuning_subjects=tuple(s for s in SUBJECTS if s not in ("11", "13", "30"))[::2],
    notes=("EMG gestures has about 1,000 rows a second, and most of them repeat the row before.",),
)
