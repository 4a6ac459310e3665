"""Faces Basic: ECoG of 14 patients who see faces and houses (Miller et al. 2015, 2016)."""

from functools import partial

from autobayes.datasets import _faces
from autobayes.datasets.source import RemoteFile

SUBJECTS = ("aa", "ap", "ca", "de", "fp", "ha", "ja", "jm", "jt", "mv", "rn", "rr", "wc", "zt")
ARCHIVE = RemoteFile(
    "faces_basic.zip", f"{_faces.URL}/faces_basic.zip", "812d92b2be0de466ba6c6683b53ea7f8"
)
ETHICS = _faces.ETHICS.format(
    title="Spontaneous Decoding of the Timing and Content of Human Object Perception from "
    "Cortical Surface Recordings Reveals Complementary Information in the Event-Related Potential "
    "and Broadband Spectral Change",
    journal="PLoS Computational Biology",
    year=2016,
)

SOURCE = _faces.archive(ARCHIVE, SUBJECTS, "faceshouses").source(
    title="Faces Basic",
    modality="ECoG",
    credit="Miller et al. (2015, 2016)",
    settings=_faces.FacesSettings,
    # That is as many channels as every subject has.
    read=partial(_faces.read_subject, n_channels=31),
    notes=(ETHICS,),
)
