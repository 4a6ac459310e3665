"""The score files: means over splits or subjects, with 95% intervals."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.trials import Trials, levels_of
from autobayes.evaluation.hbnn.splits import TEST_FRACTION
from autobayes.evaluation.records import Record, read_records
from autobayes.evaluation.statistics import Estimate
from autobayes.files import write_csv

_RANDOM_SPLITS = "random 75/25 splits"
_OVERLAP = TEST_FRACTION / (1 - TEST_FRACTION)


def summarise_comparison(
    trials: Path, records: list[Path], dataset: str, preset: str, out: Path, by_unit: Path
) -> None:
    """Write ``scores.csv``, and each split's scores."""
    measured = read_records(records)
    context = _context(trials, dataset, preset, _RANDOM_SPLITS)
    f1 = _by_unit(measured, ("method",), "split", "f1")
    validation = _by_unit(measured, ("method",), "split", "val_f1")
    rows = [
        {
            "experiment": "comparison",
            "method": method,
            "examples_per_class": None,
            **_spread("f1", scores.values(), _OVERLAP),
            "n": len(scores),
            "val_f1": np.mean(list(validation[method,].values())),
            **_gain(f1, (method,), ("hbnn_pooled",), _OVERLAP),
            **context,
        }
        for (method,), scores in f1.items()
    ]
    write_csv(out, rows)
    write_csv(by_unit, [record | context for record in measured])


def summarise_reparameterization(
    trials: Path, records: list[Path], dataset: str, preset: str, out: Path
) -> None:
    """Write ``log_likelihood.csv``: nats per held-out trial after each epoch."""
    measured = read_records(records)
    context = _context(trials, dataset, preset, _RANDOM_SPLITS)
    # Splits can differ by a few steps an epoch, so they are matched by epoch.
    keys = ("method", "epoch")
    curves = _by_unit(measured, keys, "split", "log_likelihood")
    iterations = _by_unit(measured, keys, "split", "iteration")
    samples = {record["method"]: record["samples"] for record in measured}
    rows = [
        {
            "experiment": "reparameterization",
            "method": method,
            "samples": samples[method],
            "epoch": epoch,
            "iteration": round(np.mean(list(iterations[method, epoch].values()))),
            **_spread("log_likelihood", values.values(), _OVERLAP, (-math.inf, 0)),
            "n": len(values),
            **_gain(curves, (method, epoch), ("weight_sampling", epoch), _OVERLAP),
            **context,
        }
        for (method, epoch), values in curves.items()
    ]
    write_csv(out, rows)


def summarise_personalization(
    trials: Path,
    records: list[Path],
    dataset: str,
    preset: str,
    tuning_subjects: list[str],
    out: Path,
    by_unit: Path,
) -> None:
    """Write ``personalization.csv``, and each subject's scores, averaged over the repeats.

    The recipe was chosen on ``tuning_subjects``: ``val_f1`` is theirs, ``untuned_f1`` the others'.
    """
    each = len(records) >= len(levels_of(Trials.load(trials).subject))
    protocol = "leave one subject out" if each else f"{len(records)} folds of subjects"
    context = _context(trials, dataset, preset, protocol)
    f1 = _by_unit(read_records(records), ("method", "examples_per_class"), "subject", "f1")
    rows, subject_rows = [], []
    for (method, count), scores in f1.items():
        tuned = [score for name, score in scores.items() if name in tuning_subjects]
        untuned = [score for name, score in scores.items() if name not in tuning_subjects]
        names = {"method": method, "examples_per_class": count}
        rows.append(
            {
                "experiment": "personalization",
                **names,
                **_spread("f1", scores.values()),
                "n": len(scores),
                "val_f1": np.mean(tuned) if tuned else None,
                **_spread("untuned_f1", untuned),
                **_gain(
                    f1, (method, count), ("random", count) if method == "bald" else ("none", 0)
                ),
                **context,
            }
        )
        subject_rows += [
            {"subject": name, **names, "f1": scores[name], **context} for name in sorted(scores)
        ]
    write_csv(out, rows)
    write_csv(by_unit, subject_rows)


def _context(trials: Path, dataset: str, preset: str, protocol: str) -> Record:
    scope = Trials.load(trials).provenance.scope
    return {"dataset": dataset, "scope": scope, "protocol": protocol, "preset": preset}


def _by_unit(
    records: Sequence[Record], keys: Sequence[str], unit: str, value: str
) -> dict[tuple, dict[Any, float]]:
    """Group values by ``keys``, and average those of one unit, so that repeats count once."""
    grouped: dict[tuple, dict[Any, list[float]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        grouped[tuple(record[key] for key in keys)][record[unit]].append(record[value])
    return {
        key: {name: float(np.mean(values)) for name, values in units.items()}
        for key, units in grouped.items()
    }


def _spread(
    name: str,
    values: Collection[float],
    overlap: float = 0.0,
    limits: tuple[float, float] = (0, 1),
) -> Record:
    """Return a mean with Student's 95% interval, which is blank for one value."""
    return Estimate.mean(np.array(list(values))).columns(name, limits, overlap)


def _gain(
    scores: Mapping[tuple, Mapping[Any, float]], key: tuple, other: tuple, overlap: float = 0.0
) -> Record:
    """Return the difference from another method, paired by split or subject."""
    differences = [score - scores[other][unit] for unit, score in scores[key].items()]
    return {
        "against": None if key == other else other[0],
        **_spread("gain", [] if key == other else differences, overlap, (-math.inf, math.inf)),
    }
