"""How the predictions of a measurement agree with its labels, beyond their mean error."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autobayes.data.bouts import codes_of, recordings_of
from autobayes.data.design import group_means
from autobayes.data.posteriors import Posteriors, with_intervals
from autobayes.data.scaling import groups_of
from autobayes.data.target import Measurement
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.records import Amount
from autobayes.evaluation.statistics import TINY, Estimate
from autobayes.evaluation.verdict import Agreement

_STRETCHES = 32


def agreement(cases: Cases, folds: Sequence[Posteriors]) -> tuple[Agreement, np.ndarray]:
    """Judge a model by its posteriors in each fold. Also return each test subject's coverage.

    All of it is on single trials. Each fold sets its intervals on the training side's out-of-fold
    predictions, as the final model does.
    """
    cases, ends, outside = replace(cases, single_trials=True), [], []
    values, person = cases.trials.labels, codes_of(cases.person[cases.row])
    for fold, split, rows in zip(folds, cases.splits, cases.rows, strict=True):
        target = (
            cases.target if cases.fitted_elsewhere else with_intervals(cases.trials, split, fold)
        )
        assert isinstance(target, Measurement)
        ends.append(target.interval(fold.task[rows]))
        outside.append(values[rows] != values[rows].clip(*target.edges[[0, -1]]))
    low, high = np.concatenate(ends).T
    held = (low <= cases.y) & (cases.y <= high)
    pairs = np.c_[cases.y, cases.pick(fold.task for fold in folds)]
    means = group_means(pairs, person)
    clock = cases.score(_from_the_time(cases)) if all(map(len, cases.learned)) else None
    found = Agreement(
        coverage=held.mean(),
        width=np.mean(high - low),
        outside_range=np.concatenate(outside).mean(),
        within_people=_correlation(pairs - means[person], cases.units),
        between_people=_correlation(means, np.arange(len(means))),
        time_alone=Amount.within(clock.value, *clock.interval())
        if clock and clock.above_chance
        else None,
    )
    return found, group_means(held[:, None], person)[:, 0]


def _from_the_time(cases: Cases) -> np.ndarray:
    """Predict the training median of the trials that lie as far into their recordings."""
    trials, answers = cases.trials, []
    time = trials.start.copy()
    for rows in groups_of(recordings_of(trials)):
        time[rows] -= time[rows].min()
    for learned, rows in zip(cases.learned, cases.rows, strict=True):
        order = learned[np.argsort(time[learned])]
        parts = np.array_split(order, min(_STRETCHES, round(np.cbrt(len(order)))))
        times, medians = (
            [np.median(each[part]) for part in parts] for each in (time, trials.labels)
        )
        answers.append(np.interp(time[rows], times, medians))
    return np.concatenate(answers)


def _correlation(pairs: np.ndarray, units: np.ndarray) -> Amount | None:
    """Return Pearson's r of two columns with its jackknife interval, or None if one is constant."""
    if np.allclose(pairs[:, 0], pairs[0, 0]) or not units.max() > 1:
        return None
    terms = np.c_[np.ones(len(pairs)), pairs - pairs.mean(axis=0)]
    products = np.array([terms[rows].T @ terms[rows] for rows in groups_of(units)])

    def r(sums: np.ndarray) -> float:
        scatter = sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / sums[0, 0]
        return scatter[0, 1] / np.sqrt(abs(scatter.diagonal().prod()) + TINY**4)

    estimate = Estimate.of(r, products)
    return Amount.within(estimate.value, *np.clip(estimate.interval(), -1, 1))
