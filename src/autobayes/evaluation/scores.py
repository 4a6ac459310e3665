"""Scores every model of a protocol, and compares them in pairs.

``Scores.of`` works on posteriors in memory. ``write_scores`` is the job that stores its result,
and writes ``scores.csv`` with the tables by subject and by class.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from autobayes import store
from autobayes.data.design import trial_weights
from autobayes.data.posteriors import Posteriors
from autobayes.data.target import Target
from autobayes.data.trials import Trials
from autobayes.evaluation import metrics
from autobayes.evaluation.agreement import agreement
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.records import SIGNIFICANT, Amount, Record, Score, columns_of, labelled
from autobayes.evaluation.statistics import Estimate, holm
from autobayes.evaluation.verdict import SCORES_FILE, Agreement, ClassResult
from autobayes.files import write_csv
from autobayes.model.fold import Fold

ENSEMBLE = "ensemble"
# Programs may count on the places of a release's columns, so new ones go last. The model's name and
# its plain figures come before all of these.
_COLUMN_ORDER = (
    "accuracy_(low|high)",
    "untuned_accuracy",
    "balanced_accuracy_(low|high)",
    "untuned_.*",
    "probe_.*",
    "role|status|choice",
    "vs_a(|_low|_high|_p_holm)",
    "vs_baseline(|_low|_high|_p_holm)",
    "test_subjects|best_baseline|data_settings|dataset|preset|protocol|seed",
    "scope|format_version|notes",
    "weight|inputs|vs_chance_p",
    "kernel_probe_.*",
    "trial_.*",
    "vs_baseline_p",
    "ahead_of_all_baselines|scored|interval_over",
    "vs_ensemble.*",
    "per_person.*|vs_a_p",
)
_PLAIN = ("role", "status", "choice", "weight", "inputs", "vs_chance_p", "ahead_of_all_baselines")


@dataclass(frozen=True)
class Difference:
    """A paired lead in the main metric, with its p value before and after Holm's method.

    It is positive where the model is the better, so for an error it is how much lower that is.
    """

    score: Score
    p: float
    p_holm: float

    @property
    def wins(self) -> bool:
        """Whether it is a lead that survives the other comparisons that were made."""
        return (self.score.low or 0) > 0 and self.p_holm < SIGNIFICANT


@dataclass(frozen=True)
class ModelScores:
    """One model's results over all folds. It has no figures if it failed in any.

    Attributes:
        status: ``ok``, or else what happened.
        choice: What was chosen on validation data, and in how many folds.
        inputs: What a network was shown.
        weight: Its mean weight in the ensemble.
        scores: The target's metrics on the test cases, by name, and ``per_person``.
        figures: All that has no interval, by its column in ``scores.csv``.
        against: Its lead over the model ``a``, the best ``baseline`` and the ``ensemble``.
        subjects: For each metric, each test subject's score on single trials.
        confusion: Counts of test trials, by true and predicted class.
    """

    name: str
    role: str
    status: str
    choice: str
    inputs: str
    weight: float | None = None
    scores: Mapping[str, Score] = field(default_factory=dict)
    figures: Mapping[str, float] = field(default_factory=dict)
    against: Mapping[str, Difference] = field(default_factory=dict)
    subjects: Mapping[str, np.ndarray] = field(default_factory=dict)
    confusion: np.ndarray | None = None
    vs_chance_p: float | None = None
    ahead_of_all_baselines: int | None = None

    def columns(self) -> Record:
        """Return the model's row of ``scores.csv``."""
        row = {"model": self.name, **self.figures} | {key: getattr(self, key) for key in _PLAIN}
        for name, score in self.scores.items():
            row |= score.columns(name)
        for other, lead in self.against.items():
            name = f"vs_{other}"
            row |= lead.score.columns(name) | {f"{name}_p_holm": lead.p_holm, f"{name}_p": lead.p}
        return row


@dataclass(frozen=True)
class Scores:
    """A protocol's results.

    Attributes:
        subjects: Each test subject's number of trials, in the order of their names.
        classes: The ensemble's recall and precision.
        above_chance: Whether the ensemble's whole interval is better than ``chance``.
        test_subjects: ``seen`` or ``unseen`` in training.
        scored: ``people`` where each person's trials give one answer, and otherwise ``trials``.
        interval_over: ``people``, or ``time`` for one or two people who were in training.
        agreement: Of a measurement, what else was found of the ensemble.
        pairs: Of a measurement, each case's label and the ensemble's prediction.
    """

    target: Target
    models: Mapping[str, ModelScores]
    best_baseline: str | None
    subjects: Mapping[str, int]
    classes: tuple[ClassResult, ...]
    chance: float
    above_chance: bool
    test_subjects: str
    scored: str
    interval_over: str
    agreement: Agreement | None = None
    pairs: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        cases: Cases,
        models: Iterable[tuple[str, str, Sequence[Posteriors]]],
        tuning_subjects: Sequence[str] = (),
        weights: Mapping[str, float] | None = None,
    ) -> "Scores":
        """Score each (name, role, posteriors in each fold). One of them is ``ensemble``.

        The best baseline is chosen on every trial that the baselines predict out of fold, since a
        few validation people would choose by luck. Some do that for fewer people, so each
        is measured against the ensemble on its own trials.
        """
        singly, found, answers, held_out = replace(cases, single_trials=True), {}, {}, {}
        validated = Cases.of(cases.trials, cases.splits, "validation")
        agreed = None
        ensemble: Sequence[Posteriors] = ()
        for name, role, folds in models:
            found[name] = described(name, role, folds, (weights or {}).get(name))
            if found[name].status == "ok":
                answers[name] = cases.pick(fold.task for fold in folds)
                found[name] = _measured(
                    found[name], folds, cases, validated, singly, tuning_subjects
                )
                if role == "baseline":
                    held_out[name] = _held_out_lead(cases, folds, ensemble)
                ensemble = folds if name == ENSEMBLE else ensemble
                if name == ENSEMBLE and cases.trials.values is not None:
                    agreed, coverage = agreement(cases, folds)
                    subjects = {**found[name].subjects, "coverage": coverage}
                    found[name] = replace(found[name], subjects=subjects)
        whole = cases.score(answers[ENSEMBLE])
        estimates = {name: cases.score(each).merit for name, each in answers.items()}
        best = max(held_out, key=held_out.__getitem__, default=None)
        users = {n: e for n, e in estimates.items() if found[n].role == "user" or n == ENSEMBLE}
        leads = {
            "a": compare(estimates, "A", whole.shown_as),
            "baseline": compare(estimates, best or "", whole.shown_as),
            ENSEMBLE: compare(users, ENSEMBLE, whole.shown_as),
        }
        for name, estimate in estimates.items():
            against = {other: each[name] for other, each in leads.items() if name in each}
            ahead = all((estimate - estimates[other]).interval()[0] > 0 for other in held_out)
            of_all = int(ahead) if "baseline" in against else None
            found[name] = replace(found[name], against=against, ahead_of_all_baselines=of_all)
        return cls(
            cases.target,
            found,
            best,
            dict(sorted(Counter(cases.trials.subject[singly.row].tolist()).items())),
            () if agreed else tuple(_classes(cases, answers[ENSEMBLE])),
            cases.chance,
            whole.above_chance,
            test_subjects="unseen" if cases.unseen else "seen",
            scored="people" if cases.by_person else "trials",
            interval_over="people" if cases.over_people else "time",
            agreement=agreed,
            pairs=np.c_[cases.y, answers[ENSEMBLE]] if agreed else None,
        )

    @property
    def ensemble(self) -> ModelScores:
        """The row that the verdict is about."""
        return self.models[ENSEMBLE]

    @property
    def kind(self) -> type[Score]:
        """How the target's scores are shown: in percent, or in the unit of a measurement."""
        return Amount if self.agreement else Score

    def axis(self, title: str = "") -> str:
        """Return a title, by default that of the main metric, with any unit."""
        return ", ".join(filter(None, (title or self.target.metric.title, self.kind.unit)))

    def main(self, model: str | None = ENSEMBLE) -> Score | None:
        """Return a model's score by the target's main metric, if it has one."""
        found = self.models.get(model or "")
        return found.scores.get(self.target.metric.name) if found else None

    def with_role(self, role: str) -> list[ModelScores]:
        """Return the graphs, heads, baselines, combinations or users' learners."""
        return [model for model in self.models.values() if model.role == role]


def write_scores(
    trials: Trials,
    folds: list[Fold],
    models: list[tuple[str, str]],
    tuning_subjects: list[str],
    labels: dict[str, str],
    out: Path,
    nuisances: Sequence[str] = ("subject",),
) -> None:
    """Score each (model, role) over ``folds``. ``labels`` say what made the scores."""
    cases = Cases.of(trials.with_nuisances(nuisances), [fold.split for fold in folds])
    weights: Counter[str] = Counter()
    for fold in folds:
        weights.update({name: weight / len(folds) for name, weight in fold.weights().items()})
    rows = ((name, role, [fold.posteriors(name) for fold in folds]) for name, role in models)
    scores = Scores.of(cases, rows, tuning_subjects, weights)
    store.save(scores, out / SCORES_FILE)
    baseline = {"best_baseline": scores.best_baseline} if scores.best_baseline else {}
    labels = {"test_subjects": scores.test_subjects, **baseline, **labels}
    for stem, table in _tables(scores).items():
        write_csv(out / f"{stem}.csv", labelled(table or [{}], trials, labels))
    how = {"scored": scores.scored, "interval_over": scores.interval_over}
    table = labelled([model.columns() | how for model in scores.models.values()], trials, labels)
    fullest_first = [column for row in sorted(table, key=len, reverse=True) for column in row]
    blank = dict.fromkeys(sorted(fullest_first, key=_place))
    write_csv(out / "scores.csv", [blank | row for row in table])


def described(
    name: str, role: str, folds: Sequence[Posteriors], weight: float | None = None
) -> ModelScores:
    """Return a model's status and choices. One failed fold fails it: the rest would flatter it."""
    status = next((fold.status for fold in folds if fold.failure), "ok")
    choices = Counter(fold.choice for fold in folds if fold.choice).most_common()
    choice = "; ".join(f"{text} ({n})" if len(folds) > 1 else text for text, n in choices)
    inputs = "; ".join(dict.fromkeys(" ".join(fold.inputs) for fold in folds))
    return ModelScores(name, role, status, choice, inputs, weight)


def compare(
    estimates: Mapping[str, Estimate], reference: str, kind: type[Score] = Score
) -> dict[str, Difference]:
    """Return each other estimate less the ``reference``, paired by subject."""
    if reference not in estimates:
        return {}
    leads = {name: e - estimates[reference] for name, e in estimates.items() if name != reference}
    corrected = holm([lead.p_value() for lead in leads.values()])
    return {
        name: Difference(kind.within(lead.value, *lead.interval()), lead.p_value(), p_holm)
        for (name, lead), p_holm in zip(leads.items(), corrected, strict=True)
    }


def _measured(
    model: ModelScores,
    folds: Sequence[Posteriors],
    cases: Cases,
    validated: Cases,
    singly: Cases,
    tuning_subjects: Sequence[str],
) -> ModelScores:
    target, figures = cases.target, metrics.figures(cases, folds)
    answers, single = (side.pick(fold.task for fold in folds) for side in (cases, singly))
    if len(validated.row):
        figures |= {f"val_{name}": v for name, v in metrics.figures(validated, folds).items()}
    untuned = ~np.isin(cases.trials.subject[cases.row], tuning_subjects)
    for metric in target.metrics if tuning_subjects and untuned.any() else ():
        figures[f"untuned_{metric.name}"] = cases.score(answers, metric, untuned).value
    if cases.by_person:
        figures[f"trial_{target.metric.name}"] = singly.score(single).value
    scores = {metric.name: cases.score(answers, metric).score for metric in target.metrics}
    return replace(
        model,
        scores=scores | {"per_person": cases.per_person(answers).score},
        figures=figures | metrics.probes(cases, folds),
        subjects={metric.name: singly.by_subject(single, metric) for metric in target.metrics},
        confusion=_confusion(singly, single) if cases.trials.values is None else None,
        vs_chance_p=cases.score(answers).p_value(),
    )


def _confusion(cases: Cases, answers: np.ndarray) -> np.ndarray:
    target = cases.target
    return (target.encode(cases.y).T @ target.encode(target.decode(answers))).astype(int)


def _held_out_lead(
    cases: Cases, folds: Sequence[Posteriors], ensemble: Sequence[Posteriors]
) -> float:
    """Return a model's lead over the ensemble on the known trials that it predicts out of fold."""
    rows = [fold.held_out(split) for fold, split in zip(folds, cases.splits, strict=True)]
    known = Cases(cases.trials, cases.splits, rows, single_trials=True)
    weights = trial_weights(known.groups(), cases.trials.subject[known.row])

    def lead(model: Sequence[Posteriors]) -> float:
        merits = cases.target.merits(known.y, known.pick(fold.task for fold in model))
        return cases.target.metric.lead(weights @ merits, cases.chance)

    return lead(folds) - (lead(ensemble) if ensemble else 0)


def _classes(cases: Cases, answers: np.ndarray) -> Iterable[ClassResult]:
    """Yield each class's recall, and the precision at the share that it has of the cases."""
    plain, named = cases.target.metrics[0], cases.target.decode(answers)
    for label in np.unique(cases.y):
        had, said = cases.y == label, named == label
        precision = cases.score(answers, plain, said).score if said.any() else None
        recall, count = cases.score(answers, plain, had).score, round(had.sum() / cases.repeats)
        yield ClassResult(cases.target.classes[label], count, recall, precision)


def _tables(scores: Scores) -> dict[str, list[Record]]:
    """Return the rows of the tables beside ``scores.csv``."""
    names, models = scores.target.classes, [m for m in scores.models.values() if m.scores]
    return {
        "subjects": [
            {"model": model.name, "subject": subject, "trials": count}
            | {metric: values[n] for metric, values in model.subjects.items()}
            for model in models
            for n, (subject, count) in enumerate(scores.subjects.items())
        ],
        "confusion": [
            {"model": model.name, "true": names[true], "predicted": names[said], "trials": count}
            for model in models
            if model.confusion is not None
            for (true, said), count in np.ndenumerate(model.confusion)
        ],
        "classes": [
            {"class": each.name, "cases": each.cases}
            | each.recall.columns("recall")
            | columns_of(each.precision, "precision")
            for each in scores.classes
        ],
    }


def _place(column: str) -> int:
    return next((n for n, group in enumerate(_COLUMN_ORDER) if re.fullmatch(group, column)), -1)
