"""ASL: forearm EMG of 33 postures of American Sign Language (Günay et al. 2019)."""

from pydantic import PositiveFloat

from autobayes.config.data import SheetSettings, Window
from autobayes.datasets.sheet import preset


class AslSettings(SheetSettings):
    """Twenty windows of 100 samples from a file of 5 s, which gives the paper's 9,900 trials."""

    window: Window | None = (0.0, 0.25)
    sfreq: PositiveFloat | None = 400.0
    recorded_sfreq: PositiveFloat | None = 2000.0
    variable: str | None = "EMG"


SOURCE = preset(
    "asl", "EMG", "Günay et al. (2019)", AslSettings, shape=(16, 100), n_classes=33, n_subjects=5
)
