"""The personalisation experiment: Figure 1, bottom right."""

import logging
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np

from autobayes.config.base import Device
from autobayes.config.hbnn import Adaptation, Budgets, HbnnRecipe
from autobayes.data.trials import Trials, levels_of
from autobayes.errors import UserError, some
from autobayes.evaluation.hbnn.scoring import (
    logistic_regression,
    macro_f1,
    resumable,
    training_groups,
)
from autobayes.evaluation.hbnn.splits import draw_pool
from autobayes.evaluation.records import write_records
from autobayes.features.vectors import feature_vectors, standardise
from autobayes.learners.hbnn.personalization import Strategy, label_in_rounds
from autobayes.learners.hbnn.posterior import Group
from autobayes.learners.hbnn.prediction import predict
from autobayes.seeds import derive_seed

# A method, its labels per class, and the classes that it gives the scored trials.
_Prediction = tuple[str, int, np.ndarray]

logger = logging.getLogger(__name__)


def personalize_fold(
    trials: Path,
    fold: int,
    n_folds: int,
    recipe: HbnnRecipe,
    adaptation: Adaptation,
    budgets: Budgets,
    seed: int,
    out: Path,
    code: str = "",
    device: Device = "cpu",
) -> None:
    """Hold out every ``n_folds``-th subject, train on the rest, and adapt to each one held out."""
    data = Trials.load(trials)
    held_out = levels_of(data.subject)[fold::n_folds]
    people = _scorable(data, held_out, budgets.pool_per_class, trials)
    if not people:
        write_records(out, [])
        return
    rows = ~np.isin(data.subject, held_out)
    x, y = standardise(feature_vectors(data), rows), data.y
    linear, groups = logistic_regression(x[rows], y[rows], x), training_groups(data.subject, rows)
    per_class = sorted(set(budgets.examples_per_class))

    def predictions(pool: np.ndarray, scored: np.ndarray, seed: int) -> Iterator[_Prediction]:
        """Let every method and budget classify the same trials, none of them in the pool."""

        def classify(group: Group) -> np.ndarray:
            return predict(posterior, group, x[scored], derive_seed(seed, "score")).argmax(axis=1)

        yield "logistic_regression", 0, linear[scored]
        yield "none", 0, classify(posterior.new_group())
        totals = [count * len(set(y[pool])) for count in per_class]
        for strategy in get_args(Strategy):
            rounds = label_in_rounds(
                posterior, x[pool], y[pool], totals, strategy, adaptation, recipe.kl_weight, seed
            )
            for count, (_, group) in zip(per_class, rounds, strict=True):
                yield strategy, count, classify(group)

    with resumable(out, [fold, n_folds, recipe, seed, code], trials, device) as train:
        task, records = (x[rows], y[rows], groups[rows], len(data.classes)), []
        posterior, _ = train("hbnn", *task, recipe, derive_seed(seed, "hbnn", "pretraining", fold))
        for subject, repeat in product(people, range(budgets.repeats)):
            own_seed = derive_seed(seed, "hbnn", "personalization", subject, repeat)
            pool, scored = draw_pool(people[subject], budgets.pool_per_class, own_seed)
            records += [
                {"subject": subject, "repeat": repeat, "method": method}
                | {"examples_per_class": count, "f1": macro_f1(y[scored], predicted)}
                for method, count, predicted in predictions(pool, scored, own_seed)
            ]
        write_records(out, records)


def _scorable(
    data: Trials, held_out: Sequence[str], pool_per_class: int, folder: Path
) -> dict[str, list[np.ndarray]]:
    """Return the rows of each class of those who can be scored, and say what is left out.

    A class must fill its part of a person's pool and leave a trial to score, and two are needed.
    """
    usable = {}
    for subject in levels_of(data.subject):
        own = np.flatnonzero(data.subject == subject)
        rows = {name: own[data.y[own] == label] for label, name in enumerate(data.classes)}
        if subject in held_out and (few := [n for n in rows if len(rows[n]) <= pool_per_class]):
            logger.warning(
                "Subject %s has at most %d trials of %s. That is left out of their pool and their "
                "F1. With fewer than two classes left, they are not scored.",
                subject,
                pool_per_class,
                some(few),
            )
        usable[subject] = [each for each in rows.values() if len(each) > pool_per_class]
    otherwise = "or leave `personalization` out of `hbnn.experiments`."
    if len(usable) < 2:
        raise UserError(
            f"Personalisation needs two or more named subjects, and {folder} has {len(usable)}. "
            f"Add subjects, {otherwise}"
        )
    if max(map(len, usable.values())) < 2:
        raise UserError(
            f"No subject in {folder} has two classes with more than {pool_per_class} trials, so a "
            "pool would leave nothing to score. Lower `hbnn.pool_per_class` and "
            f"`hbnn.examples_per_class`, {otherwise}"
        )
    return {subject: usable[subject] for subject in held_out if len(usable[subject]) > 1}
