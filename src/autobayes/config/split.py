"""Settings of the protocols, under ``split``."""

from typing import Literal

from pydantic import NonNegativeFloat

from autobayes.config.base import Count, Folds, Fraction, Settings


class SplitSettings(Settings):
    """How trials are divided into training, validation and test data."""

    test_fraction: Fraction = 0.3
    validation_fraction: Fraction = 0.15
    folds: Folds | Literal["each"] = 5
    repeats: Count = 1
    gap: NonNegativeFloat = 10.0
