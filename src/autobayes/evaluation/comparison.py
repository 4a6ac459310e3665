"""Compares studies in pairs, on the trials that both have held out, with the person as the unit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import PurePath
from typing import Any

import numpy as np

from autobayes.data.bouts import codes_of
from autobayes.data.target import Metric
from autobayes.errors import UserError, naming, some
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.predictions import Predictions, label_column
from autobayes.evaluation.records import SIGNIFICANT, Record, Score
from autobayes.evaluation.statistics import holm

_NAMED = 3


@dataclass(frozen=True)
class Pair:
    """Two studies, on the people and trials that they share.

    Attributes
    ----------
    first, second : str
        Their names.
    metric : Metric
        Balanced accuracy, or a measurement's mean absolute error.
    scores : (Score, Score)
        Each one's, with ``value``, ``low`` and ``high``.
    difference : Score
        The first less the second, with its paired 95% interval.
    p, p_holm : float
        The two-sided p value, before and after Holm's correction for all the pairs.
    people : dict
        Each person's two scores, on single trials.
    n_trials : int
        How many trials they share, of the ``n_tested`` that each has tested.
    same_folds : bool
        Whether both divided those trials alike among their folds.
    settings : dict
        The two values of each setting in which they differ.
    """

    first: str
    second: str
    metric: Metric
    scores: tuple[Score, Score]
    difference: Score
    p: float
    p_holm: float
    people: Mapping[str, tuple[float, float]]
    n_trials: int
    n_tested: tuple[int, int]
    same_folds: bool
    settings: Mapping[str, tuple[Any, Any]]

    @property
    def better(self) -> str | None:
        """The better one's name, or None if no difference shows after Holm's correction."""
        if not self.p_holm < SIGNIFICANT:
            return None
        return (
            self.first if (self.difference.value > 0) == (self.metric.perfect > 0) else self.second
        )

    def columns(self) -> Record:
        """Return the pair's row of the table."""
        return {
            "first": self.first,
            "second": self.second,
            "metric": self.metric.name,
            "first_score": self.scores[0].value,
            "second_score": self.scores[1].value,
            "difference": self.difference.value,
            "low": self.difference.low,
            "high": self.difference.high,
            "p": self.p,
            "p_holm": self.p_holm,
            "better": self.better,
            "subjects": len(self.people),
            "trials": self.n_trials,
            "settings_that_differ": " ".join(self.settings),
        }


def compare_pairs(studies: Mapping[str, Predictions]) -> tuple[Pair, ...]:
    """Compare each study with each later one, or say why two of them cannot be paired."""
    pairs = []
    for first, second in combinations(studies, 2):
        with naming(f"{first} and {second} cannot be paired"):
            pairs.append(_paired(first, second, studies[first], studies[second]))
    corrected = holm([pair.p for pair in pairs]).tolist()
    return tuple(replace(pair, p_holm=p) for pair, p in zip(pairs, corrected, strict=True))


def _paired(first: str, second: str, *studies: Predictions) -> Pair:
    if len({study.cases.target.kind for study in studies}) > 1:
        raise UserError("one predicts classes, and the other a measurement.")
    keys = [_keys(study) for study in studies]
    tested = [_tested(*each) for each in zip(studies, keys, strict=True)]
    shared = _shared(*tested)
    singly = not all(study.cases.by_person for study in studies)
    sides = [_on(study, np.isin(own, shared)) for study, own in zip(studies, keys, strict=True)]
    scores, people = [], []
    for cases, posteriors in sides:
        scored = replace(cases, single_trials=singly)
        scores.append(scored.score(scored.answers(posteriors)))
        people.append(cases.by_subject(cases.answers(posteriors)).tolist())
    one, other = scores
    if not 1 < len(one.estimate.without_each) == len(other.estimate.without_each):
        raise UserError("they share too few people for an interval. Test both on three or more.")
    # A fold's people share the luck of its training, as they do in a study's own interval.
    lead = one.widened() - other.widened()
    if one.metric.balanced:
        # A few people may differ alike by luck. McNemar's error is at least this.
        lead = lead.with_error_at_least(np.sqrt(abs(lead.value) / one.n_cases))
    folds = {(tested[0][key][1], tested[1][key][1]) for key in shared}
    before, after = (_flat(study.settings) for study in studies)
    names = np.unique(cases.trials.subject[cases.row]).tolist()
    return Pair(
        first,
        second,
        one.metric,
        (one.score, other.score),
        one.shown_as.within(lead.value, *lead.interval()),
        lead.p_value(),
        lead.p_value(),
        dict(zip(names, zip(*people, strict=True), strict=True)),
        len(shared),
        (len(tested[0]), len(tested[1])),
        all(len(set(side)) == len(folds) for side in zip(*folds, strict=True)),
        {name: (old, after[name]) for name, old in before.items() if after.get(name, old) != old},
    )


def _keys(study: Predictions) -> np.ndarray:
    """Name each trial by its person and its place, which no choice of channels or filter moves.

    A copy of a file may have another name, so that counts only for a person who has several.
    """
    subject, (files, numbers, onsets) = study.cases.trials.subject, study.places.values()
    person, (names, file) = codes_of(subject), np.unique(files, return_inverse=True)
    has_several = np.bincount(np.unique(np.c_[person, file], axis=0)[:, 0]) > 1
    stems = np.array([PurePath(name).with_suffix("").as_posix() if name else "" for name in names])
    place = np.where(np.isnan(onsets), numbers.astype(str), np.char.mod("%.2f s", onsets))
    return subject + "\n" + np.where(has_several[person], stems[file], "") + "\n" + place


def _tested(study: Predictions, keys: np.ndarray) -> dict[str, tuple[Any, int]]:
    """Return each held-out trial's label and fold, by its key."""
    labels = label_column(study.cases.trials)
    return {
        key: (label, 0 if study.cases.fitted_elsewhere else fold)
        for fold, rows in enumerate(study.cases.rows)
        for key, label in zip(keys[rows].tolist(), labels[rows].tolist(), strict=True)
    }


def _shared(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """Return the keys of the trials that both have tested, unless they are not the same trials."""
    people = [sorted({key.partition("\n")[0] for key in side}) for side in (first, second)]
    if set(people[0]).isdisjoint(people[1]):
        raise UserError(
            f"they share no person. One tested {some(people[0], _NAMED)}, and the other "
            f"{some(people[1], _NAMED)}. If these are the same people, name them alike."
        )
    if not (shared := [key for key in first if key in second]):
        raise UserError(
            "they share people, but no test trial. A trial is known by its onset, or else by its "
            "row in its file, so give both the same files, and cut them at the same events."
        )
    if differing := sum(first[key][0] != second[key][0] for key in shared):
        raise UserError(
            f"{differing:,} of their {len(shared):,} shared trials have another label in each, so "
            "they are other trials or another question. Give both the same files and labels."
        )
    return shared


def _on(study: Predictions, kept: np.ndarray) -> tuple[Cases, list[np.ndarray]]:
    """Return the single trials that a mask keeps, with their posteriors in each fold."""
    cases = study.cases
    folds = zip(cases.splits, cases.rows, study.posteriors, strict=True)
    left = [
        (split, rows[kept[rows]], p[kept[rows]]) for split, rows, p in folds if kept[rows].any()
    ]
    splits, rows, posteriors = map(list, zip(*left, strict=True))
    return replace(cases, splits=splits, rows=rows, single_trials=True), posteriors


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Name nested settings as in ``split.gap``."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        nested = isinstance(value, Mapping)
        flat |= _flat(value, f"{prefix}{name}.") if nested else {prefix + name: value}
    return flat
