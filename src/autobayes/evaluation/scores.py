"""The job that writes a protocol's ``scores.csv``, ``subjects.csv`` and ``confusion.csv``."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from autobayes.data.trials import Trials
from autobayes.evaluation.metrics import accuracy, balanced_accuracy
from autobayes.evaluation.pooling import Pooled
from autobayes.evaluation.records import Record
from autobayes.evaluation.statistics import Estimate, holm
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

    ``labels`` say what made the scores, and stand in every row.
    """
    data = trials.with_nuisances(nuisances)
    rows: dict[str, Record] = {}
    counts: dict[str, np.ndarray] = {}
    # Columns that came after the first release follow all of its own.
    appended: dict[str, Record] = {}
    subjects, weights = np.array([]), _mean_weights(folds)
    for name, role in models:
        pooled = Pooled(data, [(fold.split, fold.posteriors(name)) for fold in folds])
        rows[name] = {"model": name}
        if not pooled.failure:
            subjects, counts[name] = pooled.confusion
            rows[name] |= _model_scores(pooled, tuning_subjects)
        rows[name] |= {"role": role, "status": pooled.status, "choice": pooled.choice}
        appended[name] = {"weight": weights.get(name), "inputs": pooled.inputs}
        appended[name] |= {} if pooled.failure else pooled.nonlinear_probes()
    _compare(rows, counts, "A", "vs_a")
    baselines = [name for name, role in models if role == "baseline" and name in counts]
    if baselines:
        strongest = max(baselines, key=lambda name: rows[name]["val_balanced_accuracy"])
        for name, p_value in _compare(rows, counts, strongest, "vs_baseline").items():
            appended[name]["vs_baseline_p"] = p_value
        labels = {"best_baseline": strongest, **labels}
    for name in (name for name, role in models if role == "user" and name in counts):
        ours, theirs = (Estimate.of(balanced_accuracy, counts[n]) for n in ("ensemble", name))
        lead = theirs - ours
        appended[name] |= lead.columns("vs_ensemble") | {"vs_ensemble_p": lead.p_value()}
    first = folds[0].split
    labels = {"test_subjects": "unseen" if first.is_unseen(data, first.test) else "seen", **labels}
    made_by = {**labels, "scope": data.provenance.scope, "format_version": FORMAT_VERSION}
    notes = " ".join(data.provenance.notes)
    for file, table in (
        ("subjects.csv", _subject_rows(subjects, counts)),
        ("confusion.csv", _confusion_rows(data.classes, counts)),
        ("scores.csv", _with_all_columns(list(rows.values()))),
    ):
        labelled: list[Record] = [row | made_by for row in table]
        labelled[:1] = [row | {"notes": notes} for row in labelled[:1]]
        if file == "scores.csv":
            labelled = [row | appended[row["model"]] for row in labelled]
        write_csv(out / file, labelled)


def _mean_weights(folds: Sequence[Fold]) -> dict[str, float]:
    """Return each member's weight in ``ensemble``, as a mean over folds."""
    weights: dict[str, float] = {}
    for fold in folds:
        for name, weight in fold.weights().items():
            weights[name] = weights.get(name, 0) + weight / len(folds)
    return weights


def _model_scores(pooled: Pooled, tuning_subjects: list[str]) -> Record:
    subjects, counts = pooled.confusion
    row: Record = pooled.scores("test")
    row |= {f"val_{name}": value for name, value in pooled.scores("validation").items()}
    untuned = ~np.isin(subjects, tuning_subjects)
    for name, score in _POOLED.items():
        row |= Estimate.of(score, counts).columns(name, (0, 1))
        if tuning_subjects and untuned.any():
            row[f"untuned_{name}"] = score(counts[untuned].sum(axis=0))
    return row | pooled.probes()


def _compare(
    rows: Mapping[str, Record], counts: Mapping[str, np.ndarray], reference: str, prefix: str
) -> dict[str, float]:
    """Add each other row's paired difference from ``reference``. Return the plain p values."""
    if reference not in counts:
        return {}
    base = Estimate.of(balanced_accuracy, counts[reference])
    differences = {
        name: Estimate.of(balanced_accuracy, confusions) - base
        for name, confusions in counts.items()
        if name != reference
    }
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


def _confusion_rows(classes: tuple[str, ...], counts: Mapping[str, np.ndarray]) -> list[Record]:
    return [
        {"model": model, "true": classes[true], "predicted": classes[predicted], "trials": count}
        for model, confusions in counts.items()
        for (true, predicted), count in np.ndenumerate(confusions.sum(axis=0))
    ]
