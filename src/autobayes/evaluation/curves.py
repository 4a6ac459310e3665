"""Curves over budgets of labels: means over subjects, with paired gains."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from autobayes.data.target import Target
from autobayes.evaluation.records import Record, columns_of
from autobayes.evaluation.statistics import Estimate

_SCORE = Target.metric.name
# With fewer scored trials in all, a single one moves a gain by two points or more.
_FEWEST_SCORED = 50


def summarise(
    records: Sequence[Record],
    keys: Sequence[str],
    reference: Callable[[tuple], tuple],
    tuning_subjects: Sequence[str],
    detailed: bool = False,
) -> tuple[list[Record], list[Record]]:
    """Return a row for each value of ``keys``, and one for each subject in it.

    A gain is over the key that ``reference`` gives. It is blank if the records' ``trials`` are too
    few to measure it. ``detailed`` adds the worst subject's score, and how often each method of
    calibrating was taken, in the column ``ways``.
    """
    groups: dict[tuple, dict[str, list[Record]]] = {}
    for record in records:
        group = groups.setdefault(tuple(record[key] for key in keys), {})
        group.setdefault(record["subject"], []).append(record)
    scores = {
        key: {name: np.mean([float(r[_SCORE]) for r in group[name]]) for name in sorted(group)}
        for key, group in sorted(groups.items())
    }
    means, by_subject = [], []
    for key, of_subject in scores.items():
        named, values = dict(zip(keys, key, strict=True)), np.array([*of_subject.values()])
        before = np.array([scores[reference(key)][name] for name in of_subject])
        row = named | Estimate.mean(values).columns(_SCORE, (0, 1))
        scored = sum(rows[0]["trials"] for rows in groups[key].values())
        gain = Estimate.mean(values - before).columns("gain", (-1, 1))
        row |= gain if scored >= _FEWEST_SCORED else columns_of(None, "gain")
        if tuning_subjects and (untuned := ~np.isin(list(of_subject), tuning_subjects)).any():
            row[f"untuned_{_SCORE}"] = values[untuned].mean()
        row["subjects"] = len(values)
        if detailed:
            taken = Counter(r["method"] for rows in groups[key].values() for r in rows)
            counts = (f"{method} ({n})" for method, n in taken.most_common() if method)
            row |= {"worst": values.min(), "ways": "; ".join(counts)}
        means.append(row)
        by_subject += [named | {"subject": name, _SCORE: v} for name, v in of_subject.items()]
    return means, by_subject
