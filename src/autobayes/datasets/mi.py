"""Motor imagery: PhysioNet's EEG Motor Movement/Imagery data (Schalk et al. 2004).

A trial is the three seconds after a cue to imagine a movement, as in appendix A.6 of AutoBayes.
"""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat

from autobayes.config.data import Band, EpochSettings, Window
from autobayes.data.trials import Trials, concatenate
from autobayes.datasets.archives import find_files
from autobayes.datasets.source import Download, Part, RemoteFile, Source
from autobayes.errors import UserError
from autobayes.reading.cutting import cut_trials, no_trials, with_dropped
from autobayes.reading.formats.mne_files import read_raw
from autobayes.reading.recording import Events, Recording

CLASSES = ("left_fist", "right_fist", "both_fists", "both_feet")
RUNS = (4, 6, 8, 10, 12, 14)
_AT_128_HZ = ("S088", "S092", "S100")
SUBJECTS = tuple(s for n in range(1, 110) if (s := f"S{n:03d}") not in _AT_128_HZ)
# PhysioNet's own server is reported to give 50 to 100 kB/s, and its bucket far more.
_BUCKET = "https://physionet-open.s3.amazonaws.com/eegmmidb/1.0.0"
_URL = "https://physionet.org/files/eegmmidb/1.0.0"
_SFREQ = 160.0
_TRIALS_PER_RUN = 15
_EYES_NOTE = (
    "In MI the eyes give the class away: six frontal channels alone score well above chance. "
    "Read a broad-band score beside a frontal-only control and an 8-30 Hz run."
)
_RUNS_NOTE = (
    "Each MI run holds two of the four classes, so missing runs make the classes unequal and tie "
    "them to subject and repetition. Judge by balanced accuracy."
)


class MiSettings(EpochSettings):
    """The paper's three seconds after the cue, in a broad band."""

    band: Band | None = (0.3, 40.0)
    window: Window = (0.0, 3.0)
    sfreq: PositiveFloat | None = _SFREQ


def locate(folder: Path, settings: MiSettings) -> list[Part]:
    """Return a part per subject."""
    runs = _find_runs(folder)
    subjects = [subject for subject in SUBJECTS if subject in runs]
    if not subjects:
        raise UserError(f"MI needs files such as S001/S001R04.edf. Put them in {folder}.")
    parts = [Part(s, tuple(runs[s]), (s,)) for s in settings.chosen_subjects(subjects)]
    return parts + [Part(s, tuple(runs[s]), ()) for s in _left_out(runs, settings)]


def download(folder: Path, settings: MiSettings) -> Download:
    """List the imagery runs that are not there."""
    runs = _find_runs(folder)
    present = {path.name.lower() for paths in runs.values() for path in paths}
    subjects = settings.chosen_subjects(SUBJECTS)
    names = (f"{subject}/{subject}R{run:02d}.edf" for subject in subjects for run in RUNS)
    checksums = _checksums()
    return Download(
        [
            RemoteFile(name, f"{_BUCKET}/{name}", checksums.get(name), (f"{_URL}/{name}",))
            for name in names
            if Path(name).name.lower() not in present
        ],
        [Part(s, (), (s,)) for s in subjects]
        + [Part(s, (), ()) for s in _left_out(runs, settings)],
    )


def read(part: Part, settings: MiSettings) -> Trials:
    """Read one subject's imagery runs."""
    recordings = [read_raw(path) for path in part.files]
    if not part.subjects or any(recording.sfreq != _SFREQ for recording in recordings):
        return no_trials({"subjects who were not recorded at 160 Hz": 1})
    runs = [_cut_run(recording, part.name, settings) for recording in recordings]
    trials = concatenate(runs)
    if absent := len(RUNS) - len(runs):
        trials = with_dropped(trials, {"runs whose file is missing": absent}, [_RUNS_NOTE])
        return trials.with_provenance(scope="some runs missing")
    return trials


def _cut_run(recording: Recording, subject: str, settings: MiSettings) -> Trials:
    run = int(recording.path.stem[-2:])
    cues = recording.events.take(np.isin(recording.events.name, ("T1", "T2")))
    labels = np.where(cues.name == "T1", *(CLASSES[2:] if run % 4 else CLASSES[:2]))
    # The files spell AF7 as "Af7." and Fpz as "Fpz.".
    names = (name.strip(".").upper() for name in recording.channels)
    channels = tuple(name.replace("Z", "z").replace("FP", "Fp") for name in names)
    recording = replace(recording, channels=channels, events=Events.of(labels, cues.onset))
    trials = cut_trials(recording, settings, CLASSES, subject=subject, repetition=str(run // 4))
    lacking = {"trials that a short run lacks": _TRIALS_PER_RUN - len(cues)}
    return with_dropped(trials, lacking, [_EYES_NOTE])


def _find_runs(folder: Path) -> dict[str, list[Path]]:
    runs: dict[str, list[Path]] = {}
    for name, path in find_files(folder, r"S\d{3}R(04|06|08|10|12|14)\.edf").items():
        runs.setdefault(name[:4].upper(), []).append(path)
    return runs


def _left_out(runs: dict[str, list[Path]], settings: MiSettings) -> list[str]:
    """Return the 128 Hz subjects whose files are there, so that they are counted as dropped."""
    return [] if settings.subjects else [subject for subject in _AT_128_HZ if subject in runs]


def _checksums() -> dict[str, str]:
    """Read the list that MNE ships, without the seconds that importing MNE takes."""
    spec = find_spec("mne")
    if spec is None or spec.origin is None:
        return {}
    listed = Path(spec.origin).parent / "data" / "eegbci_checksums.txt"
    words = listed.read_text(encoding="utf-8").split() if listed.is_file() else []
    return dict(zip(words[::2], words[1::2], strict=True))


SOURCE = Source(
    title="MI",
    kind="signal",
    modality="EEG",
    credit="Schalk et al. (2004), Goldberger et al. (2000)",
    settings=MiSettings,
    locate=locate,
    read=read,
    download=download,
    n_subjects=len(SUBJECTS),
    tuning_subjects=tuple(subject for subject in SUBJECTS if int(subject[1:]) % 2),
)
