"""What ``calibrate`` gives each unseen subject, from no labels up, beside two simple peers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from autobayes.data.selection import selection_key
from autobayes.data.splits import in_time_order, later_sessions
from autobayes.data.trials import Trials, levels_of
from autobayes.evaluation.curves import summarise
from autobayes.evaluation.records import Record, read_records, write_records
from autobayes.files import write_csv
from autobayes.learners.logistic import logistic, quietly
from autobayes.model import adapting
from autobayes.model.assembly import assemble
from autobayes.model.core import Model
from autobayes.model.fold import Fold
from autobayes.model.person.features import Observed
from autobayes.model.person.inference import UNLABELLED
from autobayes.model.person.rehearsal import draw_labels, halves
from autobayes.seeds import derive_seed

FORMAT_VERSION = 1
_BUDGETS = (0, 1, 2, 5)
_SINGLE_CLASSES = 2
_KEYS = ("scenario", "model", "labels_per_class")


def write_fold(trials: Trials, fold: Fold, seed: int, out: Path) -> None:
    """Calibrate one fold's model to each of its test subjects."""
    model = assemble(fold, trials, seed)
    in_time, later = in_time_order(trials), later_sessions(trials)
    records = []
    for subject in levels_of(trials.subject[fold.split.test]):
        rows = in_time[trials.subject[in_time] == subject]
        rng = np.random.default_rng(derive_seed(seed, subject))
        curves = person_curves(
            model, adapting.observe(model, trials.take(rows)), trials.y[rows], later[rows], rng
        )
        records += [{"subject": subject, **record} for record in curves]
    write_records(out, records)


def write_curves(
    trials: Trials, folds: list[Path], tuning_subjects: list[str], labels: dict[str, str], out: Path
) -> None:
    """Write ``adaptation.csv`` with the means, and ``adaptation_by_subject.csv``."""
    records = read_records(folds)
    made_by = {**labels, "scope": trials.provenance.scope}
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
                yield key | {
                    "way": way,
                    "balanced_accuracy": selection_key(y[scored], posterior)[0],
                }


def _attempts(
    model: Model, given: Observed, shown: np.ndarray, scored: Observed
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield each method's name, its way and its posterior. None is given a scored trial's label."""
    labelled = shown != UNLABELLED
    if not labelled.any():
        yield "as_fitted", "", adapting.probabilities_of(model, scored)
    adapted = adapting.adapted(model, given, shown)
    yield (
        "calibrated",
        adapted.calibration.way if adapted.calibration else "",
        adapting.probabilities_of(adapted, scored),
    )
    x, y, one_hot = given.features[labelled], shown[labelled], np.eye(given.logs.shape[1])
    if len(classes := np.unique(y)) > 1:
        centroids = np.array([x[y == label].mean(axis=0) for label in classes])
        nearness = scored.features @ centroids.T - (centroids**2).sum(axis=1) / 2
        yield "nearest_centroid", "", one_hot[classes[nearness.argmax(axis=1)]]
        with quietly():
            predicted = logistic(tol=1e-2).fit(x, y).predict(scored.features)
        yield "logistic_regression", "", one_hot[predicted]
