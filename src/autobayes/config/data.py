"""Settings of the data sets, under ``data.<name>``."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from autobayes.config.base import Names, Settings
from autobayes.errors import unknown


def _check_band(band: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
    low, high = band
    if low is not None and high is not None and low >= high:
        raise ValueError(f"band is [low, high] in Hz, but {low:g} is not below {high:g}.")
    return band


def _check_window(window: tuple[float, float]) -> tuple[float, float]:
    if window[0] >= window[1]:
        raise ValueError("window is [start, end] in seconds, and must end after it starts.")
    return window


def _check_distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"'{name}' is listed twice.")
    return names


def _as_mapping(classes: Any) -> Any:
    if isinstance(classes, str):
        classes = [name.strip() for name in classes.split(",")]
    return {name: name for name in classes} if isinstance(classes, list | tuple) else classes


Band = Annotated[tuple[PositiveFloat | None, PositiveFloat | None], AfterValidator(_check_band)]
Window = Annotated[tuple[float, float], AfterValidator(_check_window)]
Selection = Annotated[Names, Field(min_length=1), AfterValidator(_check_distinct)]
Classes = Annotated[dict[str, str], BeforeValidator(_as_mapping), Field(min_length=1)]
Axes = tuple[Literal["trial", "channel", "time"], ...]


class DataSettings(Settings):
    """What every data set takes."""

    subjects: Selection | None = None

    def chosen_subjects(self, subjects: Iterable[str]) -> tuple[str, ...]:
        """Return those of ``subjects`` that the settings keep, in the same order."""
        offered = tuple(subjects)
        for subject in self.subjects or ():
            if subject not in offered:
                raise unknown("subject", subject, offered)
        return tuple(s for s in offered if self.subjects is None or s in self.subjects)


class SignalSettings(DataSettings):
    """How signals are prepared. None leaves that aspect as it was recorded."""

    band: Band | None = None
    sfreq: PositiveFloat | None = None
    channels: Selection | None = None


class EpochSettings(SignalSettings):
    """How continuous recordings become trials."""

    window: Window = (0.0, 1.0)


class SlidingSettings(EpochSettings):
    """How labelled stretches become trials. Without ``step``, each window follows the last."""

    step: PositiveFloat | None = None


class ReadingSettings(SignalSettings):
    """How a user's files are read and cut. ``classes`` maps events to classes."""

    label: str | None = None
    classes: Classes | None = None
    nuisances: Annotated[Names, AfterValidator(_check_distinct)] = ()
    window: Window | None = None
    step: PositiveFloat | None = None
    recorded_sfreq: PositiveFloat | None = None
    variable: str | None = None
    axes: Axes | None = None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.step is not None and self.window is None:
            raise ValueError("step is the time from one window to the next, so set window too.")
        orders = (["channel", "time"], ["channel", "time", "trial"])
        if self.axes is not None and sorted(self.axes) not in orders:
            raise ValueError("axes names channel and time, and maybe trial, once each.")
        return self


class SheetSettings(ReadingSettings):
    """A sample sheet, and how its files are read and cut."""

    sheet: Path | None = None
