"""Settings of the hierarchical Bayesian neural networks, under ``hbnn``."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from autobayes.config.base import Count, Folds, Preset, Settings, Size, as_list

Experiment = Literal["comparison", "reparameterization", "personalization"]
KlWeight = Annotated[float, Field(gt=0, le=1)]
_Slice = TypeVar("_Slice", bound=Settings)


class HbnnRecipe(Settings):
    """The network, and how it is fitted to the training groups."""

    hidden: Annotated[tuple[PositiveInt, ...], BeforeValidator(as_list)] = (400, 400)
    epochs: PositiveInt = 30
    batch_size: PositiveInt = 256
    optimizer: Literal["adam", "rmsprop"] = "adam"
    learning_rate: PositiveFloat = 0.03
    kl_weight: KlWeight = 0.1
    initial_scale: PositiveFloat = 1.0


class Adaptation(Settings):
    """How a new group's weights are learnt, a round of labels at a time."""

    picks_per_round: PositiveInt = 2
    steps_per_round: PositiveInt = 8
    adaptation_rate: PositiveFloat = 0.005


class Budgets(Settings):
    """How many labels a new person is asked for, and from how large a pool."""

    pool_per_class: PositiveInt = 7
    examples_per_class: Annotated[
        tuple[PositiveInt, ...], BeforeValidator(as_list), Field(min_length=1)
    ] = (1, 2, 3, 4, 5)
    repeats: Count = 5

    @model_validator(mode="after")
    def _check_pool(self) -> Self:
        if max(self.examples_per_class) > self.pool_per_class:
            raise ValueError(
                f"examples_per_class asks for {max(self.examples_per_class)} per class, but "
                f"pool_per_class is {self.pool_per_class}. Lower the budget or enlarge the pool."
            )
        return self


class HbnnSettings(HbnnRecipe, Adaptation, Budgets):
    """All keys under ``hbnn``."""

    experiments: Annotated[
        tuple[Experiment, ...], BeforeValidator(as_list), Field(min_length=1)
    ] = ("comparison", "reparameterization", "personalization")
    splits: Count = 5
    folds: Folds | Literal["each"] = "each"
    weight_samples: Size = 1
    pooled_kl_weight: KlWeight = 0.001

    def only(self, part: type[_Slice]) -> _Slice:
        """Return one group of settings, so that a job does not rerun when another changes."""
        return part.model_validate(self.model_dump(include=set(part.model_fields)))


_PRESETS: dict[Preset, dict[str, Any]] = {
    "fast": {},
    "paper": {
        "optimizer": "rmsprop",
        "epochs": 50,
        "kl_weight": 1.0,
        "pooled_kl_weight": 1.0,
        "weight_samples": 20,
    },
}
_DATASETS: dict[str, dict[str, Any]] = {
    "simulated": {
        "hidden": (32,),
        "epochs": 20,
        "learning_rate": 0.1,
        "adaptation_rate": 0.02,
        "splits": 2,
        "folds": 2,
        "pool_per_class": 4,
        "examples_per_class": (1, 2, 3),
        "repeats": 1,
    },
    # Each of 836 writers has a network, and some 7 images of a digit in all.
    "qmnist": {"hidden": (50, 50), "folds": 5, "pool_per_class": 5, "repeats": 1},
}


def hbnn_defaults(preset: Preset, dataset: str) -> HbnnSettings:
    """Return the settings that a user's own ``hbnn`` keys are applied to."""
    return HbnnSettings.parse({**_PRESETS[preset], **_DATASETS.get(dataset, {})}, "hbnn")
