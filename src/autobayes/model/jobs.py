"""The jobs that combine the models of one fold. ``folder`` holds a folder per model."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from autobayes.config.stacking import StackingSettings
from autobayes.data.posteriors import Posteriors
from autobayes.data.selection import merit, validation_units
from autobayes.data.splits import read_split
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.model.blend import Evidence, choose_blend, number_families
from autobayes.model.stacking import Learner, stack

logger = logging.getLogger(__name__)


def write_combination(
    name: str,
    trials: Path,
    splits: Path,
    fold: int,
    folder: Path,
    models: list[str],
    baselines: list[str],
    stacking: StackingSettings | None,
    inner_folds: int | None,
    seed: int,
) -> None:
    """Stack with ``stacking``, blend with ``inner_folds``, or else pick the best model."""
    shared, out = (trials, splits, fold, folder, models), folder / name
    if stacking:
        write_stack(*shared, cast(Learner, name), stacking, seed, out)
    elif inner_folds:
        write_blend(*shared, baselines, inner_folds, seed, out)
    else:
        write_best(*shared, out)


def write_best(
    trials: Path, splits: Path, fold: int, folder: Path, models: list[str], out: Path
) -> None:
    """Pick the graph model with the best validation score: line 20 of Algorithm 1."""
    rows, members = read_split(splits, fold).validation, _working(folder, models)
    y = Trials.load(trials).y[rows]
    name = max(members, key=lambda name: merit(y, members[name].task[rows]))
    replace(members[name], choice=name).save(out)


def write_stack(
    trials: Path,
    splits: Path,
    fold: int,
    folder: Path,
    models: list[str],
    learner: Learner,
    settings: StackingSettings,
    seed: int,
    out: Path,
) -> None:
    """Stack the graph models."""
    members = list(_working(folder, models).values())
    stack(learner, members, Trials.load(trials), read_split(splits, fold), settings, seed).save(out)


def write_blend(
    trials: Path,
    splits: Path,
    fold: int,
    folder: Path,
    models: list[str],
    baselines: list[str],
    inner_folds: int,
    seed: int,
    out: Path,
) -> None:
    """Blend the graph models and ``baselines``."""
    data, split = Trials.load(trials), read_split(splits, fold)
    working = _working(folder, models + baselines)
    members = np.stack([member.task for member in working.values()])
    families = number_families(working, baselines)
    rows = split.validation
    evidence = Evidence(members[:, rows], families, data.y[rows], validation_units(data, split))
    choose = partial(choose_blend, n_folds=inner_folds, seed=seed)
    blend = choose(evidence)
    logger.info(
        "%s: %s", blend.rule, dict(zip(working, blend.weights.round(3).tolist(), strict=True))
    )
    task = blend.predict(members)
    # The choice of rule is redone in each inner fold, so that it cannot flatter the `val_*` scores.
    task[rows] = evidence.cross_validate(choose, inner_folds, seed)
    Posteriors(task, choice=blend.rule).save(out)


def _working(folder: Path, names: list[str]) -> dict[str, Posteriors]:
    members = {name: replace(Posteriors.load(folder / name), latents={}) for name in names}
    for name, member in members.items():
        if member.failure:
            logger.warning("Going on without %s, which %s", name, member.failure)
    working = {name: member for name, member in members.items() if not member.failure}
    if not working:
        raise UserError(f"Every model in {folder} diverged. Lower `training.learning_rate`.")
    return working
