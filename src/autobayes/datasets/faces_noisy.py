"""Faces Noisy: ECoG of 7 patients who see scrambled faces and houses (Miller et al. 2017)."""

from typing import Literal

from autobayes.data.trials import Trials
from autobayes.datasets import _faces
from autobayes.datasets._faces import FacesSettings
from autobayes.datasets.source import Part, RemoteFile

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
_FILES = {
    "noisy": _faces.archive(ARCHIVE, SUBJECTS, "fhnoisy"),
    "clean": _faces.archive(ARCHIVE, SUBJECTS, "faceshouses"),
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
    noisy = settings.pictures == "noisy"
    trials = _faces.read_subject(part, settings, _N_CHANNELS, noisy)
    notes = (_NOTES[settings.pictures], *trials.provenance.notes)
    return trials.with_provenance(notes=notes, scope="" if noisy else "clean pictures")


SOURCE = _FILES["noisy"].source(
    title="Faces Noisy",
    modality="ECoG",
    credit="Miller et al. (2015, 2017)",
    settings=NoisySettings,
    locate=lambda folder, settings: _FILES[settings.pictures].locate(folder, settings),
    read=read,
    download=lambda folder, settings: _FILES[settings.pictures].download(folder, settings),
    notes=(ETHICS,),
)
