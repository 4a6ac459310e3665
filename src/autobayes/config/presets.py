"""What ``preset`` stands for."""

from typing import Any

from autobayes.config.base import Kind, Preset
from autobayes.config.recipe import Recipe
from autobayes.config.stacking import StackingSettings

_FAST: dict[str, Any] = {
    "architecture": "compact",
    "shared_trunk": True,
    "feed_truth": False,
    "balance_classes": True,
    "schedule": "one_cycle",
    "latent_size": 32,
}
_FAST_BY_KIND: dict[Kind, dict[str, Any]] = {
    "table": {"epochs": 30, "batch_size": 256, "learning_rate": 1e-2, "dropout": 0.0},
    "signal": {"epochs": 40, "width": 32, "learning_rate": 5e-3, "dropout": 0.5},
    "image": {"epochs": 8, "batch_size": 128, "learning_rate": 1e-2, "dropout": 0.0},
}
# The demo has to fit 37 models into minutes, and its classes are easy to learn.
_SIMULATED: dict[str, Any] = {"epochs": 12, "width": 8}


def default_recipe(preset: Preset, kind: Kind, dataset: str = "") -> Recipe:
    """Return the recipe that ``training`` overrides."""
    if preset == "paper":
        return Recipe()
    return Recipe(**_FAST | _FAST_BY_KIND[kind] | (_SIMULATED if dataset == "simulated" else {}))


def default_stacking(preset: Preset) -> StackingSettings:
    """Return the settings that ``stacking`` overrides."""
    if preset == "paper":
        return StackingSettings()
    return StackingSettings(fit_on="validation", use_subjects=False)
