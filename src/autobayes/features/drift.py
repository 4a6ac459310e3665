"""Two signs that the signals drift, which show even where each class has a single bout.

A clock is taught only how far each trial lies through its bout. If it then puts whole bouts in
order, time alone tells them apart. And a drift runs on across the border of two bouts, where a
person's own way of doing a class would jump.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from autobayes.data.bouts import bouts_of, progress_of, rows_by_bout
from autobayes.data.scaling import chunks
from autobayes.data.trials import Trials
from autobayes.features.views.channels import centre, evenly
from autobayes.features.views.scaling import ViewScaler

_N_BANDS = 6
_MOST_FEATURES = 512
_SHORTEST_BOUT = 4
_N_FOLDS = 4
_PENALTY = 0.3
# Standard errors by which a clock must tell the time inside bouts that it was not taught on.
_CLEAR = 3.0
_IN_ORDER = 0.75
_RUNS_ON = 0.6


@dataclass(frozen=True)
class Drift:
    """The two signs. Each is None where it cannot be measured.

    Attributes:
        in_order: The share of pairs of trials, from neighbouring bouts, that the clock puts in
            order. It is None too if no clock can tell the time inside a bout.
        near_over_far: The squared distance of two neighbouring bouts' near ends, over that of their
            far ends. It is about 1 without a drift.
    """

    in_order: float | None = None
    near_over_far: float | None = None

    @property
    def clock(self) -> bool:
        """Whether the signals change one way with time, in everyone alike."""
        return self.in_order is not None and self.in_order >= _IN_ORDER

    @property
    def runs_on(self) -> bool:
        """Whether a bout starts where the last one ended."""
        return self.near_over_far is not None and self.near_over_far <= _RUNS_ON

    @property
    def shows(self) -> bool:
        """Whether either sign shows. That neither does is no proof of a steady signal."""
        return self.clock or self.runs_on


def signs_of_drift(trials: Trials) -> Drift:
    """Look for both signs in a study's labelled trials."""
    return drift_and_clock(trials)[0]


def drift_and_clock(trials: Trials) -> tuple[Drift, np.ndarray | None]:
    """Return both signs, and each trial's reading on a clock that was taught on other people.

    With under four people it was taught on other bouts. There are no readings if it does not work.
    """
    every = rows_by_bout(trials)
    bouts = [rows for rows in every if len(rows) >= _SHORTEST_BOUT]
    pairs = [
        (a, b)
        for a, b in pairwise(every)
        if trials.subject[a[0]] == trials.subject[b[0]] and min(len(a), len(b)) >= _SHORTEST_BOUT
    ]
    if not pairs:
        return Drift(), None
    features = slow_features(trials)
    readings, in_order = _clock(trials, features, bouts), None
    if readings is not None:
        ranks = (np.searchsorted(np.sort(readings[a]), readings[b]) / len(a) for a, b in pairs)
        in_order = float(np.mean([rank.mean() for rank in ranks]))
    return Drift(in_order, _near_over_far(trials, features, pairs)), readings


def slow_features(trials: Trials) -> np.ndarray:
    """Return, standardised, a table's columns or each channel's level and log band powers."""
    if trials.kind == "signal":
        channels = evenly(trials.x.shape[1], _MOST_FEATURES // (_N_BANDS + 1))
        pieces = chunks(np.arange(len(trials)), trials.x[0].size, 2**18)
        each = [level_and_powers(trials.x[rows][:, channels]) for rows in pieces]
        features = np.concatenate(each).reshape(len(trials), -1)
    else:
        features = trials.x.reshape(len(trials), -1)
        features = np.asarray(features[:, evenly(features.shape[1], _MOST_FEATURES)])
    return ViewScaler.fit(features, np.arange(len(trials)))(features)


def level_and_powers(x: np.ndarray) -> np.ndarray:
    """Return the mean and the log power in some bands, in place of the last axis, which is time."""
    level = x.mean(axis=-1, keepdims=True)
    if x.shape[-1] < 2:
        return level
    power = np.abs(np.fft.rfft(centre(x))[..., 1:]) ** 2
    # Bands widen with frequency.
    edges = np.unique((np.linspace(0, 1, _N_BANDS + 1)[:-1] ** 2 * power.shape[-1]).astype(int))
    with np.errstate(divide="ignore"):
        return np.concatenate([level, np.log(np.add.reduceat(power, edges, axis=-1))], axis=-1)


def _clock(trials: Trials, features: np.ndarray, bouts: list[np.ndarray]) -> np.ndarray | None:
    """Regress the progress through a bout on the features less their bout's mean, out of fold."""
    bout, person = bouts_of(trials), np.unique(trials.subject, return_inverse=True)[1]
    fold = (person if person.max() + 1 >= _N_FOLDS else bout) % _N_FOLDS
    progress = progress_of(trials, bout) - 0.5
    within = np.zeros_like(features)
    for rows in bouts:
        within[rows] = features[rows] - features[rows].mean(axis=0)
    spread = within.std(axis=0) + 1e-3
    within /= spread
    masks = [fold == number for number in np.unique(fold)]
    squares = [(within[mask].T @ within[mask]).astype(np.float64) for mask in masks]
    readings, ticks = np.zeros((2, len(trials)))
    for mask, own in zip(masks, squares, strict=True):
        matrix = sum(squares) - own + _PENALTY * max(1, (~mask).sum()) * np.eye(len(own))
        weights = np.linalg.solve(matrix, within[~mask].T @ progress[~mask])
        readings[mask], ticks[mask] = features[mask] @ (weights / spread), within[mask] @ weights
    correlations = [
        ticks[rows] @ progress[rows] / (len(rows) * ticks[rows].std() * progress[rows].std() + 1e-9)
        for rows in bouts
    ]
    error = max(np.std(correlations, ddof=1) / len(bouts) ** 0.5, sum(map(len, bouts)) ** -0.5)
    return readings if np.mean(correlations) > _CLEAR * error else None


def _near_over_far(
    trials: Trials, features: np.ndarray, pairs: list[tuple[np.ndarray, np.ndarray]]
) -> float | None:
    """Compare the bouts' first and last fifths, less what their class has in everyone."""
    residual = features.copy()
    if len(np.unique(trials.subject)) >= 3:
        for label in np.unique(trials.y):
            residual[trials.y == label] -= features[trials.y == label].mean(axis=0)

    def fifth(rows: np.ndarray) -> np.ndarray:
        return residual[rows[: math.ceil(len(rows) / 5)]].mean(axis=0)

    near = np.mean([(fifth(a[::-1]) - fifth(b)) ** 2 for a, b in pairs])
    far = np.mean([(fifth(a) - fifth(b[::-1])) ** 2 for a, b in pairs])
    return float(near / far) if far > 0 else None
