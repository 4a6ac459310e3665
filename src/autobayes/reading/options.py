"""What a user may say about their data, and what a model remembers of it."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from autobayes.config.base import Names, Settings
from autobayes.config.data import (
    AVERAGE,
    Axes,
    Band,
    BaselineSpan,
    Dialect,
    ReaderOptions,
    ReadingSettings,
    Window,
)
from autobayes.errors import UserError
from autobayes.reading.channels import numbered
from autobayes.reading.text import plain


def parse_classes(text: str, what: str) -> dict[str, str]:
    """Read ``T1=left; T2=right``. An event without a class is a class of its own."""
    classes: dict[str, str] = {}
    for pair in filter(str.strip, re.split(r"[,;]", text)):
        event, sign, name = (side.strip() for side in pair.partition("="))
        if not event or (sign and not name) or event in classes or "=" in name[1:]:
            raise UserError(f"{what} is '{text}'. Name each event once, as in 'T1=left; T2=right'.")
        classes[event] = name or event
    return classes


class InputOptions(ReadingSettings):
    """The sample sheet's settings, and the columns that hold subjects or nothing of use.

    Every reader takes these, for training and for new data. The class variables are no keys, and
    only ``but`` sets them. ``required`` says that what the options name must be there, as it must
    in training. ``InputSpec`` describes the other two.
    """

    subject: str | None = None
    ignore: Names = ()
    required: ClassVar[bool] = True
    roles: ClassVar[Mapping[str, str]] = {}
    as_mne: ClassVar[bool] = True

    @property
    def uses_clocks(self) -> bool:
        """Whether a clock may set a file's rate. A model that knows no rate counts samples."""
        return self.required or bool(self.sfreq)

    @field_validator("classes", mode="before")
    @classmethod
    def _as_in_a_sheet(cls, value: Any) -> Any:
        return parse_classes(value, "it") if isinstance(value, str) and "=" in value else value

    @field_validator("nuisances")
    @classmethod
    def _besides_the_subject(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(n for n in dict.fromkeys(map(plain, names)) if n not in ("", "subject"))


class InputSpec(Settings):
    """How to read new data as the training data was read. Models store it, so fields only accrue.

    ``shape`` is one trial's. ``channels`` names its first axis: a table's columns or a signal's
    channels. It is None where they had no names, and are matched by position.

    ``events`` holds the events or labels that marked a trial, each with its class, which is blank
    where it differed between files. ``window`` is a trial's span around its event, and None for
    whole arrays. ``step`` is set where trials were windows of labelled files, not cut at events.
    Both count seconds or, without ``sfreq``, samples. ``recorded_sfreq``, ``variable`` and
    ``axes`` are for arrays, which do not describe themselves.

    ``nuisances`` names the columns that held further nuisances, which new data may or may not have.
    ``array_channels`` names all the channels of training arrays from which some were left out, and
    ``channel_types`` gives the type of each of ``channels``. ``amplitude`` is the signals' typical
    spread, by which a model that has no monitor notices another unit. ``roles`` gives the kind of
    each channel that was told from a signal by its values. ``offsets`` were taken off features too
    large for float32. ``as_mne`` is False in older models, which were trained without regard to
    bad channels, projectors, single channels' rates and lost rows, and so read new data alike.
    The other fields are the reading options of the same names.
    """

    kind: Literal["table", "signal"]
    shape: tuple[PositiveInt, ...]
    classes: tuple[str, ...]
    channels: tuple[str, ...] | None = None
    label: str | None = None
    subject: str | None = None
    sfreq: PositiveFloat | None = None
    band: Band | None = None
    window: Window | None = None
    step: PositiveFloat | None = None
    events: dict[str, str] = Field(default={})
    recorded_sfreq: PositiveFloat | None = None
    variable: str | None = None
    axes: Axes | None = None
    amplitude: PositiveFloat | None = None
    nuisances: tuple[str, ...] = ()
    array_channels: tuple[str, ...] | None = None
    channel_types: tuple[str, ...] | None = None
    rename: dict[str, str] | None = None
    reader_options: ReaderOptions | None = None
    reference: tuple[str, ...] | None = None
    notch: tuple[PositiveFloat, ...] | None = None
    baseline: BaselineSpan | None = None
    max_peak_to_peak: PositiveFloat | None = None
    dialect: Dialect | None = None
    roles: dict[str, str] = Field(default={})
    offsets: dict[str, float] = Field(default={})
    as_mne: bool = False
    target: Literal["continuous"] | None = None
    label_at: Literal["last", "mean"] | None = None

    @property
    def options(self) -> InputOptions:
        """What the readers are told of new data."""
        roles = dict.fromkeys(self.channels or (), "") | self.roles
        options = InputOptions.model_construct(None, **dict(self, classes=self.events))
        return options.but(required=False, roles=roles, as_mne=self.as_mne)

    @property
    def recorded_channels(self) -> tuple[str, ...]:
        """The channels of a stream: the model's, then any that only serve as the reference."""
        channels = self.channels or numbered(self.shape[0])
        others = (name for name in self.reference or () if name not in (*channels, AVERAGE))
        return (*channels, *others)

    @property
    def n_recorded(self) -> int:
        """The number of ``recorded_channels``."""
        return len(self.recorded_channels)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        # A config reads the word 'None' as no value. Here it may be a class or a column.
        return values

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if len(self.shape) != (1 if self.kind == "table" else 2):
            raise ValueError(f"shape {self.shape} is not that of a {self.kind}.")
        if self.channels is not None and len(self.channels) != self.shape[0]:
            raise ValueError(f"shape {self.shape} does not fit {len(self.channels)} channels.")
        return self
