"""The personalisation experiment: Figure 1, bottom right."""

import logging
from collections.abc import Iterator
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
from autobayes.evaluation.hbnn.splits import draw_pool, usable_classes
from autobayes.evaluation.records import Record, write_records
from autobayes.features.vectors import feature_vectors, standardise
from autobayes.learners.hbnn.personalization import Strategy, label_in_rounds
from autobayes.learners.hbnn.posterior import Group, Posterior
from autobayes.learners.hbnn.prediction import predict
from autobayes.seeds import derive_seed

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
    _check_subjects(data, budgets, trials)
    held_out = levels_of(data.subject)[fold::n_folds]
    people = [subject for subject in held_out if _can_be_scored(data, subject, budgets)]
    if not people:
        write_records(out, [])
        return
    train = ~np.isin(data.subject, held_out)
    x = standardise(feature_vectors(data), train)
    linear = logistic_regression(x[train], data.y[train], x)
    groups, _ = training_groups(data.subject[train])
    fold_seed = derive_seed(seed, "hbnn", "pretraining", fold)
    with resumable(out, [fold, n_folds, recipe, seed, code], trials, device) as trainers:
        posterior = trainers("hbnn")(
            x[train], data.y[train], groups, len(data.classes), recipe, fold_seed
        )
        records = []
        for subject in people:
            person = data.subject == subject
            for repeat in range(budgets.repeats):
                person_seed = derive_seed(seed, "hbnn", "personalization", subject, repeat)
                curves = learning_curves(
                    posterior,
                    x[person],
                    data.y[person],
                    linear[person],
                    recipe,
                    adaptation,
                    budgets,
                    person_seed,
                )
                records += [{"subject": subject, "repeat": repeat, **point} for point in curves]
        write_records(out, records)


def learning_curves(
    posterior: Posterior,
    x: np.ndarray,
    y: np.ndarray,
    linear: np.ndarray,
    recipe: HbnnRecipe,
    adaptation: Adaptation,
    budgets: Budgets,
    seed: int,
) -> Iterator[Record]:
    """Score every method and budget on the same trials of one person, none of them in the pool.

    ``linear`` holds the baseline's classes for all of that person's trials.
    """
    pool, scored = draw_pool(y, budgets.pool_per_class, derive_seed(seed, "pool"))
    per_class = sorted(set(budgets.examples_per_class))
    totals = [count * len(np.unique(y[pool])) for count in per_class]

    def classify(group: Group) -> np.ndarray:
        return predict(posterior, group, x[scored], derive_seed(seed, "score")).argmax(axis=1)

    def record(method: str, count: int, predicted: np.ndarray) -> Record:
        return {"method": method, "examples_per_class": count, "f1": macro_f1(y[scored], predicted)}

    yield record("logistic_regression", 0, linear[scored])
    yield record("none", 0, classify(posterior.new_group()))
    for strategy in get_args(Strategy):
        rounds = label_in_rounds(
            posterior, x[pool], y[pool], totals, strategy, adaptation, recipe.kl_weight, seed
        )
        for count, (_, group) in zip(per_class, rounds, strict=True):
            yield record(strategy, count, classify(group))


def _classes_of(data: Trials, subject: str, budgets: Budgets) -> np.ndarray:
    return usable_classes(data.y[data.subject == subject], budgets.pool_per_class)


def _can_be_scored(data: Trials, subject: str, budgets: Budgets) -> bool:
    usable = _classes_of(data, subject, budgets)
    if lacking := [name for index, name in enumerate(data.classes) if index not in usable]:
        logger.warning(
            "Subject %s has at most %d trials of %s. That is left out of their pool and their F1.",
            subject,
            budgets.pool_per_class,
            some(lacking),
        )
    if len(usable) < 2:
        logger.warning("Subject %s is not scored: fewer than two classes are left.", subject)
    return len(usable) >= 2


def _check_subjects(data: Trials, budgets: Budgets, folder: Path) -> None:
    subjects = levels_of(data.subject)
    otherwise = "or leave `personalization` out of `hbnn.experiments`."
    if len(subjects) < 2:
        raise UserError(
            f"Personalisation needs two or more named subjects, and {folder} has {len(subjects)}. "
            f"Add subjects, {otherwise}"
        )
    if all(len(_classes_of(data, subject, budgets)) < 2 for subject in subjects):
        raise UserError(
            f"No subject in {folder} has two classes with more than {budgets.pool_per_class} "
            f"trials, so a pool would leave nothing to score. Lower `hbnn.pool_per_class` and "
            f"`hbnn.examples_per_class`, {otherwise}"
        )
