"""HAPT: six daily activities, from a phone at the waist (Reyes-Ortiz et al. 2016)."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.config.data import SlidingSettings, Window
from autobayes.data.trials import Trials, concatenate
from autobayes.datasets.archives import find_files
from autobayes.datasets.source import Archive, Part, RemoteFile, Source
from autobayes.errors import UserError
from autobayes.reading.cutting import cut_trials, with_dropped
from autobayes.reading.formats.delimited import read_columns
from autobayes.reading.recording import Events, Recording

CLASSES = ("walking", "walking_upstairs", "walking_downstairs", "sitting", "standing", "laying")
CHANNELS = tuple(f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz")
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
_REFETCH = f"Unpack it again from {ARCHIVE.name}."
_NOTE = "HAPT's README forbids commercial use. Publish scores, and not the data."


class HaptSettings(SlidingSettings):
    """Windows of 128 samples. Gravity carries the posture, so nothing is filtered."""

    window: Window = (0.0, 2.56)


def locate(folder: Path, settings: HaptSettings) -> list[Part]:
    """Return the one part. Its first file holds the labels."""
    (part,) = _FILES.locate(folder, settings)
    labels = find_files(folder, r"labels\.txt")
    if not labels:
        raise UserError(f"{folder} lacks RawData/labels.txt. {_REFETCH}")
    return [replace(part, files=(*labels.values(), *part.files))]


def read(part: Part, settings: HaptSettings) -> Trials:
    """Read every experiment. A subject's experiments are their sessions."""
    labels, _ = read_columns(part.files[0])
    if labels.shape[1] != 5 or np.isnan(labels).any():
        raise UserError(f"{part.files[0]} must have five numbers on each line. {_REFETCH}")
    labels = labels[np.isin(labels[:, 1], list(map(int, part.subjects)))].astype(int)
    files = {path.name.lower(): path for path in part.files[1:]}
    experiments, absent = [], 0
    for user in np.unique(labels[:, 1]):
        for session, number in enumerate(np.unique(labels[labels[:, 1] == user, 0]), start=1):
            names = [f"{kind}_exp{number:02d}_user{user:02d}.txt" for kind in ("acc", "gyro")]
            if not set(names) <= set(files):
                absent += 1
                continue
            recording = _read_experiment([files[n] for n in names], labels[labels[:, 0] == number])
            nuisances = {"subject": f"{user:02d}", "session": str(session)}
            experiments.append(cut_trials(recording, settings, CLASSES, None, **nuisances))
    if not experiments:
        raise UserError(f"{part.files[1].parent} has no experiment with both sensors. {_REFETCH}")
    dropped = {"experiments that lack a sensor's file": absent}
    trials = with_dropped(concatenate(experiments), dropped, [_NOTE])
    return trials.with_provenance(scope="some experiments missing" if absent else "")


def _read_experiment(files: list[Path], labels: np.ndarray) -> Recording:
    acc, gyro = (read_columns(path)[0] for path in files)
    if acc.shape != gyro.shape or acc.shape[1] != 3:
        raise UserError(f"{files[0]} or {files[1].name} is cut off or damaged. {_REFETCH}")
    # Higher activities are transitions. Samples count from 1, and both ends are included.
    activity, first, last = labels[np.isin(labels[:, 2], range(1, 1 + len(CLASSES))), 2:].T
    onsets, durations = (first - 1) / _SFREQ, (last - first + 1) / _SFREQ
    recording = Recording.of_signal(files[0], np.hstack([acc, gyro]).T, CHANNELS, _SFREQ)
    return recording.annotated(Events.of(np.array(CLASSES)[activity - 1], onsets, durations))


SOURCE = Source(
    title="HAPT",
    kind="signal",
    modality="Movement",
    credit="Reyes-Ortiz et al. (2016)",
    settings=HaptSettings,
    locate=locate,
    read=read,
    download=_FILES.download,
    n_subjects=len(SUBJECTS),
    protocols=("cross_subject",),
    tuning_subjects=SUBJECTS[::2],
)
