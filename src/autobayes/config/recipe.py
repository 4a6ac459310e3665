"""How one graph model is built and trained: the keys under ``training``."""

from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from autobayes.config.base import Names, Probability, Settings, Share, Size
from autobayes.config.profile import Profile

_TRUNK_EPOCHS, _VIEW_EPOCHS = 20, 8


class Recipe(Settings):
    """The defaults are the paper's. ``autobayes.config.presets`` has those of ``fast``."""

    architecture: Literal["paper", "compact", "linear", "additive"] = "paper"
    inputs: Annotated[Names, Field(min_length=1)] = ("trunk",)
    shared_trunk: bool = False
    power_only: bool | Literal["auto"] = False
    whitened: bool = False
    width: Size = 128
    view_width: Size = 128
    latent_size: Size = 64
    dropout: Probability = 0.2
    mixed_precision: bool = False

    lambda_s: NonNegativeFloat = 0.01
    lambda_x: NonNegativeFloat = 0.01
    lambda_z: NonNegativeFloat = 0.01
    lambda_a: NonNegativeFloat = 0.01
    lambda_linear: NonNegativeFloat = 0.0
    lambda_inputs: NonNegativeFloat = 0.0
    censoring: Literal["negated", "confusion"] = "negated"
    adversary_speed: PositiveFloat = 1.0
    balance_classes: bool = False
    feed_truth: bool = True
    known_nuisances: Share = 1.0
    temperature: tuple[PositiveFloat, PositiveFloat] = (1.0, 0.1)

    epochs: PositiveInt | None = 100
    batch_size: Annotated[int, Field(ge=2)] = 32
    min_batches: PositiveInt = 1
    epoch_trials: PositiveInt | None = None
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    schedule: Literal["plateau", "one_cycle"] = "plateau"
    patience: PositiveInt = 10

    mixup: NonNegativeFloat = 0.0
    warp: Probability = 0.0
    turn: Probability = 0.0

    marginal_samples: NonNegativeInt = 0

    @property
    def n_epochs(self) -> int:
        """``epochs``, or else as many as the inputs need. The views are learned sooner."""
        return self.epochs or (_TRUNK_EPOCHS if "trunk" in self.inputs else _VIEW_EPOCHS)

    def for_signal(self, profile: Profile) -> "Recipe":
        """Replace ``auto`` by what suits a signal with this profile.

        A trunk learns time-locked waves better than the views describe them. On other signals it
        is far behind. Who chooses a kind of trunk means it to be used. Only a ring can ``turn``.
        """
        changes: dict[str, Any] = {} if profile.ring else {"turn": 0}
        if self.inputs == ("auto",):
            is_chosen = (self.architecture, self.power_only) != ("compact", "auto")
            changes["inputs"] = "trunk" if profile.time_locked or is_chosen else "views"
        if self.power_only == "auto":
            changes["power_only"] = profile.slow_waves is False
        return self.updated(changes)
