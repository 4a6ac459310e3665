"""The experiment that measures what calibration gains on subjects who were not in training."""

import logging
import warnings
from collections.abc import Callable, Iterator
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from autobayes.config.calibration import CalibrationSettings
from autobayes.data.posteriors import Posteriors
from autobayes.data.selection import class_balance, merit
from autobayes.data.splits import Split, in_time_order, near, read_split
from autobayes.data.trials import Trials, levels_of
from autobayes.errors import UserError
from autobayes.evaluation.statistics import Estimate
from autobayes.features.maps import plain_features
from autobayes.features.views.catalogue import load_with_views
from autobayes.files import read_csv, write_csv
from autobayes.learners.logistic import logistic
from autobayes.model.core import Model
from autobayes.model.head import Head, sample_rows
from autobayes.seeds import derive_seed

FORMAT_VERSION = 1
Row = dict[str, Any]
# From the labelled rows and the rows to score, to the latter's probabilities.
Refit = Callable[[np.ndarray, np.ndarray], np.ndarray]

logger = logging.getLogger(__name__)


def pool_and_scored(
    trials: Trials, subject: str, settings: CalibrationSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Return a subject's earliest trials of each class, and those far enough from them to score."""
    in_time = in_time_order(trials)
    person = in_time[trials.subject[in_time] == subject]
    by_class = (person[trials.y[person] == label] for label in np.unique(trials.y[person]))
    pool = np.sort(np.concatenate([rows[: settings.pool_per_class] for rows in by_class]))
    in_pool = np.isin(np.arange(len(trials)), pool)
    return pool, person[~(in_pool | near(trials, in_pool, settings.gap))[person]]


def write_fold_curves(
    trials: Path,
    views: list[Path],
    splits: Path,
    fold: int,
    folder: Path,
    settings: CalibrationSettings,
    seed: int,
    out: Path,
) -> None:
    """Calibrate one fold's ensemble to each of its test subjects."""
    data, split = load_with_views(trials, views), read_split(splits, fold)
    model = Model.of_fold(folder, data, split, seed)
    head, known = model.adaptable_head, sample_rows(data.subject, split.known, seed)
    logger.info("People's weights spread by %.3g", head.posterior.groups[0].log_scale.mean.exp())
    probabilities = Posteriors.load(folder / "ensemble").task
    inputs = head.inputs(model.ensemble.representation(data), probabilities)
    linear = _refitted_linear(data, split, known)
    rows = []
    for subject in levels_of(data.subject[split.test]):
        pool, scored = pool_and_scored(data, subject, settings)
        if not len(scored):
            raise UserError(
                f"Subject {subject} has no trial left to score. Lower `calibration.pool_per_class` "
                "or `calibration.gap`."
            )
        part_seed = derive_seed(seed, subject)
        for row, posterior in _curves(
            head, linear, inputs, data.y, pool, scored, settings, part_seed
        ):
            score = merit(data.y[scored], posterior)[0]
            rows.append({"subject": subject, **row, "balanced_accuracy": score})
    write_csv(out, rows)


def write_curves(
    trials: Path, folds: list[Path], tuning_subjects: list[str], labels: dict[str, str], out: Path
) -> None:
    """Average over subjects, and give each budget's paired gain over no labels."""

    def setting(row: dict[str, str]) -> tuple[str, str, int]:
        return row["model"], row["picks"], int(row["examples_per_class"])

    records = sorted((row for path in folds for row in read_csv(path)), key=setting)
    subjects = sorted({row["subject"] for row in records})
    untuned = ~np.isin(subjects, tuning_subjects)
    provenance, rows, before = Trials.load(trials).provenance, [], np.zeros(len(subjects))
    for (model, picks, budget), group in groupby(records, key=setting):
        by_subject: dict[str, list[float]] = {subject: [] for subject in subjects}
        for record in group:
            by_subject[record["subject"]].append(float(record["balanced_accuracy"]))
        scores = np.array([np.mean(values) for values in by_subject.values()])
        before = before if budget else scores
        row: Row = {"model": model, "picks": picks, "examples_per_class": budget}
        for name, estimate in (
            ("balanced_accuracy", Estimate.mean(scores)),
            ("gain", Estimate.mean(scores - before)),
        ):
            low, high = estimate.interval()
            row |= {name: estimate.value, f"{name}_low": low, f"{name}_high": high}
        if tuning_subjects and untuned.any():
            row["untuned_balanced_accuracy"] = scores[untuned].mean()
        made_by = {**labels, "scope": provenance.scope, "format_version": FORMAT_VERSION}
        rows.append(row | {"subjects": len(subjects)} | made_by)
    rows[0]["notes"] = " ".join(provenance.notes)
    write_csv(out, rows)


def _curves(
    head: Head,
    linear: Refit,
    inputs: np.ndarray,
    y: np.ndarray,
    pool: np.ndarray,
    scored: np.ndarray,
    settings: CalibrationSettings,
    seed: int,
) -> Iterator[tuple[Row, np.ndarray]]:
    """Yield each setting's probabilities. Each budget is a round of suggesting and calibrating."""
    n_classes = len(np.unique(y[pool]))
    for picks, repeat in product(("bald", "random"), range(settings.repeats)):
        person, picked = head, pool[:0]
        for count in (0, *sorted(set(settings.examples_per_class))):
            part_seed, waiting = derive_seed(seed, repeat, count), np.setdiff1d(pool, picked)
            wanted = min(count * n_classes - len(picked), len(waiting))
            if wanted:
                if picks == "bald":
                    chosen = person.suggest(inputs[waiting], wanted, part_seed)
                else:
                    chosen = np.random.default_rng(part_seed).permutation(len(waiting))[:wanted]
                picked = np.append(picked, waiting[chosen])
                person = head.calibrated(
                    inputs[pool], np.where(np.isin(pool, picked), y[pool], -1), part_seed
                )
            row = {"picks": picks, "examples_per_class": count, "repeat": repeat}
            yield {"model": "ensemble", **row}, person.probabilities(inputs[scored])
            yield {"model": "logistic_regression", **row}, linear(picked, scored)


def _refitted_linear(trials: Trials, split: Split, known: np.ndarray) -> Refit:
    """Tune a logistic regression. A person's labels then weigh as much as one training subject."""
    features = plain_features(trials, split.known)(trials.x)
    n_subjects = len(np.unique(trials.subject[known]))

    def predict(c: float, base: np.ndarray, labelled: np.ndarray, scored: np.ndarray) -> np.ndarray:
        rows = np.append(base, labelled)
        shares = np.append(
            class_balance(trials.y[base]),
            np.ones(len(labelled)) / max(1, len(labelled)) / n_subjects,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model = logistic(c).fit(features[rows], trials.y[rows], shares * len(base))
        return model.predict_proba(features[scored]) @ np.eye(len(trials.classes))[model.classes_]

    def score(c: float) -> tuple[float, float]:
        posterior = predict(c, np.intersect1d(known, split.train), known[:0], split.validation)
        return merit(trials.y[split.validation], posterior)

    best = max(np.logspace(-4, 1, 6), key=score)
    return lambda labelled, scored: predict(best, known, labelled, scored)
