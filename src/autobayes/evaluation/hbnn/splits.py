"""The paper's random 75/25 splits, and a new person's pool."""

from collections.abc import Sequence

import numpy as np

from autobayes.data.splits import Split
from autobayes.errors import UserError
from autobayes.seeds import derive_seed

TEST_FRACTION = 0.25
VALIDATION_FRACTION = 0.1
_FEWEST_TRIALS = 8


def random_split(n_trials: int, seed: int) -> Split:
    """Split trials at random, whoever they are from. Validation rows come out of the 75%."""
    if n_trials < _FEWEST_TRIALS:
        raise UserError(f"{n_trials} trials are too few to split. Give {_FEWEST_TRIALS} or more.")
    order, n_test = (
        np.random.default_rng(seed).permutation(n_trials),
        round(TEST_FRACTION * n_trials),
    )
    n_held_out = n_test + round(VALIDATION_FRACTION * (n_trials - n_test))
    test, validation, train = map(np.sort, np.split(order, [n_test, n_held_out]))
    return Split(train, validation, test)


def draw_pool(
    by_class: Sequence[np.ndarray], pool_per_class: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Divide one person's rows of each class into the pool and those that are scored."""
    rng = np.random.default_rng(derive_seed(seed, "pool"))
    pool = np.sort(np.ravel([rng.permutation(rows)[:pool_per_class] for rows in by_class]))
    return pool, np.setdiff1d(np.concatenate(by_class), pool)
