"""Stress: wrist sensors during rest and three kinds of stress (Birjandtalab et al. 2016).

A row is one second's mean of the seven sensors, from the first 300 s of four segments.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from autobayes.config.data import DataSettings
from autobayes.data.trials import Provenance, Trials, concatenate
from autobayes.datasets.archives import find_files
from autobayes.datasets.source import Download, Part, RemoteFile, Source
from autobayes.errors import UserError, some
from autobayes.reading.text import parsing

_NAME = "non-eeg-dataset-for-assessment-of-neurological-status-1.0.0.zip"
ARCHIVE = RemoteFile(
    _NAME,
    "https://physionet.org/content/noneeg/get-zip/1.0.0/",
    "6700b0f78f3e2724d9049a3398f9294dc7b15b296284326e13b639bc1792096e",
    # The address that PhysioNet gave until May 2025.
    (f"https://physionet.org/static/published-projects/noneeg/{_NAME}",),
)
SUBJECTS = tuple(f"Subject{n}" for n in range(1, 21))
CLASSES = ("relax", "physical", "cognitive", "emotional")
CHANNELS = ("ax", "ay", "az", "temp", "EDA", "SpO2", "hr")
_SEGMENTS = {0: "Relax", 1: "PhysicalStress", 4: "CognitiveStress", 6: "EmotionalStress"}
_N_SEGMENTS = 8
_SECONDS = 300
_FAST_RATE = 8
_FILES = ("AccTempEDA.hea", "AccTempEDA.dat", "AccTempEDA.atr", "SpO2HR.hea", "SpO2HR.dat")
_PATTERN = r"Subject\d+_(AccTempEDA|SpO2HR)\.(hea|dat|atr)"
_NOTE = (
    "Each Stress class is one unbroken segment per subject, so scores on subjects who were seen in "
    "training are within-segment: recognising the segment is enough."
)


def locate(folder: Path, settings: DataSettings) -> list[Part]:
    """Find the publisher's archive, or its files unpacked."""
    files = find_files(folder, _PATTERN)
    present = [s for s in SUBJECTS if any(name.lower() in files for name in _file_names(s))]
    if not present:
        raise UserError(f"Stress needs {ARCHIVE.name}, as it is or unpacked. Put it in {folder}.")
    subjects = settings.chosen_subjects(present)
    names = [name for subject in subjects for name in _file_names(subject)]
    if lacking := [name for name in names if name.lower() not in files]:
        raise UserError(f"{folder} lacks {some(lacking)}. Put all of {ARCHIVE.name} there.")
    return [Part("all", tuple(files[name.lower()] for name in names), subjects)]


def download(folder: Path, settings: DataSettings) -> Download:
    """Ask for the archive if a subject's files are not all there."""
    files = find_files(folder, _PATTERN)
    subjects = settings.chosen_subjects(SUBJECTS)
    whole = all(name.lower() in files for subject in subjects for name in _file_names(subject))
    is_there = whole or (folder / ARCHIVE.name).exists()
    return Download([] if is_there else [ARCHIVE], [Part("all", (), subjects)])


def read(part: Part, settings: DataSettings) -> Trials:
    """Read every subject."""
    names = (name for subject in part.subjects for name in _file_names(subject))
    # wfdb wants a record's files side by side, under the names that its header gives.
    with TemporaryDirectory() as scratch:
        for file, name in zip(part.files, names, strict=True):
            shutil.copyfile(file, Path(scratch, name))
        return concatenate([_read_subject(Path(scratch), subject) for subject in part.subjects])


def _file_names(subject: str) -> list[str]:
    return [f"{subject}_{name}" for name in _FILES]


def _read_subject(folder: Path, subject: str) -> Trials:
    import wfdb

    stem = folder / subject
    with parsing(f"{subject}'s record", "WFDB", f"Fetch {ARCHIVE.name} again."):
        fast = wfdb.rdrecord(f"{stem}_AccTempEDA").p_signal
        slow = wfdb.rdrecord(f"{stem}_SpO2HR").p_signal
        marks = wfdb.rdann(f"{stem}_AccTempEDA", "atr")
    names = [note.strip("\0 ") for note in marks.aux_note]
    if len(names) != _N_SEGMENTS or any(names[k] != name for k, name in _SEGMENTS.items()):
        raise UserError(
            f"{subject}_AccTempEDA.atr marks {', '.join(names)}, not the experiment's eight "
            f"segments. Fetch {ARCHIVE.name} again."
        )
    borders = [*marks.sample, len(fast)]
    rows, starts, labels = [], [], []
    for label, k in enumerate(_SEGMENTS):
        first = borders[k]
        # The 1 Hz stream gains a sample on the 8 Hz one at each border.
        first_slow = first // _FAST_RATE + k
        seconds = min(_SECONDS, (borders[k + 1] - first) // _FAST_RATE, len(slow) - first_slow)
        means = fast[first : first + seconds * _FAST_RATE].reshape(seconds, _FAST_RATE, -1).mean(1)
        rows.append(np.hstack([means, slow[first_slow : first_slow + seconds]]))
        starts.append(first / _FAST_RATE + np.arange(seconds))
        labels.append(np.full(seconds, label))
    x, start = np.concatenate(rows), np.concatenate(starts)
    short = len(_SEGMENTS) * _SECONDS - len(x)
    return Trials(
        kind="table",
        x=x.astype(np.float32),
        y=np.concatenate(labels),
        classes=CLASSES,
        nuisances={"subject": np.full(len(x), subject)},
        recording=np.full(len(x), subject),
        start=start,
        end=start + 1,
        reserved=np.zeros(len(x), dtype=bool),
        channels=CHANNELS,
        provenance=Provenance(
            notes=(_NOTE,), dropped={"seconds that a short segment lacks": short} if short else {}
        ),
    )


SOURCE = Source(
    title="Stress",
    kind="table",
    modality="Temperature etc.",
    credit="Birjandtalab et al. (2016)",
    settings=DataSettings,
    locate=locate,
    read=read,
    download=download,
    n_subjects=len(SUBJECTS),
    tuning_subjects=SUBJECTS[::2],
)
