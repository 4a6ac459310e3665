"""Settings of the budgeted search, under ``search``."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from autobayes.config.base import Settings

Hyperparameter = Literal[
    "lambda_s", "lambda_x", "lambda_z", "lambda_a", "latent_size", "learning_rate"
]


def _rising(factors: tuple[float, float]) -> tuple[float, float]:
    if factors[0] > factors[1]:
        raise ValueError("give the smaller factor first.")
    return factors


Factors = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_rising)]


class SearchSettings(Settings):
    """``budget`` counts full trainings per fold. ``vary`` holds factors on the recipe's values."""

    budget: Annotated[float, Field(gt=0, le=10_000)] = 12.0
    finalists: PositiveInt = 3
    reduction: Annotated[int, Field(ge=2)] = 3
    min_epochs: PositiveInt = 2
    vary: dict[Hyperparameter, Factors] = Field(
        default={
            "lambda_s": (0.1, 10),
            "lambda_x": (0.1, 10),
            "lambda_z": (0.1, 10),
            "lambda_a": (0.1, 10),
            "latent_size": (0.5, 2),
            "learning_rate": (0.5, 2),
        }
    )
