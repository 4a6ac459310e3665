"""Motor imagery: PhysioNet's EEG Motor Movement/Imagery data (Schalk et al. 2004)."""

import re
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat

from autobayes.config.data import EpochSettings
from autobayes.data.source import Part, Source
from autobayes.data.trials import Trials, concatenate
from autobayes.errors import UserError

CLASSES = ("left_fist", "right_fist", "both_fists", "both_feet")
RUNS = (4, 6, 8, 10, 12, 14)
_AT_128_HZ = ("S088", "S092", "S100")
SUBJECTS = tuple(s for n in range(1, 110) if (s := f"S{n:03d}") not in _AT_128_HZ)
_FILE = re.compile(r"(S\d{3})R(04|06|08|10|12|14)\.edf")


class MiSettings(EpochSettings):
    """The paper's three seconds after the cue, in a broad band."""

    band: tuple[PositiveFloat | None, PositiveFloat | None] | None = (0.3, 40.0)
    window: tuple[float, float] = (0.0, 3.0)
    sfreq: PositiveFloat | None = 160.0


def locate(folder: Path, settings: MiSettings) -> list[Part]:
    """Return a part per subject."""
    files: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("S*R*.edf")):
        if (match := _FILE.fullmatch(path.name)) and match[1] in SUBJECTS:
            files.setdefault(match[1], []).append(path)
    if not files:
        raise UserError(f"MI needs files such as S001/S001R04.edf. Put them in {folder}.")
    return [Part(subject, tuple(paths), (subject,)) for subject, paths in files.items()]


def read(part: Part, settings: MiSettings) -> Trials:
    """Read one subject's imagery runs."""
    return concatenate([_read_run(path, part.name, settings) for path in part.files])


def _read_run(path: Path, subject: str, settings: MiSettings) -> Trials:
    import mne

    from autobayes.data.epoching import cut_trials

    run = int(path.stem[-2:])
    raw = mne.io.read_raw_edf(path, preload=True, verbose="error")
    mne.datasets.eegbci.standardize(raw)
    meaning = dict(zip(("T1", "T2"), CLASSES[2:] if run % 4 else CLASSES[:2], strict=True))
    cues = np.isin(raw.annotations.description, list(meaning))
    return cut_trials(
        raw,
        raw.annotations.onset[cues],
        np.array([meaning[cue] for cue in raw.annotations.description[cues]]),
        classes=CLASSES,
        nuisances={"subject": subject, "repetition": str(run // 4)},
        recording=path.name,
        settings=settings,
    )


SOURCE = Source(
    title="MI",
    kind="signal",
    modality="EEG",
    credit="Schalk et al. (2004), Goldberger et al. (2000)",
    settings=MiSettings,
    locate=locate,
    read=read,
    n_subjects=len(SUBJECTS),
    tuning_subjects=tuple(subject for subject in SUBJECTS if int(subject[1:]) % 2),
)
