"""Stress: wrist sensors during rest and three kinds of stress (Birjandtalab et al. 2016).

A row is one second's mean of the seven sensors, from the first 300 s of four segments.
"""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from autobayes.config.data import DataSettings
from autobayes.data.trials import Trials, concatenate
from autobayes.datasets.archives import published
from autobayes.datasets.source import Archive, Part, RemoteFile, rows_of
from autobayes.reading.cutting import with_dropped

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
_NOTE = (
    "Each Stress class is one unbroken segment per subject, so scores on subjects who were seen in "
    "training are within-segment: recognising the segment is enough."
)


def read(part: Part, settings: DataSettings) -> Trials:
    """Read every subject."""
    # wfdb wants a record's files side by side, and some may have come out of the archive.
    with TemporaryDirectory() as scratch:
        for file in part.files:
            shutil.copyfile(file, Path(scratch, file.name))
        return concatenate([_read_subject(Path(scratch, name), name) for name in part.subjects])


def _read_subject(stem: Path, subject: str) -> Trials:
    import wfdb

    with published(f"{subject}'s record"):
        fast = wfdb.rdrecord(f"{stem}_AccTempEDA").p_signal
        slow = wfdb.rdrecord(f"{stem}_SpO2HR").p_signal
        marks = wfdb.rdann(f"{stem}_AccTempEDA", "atr")
        names = [note.strip("\0 ") for note in marks.aux_note]
        if len(names) != _N_SEGMENTS or any(names[k] != name for k, name in _SEGMENTS.items()):
            raise ValueError("its marks are not the experiment's eight segments")
    segments = []
    for label, k in enumerate(_SEGMENTS):
        first, end = marks.sample[k : k + 2]
        # The 1 Hz stream gains a sample on the 8 Hz one at each border.
        own = slow[first // _FAST_RATE + k :][: min(_SECONDS, (end - first) // _FAST_RATE)]
        means = fast[first:][: len(own) * _FAST_RATE].reshape(len(own), _FAST_RATE, -1).mean(1)
        y, start = np.full(len(own), label), first / _FAST_RATE + np.arange(len(own))
        rows = rows_of(np.c_[means, own], y, CLASSES, subject, subject, start, start + 1)
        lacking = {"seconds that a short segment lacks": _SECONDS - len(own)}
        segments.append(with_dropped(rows, lacking))
    trials = concatenate(segments)
    return replace(trials, channels=CHANNELS, onset=trials.start)


SOURCE = Archive(
    ARCHIVE,
    SUBJECTS,
    r"Subject\d+_(AccTempEDA|SpO2HR)\.(hea|dat|atr)",
    "Subject1_AccTempEDA.dat",
    lambda path: path.name.partition("_")[0],
    one_part=True,
    n_files=5,
).source(
    title="Stress",
    kind="table",
    modality="Temperature etc.",
    credit="Birjandtalab et al. (2016)",
    settings=DataSettings,
    read=read,
    notes=(_NOTE,),
)
