"""What ``preset`` stands for."""

from typing import Any

from autobayes.config.base import Kind, Preset, Protocol
from autobayes.config.recipe import Recipe
from autobayes.config.stacking import StackingSettings

_FAST: dict[str, Any] = {
    "architecture": "compact",
    "shared_trunk": True,
    "feed_truth": False,
    "balance_classes": True,
    "schedule": "one_cycle",
    "latent_size": 16,
    "min_batches": 10,
    "lambda_z": 1e-3,
    "lambda_a": 0.1,
    "censoring": "confusion",
    "adversary_speed": 5.0,
}
_FAST_BY_KIND: dict[Kind, dict[str, Any]] = {
    "table": {"epochs": 80, "batch_size": 512, "learning_rate": 0.02, "dropout": 0.0},
    "signal": {
        "power_only": "auto",
        "epochs": 20,
        "width": 16,
        "learning_rate": 0.01,
        "weight_decay": 0.7,
        "dropout": 0.5,
        "mixup": 0.2,
    },
    "image": {
        "epochs": 10,
        "batch_size": 128,
        "learning_rate": 0.01,
        "dropout": 0.0,
        "width": 16,
        "mixed_precision": True,
        "warp": 0.08,
        "weight_decay": 0.05,
    },
}
# A table from a few people has few independent samples, however many rows it has. Hidden layers
# then learn the people, and lose to a sparse linear model on anyone new.
_TABLE_FOR_NEW_PEOPLE: dict[str, Any] = {
    "architecture": "linear",
    "lambda_inputs": 0.1,
    "epochs": 10,
    "learning_rate": 0.05,
}
# Alignment removes people's offsets, so every column counts, and its curve can be learned.
_ALIGNED_TABLE: dict[str, Any] = {"architecture": "additive", "lambda_inputs": 0, "weight_decay": 1}
_FAST_BY_DATASET: dict[str, dict[str, Any]] = {
    "mi": {"mirror": True},
    # The demo has to fit 37 models into minutes, and its classes are easy to learn.
    "simulated": {"epochs": 12, "width": 8},
}


def default_recipe(
    preset: Preset,
    kind: Kind,
    protocol: Protocol = "paper",
    dataset: str = "",
    aligned: bool = False,
    n_nuisances: int = 1,
) -> Recipe:
    """Return the recipe that ``training`` overrides."""
    if preset == "paper":
        return Recipe(mixed_precision=kind != "table")
    values = _FAST | _FAST_BY_KIND[kind]
    if (kind, protocol) == ("table", "cross_subject"):
        values |= _TABLE_FOR_NEW_PEOPLE | (_ALIGNED_TABLE if aligned else {})
    if n_nuisances > 1:
        values |= {"lambda_linear": 1.0}
    return Recipe(**values | _FAST_BY_DATASET.get(dataset, {}))


def default_refit(preset: Preset, kind: Kind, protocol: Protocol) -> bool:
    """Refit where validation costs what is scarce: whole subjects, or trials of a signal."""
    return preset == "fast" and (protocol == "cross_subject" or kind == "signal")


def default_stacking(preset: Preset) -> StackingSettings:
    """Return the settings that ``stacking`` overrides."""
    if preset == "paper":
        return StackingSettings()
    return StackingSettings(fit_on="validation", use_subjects=False)
