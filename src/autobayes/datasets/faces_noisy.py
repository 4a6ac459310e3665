"""Faces Noisy: ECoG of 7 patients who see scrambled faces and houses (Miller et al. 2017)."""

from typing import Literal

import numpy as np

from autobayes.data.trials import Trials
from autobayes.datasets import _faces
from autobayes.datasets._faces import FacesSettings
from autobayes.datasets.source import Part, RemoteFile, Source
from autobayes.errors import UserError

SUBJECTS = ("ap", "ca", "ha", "ja", "mv", "wc", "zt")
ARCHIVE = RemoteFile(
    "faces_noise.zip", f"{_faces.URL}/faces_noise.zip", "89271b2993b09c804f78b43fe92b47b0"
)
ETHICS = _faces.ETHICS.format(
    title="Face percept formation in human ventral temporal cortex",
    journal="Journal of Neurophysiology",
    year=2017,
)
_N_CHANNELS = 39
_TRIAL_SECONDS = 1.0
_FILES = {
    "noisy": _faces.published(ARCHIVE, SUBJECTS, "fhnoisy"),
    "clean": _faces.published(ARCHIVE, SUBJECTS, "faceshouses"),
}
_NOTES = {
    "noisy": "Faces Noisy is read as the trials with noisy pictures, 4,410 in the whole data set. "
    "The paper's 2,100 is the number of clean pictures in the same archive.",
    "clean": "Faces Noisy is read as the clean pictures in its archive, whose number, 2,100, is "
    "the paper's. They carry no noise.",
}


class NoisySettings(FacesSettings):
    """``pictures`` chooses between two readings of the paper."""

    pictures: Literal["noisy", "clean"] = "noisy"


def read(part: Part, settings: NoisySettings) -> Trials:
    """Read one subject's first 39 channels, which is as many as every subject has."""
    if settings.pictures == "clean":
        trials = _faces.read_pictures(part, _N_CHANNELS, settings)
        trials = trials.with_provenance(scope="clean pictures")
    else:
        trials = _read_noisy(part, settings)
    notes = (ETHICS, _NOTES[settings.pictures], *trials.provenance.notes)
    return trials.with_provenance(notes=notes)


def _read_noisy(part: Part, settings: NoisySettings) -> Trials:
    """Here ``stim`` is the trial's number from 1, and one trial follows another with no blank."""
    content = _faces.load_variables(part.files[0], "tr_fh")
    shown = content["tr_fh"].ravel().astype(np.int64)
    if content["stim"].max() > len(shown) or not np.isin(shown, (1, 2)).all():
        raise UserError(
            f"{part.files[0]}: `tr_fh` must hold 1 (house) or 2 (face) for each of the "
            f"{content['stim'].max()} trials in `stim`. Use the publisher's own file."
        )
    class_of = np.concatenate([[-1], shown - 1])
    return _faces.cut_blocks(part, content, class_of, _TRIAL_SECONDS, _N_CHANNELS, settings)


SOURCE = Source(
    title="Faces Noisy",
    kind="signal",
    modality="ECoG",
    credit="Miller et al. (2015, 2017)",
    settings=NoisySettings,
    locate=lambda folder, settings: _FILES[settings.pictures].locate(folder, settings),
    read=read,
    download=lambda folder, settings: _FILES[settings.pictures].download(folder, settings),
    n_subjects=len(SUBJECTS),
    tuning_subjects=SUBJECTS[::2],
)
