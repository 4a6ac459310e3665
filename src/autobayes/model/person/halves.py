"""Divides a person's trials into those to calibrate on and those to score.

Trials of one bout share their drift, so a score on the bouts that were calibrated on would count
that drift as a gain.
"""

import numpy as np

from autobayes.data.bouts import bouts_of
from autobayes.data.neighbours import near
from autobayes.data.scaling import groups_of
from autobayes.data.trials import Trials
from autobayes.model.person.observed import UNLABELLED

Halves = tuple[np.ndarray, np.ndarray]
# The least share of the trials on either side of a cut in time.
_SMALLEST_SIDE = 0.25


def earlier_and_later_bouts(person: Trials, gap: float) -> Halves:
    """Return the rows of one person's earlier bouts, and of the later ones ``gap`` seconds away.

    ``person`` is in the order of recording. The cut is one moment near the middle, with every class
    on both sides, and by preference at the end of a round. If there is no such moment, each class's
    bouts are halved by themselves, and a class with a single bout is not scored.
    """
    y, bouts, n, of_class = person.y, bouts_of(person), len(person), groups_of(person.y)
    first = max(_SMALLEST_SIDE * n, *(rows[0] + 1 for rows in of_class))
    last = min((1 - _SMALLEST_SIDE) * n, *(rows[-1] for rows in of_class))
    cuts = np.flatnonzero(np.diff(bouts)) + 1
    if len(cuts := cuts[(first <= cuts) & (cuts <= last)]):
        shares = np.eye(y.max() + 1)[y].cumsum(axis=0) / np.arange(1, n + 1)[:, None]
        skew = np.abs(shares[cuts - 1] - shares[-1]).sum(axis=1)
        earlier = np.arange(n) < cuts[(skew + np.abs(cuts / n - 0.5)).argmin()]
    else:
        numbers = (np.unique(bouts[rows]) for rows in of_class)
        earlier = np.isin(bouts, np.concatenate([b[: (len(b) + 1) // 2] for b in numbers]))
    return np.flatnonzero(earlier), np.flatnonzero(~earlier & ~near(person, earlier, gap))


def draw_labels(y: np.ndarray, per_class: int, rng: np.random.Generator) -> np.ndarray:
    """Return ``y`` with all labels hidden but up to ``per_class`` random ones of each class."""
    shown = np.full(len(y), UNLABELLED)
    for rows in groups_of(y):
        shown[rng.permutation(rows)[:per_class]] = y[rows[0]]
    return shown
