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
    "learning_rate": 0.01,
    "dropout": 0.0,
    "width": 16,
    "latent_size": 16,
    "min_batches": 10,
    "lambda_z": 1e-3,
    "lambda_a": 0.1,
    "censoring": "confusion",
    "adversary_speed": 5.0,
}
_FAST_BY_KIND: dict[Kind, dict[str, Any]] = {
    "table": {"epochs": 80, "batch_size": 512, "learning_rate": 0.02, "width": 128},
    "signal": {
        "inputs": "auto",
        "power_only": "auto",
        "epochs": None,
        "epoch_trials": 5120,
        "batch_size": 256,
        "min_batches": 20,
        "weight_decay": 0.5,
        "dropout": 0.3,
        "mixup": 0.4,
        "turn": 0.15,
    },
    "image": {
        "epochs": 10,
        "batch_size": 128,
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


def default_recipe(
    preset: Preset,
    kind: Kind,
    protocol: Protocol = "paper",
    aligned: bool = False,
    n_nuisances: int = 1,
) -> Recipe:
    """Return the recipe that ``training`` overrides. It is the same for every graph."""
    if preset == "paper":
        return Recipe(mixed_precision=kind != "table")
    values = _FAST | _FAST_BY_KIND[kind] | {"lambda_linear": float(n_nuisances > 1)}
    # Whitening brings out each person's own rhythms. They help with that person, and mislead on
    # anyone new.
    values["whitened"] = kind == "signal" and protocol != "cross_subject"
    if (kind, protocol) == ("table", "cross_subject"):
        values |= _TABLE_FOR_NEW_PEOPLE | (_ALIGNED_TABLE if aligned else {})
    return Recipe.parse(values)


def default_refit(preset: Preset, kind: Kind, protocol: Protocol) -> bool:
    """Refit where validation costs what is scarce: subjects, one person's trials, or signals."""
    return preset == "fast" and (
        protocol in ("within_subject", "cross_subject") or kind == "signal"
    )


def default_stacking(preset: Preset) -> StackingSettings:
    """Return the settings that ``stacking`` overrides."""
    if preset == "paper":
        return StackingSettings()
    return StackingSettings(fit_on="validation", use_subjects=False)
