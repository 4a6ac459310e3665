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
    "latent_size": 16,
    "lambda_z": 1e-3,
    "lambda_a": 0.1,
    "censoring": "confusion",
    "adversary_speed": 5.0,
}
_FAST_BY_KIND: dict[Kind, dict[str, Any]] = {
    "table": {"epochs": 80, "batch_size": 512, "learning_rate": 0.02, "dropout": 0.0},
    "signal": {"epochs": 20, "width": 16, "learning_rate": 0.01, "dropout": 0.5},
    "image": {
        "epochs": 10,
        "batch_size": 128,
        "learning_rate": 0.01,
        "dropout": 0.0,
        "width": 16,
        "mixed_precision": True,
        "jitter": 0.08,
        "weight_decay": 0.05,
    },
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
