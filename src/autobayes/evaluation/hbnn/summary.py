"""The score files: means over splits or subjects, with 95% intervals and paired differences."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from autobayes.data.trials import Trials, levels_of
from autobayes.evaluation.hbnn.splits import TEST_FRACTION
from autobayes.evaluation.records import Record, read_records, write_table
from autobayes.evaluation.statistics import Estimate

_RANDOM_SPLITS = "random 75/25 splits"
# Random splits share trials, which widens an interval over them.
_OVERLAP = {"split": TEST_FRACTION / (1 - TEST_FRACTION), "subject": 0}
_LIMITS = {"log_likelihood": (-math.inf, 0), "gain": (-math.inf, math.inf)}


def summarise_comparison(
    trials: Path, records: list[Path], dataset: str, preset: str, out: Path, by_unit: Path
) -> None:
    """Write ``scores.csv``, and each split's scores."""
    measured, context = read_records(records), _context(trials, dataset, preset, _RANDOM_SPLITS)
    table = [
        {"experiment": "comparison", **row, "val_f1": _average(own, "val_f1"), **gain, **context}
        for row, gain, own, _ in _rows(
            measured, "examples_per_class", "split", "f1", lambda *_: ("hbnn_pooled", None)
        )
    ]
    write_table(out, table)
    write_table(by_unit, [record | context for record in measured])


def summarise_reparameterization(
    trials: Path, records: list[Path], dataset: str, preset: str, out: Path
) -> None:
    """Write ``log_likelihood.csv``: nats per held-out trial after each epoch."""
    measured, context = read_records(records), _context(trials, dataset, preset, _RANDOM_SPLITS)
    # Splits can differ by a few steps an epoch, so they are matched by epoch.
    table = [
        {"experiment": "reparameterization"}
        | {name: own[0][name] for name in ("method", "samples", "epoch")}
        | {"iteration": round(_average(own, "iteration")), **row, **gain, **context}
        for row, gain, own, _ in _rows(
            measured, "epoch", "split", "log_likelihood", lambda _, n: ("weight_sampling", n)
        )
    ]
    write_table(out, table)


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

    def against(method: str, count: int) -> tuple[str, int]:
        return ("random", count) if method == "bald" else ("none", 0)

    each = len(records) >= len(levels_of(Trials.load(trials).subject))
    protocol = "leave one subject out" if each else f"{len(records)} folds of subjects"
    context, table, subjects = _context(trials, dataset, preset, protocol), [], []
    rows = _rows(read_records(records), "examples_per_class", "subject", "f1", against)
    for row, gain, _, f1 in rows:
        tuned = [f1[name] for name in f1 if name in tuning_subjects]
        untuned = (f1[name] for name in f1 if name not in tuning_subjects)
        row |= {
            "val_f1": fmean(tuned) if tuned else None,
            **_mean("untuned_f1", untuned, "subject"),
        }
        table.append({"experiment": "personalization", **row, **gain, **context})
        names = {name: row[name] for name in ("method", "examples_per_class")}
        subjects += [{"subject": name, **names, "f1": f1[name], **context} for name in sorted(f1)]
    write_table(out, table)
    write_table(by_unit, subjects)


def _context(trials: Path, dataset: str, preset: str, protocol: str) -> Record:
    scope = Trials.load(trials).provenance.scope
    return {"dataset": dataset, "scope": scope, "protocol": protocol, "preset": preset}


def _rows(
    records: Sequence[Record], level: str, unit: str, value: str, against: Callable[..., tuple]
) -> Iterator[tuple[Record, Record, list[Record], dict[Any, float]]]:
    """For each method and ``level``, yield its mean, its gain, its records and its values by unit.

    A unit's repeats count once. ``against`` gives the method and level that a gain is over.
    """
    grouped = defaultdict(list)
    for record in records:
        grouped[record["method"], record.get(level)].append(record)
    scores = {
        key: {r[unit]: _average((o for o in own if o[unit] == r[unit]), value) for r in own}
        for key, own in grouped.items()
    }
    for key, own in scores.items():
        other = against(*key)
        gains = (own[name] - scores[other][name] for name in own if key != other)
        row = {"method": key[0], level: key[1], **_mean(value, own.values(), unit), "n": len(own)}
        gain = {"against": None if key == other else other[0], **_mean("gain", gains, unit)}
        yield row, gain, grouped[key], own


def _average(records: Iterable[Record], name: str) -> float:
    return fmean(record[name] for record in records)


def _mean(name: str, values: Iterable[float], unit: str) -> Record:
    """Return a mean with Student's 95% interval, which is blank for one value."""
    estimate = Estimate.mean(np.fromiter(values, float))
    return estimate.columns(name, _LIMITS.get(name, (0, 1)), _OVERLAP[unit])
