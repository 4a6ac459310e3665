"""The control ``channel:NAME``: does one channel or column hold the answer, and the rest none?"""

from dataclasses import replace
from itertools import groupby

import numpy as np

from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.selection import class_balance
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.balance import HALF, Control
from autobayes.evaluation.controls.learners import (
    best_head,
    class_means,
    discriminant,
    head_posteriors,
    neighbours,
    out_of_fold,
)
from autobayes.evaluation.statistics import Proportion
from autobayes.features.drift import level_and_powers
from autobayes.reading.channels import numbered

# As a lead over chance: 95% of two classes.
_ALL_BUT_PERFECT = 0.9
_SCREENED_VALUES = 2**21
_FEWEST_SCREENED, _MOST_SCREENED = 200, 2000
_CANDIDATES = 2
_FEATURES_USED = 8


def channel_control(cases: Cases, decoder: np.ndarray) -> list[Control]:
    """Return the control of the channel or column that does best alone.

    All are screened on a sample of the trials, and the likeliest are scored on the folds. Only if
    one is all but perfect, and no other comes near, are the heads fitted again without it.
    """
    trials = cases.trials
    if trials.kind == "image" or trials.x.shape[1] < 2:
        return []
    linear, coded = _screen(trials)
    scores: dict[int, Proportion] = {}
    for channel in dict.fromkeys([*linear, *coded]):
        pieces = chunks(np.arange(len(trials)), trials.x[0, channel].size, 2**18)
        features = np.concatenate([_features(trials.x[rows, channel]) for rows in pieces])
        answers = [out_of_fold(cases, features, _strongest)] if channel in linear else []
        if channel in coded:
            answers.append(out_of_fold(cases, features[:, coded[channel]], neighbours))
        scores[channel] = max(map(cases.balanced_accuracy, answers), key=lambda s: s.value)
    best, *others = sorted(scores, key=lambda channel: -scores[channel].value)
    name = f"channel:{(trials.channels or numbered(trials.x.shape[1]))[best]}"
    needed = HALF * cases.balanced_accuracy(decoder).lead
    if scores[best].lead < _ALL_BUT_PERFECT or any(scores[c].lead >= needed for c in others):
        return [Control(name, scores[best], None, False)]
    without = _heads_without(cases, best)
    return [Control(name, scores[best], without, without is not None and without.lead < needed)]


def _features(x: np.ndarray) -> np.ndarray:
    """Map (trials,) values, or (trials, times) signals, to what a marker might show in.

    A signal's first four are its maximum, minimum, first sample and mean.
    """
    if x.ndim == 1:
        return x[:, None]
    summary = level_and_powers(x)
    powers, centred = summary[:, 1:], x - summary[:, :1]
    powers[np.isneginf(powers)] = np.log(np.finfo(np.float32).tiny)
    extremes = [centred.max(axis=1), centred.min(axis=1)]
    return np.column_stack([x.max(axis=1), x.min(axis=1), x[:, 0], summary, *extremes, centred])


def _screen(trials: Trials) -> tuple[list[int], dict[int, int]]:
    """Return the channels whose class means differ most, and one that might hold a code.

    A code has several values for a class. It comes with the feature in which it shows.
    """
    most = int(np.clip(_SCREENED_VALUES // trials.x[0].size, _FEWEST_SCREENED, _MOST_SCREENED))
    rows = sample_rows(np.arange(len(trials)), most)
    x, y = np.asarray(trials.x[rows]), np.unique(trials.y[rows], return_inverse=True)[1]
    features = _features(x.reshape(-1, *x.shape[2:])).reshape(len(x), x.shape[1], -1)
    explained = _explained(features.reshape(len(x), -1), y, class_balance(y))
    strength = np.sort(explained.reshape(x.shape[1], -1))[:, -2:].sum(axis=1)
    ranked = y[np.argsort(features[..., :4], axis=0, kind="stable")]
    # Equal values keep the rows' order, which must not pass for a code.
    varied = np.ptp(features[..., :4], axis=0) > 0
    purity = (ranked[1:] == ranked[:-1]).mean(axis=0) * varied
    channel, feature = np.unravel_index(purity.argmax(), purity.shape)
    coded = {int(channel): int(feature)} if purity.max() >= _ALL_BUT_PERFECT else {}
    return np.argsort(-strength)[:_CANDIDATES].tolist(), coded


def _explained(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the share of each feature's variance that lies between the classes."""
    x = x - x.mean(axis=0)
    x /= np.abs(x).max(axis=0).clip(min=1e-30)
    means = class_means(x, y, weights)
    total = weights.astype(np.float32) @ np.square(x) - means.mean(axis=0) ** 2
    return means.var(axis=0) / total.clip(min=1e-9)


def _strongest(x: np.ndarray, y: np.ndarray, weights: np.ndarray, new: np.ndarray) -> np.ndarray:
    """A discriminant on the few features that differ most between the classes."""
    rows = sample_rows(np.arange(len(y)), max(_MOST_SCREENED, 50 * (y.max() + 1)))
    labels = np.unique(y[rows], return_inverse=True)[1]
    kept = np.argsort(-_explained(x[rows], labels, class_balance(labels)))[:_FEATURES_USED]
    return discriminant(x[:, kept], y, weights, new[:, kept])


def _heads_without(cases: Cases, channel: int) -> Proportion | None:
    """Return the score of the best head on the other channels."""
    x = np.delete(cases.trials.x, channel, axis=1)
    rest, folds = replace(cases.trials, x=x, channels=(), sensors={}), []
    # The inner folds of one split share its heads, which predict them out of fold.
    for _, group in groupby(zip(cases.splits, cases.rows, strict=True), lambda pair: id(pair[0])):
        splits, scored = zip(*group, strict=True)
        tasks = head_posteriors(rest, splits[0])
        folds += [{name: task[rows] for name, task in tasks.items()} for rows in scored]
    return best_head(cases, folds)
