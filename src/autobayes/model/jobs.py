"""The job that combines the models of one fold. ``folder`` holds a folder per model."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from autobayes.config.stacking import StackingSettings
from autobayes.data.posteriors import Posteriors
from autobayes.data.selection import selection_key
from autobayes.data.splits import read_split
from autobayes.data.trials import Trials
from autobayes.errors import UserError, some
from autobayes.model.blend import fit_blend
from autobayes.model.stacking import Stacker, stack

logger = logging.getLogger(__name__)


def write_combination(
    name: str,
    trials: Path,
    splits: Path,
    fold: int,
    folder: Path,
    models: list[str],
    baselines: list[str],
    heads: list[str],
    stacking: StackingSettings | None,
    inner_folds: int | None,
    seed: int,
) -> None:
    """Stack with ``stacking``, blend with ``inner_folds``, or else pick the best model."""
    data, split = Trials.load(trials), read_split(splits, fold)
    members = _working(folder, models + baselines + heads)
    if stacking:
        stacker = cast(Stacker, name)
        posteriors = stack(stacker, list(members.values()), data, split, stacking, seed)
    elif inner_folds:
        blend, posteriors = fit_blend(members, data, split, inner_folds, seed)
        groups = {".safetensors": models, ".npz": baselines, ".ridge": heads}
        files = [m + suffix for suffix, names in groups.items() for m in names if m in members]
        blend.save(folder / name / "ensemble.json", files)
    else:
        posteriors = _best(members, data.y, split.validation)
    posteriors.save(folder / name)


def _best(members: dict[str, Posteriors], y: np.ndarray, rows: np.ndarray) -> Posteriors:
    """Pick the graph model with the best validation score: line 20 of Algorithm 1."""
    name = max(members, key=lambda name: selection_key(y[rows], members[name].task[rows]))
    return replace(members[name], choice=name)


def _working(folder: Path, names: list[str]) -> dict[str, Posteriors]:
    members = {name: replace(Posteriors.load(folder / name), latents={}) for name in names}
    for name, member in members.items():
        if member.failure and not member.stood_down:
            logger.warning("Going on without %s, which %s", name, member.status)
    working = {name: member for name, member in members.items() if not member.failure}
    if not working:
        causes = some(f"{name} {member.status}" for name, member in members.items())
        raise UserError(
            f"No model in {folder} is left: {causes}. Name others, or if they diverged, lower "
            "`training.learning_rate`."
        )
    return working
