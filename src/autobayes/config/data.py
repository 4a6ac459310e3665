"""Settings of the data sets, under ``data.<name>``."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from autobayes.config.base import Names, Settings, as_list
from autobayes.errors import unknown

AVERAGE = "average"
# We set these ourselves, and `preload` would write to any file that it names.
_OWN_READER_OPTIONS = ("fname", "preload", "verbose")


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


def _check_baseline(span: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
    if span[0] is not None and span[1] is not None and span[0] >= span[1]:
        raise ValueError("baseline is [start, end] in seconds, and must end after it starts.")
    return span


def _as_reference(names: tuple[str, ...]) -> tuple[str, ...]:
    return (AVERAGE,) if [name.lower() for name in names] == [AVERAGE] else names


def _as_pairs(pairs: Any) -> Any:
    """Read ``a=b,c=d``. A comma inside brackets belongs to its value."""
    if not isinstance(pairs, str):
        return pairs
    parts = [pair.partition("=") for pair in re.split(r"[,;](?![^\[]*\])", pairs) if pair.strip()]
    result = {key.strip(): value.strip() for key, _, value in parts}
    if len(result) < len(parts) or not all((*result, *result.values())):
        raise ValueError(f"'{pairs}' must be pairs such as a=b,c=d, with no name twice.")
    return result


def _as_reader_options(options: dict[str, Any]) -> dict[str, Any]:
    """Flags and Snakemake's ``--config`` give text, where MNE wants numbers, lists or True."""
    import yaml

    if own := [key for key in options if key in _OWN_READER_OPTIONS]:
        raise ValueError(f"`{own[0]}` cannot be passed on to MNE. Remove it.")
    try:
        return {
            key: None
            if value == "None"
            else yaml.safe_load(value)
            if isinstance(value, str)
            else value
            for key, value in options.items()
        }
    except yaml.YAMLError:
        raise ValueError("each value is a word, a number, or a list such as [a, b].") from None


Band = Annotated[tuple[PositiveFloat | None, PositiveFloat | None], AfterValidator(_check_band)]
Window = Annotated[tuple[float, float], AfterValidator(_check_window)]
Selection = Annotated[Names, Field(min_length=1), AfterValidator(_check_distinct)]
Classes = Annotated[dict[str, str], BeforeValidator(_as_mapping), Field(min_length=1)]
BaselineSpan = Annotated[tuple[float | None, float | None], AfterValidator(_check_baseline)]
Notch = Annotated[tuple[PositiveFloat, ...], BeforeValidator(as_list), Field(min_length=1)]
ReferenceChannels = Annotated[Selection, AfterValidator(_as_reference)]
Renames = Annotated[dict[str, str], BeforeValidator(_as_pairs)]
ReaderOptions = Annotated[
    dict[str, Any], BeforeValidator(_as_pairs), AfterValidator(_as_reader_options)
]
TargetKind = Literal["classes", "continuous"]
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
    """How signals are prepared. None leaves that aspect as it was recorded.

    ``reference`` is "average", or the channels whose mean is subtracted. ``baseline`` counts
    seconds from the event, as ``window`` does, and None in it is the trial's own start or end.
    """

    band: Band | None = None
    sfreq: PositiveFloat | None = None
    channels: Selection | None = None
    reference: ReferenceChannels | None = None
    notch: Notch | None = None
    baseline: BaselineSpan | None = None
    max_peak_to_peak: PositiveFloat | None = None

    def but(self, **changes: Any) -> Self:
        """Return a copy with these values, which are not checked."""
        return self.model_copy(update=changes)


class EpochSettings(SignalSettings):
    """How continuous recordings become trials."""

    window: Window = (0.0, 1.0)


class SlidingSettings(EpochSettings):
    """How labelled stretches become trials. Without ``step``, each window follows the last."""

    step: PositiveFloat | None = None


class Dialect(Settings):
    """How a text file of samples or features is written. What is None is found from the file.

    ``header`` and ``first_row`` are line numbers, and a ``header`` of 0 means that there is none.
    """

    separator: Literal["comma", "semicolon", "tab", "bar", "space"] | None = None
    decimal: Literal["point", "comma"] | None = None
    header: NonNegativeInt | None = None
    first_row: PositiveInt | None = None
    clock_unit: Literal["s", "ms", "us", "ns", "min", "days"] | None = None


class ReadingSettings(SignalSettings):
    """How a user's files are read and cut. ``classes`` maps events to classes.

    Without a ``target``, the labels show which it is. Of a measurement that every sample has, a
    window takes the last value, unless ``label_at`` says the mean.
    """

    label: str | None = None
    target: TargetKind | None = None
    label_at: Literal["last", "mean"] | None = None
    classes: Classes | None = None
    nuisances: Annotated[Names, AfterValidator(_check_distinct)] = ()
    window: Window | None = None
    step: PositiveFloat | None = None
    recorded_sfreq: PositiveFloat | None = None
    variable: str | None = None
    axes: Axes | None = None
    rename: Renames | None = None
    reader_options: ReaderOptions | None = None
    dialect: Annotated[Dialect | None, BeforeValidator(_as_pairs)] = None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.step is not None and self.window is None:
            raise ValueError("step is the time from one window to the next, so set window too.")
        if self.classes and self.target == "continuous":
            raise ValueError("a continuous target has no classes, so leave out one of the two.")
        orders = (["channel", "time"], ["channel", "time", "trial"])
        if self.axes is not None and sorted(self.axes) not in orders:
            raise ValueError("axes names channel and time, and maybe trial, once each.")
        return self


class SheetSettings(ReadingSettings):
    """A sample sheet, and how its files are read and cut."""

    sheet: Path | None = None
