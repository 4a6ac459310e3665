"""HAPT: six daily activities, from a phone at the waist (Reyes-Ortiz et al. 2016)."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.config.data import SlidingSettings, Window
from autobayes.data.trials import Trials
from autobayes.datasets.archives import find_files, published
from autobayes.datasets.source import Archive, Part, RemoteFile, gathered
from autobayes.errors import UserError
from autobayes.reading.cutting import cut_trials
from autobayes.reading.formats.delimited import read_columns
from autobayes.reading.recording import Events, Recording

CLASSES = ("walking", "walking_upstairs", "walking_downstairs", "sitting", "standing", "laying")
_SENSORS = ("acc", "gyro")
CHANNELS = tuple(f"{sensor}_{axis}" for sensor in _SENSORS for axis in "xyz")
SUBJECTS = tuple(f"{n:02d}" for n in range(1, 31))
ARCHIVE = RemoteFile(
    "hapt.zip",
    "https://archive.ics.uci.edu/static/public/341/"
    "smartphone+based+recognition+of+human+activities+and+postural+transitions.zip",
    "4ac4ae064227c07045a99551876b54d204837e995e298b6488559e209b3deb09",
)
_FILES = Archive(
    ARCHIVE,
    SUBJECTS,
    r"(acc|gyro)_exp\d\d_user\d\d\.txt",
    "RawData/acc_exp01_user01.txt",
    lambda path: path.stem[-2:],
    one_part=True,
)
_SFREQ = 50.0


class HaptSettings(SlidingSettings):
    """Windows of 128 samples. Gravity carries the posture, so nothing is filtered."""

    window: Window = (0.0, 2.56)


def locate(folder: Path, settings: HaptSettings) -> list[Part]:
    """Return the one part. Its first file holds the labels."""
    (part,) = _FILES.locate(folder, settings)
    if not (labels := find_files(folder, r"labels\.txt")):
        raise UserError(f"{folder} lacks RawData/labels.txt. Unpack it again from hapt.zip.")
    return [replace(part, files=(*labels.values(), *part.files))]


def read(part: Part, settings: HaptSettings) -> Trials:
    """Read every experiment. A subject's experiments are their sessions."""
    with published(part.files[0]):
        table = np.asarray_chkfinite(read_columns(part.files[0])[0]).astype(int)
        experiment, user, activity, first, last = table.T
    # Samples count from 1, and both ends are included. Higher activities are transitions.
    names = np.array(CLASSES).take(activity - 1, mode="clip")
    events = Events.of(names, (first - 1) / _SFREQ, (last - first + 1) / _SFREQ)
    files, pieces, n_absent = {path.name.lower(): path for path in part.files}, [], 0
    for subject in part.subjects:
        for session, number in enumerate(np.unique(experiment[user == int(subject)]), start=1):
            acc, gyro = (files.get(f"{s}_exp{number:02d}_user{subject}.txt") for s in _SENSORS)
            if not (acc and gyro):
                n_absent += 1
                continue
            with published(f"{acc} or {gyro.name}"):
                signal = np.stack([read_columns(path)[0].T for path in (acc, gyro)])
                signal = signal.reshape(len(CHANNELS), signal.shape[2])
            own = events.take((experiment == number) & (activity <= len(CLASSES)))
            recording = Recording.of_signal(acc, signal, CHANNELS, _SFREQ).annotated(own)
            pieces.append(
                cut_trials(recording, settings, CLASSES, subject=subject, session=str(session))
            )
    if not pieces:
        raise UserError(
            f"{part.files[1].parent} has no experiment with both sensors. Unpack hapt.zip again."
        )
    return gathered(pieces, n_absent, "experiments")


SOURCE = _FILES.source(
    title="HAPT",
    modality="Movement",
    credit="Reyes-Ortiz et al. (2016)",
    settings=HaptSettings,
    locate=locate,
    read=read,
    protocols=("cross_subject",),
    notes=("HAPT's README forbids commercial use. Publish scores, and not the data.",),
)
