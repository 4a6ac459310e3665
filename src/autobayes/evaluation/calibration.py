"""The experiment that sets the picks of ``suggest`` beside random ones, on unseen subjects."""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np

from autobayes.config.calibration import CalibrationSettings
from autobayes.data.selection import class_balance, selection_key
from autobayes.data.splits import Split, in_time_order, near, read_split
from autobayes.data.trials import Trials, levels_of
from autobayes.errors import UserError
from autobayes.evaluation.curves import summarise
from autobayes.evaluation.records import Record
from autobayes.features.maps import plain_features
from autobayes.features.views.catalogue import load_with_views
from autobayes.files import read_csv, write_csv
from autobayes.learners.logistic import logistic, quietly
from autobayes.model import adapting
from autobayes.model.assembly import _sample as sample_people
from autobayes.model.assembly import assemble
from autobayes.model.core import Model
from autobayes.model.fold import Fold
from autobayes.model.person.features import Observed
from autobayes.model.person.inference import UNLABELLED
from autobayes.seeds import derive_seed

FORMAT_VERSION = 1
# From the labelled rows and the rows to score, to the latter's probabilities.
Refit = Callable[[np.ndarray, np.ndarray], np.ndarray]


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
    model, known = (
        assemble(Fold.open(splits, fold, folder), data, seed),
        sample_people(data, split.known, seed),
    )
    linear = _refitted_linear(data, split, known)
    rows = []
    for subject in levels_of(data.subject[split.test]):
        pool, scored = pool_and_scored(data, subject, settings)
        if not len(scored):
            raise UserError(
                f"Subject {subject} has no trial left to score. Lower `calibration.pool_per_class` "
                "or `calibration.gap`."
            )
        observed = (
            adapting.observe(model, data.take(pool)),
            adapting.observe(model, data.take(scored)),
        )
        for row, picked, posterior in _curves(
            model, *observed, data.y[pool], settings, derive_seed(seed, subject)
        ):
            posteriors = {
                "ensemble": posterior,
                "logistic_regression": linear(pool[picked], scored),
            }
            for name, task in posteriors.items():
                score = {"balanced_accuracy": selection_key(data.y[scored], task)[0]}
                rows.append({"subject": subject, "model": name, **row, **score})
    write_csv(out, rows)


def write_curves(
    trials: Path, folds: list[Path], tuning_subjects: list[str], labels: dict[str, str], out: Path
) -> None:
    """Average over subjects, and give each budget's paired gain over no labels."""
    keys = ("model", "picks", "examples_per_class")
    records = [row | {keys[2]: int(row[keys[2]])} for path in folds for row in read_csv(path)]
    rows, _ = summarise(records, keys, lambda key: (*key[:2], 0), tuning_subjects)
    provenance = Trials.load(trials).provenance
    made_by = {**labels, "scope": provenance.scope, "format_version": FORMAT_VERSION}
    rows = [row | made_by for row in rows]
    rows[0]["notes"] = " ".join(provenance.notes)
    write_csv(out, rows)


def _curves(
    model: Model,
    pool: Observed,
    scored: Observed,
    y: np.ndarray,
    settings: CalibrationSettings,
    seed: int,
) -> Iterator[tuple[Record, np.ndarray, np.ndarray]]:
    """Yield each setting's picks and probabilities. A budget is a round of suggest and calibrate.

    The picks of ``suggest`` keep the name ``bald``, under which they were released.
    """
    rows, n_classes = np.arange(len(y)), len(np.unique(y))
    for picks, repeat in product(("bald", "random"), range(settings.repeats)):
        person, picked = model, rows[:0]
        for count in (0, *sorted(set(settings.examples_per_class))):
            rng, waiting = (
                np.random.default_rng(derive_seed(seed, repeat, count)),
                np.setdiff1d(rows, picked),
            )
            if wanted := min(count * n_classes - len(picked), len(waiting)):
                if picks == "bald":
                    chosen = adapting.picks_of(person, pool.take(waiting), wanted)
                else:
                    chosen = rng.permutation(len(waiting))[:wanted]
                picked = np.append(picked, waiting[chosen])
                person = adapting.adapted(
                    model, pool, np.where(np.isin(rows, picked), y, UNLABELLED)
                )
            row = {"picks": picks, "examples_per_class": count, "repeat": repeat}
            yield row, picked, adapting.probabilities_of(person, scored)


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
        with quietly():
            model = logistic(c).fit(features[rows], trials.y[rows], shares * len(base))
        return model.predict_proba(features[scored]) @ np.eye(len(trials.classes))[model.classes_]

    def score(c: float) -> tuple[float, float]:
        posterior = predict(c, np.intersect1d(known, split.train), known[:0], split.validation)
        return selection_key(trials.y[split.validation], posterior)

    best = max(np.logspace(-4, 1, 6), key=score)
    return lambda labelled, scored: predict(best, known, labelled, scored)
