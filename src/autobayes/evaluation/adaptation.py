"""The adaptation experiment: what ``calibrate`` gives each test subject, on their other bouts.

A study with one label per person, or with one bout per class, has no such figure, and gets no rows.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from autobayes.config.calibration import CalibrationSettings
from autobayes.data.bouts import in_recorded_order
from autobayes.data.design import Design
from autobayes.data.selection import class_balance
from autobayes.data.splits import later_sessions, near
from autobayes.data.trials import Trials, levels_of
from autobayes.evaluation.curves import summarise
from autobayes.evaluation.records import (
    Record,
    read_records,
    read_table,
    write_records,
    write_table,
)
from autobayes.evaluation.verdict import Verdict
from autobayes.files import write_csv
from autobayes.learners.logistic import logistic, quietly
from autobayes.model import adapting
from autobayes.model.assembly import DEFAULT_GAP, assemble
from autobayes.model.core import Model
from autobayes.model.fold import Fold
from autobayes.model.person.adapter import MeasuredGain
from autobayes.model.person.features import Observed
from autobayes.model.person.halves import draw_labels, earlier_and_later_bouts
from autobayes.model.person.inference import UNLABELLED
from autobayes.model.person.rehearsal import BUDGETS
from autobayes.seeds import derive_seed

FORMAT_VERSION = 1
# Labels per class.
_BUDGETS = (0, 1, 2, 5)
_KEYS = ("scenario", "model", "labels_per_class")
_PICKS_KEYS = ("model", "picks", "examples_per_class")
_AT_CHANCE = "The model was no better than chance on held-out people, so no gain is promised."


def write_fold(
    trials: Trials,
    fold: Fold,
    seed: int,
    out: Path,
    gap: float = DEFAULT_GAP,
    picks: CalibrationSettings | None = None,
) -> None:
    """Calibrate one fold's model to each of its test subjects, and write the scores as records.

    No trial is scored within ``gap`` seconds of one that was calibrated on. With ``picks``, the
    trials that ``suggest`` picks are also set beside random ones.
    """
    design, records = Design.of(trials), list[Record]()
    if design.between_people or design.one_bout:
        write_records(out, records)
        return
    most = max(*_BUDGETS, *(picks.examples_per_class if picks else ()))
    budgets = [budget for budget in BUDGETS if budget <= most]
    model = assemble(fold, trials, seed, gap, budgets, tracking=False)
    in_time = in_recorded_order(trials)
    for subject in levels_of(trials.subject[fold.split.test]) if model.adapter else ():
        rows = in_time[trials.subject[in_time] == subject]
        person = trials.take(rows)
        observed = adapting.observe(model, person)
        rng = np.random.default_rng(derive_seed(seed, subject))
        scores = [*scenario_scores(model, person, observed, gap, rng)]
        scores += picks_scores(model, person, observed, picks, rng) if picks else []
        scores += [] if design.interleaved else _for_replay(model, person, observed, rows, gap)
        records += [{"subject": subject, **record} for record in scores]
    write_records(out, records)


def write_curves(
    trials: Trials,
    folds: list[Path],
    tuning_subjects: list[str],
    labels: dict[str, str],
    out: Path,
    picks: CalibrationSettings | None = None,
) -> None:
    """Write the means as ``adaptation.csv``, beside ``adaptation_by_subject.csv``.

    With ``picks``, the means of that question go into ``calibration.csv``.
    """
    records = read_records(folds)
    made_by = {**labels, "scope": trials.provenance.scope, "format_version": str(FORMAT_VERSION)}
    scenarios = [record for record in records if "scenario" in record]
    means, by_subject = summarise(
        scenarios, _KEYS, lambda key: (key[0], "as_fitted", 0), tuning_subjects, detailed=True
    )
    write_table(out / "adaptation.csv", [row | made_by for row in means], _KEYS)
    write_table(out / "adaptation_by_subject.csv", by_subject, _KEYS)
    if picks:
        picked = [record for record in records if "picks" in record]
        means, _ = summarise(picked, _PICKS_KEYS, lambda key: (*key[:2], 0), tuning_subjects)
        rows = [row | made_by for row in means] or [dict.fromkeys(_PICKS_KEYS)]
        rows[0]["notes"] = " ".join(trials.provenance.notes)
        write_csv(out / "calibration.csv", rows)


def with_measured_gains(model: Model, means: Path, verdict: Path | None = None) -> Model:
    """Return the model with the gains in ``means``, its study's ``adaptation.csv``.

    Those are the verdict's figures, and the only ones that ``calibrate`` prints. If the file
    ``verdict`` says that the model is at chance, it prints none.
    """
    if not model.adapter:
        return model
    if verdict and Verdict.load(verdict.parent).status == "chance":
        return replace(model, adapter=replace(model.adapter, no_promise=_AT_CHANCE))
    measured = [
        MeasuredGain(
            int(row["labels_per_class"]),
            float(row["gain"]),
            float(row["gain_low"]),
            float(row["gain_high"]),
            int(row["subjects"]),
        )
        for row in read_table(means)
        if (row["scenario"], row["model"]) == ("later_half", "calibrated")
        and row["gain_low"] is not None
    ]
    return replace(model, adapter=replace(model.adapter, measured=measured))


def scenario_scores(
    model: Model, person: Trials, observed: Observed, gap: float, rng: np.random.Generator
) -> Iterator[Record]:
    """Yield a record for each scenario, budget and model, of one person's trials in time order."""
    y, every, later_session = person.y, np.arange(len(person)), later_sessions(person)
    earlier, later = earlier_and_later_bouts(person, gap)
    tomorrow = later_session & ~near(person, ~later_session, gap)
    scenarios: dict[str, tuple[np.ndarray, np.ndarray, tuple[int, ...]]] = {
        "later_half": (earlier, later, _BUDGETS),
        "later_session": (every[~later_session], every[tomorrow], _BUDGETS),
        "whole_recording": (every, every, (0,)),
        "one_class": (earlier[y[earlier] == rng.choice(y[earlier])], later, (0,)),
    }
    for scenario, (given, scored, budgets) in scenarios.items():
        for budget in budgets if len(np.unique(y[scored])) > 1 else ():
            shown = draw_labels(y[given], budget, rng)
            attempts = _attempts(model, observed.take(given), shown, observed.take(scored))
            for name, method, predicted in attempts:
                key = dict(zip(_KEYS, (scenario, name, budget), strict=True))
                yield key | {"method": method} | _score(y[scored], predicted)


def picks_scores(
    model: Model,
    person: Trials,
    observed: Observed,
    settings: CalibrationSettings,
    rng: np.random.Generator,
) -> Iterator[Record]:
    """Yield the scores after labels that ``suggest`` picks, and after as many random ones.

    Both pick from the first trials of each class in the earlier bouts. Each budget is one more
    round of picking and calibrating, and the gain is over the model as it was fitted.
    """
    earlier, later = earlier_and_later_bouts(person, settings.gap)
    of_class = [earlier[person.y[earlier] == label] for label in np.unique(person.y[earlier])]
    pool = np.sort(np.concatenate([rows[: settings.pool_per_class] for rows in of_class]))
    given, scored = observed.take(pool), observed.take(later)
    # `suggest` draws nothing, so once is enough.
    rounds = [("suggest", 0), *product(["random"], range(settings.repeats))]
    for picks, repeat in rounds if len(np.unique(person.y[later])) > 1 else ():
        adapted, shown = model, np.full(len(pool), UNLABELLED)
        for count in (0, *sorted(set(settings.examples_per_class))):
            waiting = np.flatnonzero(shown == UNLABELLED)
            if wanted := min(count * len(of_class), len(pool)) - (len(pool) - len(waiting)):
                if picks == "suggest":
                    chosen = waiting[adapting.picks_of(adapted, given.take(waiting), wanted)]
                else:
                    chosen = rng.permutation(waiting)[:wanted]
                shown[chosen] = person.y[pool[chosen]]
                adapted = adapting.adapted(model, given, shown)
            predicted = adapting.probabilities_of(adapted, scored).argmax(axis=1)
            key = dict(zip(_PICKS_KEYS, ("ensemble", picks, count), strict=True))
            yield key | {"repeat": repeat} | _score(person.y[later], predicted)


def _for_replay(
    model: Model, person: Trials, observed: Observed, rows: np.ndarray, gap: float
) -> Iterator[Record]:
    """Yield the later bouts' posteriors after the earlier ones' labels, for the live figures."""
    earlier, later = earlier_and_later_bouts(person, gap)
    if len(later):
        adapted = adapting.adapted(model, observed.take(earlier), person.y[earlier])
        yield {
            "calibrated_on": rows[earlier].tolist(),
            "rows": rows[later].tolist(),
            "posterior": adapting.probabilities_of(adapted, observed.take(later)).round(4).tolist(),
        }


def _attempts(
    model: Model, given: Observed, shown: np.ndarray, scored: Observed
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield each model's name, any method of calibrating, and the classes that it predicts."""
    labelled = shown != UNLABELLED
    if not labelled.any():
        yield "as_fitted", "", scored.logs.argmax(axis=1)
    adapted = adapting.adapted(model, given, shown)
    method = adapted.calibration.method if adapted.calibration else ""
    yield "calibrated", method, adapting.probabilities_of(adapted, scored).argmax(axis=1)
    x, y = given.features[labelled], shown[labelled]
    if len(classes := np.unique(y)) > 1:
        centroids = np.array([x[y == label].mean(axis=0) for label in classes])
        nearness = scored.features @ centroids.T - (centroids**2).sum(axis=1) / 2
        yield "nearest_centroid", "", classes[nearness.argmax(axis=1)]
        with quietly():
            predicted = logistic(tol=1e-2).fit(x, y).predict(scored.features)
        yield "logistic_regression", "", predicted


def _score(y: np.ndarray, predicted: np.ndarray) -> Record:
    return {
        "balanced_accuracy": round(float(class_balance(y) @ (predicted == y)), 12),
        "trials": len(y),
    }
