"""The stage that combines the members of one fold."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from autobayes import store
from autobayes.config.stacking import StackingSettings
from autobayes.data.posteriors import Posteriors
from autobayes.data.selection import selection_key
from autobayes.data.splits import Split
from autobayes.data.target import Target
from autobayes.data.trials import Trials
from autobayes.errors import UserError, naming, some
from autobayes.learners.protocol import WEIGHTS
from autobayes.model.blend import Blend, fit_blend
from autobayes.model.fold import Fold

logger = logging.getLogger(__name__)


def working(members: Mapping[str, Posteriors]) -> dict[str, Posteriors]:
    """Return the members that have predictions, and refuse if there is none."""
    for name, member in members.items():
        if member.failure and not member.not_applicable:
            logger.warning("Going on without %s, which %s", name, member.status)
    kept = {name: member for name, member in members.items() if not member.failure}
    if not kept:
        causes = some(f"{name} {member.status}" for name, member in members.items())
        raise UserError(
            f"No model is left: {causes}. Name others, or if they diverged, lower "
            "`training.learning_rate`."
        )
    return kept


def combine(
    name: str,
    members: Mapping[str, Posteriors],
    trials: Trials,
    split: Split,
    stacking: StackingSettings | None,
    inner_folds: int | None,
    seed: int,
) -> tuple[Posteriors, Blend | None]:
    """Stack with ``stacking``, blend with ``inner_folds``, or else pick the best member.

    Return the combination's predictions, rounded as they are stored, and the blend if it is one.
    """
    blend, trials = None, Target.of(trials, split.known).binned(trials)
    if stacking:
        from autobayes.model.stacking import Stacker, stack

        stacker = cast(Stacker, name)
        posteriors = stack(stacker, list(members.values()), trials, split, stacking, seed)
    elif inner_folds:
        blend, posteriors = fit_blend(members, trials, split, inner_folds, seed)
    else:
        posteriors = _best(members, trials, split.validation)
    return replace(posteriors, task=posteriors.task.astype(np.float32)), blend


def write_combination(
    name: str,
    trials: Trials,
    fold: Fold,
    rows: list[str],
    stacking: StackingSettings | None,
    inner_folds: int | None,
    seed: int,
    out: Path,
) -> None:
    """Combine the stored ``rows``."""
    with naming(out.parent):
        members = working({row: replace(fold.posteriors(row), latents={}) for row in rows})
    posteriors, blend = combine(name, members, trials, fold.split, stacking, inner_folds, seed)
    if blend:
        store.save(blend, out / WEIGHTS)
    posteriors.save(out)


def _best(members: Mapping[str, Posteriors], trials: Trials, rows: np.ndarray) -> Posteriors:
    """Pick the graph model with the best validation score: line 20 of Algorithm 1."""

    def key(name: str) -> tuple[float, ...]:
        if target := trials.binned_by:
            return (-target.error(trials.labels[rows], members[name].task[rows]),)
        return selection_key(trials.y[rows], members[name].task[rows])

    name = max(members, key=key)
    return replace(members[name], choice=name)
