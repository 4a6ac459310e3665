"""Faces Basic: ECoG of 14 patients who see faces and houses (Miller et al. 2015, 2016)."""

from autobayes.data.trials import Trials
from autobayes.datasets import _faces
from autobayes.datasets._faces import FacesSettings
from autobayes.datasets.source import Part, RemoteFile, Source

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
_N_CHANNELS = 31
_FILES = _faces.published(ARCHIVE, SUBJECTS, "faceshouses")


def read(part: Part, settings: FacesSettings) -> Trials:
    """Read one subject's first 31 channels, which is as many as every subject has."""
    trials = _faces.read_pictures(part, _N_CHANNELS, settings)
    return trials.with_provenance(notes=(ETHICS, *trials.provenance.notes))


SOURCE = Source(
    title="Faces Basic",
    kind="signal",
    modality="ECoG",
    credit="Miller et al. (2015, 2016)",
    settings=FacesSettings,
    locate=_FILES.locate,
    read=read,
    download=_FILES.download,
    n_subjects=len(SUBJECTS),
    tuning_subjects=SUBJECTS[::2],
)
