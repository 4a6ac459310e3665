"""ASL: forearm EMG of 33 postures of American Sign Language (Günay et al. 2019).

A file has 10,000 samples: 2 s to form a posture, 6 s to hold it and 2 s of rest. That is 1 kHz, as
the data's author takes it to be, where AutoBayes says 2 kHz.
"""

from pydantic import PositiveFloat

from autobayes.config.data import SheetSettings, Window
from autobayes.datasets.sheet import preset

_HOLD_SECONDS = (2.0, 8.0)


class AslSettings(SheetSettings):
    """Twenty windows of 100 samples from each hold, which gives the paper's 9,900 trials."""

    window: Window | None = (0.0, 0.3)
    sfreq: PositiveFloat | None = 333.333
    recorded_sfreq: PositiveFloat | None = 1000.0
    variable: str | None = "EMG"


SOURCE = preset(
    "asl",
    "EMG",
    "Günay et al. (2019)",
    AslSettings,
    shape=(16, 100),
    n_classes=33,
    n_subjects=5,
    span=_HOLD_SECONDS,
    where="The paper points to http://hdl.handle.net/2047/D20294523.",
)
