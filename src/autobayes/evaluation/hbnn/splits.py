"""The paper's random 75/25 splits, and a new person's pool."""

import numpy as np

from autobayes.data.splits import Split
from autobayes.errors import UserError

TEST_FRACTION = 0.25
VALIDATION_FRACTION = 0.1
_FEWEST_TRIALS = 8


def random_split(n_trials: int, seed: int) -> Split:
    """Split trials at random, whoever they are from. Validation rows come out of the 75%."""
    if n_trials < _FEWEST_TRIALS:
        raise UserError(f"{n_trials} trials are too few to split. Give {_FEWEST_TRIALS} or more.")
    test, rest = np.split(
        np.random.default_rng(seed).permutation(n_trials), [round(TEST_FRACTION * n_trials)]
    )
    validation, train = np.split(rest, [round(VALIDATION_FRACTION * len(rest))])
    return Split(np.sort(train), np.sort(validation), np.sort(test))


def usable_classes(y: np.ndarray, pool_per_class: int) -> np.ndarray:
    """Return the classes that fill their part of a pool and leave a trial to score."""
    return np.flatnonzero(np.bincount(y) > pool_per_class)


def draw_pool(y: np.ndarray, pool_per_class: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Divide one person's trials of usable classes into the pool and those that are scored."""
    rng = np.random.default_rng(seed)
    by_class = [rng.permutation(np.flatnonzero(y == c)) for c in usable_classes(y, pool_per_class)]
    pool = np.concatenate([rows[:pool_per_class] for rows in by_class])
    scored = np.concatenate([rows[pool_per_class:] for rows in by_class])
    return np.sort(pool), np.sort(scored)
