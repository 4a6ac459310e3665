"""Settings of the data sets, under ``data.<name>``."""

from typing import Self

from pydantic import PositiveFloat, model_validator

from autobayes.config.base import Names, Settings


class DataSettings(Settings):
    """What every data set takes."""

    subjects: Names | None = None


class EpochSettings(DataSettings):
    """How continuous recordings become trials. None leaves that aspect as it was recorded."""

    band: tuple[PositiveFloat | None, PositiveFloat | None] | None = None
    window: tuple[float, float] = (0.0, 1.0)
    sfreq: PositiveFloat | None = None
    channels: Names | None = None

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        low, high = self.band or (None, None)
        if low is not None and high is not None and low >= high:
            raise ValueError(f"band is [low, high] in Hz, but {low:g} is not below {high:g}.")
        if self.window[0] >= self.window[1]:
            raise ValueError("window is [start, end] in seconds, and must end after it starts.")
        return self
