"""What a user may say about their data, and what a model remembers of it."""

import re
from typing import Any, Literal, Self

from pydantic import PositiveFloat, PositiveInt, field_validator, model_validator

from autobayes.config.base import Names, Settings
from autobayes.config.data import Axes, Band, ReadingSettings, Window
from autobayes.errors import UserError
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
    """The sample sheet's settings, and the columns that hold subjects or nothing of use."""

    subject: str | None = None
    ignore: Names = ()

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

    ``amplitude`` is the signals' typical spread. It only serves to notice another unit.
    ``nuisances`` names the columns that held further nuisances, which new data may or may not have.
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
    events: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    recorded_sfreq: PositiveFloat | None = None
    variable: str | None = None
    axes: Axes | None = None
    amplitude: PositiveFloat | None = None
    nuisances: tuple[str, ...] = ()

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


# Readers take either: what a user says of training data, or what a model knows of new data.
HowToRead = InputOptions | InputSpec
