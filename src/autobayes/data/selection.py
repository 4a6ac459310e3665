"""How anything is chosen on validation data, and how that data is cut for cross-validation."""

from collections.abc import Callable, Iterator

import numpy as np

from autobayes.data.logits import SMALLEST_PROBABILITY
from autobayes.data.neighbours import overlap_groups
from autobayes.data.splits import Split
from autobayes.data.trials import Trials


def class_balance(y: np.ndarray) -> np.ndarray:
    """Return weights that sum to 1 and give each class present the same share."""
    weights = 1 / np.bincount(y)[y]
    return weights / weights.sum()


def balanced_log_loss(y: np.ndarray, posterior: np.ndarray) -> float:
    """Return the log loss with each class weighted alike."""
    right = posterior[np.arange(len(y)), y].clip(min=SMALLEST_PROBABILITY)
    return float(-class_balance(y) @ np.log(right))


def selection_key(y: np.ndarray, posterior: np.ndarray) -> tuple[float, float]:
    """Return a key to maximise: balanced accuracy, with ties broken by log loss."""
    balanced_accuracy = class_balance(y) @ (posterior.argmax(axis=1) == y)
    return round(float(balanced_accuracy), 12), -balanced_log_loss(y, posterior)


def held_out_units(
    trials: Trials, split: Split, rows: np.ndarray, min_subjects: int = 1
) -> np.ndarray:
    """Number held-out ``rows`` so that those with one number must stay in one inner fold.

    Where ``min_subjects`` or more new people validate, the unit is the subject, as it is at test.
    """
    names, codes = np.unique(split.people(trials)[rows], return_inverse=True)
    if len(names) >= min_subjects and split.is_unseen(trials, split.validation):
        return codes
    return overlap_groups(trials)[rows]


def inner_folds(units: np.ndarray, n_folds: int, seed: int) -> Iterator[np.ndarray]:
    """Yield a mask of the held-out rows for each fold. A single unit has to be cut up."""
    names, codes = np.unique(units, return_inverse=True)
    if len(names) == 1:
        codes = np.arange(len(units))
    fold_of = np.random.default_rng(seed).permutation(codes.max() + 1) % n_folds
    for fold in np.unique(fold_of):
        yield fold_of[codes] == fold


def out_of_fold(
    predict: Callable[[np.ndarray, np.ndarray], np.ndarray],
    units: np.ndarray,
    n_folds: int,
    seed: int,
) -> np.ndarray:
    """Join ``predict(fit_mask, held_out_mask)`` over the inner folds, in the rows' own order."""
    if len(units) == 1:
        return predict(np.ones(1, dtype=bool), np.ones(1, dtype=bool))
    masks = list(inner_folds(units, n_folds, seed))
    stacked = np.concatenate([predict(~held_out, held_out) for held_out in masks])
    return stacked[np.argsort(np.concatenate([np.flatnonzero(mask) for mask in masks]))]
