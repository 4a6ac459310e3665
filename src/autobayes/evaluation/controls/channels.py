"""The controls ``channel:NAME``: do a few channels or columns hold the answer, and no others?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from autobayes.data.bouts import codes_of
from autobayes.data.design import group_means
from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.selection import class_balance
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.adjusting import ALL_BUT_PERFECT, Audit, strata_of_values
from autobayes.evaluation.controls.learners import best_head, lookup, out_of_fold
from autobayes.evaluation.statistics import TINY, Proportion
from autobayes.evaluation.verdict import ControlResult
from autobayes.features.drift import level_and_powers
from autobayes.reading.channels import numbered

# Channels are ranked on about this many values, but on a number of trials within these limits.
_SCREENED_VALUES = 2**21
_FEWEST_SCREENED, _MOST_SCREENED = 200, 2000
_FEATURES_USED = 8
# A signal's first features, in which a trigger's code would show.
_CODED = 4
# A task that more channels solve is an easy one.
_MOST_MARKERS = 4


def channel_controls(audit: Audit) -> Iterator[ControlResult]:
    """Yield the control of the channel that does best alone, or of the few that may be markers.

    If the best is all but perfect, the suspects are all that have half of the lead. If those are
    few, the linear models are fitted again without them.
    """
    cases, trials = audit.cases, audit.cases.trials
    n_channels = trials.x.shape[1]
    if trials.kind == "image" or n_channels < 2:
        return
    names, most = trials.channels or numbered(n_channels), min(n_channels // 2, _MOST_MARKERS)
    ranked = _ranked(cases)
    best, alone = next(ranked)
    suspects, easy, left = {best: alone}, alone.lead < ALL_BUT_PERFECT, None
    while not easy and audit.keeps((found := next(ranked))[1]):
        suspects.update([found])
        easy = len(suspects) > most
    if not easy:
        others = replace(trials, x=np.delete(trials.x, [*suspects], 1), channels=(), sensors={})
        left = best_head(replace(cases, trials=others))
    for channel, score in suspects.items() if left else [(best, alone)]:
        result = audit.result(
            f"channel:{names[channel]}", score, left, bool(left and not audit.keeps(left))
        )
        # That the best channel adds to the others is no fault.
        yield replace(result, partial=False)


def _ranked(cases: Cases) -> Iterator[tuple[int, Proportion]]:
    """Yield each channel with its own score, from the likeliest on a sample of the trials.

    A channel counts by how far its classes' means lie apart, or by how well one of its values
    predicts the class of the nearest other, as a code with several values for each class does.
    """
    trials = cases.trials
    most = int(np.clip(_SCREENED_VALUES // trials.x[0].size, _FEWEST_SCREENED, _MOST_SCREENED))
    rows = sample_rows(np.arange(len(trials)), most)
    features, y = _features(np.asarray(trials.x[rows])), codes_of(trials.y[rows])
    explained = _explained(features.reshape(len(y), -1), y).reshape(features.shape[1:])
    # The rows are shuffled, so that equal values in a run of one class do not pass for a code.
    shuffled = np.random.default_rng(0).permutation(len(y))
    ranked = y[shuffled][np.argsort(features[shuffled, :, :_CODED], axis=0, kind="stable")]
    purity = np.average(ranked == np.roll(ranked, 1, 0), 0, 1 / np.bincount(y)[ranked])
    coded = purity.max(axis=1) >= ALL_BUT_PERFECT
    for channel in np.argsort(-np.maximum(explained.max(axis=1), coded * purity.max(axis=1))):
        pieces = chunks(np.arange(len(trials)), trials.x[0].size)
        own = np.concatenate([_features(trials.x[some, channel, None])[:, 0] for some in pieces])
        answers = [out_of_fold(cases, own[:, np.argsort(-explained[channel])[:_FEATURES_USED]])]
        if coded[channel]:
            levels = strata_of_values(own[:, purity[channel].argmax()], _FEWEST_SCREENED)
            answers.append(out_of_fold(cases, levels, lookup))
        yield channel, max(map(cases.score, answers), key=lambda score: score.lead)


def _features(x: np.ndarray) -> np.ndarray:
    """Map a table or signals to (trials, channels, features) in which a marker might show."""
    if x.ndim == 2:
        return x[..., None]
    summary = level_and_powers(x)
    summary[np.isneginf(summary)] = np.log(np.finfo(np.float32).tiny)
    level = summary[..., :1]
    extremes = np.stack([x.max(axis=2), x.min(axis=2), x[..., 0]], axis=2)
    return np.concatenate([extremes, summary, extremes - level, x - level], axis=2)


def _explained(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the share of each feature's variance that lies between the classes."""
    x = x - x.mean(axis=0)
    x /= np.abs(x).max(axis=0) + np.finfo(np.float32).tiny
    means = group_means(x, y)
    total = class_balance(y) @ np.square(x) - means.mean(axis=0) ** 2
    return np.asarray(means.var(axis=0) / (total + TINY))
