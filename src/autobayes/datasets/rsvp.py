"""RSVP: EEG from a keyboard that flashes letters in quick succession (Orhan et al. 2012)."""

from pydantic import PositiveFloat

from autobayes.config.data import SheetSettings, Window
from autobayes.datasets.sheet import preset


class RsvpSettings(SheetSettings):
    """The paper gives 128 samples but no rate. Half a second at 256 Hz is our assumption."""

    window: Window | None = (0.0, 0.5)
    sfreq: PositiveFloat | None = 256.0


SOURCE = preset(
    "rsvp",
    "EEG",
    "Orhan et al. (2012)",
    RsvpSettings,
    shape=(16, 128),
    n_classes=4,
    n_subjects=10,
    where="The paper's address for it, http://hdl.handle.net/2047/D20294523, is probably that of "
    "ASL alone, so ask its authors for the files.",
)
