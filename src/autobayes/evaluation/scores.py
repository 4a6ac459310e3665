"""The job that writes a protocol's ``scores.csv``, and its tables by subject and by class."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.metrics import accuracy, balanced_accuracy, confusion_by_subject
from autobayes.evaluation.pooling import Pooled
from autobayes.evaluation.records import Record
from autobayes.evaluation.statistics import Estimate, holm
from autobayes.evaluation.verdict import CLASSES_FILE
from autobayes.files import write_csv
from autobayes.model.fold import Fold

FORMAT_VERSION = 1
_POOLED = {"accuracy": accuracy, "balanced_accuracy": balanced_accuracy}


def write_scores(
    trials: Trials,
    folds: list[Fold],
    models: list[tuple[str, str]],
    tuning_subjects: list[str],
    labels: dict[str, str],
    out: Path,
    nuisances: Sequence[str] = ("subject",),
) -> None:
    """Score each (model, role) over ``folds``.

    The best baseline is chosen on every trial that the baselines predict out of fold, since a few
    validation people would choose by luck.
    ``labels`` say what made the scores, and stand in every row.
    """
    data, splits = trials.with_nuisances(nuisances), [fold.split for fold in folds]
    tested = Cases.tested(trials, splits)
    validated = Cases(trials, splits, [split.validation for split in splits])
    rows: dict[str, Record] = {}
    counts: dict[str, np.ndarray] = {}
    estimates: dict[str, Estimate] = {}
    held_out: dict[str, float] = {}
    # Columns that came after the first release follow all of its own.
    appended: dict[str, Record] = {}
    classes: list[Record] = []
    subjects, weights = np.array([]), _mean_weights(folds)
    for name, role in models:
        pooled = Pooled(data, [(fold.split, fold.posteriors(name)) for fold in folds])
        rows[name] = {"model": name}
        appended[name] = {"weight": weights.get(name), "inputs": pooled.inputs}
        if not pooled.failure:
            subjects, counts[name] = pooled.confusion
            score = tested.balanced_accuracy(answers := pooled.answers(tested))
            estimates[name], appended[name]["vs_chance_p"] = score.estimate, score.p_value()
            if name == "ensemble":
                classes = _class_rows(tested, answers)
            rows[name] |= _model_scores(pooled, tested, validated, tuning_subjects)
            appended[name] |= pooled.nonlinear_probes()
            if tested.by_person:
                appended[name]["trial_balanced_accuracy"] = balanced_accuracy(counts[name].sum(0))
            if role == "baseline":
                held_out[name] = pooled.held_out_score
        rows[name] |= {"role": role, "status": pooled.status, "choice": pooled.choice}
    _compare(rows, estimates, "A", "vs_a")
    if held_out:
        strongest = max(held_out, key=held_out.__getitem__)
        for name, p_value in _compare(rows, estimates, strongest, "vs_baseline").items():
            ahead = all((estimates[name] - estimates[b]).interval()[0] > 0 for b in held_out)
            appended[name] |= {"vs_baseline_p": p_value, "ahead_of_all_baselines": int(ahead)}
        labels = {"best_baseline": strongest, **labels}
    users = {n: e for n, e in estimates.items() if rows[n]["role"] == "user" or n == "ensemble"}
    for name, p_value in _compare(appended, users, "ensemble", "vs_ensemble").items():
        appended[name]["vs_ensemble_p"] = p_value
    labels = {"test_subjects": "unseen" if tested.unseen else "seen", **labels}
    how = {
        "scored": "people" if tested.by_person else "trials",
        "interval_over": "people" if tested.over_people else "time",
    }
    made_by = {**labels, "scope": data.provenance.scope, "format_version": FORMAT_VERSION}
    notes = " ".join(data.provenance.notes)
    for file, table in (
        ("subjects.csv", _subject_rows(subjects, counts)),
        ("confusion.csv", _confusion_rows(data.classes, counts)),
        (CLASSES_FILE, classes),
        ("scores.csv", _with_all_columns(list(rows.values()))),
    ):
        labelled: list[Record] = [row | made_by for row in table]
        labelled[:1] = [row | {"notes": notes} for row in labelled[:1]]
        if file == "scores.csv":
            labelled = [row | appended[row["model"]] | how for row in labelled]
        write_csv(out / file, labelled)


def _mean_weights(folds: Sequence[Fold]) -> dict[str, float]:
    """Return each member's weight in ``ensemble``, as a mean over folds."""
    weights: dict[str, float] = {}
    for fold in folds:
        for name, weight in fold.weights().items():
            weights[name] = weights.get(name, 0) + weight / len(folds)
    return weights


def _model_scores(
    pooled: Pooled, tested: Cases, validated: Cases, tuning_subjects: list[str]
) -> Record:
    row: Record = pooled.scores("test", tested)
    row |= {f"val_{name}": value for name, value in pooled.scores("validation", validated).items()}
    answers = pooled.answers(tested)
    untuned = ~np.isin(tested.trials.subject[tested.row], tuning_subjects)
    for name, score in _POOLED.items():
        row |= getattr(tested, name)(answers).columns(name)
        if tuning_subjects and untuned.any():
            row[f"untuned_{name}"] = score(confusion_by_subject(tested.y, answers, untuned)[1][-1])
    return row | pooled.probes()


def _compare(
    rows: Mapping[str, Record], estimates: Mapping[str, Estimate], reference: str, prefix: str
) -> dict[str, float]:
    """Add each other row's paired difference from ``reference``. Return the plain p values."""
    if reference not in estimates:
        return {}
    base = estimates[reference]
    differences = {name: value - base for name, value in estimates.items() if name != reference}
    corrected = holm([difference.p_value() for difference in differences.values()])
    for (name, difference), p_value in zip(differences.items(), corrected, strict=True):
        rows[name].update(difference.columns(prefix) | {f"{prefix}_p_holm": p_value})
    return {name: difference.p_value() for name, difference in differences.items()}


def _with_all_columns(rows: list[Record]) -> list[Record]:
    """Give every row the same columns, in the order of the fullest row."""
    fullest_first = sorted(rows, key=len, reverse=True)
    blank = dict.fromkeys(column for row in fullest_first for column in row)
    return [blank | row for row in rows]


def _subject_rows(subjects: np.ndarray, counts: Mapping[str, np.ndarray]) -> list[Record]:
    return [
        {"model": model, "subject": str(subject), "trials": confusion.sum()}
        | {name: score(confusion) for name, score in _POOLED.items()}
        for model, confusions in counts.items()
        for subject, confusion in zip(subjects, confusions, strict=True)
    ]


def _class_rows(cases: Cases, answers: np.ndarray) -> list[Record]:
    """Return each class's recall, and the precision at the share that it has of the cases."""
    counts, rows = cases.counts(answers), []
    repeats = len(cases.row) / len(np.unique(cases.row))
    for label in np.unique(cases.y):
        right, had, named = counts[:, label, label], counts[:, label], counts[:, :, label]
        row: Record = {"class": cases.trials.classes[label], "cases": round(had.sum() / repeats)}
        for name, total in (("recall", had.sum(axis=1)), ("precision", named.sum(axis=1))):
            if total.any():
                share = Estimate.of(lambda sums: sums[0] / sums[1], np.c_[right, total][total > 0])
                row |= cases.proportion(share, total.sum() / repeats).columns(name)
        rows.append(row)
    return rows


def _confusion_rows(classes: tuple[str, ...], counts: Mapping[str, np.ndarray]) -> list[Record]:
    return [
        {"model": model, "true": classes[true], "predicted": classes[predicted], "trials": count}
        for model, confusions in counts.items()
        for (true, predicted), count in np.ndenumerate(confusions.sum(axis=0))
    ]
