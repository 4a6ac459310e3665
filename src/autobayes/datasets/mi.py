"""Motor imagery: PhysioNet's EEG Motor Movement/Imagery data (Schalk et al. 2004).

A trial is the three seconds after a cue to imagine a movement, as in appendix A.6 of AutoBayes.
"""

from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat

from autobayes.config.data import Band, EpochSettings, Window
from autobayes.data.trials import Trials
from autobayes.datasets.archives import find_files
from autobayes.datasets.source import Archive, Download, Part, RemoteFile, gathered
from autobayes.reading.cutting import cut_trials, with_dropped
from autobayes.reading.formats.mne_files import read_raw
from autobayes.reading.recording import Events

CLASSES = ("left_fist", "right_fist", "both_fists", "both_feet")
RUNS = ("04", "06", "08", "10", "12", "14")
SUBJECTS = tuple(s for n in range(1, 110) if (s := f"S{n:03d}") not in ("S088", "S092", "S100"))
# PhysioNet's own server is reported to give 50 to 100 kB/s, and its bucket far more.
_BUCKET = "https://physionet-open.s3.amazonaws.com/eegmmidb/1.0.0"
_URL = "https://physionet.org/files/eegmmidb/1.0.0"
_ZIP = "https://physionet.org/content/eegmmidb/get-zip/1.0.0/"
_FILES = Archive(
    RemoteFile("eeg-motor-movementimagery-dataset-1.0.0.zip", _ZIP),
    SUBJECTS,
    r"S\d{3}R(04|06|08|10|12|14)\.edf",
    "S001/S001R04.edf",
    lambda path: path.name.upper().partition("R")[0],
)
_TRIALS_PER_RUN = 15
_NOTES = (
    "In MI the eyes give the class away: six frontal channels alone score well above chance. "
    "Read a broad-band score beside a frontal-only control and an 8-30 Hz run.",
    "MI is read without S088, S092 and S100, who were recorded at 128 Hz.",
)
_RUNS_NOTE = (
    "Each MI run holds two of the four classes, so missing runs make the classes unequal and tie "
    "them to subject and repetition. Judge by balanced accuracy."
)


class MiSettings(EpochSettings):
    """The paper's three seconds after the cue, in a broad band."""

    band: Band | None = (0.3, 40.0)
    window: Window = (0.0, 3.0)
    sfreq: PositiveFloat | None = 160.0


def download(folder: Path, settings: MiSettings) -> Download:
    """List the imagery runs that are not there. The whole archive holds other tasks too."""
    present, parts = find_files(folder, _FILES.pattern), _FILES.download(folder, settings).parts
    # MNE ships their checksums, which are read without the seconds that importing it takes.
    listed = distribution("mne").locate_file("mne/data/eegbci_checksums.txt")
    checksums = dict(line.split() for line in listed.read_text().splitlines())
    names = (f"{part.name}/{part.name}R{run}.edf" for part in parts for run in RUNS)
    files = [
        RemoteFile(name, f"{_BUCKET}/{name}", checksums.get(name), (f"{_URL}/{name}",))
        for name in names
        if Path(name).name.lower() not in present
    ]
    return Download(files, parts)


def read(part: Part, settings: MiSettings) -> Trials:
    """Read one subject's imagery runs."""
    runs = [_read_run(path, part.name, settings) for path in part.files]
    n_absent = len(RUNS) - len(runs)
    return with_dropped(gathered(runs, n_absent, "runs"), {}, [_RUNS_NOTE] if n_absent else [])


def _read_run(path: Path, subject: str, settings: MiSettings) -> Trials:
    # Runs of single fists and of both fists or feet take turns.
    repetition, of_both = divmod(RUNS.index(path.stem[-2:]), 2)
    recording = read_raw(path)
    cues = recording.events.take(np.isin(recording.events.name, ("T1", "T2")))
    labels = np.where(cues.name == "T1", *(CLASSES[2:] if of_both else CLASSES[:2]))
    # The files spell AF7 as "Af7." and Fpz as "Fpz.".
    names = (name.strip(".").upper() for name in recording.channels)
    channels = tuple(name.replace("Z", "z").replace("FP", "Fp") for name in names)
    recording = replace(recording, channels=channels, events=Events.of(labels, cues.onset))
    trials = cut_trials(
        recording, settings, CLASSES, subject=subject, repetition=str(repetition + 1)
    )
    return with_dropped(trials, {"trials that a short run lacks": _TRIALS_PER_RUN - len(cues)})


SOURCE = _FILES.source(
    title="MI",
    modality="EEG",
    credit="Schalk et al. (2004), Goldberger et al. (2000)",
    settings=MiSettings,
    read=read,
    download=download,
    tuning_subjects=tuple(subject for subject in SUBJECTS if int(subject[1:]) % 2),
    notes=_NOTES,
)
