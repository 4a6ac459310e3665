"""What ``calibrate`` gives each unseen subject, from no labels up, beside two simple peers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from autobayes.data.selection import merit
from autobayes.data.splits import in_time_order, later_sessions, read_split
from autobayes.data.trials import Trials, levels_of
from autobayes.evaluation.curves import summarise
from autobayes.evaluation.records import Record, read_records, write_records
from autobayes.features.views.catalogue import load_with_views
from autobayes.files import write_csv
from autobayes.learners.logistic import logistic, quietly
from autobayes.model.assembly import of_fold
from autobayes.model.core import Model
from autobayes.model.person.features import Observed
from autobayes.model.person.inference import UNLABELLED
from autobayes.model.person.rehearsal import draw_labels, halves
from autobayes.seeds import derive_seed

FORMAT_VERSION = 1
_BUDGETS = (0, 1, 2, 5)
_SINGLE_CLASSES = 2
_KEYS = ("scenario", "model", "labels_per_class")


def write_fold(
    trials: Path, views: list[Path], splits: Path, fold: int, folder: Path, seed: int, out: Path
) -> None:
    """Calibrate one fold's model to each of its test subjects."""
    data, split = load_with_views(trials, views), read_split(splits, fold)
    model, in_time, later = (
        of_fold(folder, data, split, seed),
        in_time_order(data),
        later_sessions(data),
    )
    records = []
    for subject in levels_of(data.subject[split.test]):
        rows = in_time[data.subject[in_time] == subject]
        rng = np.random.default_rng(derive_seed(seed, subject))
        curves = person_curves(
            model, model.observe(data.take(rows)), data.y[rows], later[rows], rng
        )
        records += [{"subject": subject, **record} for record in curves]
    write_records(out, records)


def write_curves(
    trials: Path, folds: list[Path], tuning_subjects: list[str], labels: dict[str, str], out: Path
) -> None:
    """Write ``adaptation.csv`` with the means, and ``adaptation_by_subject.csv``."""
    records = read_records(folds)
    made_by = {**labels, "scope": Trials.load(trials).provenance.scope}
    made_by["format_version"] = str(FORMAT_VERSION)
    means, by_subject = summarise(
        records, _KEYS, lambda key: (key[0], "as_fitted", 0), tuning_subjects, detailed=True
    )
    write_csv(out / "adaptation.csv", [row | made_by for row in means] or [dict.fromkeys(_KEYS)])
    write_csv(out / "adaptation_by_subject.csv", by_subject or [dict.fromkeys(_KEYS)])


def person_curves(
    model: Model, observed: Observed, y: np.ndarray, later: np.ndarray, rng: np.random.Generator
) -> Iterator[Record]:
    """Score each scenario on one person's trials, in time order. ``later`` marks later sessions."""
    earlier, rest = halves(y)
    every = np.arange(len(y))
    scenarios: list[tuple[str, np.ndarray, np.ndarray, tuple[int, ...]]]
    scenarios = [("later_half", earlier, rest, _BUDGETS)]
    scenarios += [("later_session", every[~later], every[later], _BUDGETS)]
    scenarios += [("whole_recording", every, every, _BUDGETS[:1])]
    for label in rng.permutation(np.unique(y))[:_SINGLE_CLASSES]:
        scenarios += [("one_class", earlier[y[earlier] == label], rest, _BUDGETS[:1])]
    for scenario, given, scored, budgets in scenarios:
        for budget in budgets if len(given) and len(scored) else ():
            shown = draw_labels(y[given], budget, rng)
            attempts = _attempts(model, observed.take(given), shown, observed.take(scored))
            for name, way, posterior in attempts:
                key = dict(zip(_KEYS, (scenario, name, budget), strict=True))
                yield key | {"way": way, "balanced_accuracy": merit(y[scored], posterior)[0]}


def _attempts(
    model: Model, given: Observed, shown: np.ndarray, scored: Observed
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield each method's name, its way and its posterior. None is given a scored trial's label."""
    labelled = shown != UNLABELLED
    if not labelled.any():
        yield "as_fitted", "", model.probabilities_of(scored)
    adapted = model.adapted(given, shown)
    yield (
        "calibrated",
        adapted.calibration.way if adapted.calibration else "",
        adapted.probabilities_of(scored),
    )
    x, y, one_hot = given.features[labelled], shown[labelled], np.eye(given.logs.shape[1])
    if len(classes := np.unique(y)) > 1:
        centroids = np.array([x[y == label].mean(axis=0) for label in classes])
        nearness = scored.features @ centroids.T - (centroids**2).sum(axis=1) / 2
        yield "nearest_centroid", "", one_hot[classes[nearness.argmax(axis=1)]]
        with quietly():
            predicted = logistic(tol=1e-2).fit(x, y).predict(scored.features)
        yield "logistic_regression", "", one_hot[predicted]
