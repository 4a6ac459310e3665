"""What ``preset`` stands for."""

from collections.abc import Mapping
from typing import Any

from autobayes.config.base import Kind, Preset, Protocol
from autobayes.config.recipe import Recipe
from autobayes.config.stacking import StackingSettings
from autobayes.seeds import derive_seed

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
        "epoch_trials": 1024,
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
FIXED_VIEWS = ("stats", "waves", "spectrum", "covariance", "kernels", "peaks")
# What the graphs are shown of a signal, so that they differ. A twin is shown the same as its model.
_INPUTS: dict[tuple[str, ...], tuple[str, ...]] = {
    FIXED_VIEWS: ("A", "Dz", "Gs", "Kz"),
    ("trunk",): ("B", "Cy", "Ez", "Fs", "Hz", "Js"),
    ("trunk", *FIXED_VIEWS): ("Cs", "Gz", "Is"),
    ("stats", "spectrum", "covariance", "peaks"): ("Ds", "Fz", "Iz", "Jz"),
    ("stats", "waves", "kernels"): ("Es", "Hs", "Ks"),
}
_WITHOUT_TRUNK: dict[str, Any] = {
    "epochs": 12,
    "epoch_trials": 5120,
    "batch_size": 256,
    "learning_rate": 0.007,
    "weight_decay": 0.5,
    "dropout": 0.3,
    "mixup": 0.4,
}
# Who sets one of these means the trunk.
_OF_THE_TRUNK = frozenset(("architecture", "power_only"))


def default_recipe(
    preset: Preset,
    kind: Kind,
    protocol: Protocol = "paper",
    model: str = "",
    aligned: bool = False,
    n_nuisances: int = 1,
    overrides: Mapping[str, Any] | None = None,
) -> Recipe:
    """Return the recipe that ``overrides`` will be applied to. Without a ``model``, the trunk's."""
    if preset == "paper":
        return Recipe(mixed_precision=kind != "table")
    values, overrides = _FAST | _FAST_BY_KIND[kind], overrides or {}
    if (kind, protocol) == ("table", "cross_subject"):
        values |= _TABLE_FOR_NEW_PEOPLE | (_ALIGNED_TABLE if aligned else {})
    if n_nuisances > 1:
        values |= {"lambda_linear": 1.0}
    if kind == "signal":
        shown = _inputs_of(model) if model and _OF_THE_TRUNK.isdisjoint(overrides) else ("trunk",)
        inputs = Recipe.parse({"inputs": overrides.get("inputs", shown)}, "training").inputs
        values |= {"inputs": inputs} | ({} if "trunk" in inputs else _WITHOUT_TRUNK)
    return Recipe(**values)


def _inputs_of(model: str) -> tuple[str, ...]:
    base = model.removesuffix("-var")
    listed = (inputs for inputs, models in _INPUTS.items() if base in models)
    return next(listed, [*_INPUTS][derive_seed(0, base) % len(_INPUTS)])


def default_refit(preset: Preset, kind: Kind, protocol: Protocol) -> bool:
    """Refit where validation costs what is scarce: whole subjects, or trials of a signal."""
    return preset == "fast" and (protocol == "cross_subject" or kind == "signal")


def default_stacking(preset: Preset) -> StackingSettings:
    """Return the settings that ``stacking`` overrides."""
    if preset == "paper":
        return StackingSettings()
    return StackingSettings(fit_on="validation", use_subjects=False)
