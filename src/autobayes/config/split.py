"""Settings of the protocols, under ``split``."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from autobayes.config.base import Fraction, Settings


class SplitSettings(Settings):
    """How trials are divided into training, validation and test data."""

    test_fraction: Fraction = 0.3
    validation_fraction: Fraction = 0.15
    folds: Annotated[int, Field(ge=2)] | Literal["each"] = 5
    repeats: PositiveInt = 1
    gap: NonNegativeFloat = 10.0
