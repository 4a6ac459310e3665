"""Settings of the meta learners, under ``stacking``."""

from typing import Literal

from pydantic import PositiveFloat

from autobayes.config.base import Folds, Settings, Size


class StackingSettings(Settings):
    """The defaults are the paper's form, from appendix A.5."""

    fit_on: Literal["training", "validation"] = "training"
    use_subjects: bool = True
    penalty: PositiveFloat = 1.0
    hidden: Size = 100
    inner_folds: Folds = 5
