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
from autobayes.data.neighbours import near
from autobayes.data.protocols import later_sessions
from autobayes.data.scaling import groups_of
from autobayes.data.selection import class_balance
from autobayes.data.trials import Trials, levels_of
from autobayes.evaluation.curves import summarise
from autobayes.evaluation.records import (
    FORMAT_VERSION,
    Record,
    Score,
    read_records,
    read_table,
    write_records,
    write_table,
)
from autobayes.evaluation.verdict import Verdict
from autobayes.learners.linear.logistic import fit_logistic
from autobayes.model.core import Model
from autobayes.model.fold import Fold
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.calibration import Calibration
from autobayes.model.person.fitting import fit_adapter
from autobayes.model.person.halves import draw_labels, earlier_and_later_bouts
from autobayes.model.person.observed import UNLABELLED, Observed, take
from autobayes.model.person.tuning import BUDGETS
from autobayes.seeds import derive_seed

# Labels per class.
_BUDGETS = (0, 1, 2, 5)
_KEYS = ("scenario", "model", "labels_per_class")
_PICKS_KEYS = ("model", "picks", "examples_per_class")
_NEEDS_WORD = "needs_covers_classes"


def write_fold(
    trials: Trials,
    fold: Fold,
    seed: int,
    out: Path,
    gap: float,
    picks: CalibrationSettings | None = None,
) -> None:
    """Calibrate one fold's model to each of its test subjects, and write the scores as records.

    No trial is scored within ``gap`` seconds of one that was calibrated on. With ``picks``, the
    trials that ``suggest`` picks are also set beside random ones.
    """
    design, records = Design.of(trials), list[Record]()
    most = max(*_BUDGETS, *(picks.examples_per_class if picks else ()))
    budgets = [budget for budget in BUDGETS if budget <= most]
    if not (design.one_bout or design.between_people):
        adapter = fit_adapter(fold, trials, design, seed, gap, budgets)
        names, in_time = ("ensemble", *adapter.observer.features.scored), in_recorded_order(trials)
        tasks = {name: fold.posteriors(name).task for name in names}
        for subject in levels_of(trials.subject[fold.split.test]):
            rows = in_time[trials.subject[in_time] == subject]
            person, rng = trials.take(rows), np.random.default_rng(derive_seed(seed, subject))
            observed = adapter.observer(person, take(tasks, rows))
            scores = [*scenario_scores(adapter, person, observed, gap, rng)]
            scores += picks_scores(adapter, person, observed, picks, rng) if picks else []
            scores += (
                [] if design.interleaved else _for_replay(adapter, person, observed, rows, gap)
            )
            records += [{"subject": subject, _NEEDS_WORD: adapter.guard.blind, **s} for s in scores]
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
    made_by = {**labels, "scope": trials.provenance.scope, "format_version": FORMAT_VERSION}
    scenarios = [record for record in records if "scenario" in record]
    means, by_subject = summarise(
        scenarios, _KEYS, lambda key: (key[0], "as_fitted", 0), tuning_subjects, detailed=True
    )
    blind = {_NEEDS_WORD: int(2 * sum(each[_NEEDS_WORD] for each in records) > len(records))}
    write_table(out / "adaptation.csv", [row | made_by | blind for row in means], _KEYS)
    write_table(out / "adaptation_by_subject.csv", by_subject, _KEYS)
    if picks:
        picked = [record for record in records if "picks" in record]
        means, _ = summarise(picked, _PICKS_KEYS, lambda key: (*key[:2], 0), tuning_subjects)
        rows = [row | made_by for row in means] or [dict.fromkeys(_PICKS_KEYS)]
        rows[0]["notes"] = " ".join(trials.provenance.notes)
        write_table(out / "calibration.csv", rows)


def with_findings(model: Model, folder: Path) -> Model:
    """Return the model with the status and the gains of the verdict in a protocol's ``folder``.

    Those are the only figures that ``calibrate`` prints. Whether it needs ``--covers-classes`` is
    taken from there too, since the folds together tell that better than one fit does.
    """
    verdict = Verdict.load(folder)
    model = replace(model, status=verdict.status)
    if not isinstance(model.adapter, Adapter) or verdict.calibration_gain is None:
        return model
    rows, gains = read_table(folder / "adaptation.csv"), {}
    for row in rows:
        gain, budget = Score.of(row, "gain"), row["labels_per_class"]
        if gain and (row["scenario"], row["model"]) == ("later_half", "calibrated"):
            labels = f"{budget} label{'s' * (budget > 1)} per class" if budget else "no labels"
            gains[budget] = (
                f"With {labels}, on a recording of every class, calibrating changed the balanced "
                f"accuracy of {row['subjects']} held-out people by {gain.text(sign='+')} points "
                "on their later bouts"
                f"{'' if (gain.low or 0) > 0 else ', which is no clear gain'}."
            )
    guard = replace(model.adapter.guard, blind=bool(rows[0][_NEEDS_WORD]))
    return replace(model, adapter=replace(model.adapter, gains=gains, guard=guard))


def scenario_scores(
    adapter: Adapter, person: Trials, observed: Observed, gap: float, rng: np.random.Generator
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
        # The user's word is given where it is needed, and true.
        covers = adapter.guard.blind and scenario != "one_class"
        for budget in budgets if len(np.unique(y[scored])) > 1 else ():
            sides = (
                take(observed, given),
                draw_labels(y[given], budget, rng),
                take(observed, scored),
            )
            for name, method, posterior in _attempts(adapter, *sides, covers):
                key = dict(zip(_KEYS, (scenario, name, budget), strict=True))
                yield key | {"method": method} | _score(y[scored], posterior)


def picks_scores(
    adapter: Adapter,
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
    of_class = [earlier[rows[: settings.pool_per_class]] for rows in groups_of(person.y[earlier])]
    given, scored = take(observed, pool := np.concatenate(of_class)), take(observed, later)
    # `suggest` draws nothing, so once is enough.
    rounds = [("suggest", 0), *product(["random"], range(settings.repeats))]
    for picks, repeat in rounds if len(np.unique(person.y[later])) > 1 else ():
        calibration, shown = Calibration(), np.full(len(pool), UNLABELLED)
        for count in (0, *sorted(set(settings.examples_per_class))):
            waiting = np.flatnonzero(shown == UNLABELLED)
            if wanted := len(waiting) - max(0, len(pool) - count * len(of_class)):
                if picks == "suggest":
                    chosen = waiting[adapter.suggest(take(given, waiting), calibration, wanted)]
                else:
                    chosen = rng.permutation(waiting)[:wanted]
                shown[chosen] = person.y[pool[chosen]]
                calibration = adapter.calibrate(given, shown, covers_classes=True)
            key = dict(zip(_PICKS_KEYS, ("ensemble", picks, count), strict=True))
            yield (
                key
                | {"repeat": repeat}
                | _score(person.y[later], calibration.probabilities(scored))
            )


def _for_replay(
    adapter: Adapter, person: Trials, observed: Observed, rows: np.ndarray, gap: float
) -> Iterator[Record]:
    """Yield the later bouts' posteriors after the earlier ones' labels, for the live figures."""
    earlier, later = earlier_and_later_bouts(person, gap)
    if len(later):
        calibration = adapter.calibrate(take(observed, earlier), person.y[earlier])
        yield {
            "calibrated_on": rows[earlier].tolist(),
            "rows": rows[later].tolist(),
            "posterior": calibration.probabilities(take(observed, later)).round(4).tolist(),
        }


def _attempts(
    adapter: Adapter, given: Observed, shown: np.ndarray, scored: Observed, covers_classes: bool
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield each model's name, any method of calibrating, and its (trials, classes) scores."""
    calibration = adapter.calibrate(given, shown, covers_classes=covers_classes)
    yield "calibrated", calibration.method, calibration.probabilities(scored)
    if not (labelled := shown != UNLABELLED).any():
        yield "as_fitted", "", scored["logs"]
        return
    x, targets = given["features"][labelled], np.eye(given["logs"].shape[1])[shown[labelled]]
    centroids = np.ma.divide(x.T @ targets, targets.sum(axis=0))
    nearness = scored["features"] @ centroids.data - (centroids**2).sum(axis=0) / 2
    yield "nearest_centroid", "", nearness.filled(-np.inf)
    yield "logistic_regression", "", fit_logistic(x, targets, np.ones(len(x)))(scored["features"])


def _score(y: np.ndarray, scores: np.ndarray) -> Record:
    accuracy = class_balance(y) @ (scores.argmax(axis=1) == y)
    return {"balanced_accuracy": round(float(accuracy), 12), "trials": len(y)}
