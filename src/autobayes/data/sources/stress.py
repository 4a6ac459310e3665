"""Stress: wrist sensors during rest and three kinds of stress (Birjandtalab et al. 2016).

A row is one second's mean of the seven sensors, from the first 300 s of four segments.
"""

import re
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from autobayes.config.data import DataSettings
from autobayes.data.source import Part, Source
from autobayes.data.trials import Provenance, Trials, concatenate
from autobayes.errors import UserError

ARCHIVE = "non-eeg-dataset-for-assessment-of-neurological-status-1.0.0.zip"
CLASSES = ("relax", "physical", "cognitive", "emotional")
CHANNELS = ("ax", "ay", "az", "temp", "EDA", "SpO2", "hr")
_SEGMENTS = {0: "Relax", 1: "PhysicalStress", 4: "CognitiveStress", 6: "EmotionalStress"}
_N_SEGMENTS = 8
_SECONDS = 300
_FAST_RATE = 8
_FILES = ("AccTempEDA.hea", "AccTempEDA.dat", "AccTempEDA.atr", "SpO2HR.hea", "SpO2HR.dat")
_HEADER = re.compile(r"(Subject\d+)_AccTempEDA\.hea")
_NOTE = (
    "Each Stress class is one unbroken segment per subject, so scores on subjects who were seen in "
    "training are within-segment: recognising the segment is enough."
)


def locate(folder: Path, settings: DataSettings) -> list[Part]:
    """Find the publisher's archive, or its files unpacked."""
    archive = folder / ARCHIVE
    if archive.is_file():
        with _open(archive) as opened:
            return [Part("all", (archive,), _subjects(opened.namelist()))]
    headers = {path.name: path for path in sorted(folder.rglob("Subject*_AccTempEDA.hea"))}
    subjects = _subjects(list(headers))
    if not subjects:
        raise UserError(f"Stress needs {ARCHIVE}, as it is or unpacked. Put it in {folder}.")
    files = tuple(
        headers[f"{subject}_{_FILES[0]}"].with_name(f"{subject}_{name}")
        for subject in subjects
        for name in _FILES
    )
    for file in files:
        if not file.is_file():
            raise UserError(f"{file} is missing. Unpack {ARCHIVE} again.")
    return [Part("all", files, subjects)]


def read(part: Part, settings: DataSettings) -> Trials:
    """Read every subject."""
    with TemporaryDirectory() as scratch:
        paths = {file.name: file for file in part.files}
        if ARCHIVE in paths:
            paths = _unpack(paths[ARCHIVE], part.subjects, Path(scratch))
        folders = {subject: paths[f"{subject}_{_FILES[0]}"].parent for subject in part.subjects}
        return concatenate([_read_subject(folder, subject) for subject, folder in folders.items()])


def _subjects(names: list[str]) -> tuple[str, ...]:
    matches = (_HEADER.fullmatch(Path(name).name) for name in names)
    return tuple(sorted({match[1] for match in matches if match}, key=lambda s: (len(s), s)))


def _open(archive: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(archive)
    except zipfile.BadZipFile:
        raise UserError(f"{archive} is not a whole zip file. Download it again.") from None


def _unpack(archive: Path, subjects: tuple[str, ...], folder: Path) -> dict[str, Path]:
    paths = {f"{s}_{name}": folder / f"{s}_{name}" for s in subjects for name in _FILES}
    with _open(archive) as opened:
        members = {Path(name).name: name for name in opened.namelist()}
        for name, path in paths.items():
            if name not in members:
                raise UserError(f"{archive} lacks {name}. Download it again.")
            path.write_bytes(opened.read(members[name]))
    return paths


def _read_subject(folder: Path, subject: str) -> Trials:
    import wfdb

    stem = folder / subject
    try:
        fast = wfdb.rdrecord(f"{stem}_AccTempEDA").p_signal
        slow = wfdb.rdrecord(f"{stem}_SpO2HR").p_signal
        marks = wfdb.rdann(f"{stem}_AccTempEDA", "atr")
    except (ValueError, IndexError, TypeError) as error:
        raise UserError(
            f"{subject}'s files are damaged ({error}). Fetch {ARCHIVE} again."
        ) from None
    names = [note.strip("\0 ") for note in marks.aux_note]
    if len(names) != _N_SEGMENTS or any(names[k] != name for k, name in _SEGMENTS.items()):
        raise UserError(
            f"{subject}_AccTempEDA.atr marks {', '.join(names)}, not the experiment's eight "
            f"segments. Fetch {ARCHIVE} again."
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
    n_subjects=20,
    tuning_subjects=tuple(f"Subject{n}" for n in range(1, 21, 2)),
)
