"""Settings of the meta learners, under ``stacking``."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from autobayes.config.base import Settings


class StackingSettings(Settings):
    """The defaults are the paper's form, from appendix A.5."""

    fit_on: Literal["training", "validation"] = "training"
    use_subjects: bool = True
    penalty: PositiveFloat = 1.0
    hidden: PositiveInt = 100
    inner_folds: Annotated[int, Field(ge=2)] = 5
