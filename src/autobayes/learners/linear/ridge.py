"""One view's ridge head. Sums of squares are formed once, and serve every inner fold and penalty.

Classes count alike. The penalty is on the within-class covariance, as in shrinkage LDA, and is
heavier on the features, or the groups of features, that the class explains little of.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from autobayes.data.logits import fit_sharpness
from autobayes.data.scaling import sample_rows
from autobayes.data.selection import class_balance
from autobayes.features.views.scaling import FeatureRows, ViewScaler
from autobayes.files import with_prefix
from autobayes.learners.linear.scatter import Scatter, is_wide

# In place of an inner fold's number: rows that every fit learns from, and that only the last does.
NEVER_HELD_OUT, LAST_FIT_ONLY = -1, -2
_PENALTIES = (0.003, 0.03, 0.3, 3.0, 30.0)
_GROUP_PENALTIES = (0.3, 3.0, 30.0, 300.0)
# A group keeps this share of what chance would explain of it, so that none is ruled out.
_LEAST_EXPLAINED = 0.1
_LINKS = ("discriminant", "regression")
_MOST_SELECTION_ROWS = 4096
# The logit of a class that training lacks.
_UNSEEN = -30.0


@dataclass(frozen=True, eq=False)
class Ridge:
    """Calibrated class logits, linear in a standardised view."""

    scaler: ViewScaler
    coef: np.ndarray
    intercept: np.ndarray

    def __call__(self, view: np.ndarray) -> np.ndarray:
        """Return (trials, classes) logits."""
        return self.scaler(view) @ self.coef + self.intercept

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        """Return the fitted state as arrays whose names start with ``prefix``."""
        weights = {f"{prefix}coef": self.coef, f"{prefix}intercept": self.intercept}
        return weights | self.scaler.to_arrays(f"{prefix}scaler:")

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Ridge":
        """Rebuild from ``to_arrays``, less the prefix."""
        scaler = ViewScaler(**with_prefix(arrays, "scaler:"))
        return cls(scaler, arrays["coef"], arrays["intercept"])


@dataclass(frozen=True, eq=False)
class RidgeFit:
    """A head, each row's out-of-fold logits, their gain in nats over guessing, and the choice."""

    ridge: Ridge
    out_of_fold: np.ndarray
    gain: float
    choice: str


@dataclass(frozen=True, eq=False)
class _Moments:
    """Weighted sums over rows: by class of 1, the weights and the features, and of products.

    Few rows of many features are kept as they are: ``second`` then has the features of each, and
    ``targets`` its class, both times the root of its weight.
    """

    mass: np.ndarray
    squared_mass: np.ndarray
    first: np.ndarray
    second: np.ndarray
    targets: np.ndarray | None

    def __add__(self, other: "_Moments") -> "_Moments":
        sums = (
            self.mass + other.mass,
            self.squared_mass + other.squared_mass,
            self.first + other.first,
        )
        if self.targets is None or other.targets is None:
            return _Moments(*sums, self.second + other.second, None)
        return _Moments(*sums, np.r_[self.second, other.second], np.r_[self.targets, other.targets])

    def within(self, means: np.ndarray) -> Scatter:
        """Return the covariance around the classes' ``means``."""
        if self.targets is None:
            return Scatter((self.second - means.T @ self.first) / self.mass.sum())
        return Scatter((self.second - self.targets @ means) / self.mass.sum() ** 0.5, as_rows=True)


def fit_ridge(
    view: FeatureRows,
    rows: np.ndarray,
    y: np.ndarray,
    folds: np.ndarray,
    n_classes: int,
    refit: bool = True,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> RidgeFit:
    """Choose the penalty and temperature out of fold, then fit on all ``rows``.

    ``y``, ``folds`` and ``weights`` have a value for each of ``rows``. The out-of-fold logits of
    those in no inner fold are NaN. Without ``refit``, the head learns from the ``NEVER_HELD_OUT``
    rows alone. With ``groups``, which numbers each feature's group, the features have one unit.
    """
    classes, y = np.unique(y, return_inverse=True)
    scaler = ViewScaler.fit(view, rows if refit else rows[folds == NEVER_HELD_OUT])
    targets = np.eye(len(classes), dtype=np.float32)[y]
    weights = (class_balance(y) if weights is None else weights).astype(np.float32)
    penalties = _PENALTIES if groups is None else _GROUP_PENALTIES
    relevance = _by_feature if groups is None else partial(_by_group, groups, scaler.gain)
    masks = {fold: folds == fold for fold in np.unique(folds)}
    # An inner fit learns from about four fifths of the rows.
    wide = is_wide(4 * len(rows) // 5, view.shape[1])
    moments = {
        fold: _moments(view, scaler, rows[mask], targets[mask], weights[mask], wide)
        for fold, mask in masks.items()
    }
    candidates = [(penalty, link) for penalty in penalties for link in _LINKS]
    scores: np.ndarray = np.full(
        (len(rows), len(candidates) * len(classes)), np.nan, dtype=np.float32
    )
    for fold in masks.keys() - {NEVER_HELD_OUT, LAST_FIT_ONLY}:
        others = [sums for other, sums in moments.items() if other not in (fold, LAST_FIT_ONLY)]
        coef, intercept = map(np.hstack, _solve(sum(others[1:], others[0]), penalties, relevance))
        held_out = np.flatnonzero(masks[fold])
        for at, z in scaler.stream(view, rows[held_out]):
            scores[held_out[at]] = z @ coef + intercept
    scores = scores.reshape(len(rows), len(candidates), -1).swapaxes(0, 1)

    judged = sample_rows(np.flatnonzero(folds >= 0), _MOST_SELECTION_ROWS)
    balance = weights[judged] / np.bincount(y[judged], weights[judged])[y[judged]]
    sharpness, losses = fit_sharpness(scores[:, judged], y[judged], balance)
    best = int(losses.argmin())
    penalty, link = candidates[best]
    kept = list(moments.values()) if refit else [moments[NEVER_HELD_OUT]]
    coefs, intercepts = _solve(sum(kept[1:], kept[0]), (penalty,), relevance)
    spread = sharpness[best] * np.eye(n_classes, dtype=np.float32)[classes]
    unseen = np.where(np.isin(np.arange(n_classes), classes), 0, _UNSEEN).astype(np.float32)
    linked = _LINKS.index(link)
    head = Ridge(scaler, coefs[linked] @ spread, intercepts[linked] @ spread + unseen)
    choice = f"{link}, penalty {penalty:g}"
    gain = max(0.0, float(np.log(len(classes)) - losses[best]))
    return RidgeFit(head, scores[best] @ spread + unseen, gain, choice)


def _moments(
    view: FeatureRows,
    scaler: ViewScaler,
    rows: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    wide: bool,
) -> _Moments:
    exact, roots, width = weights.astype(np.float64), np.sqrt(weights)[:, None], view.shape[1]
    masses, rooted = (exact @ targets, exact**2 @ targets), targets * roots
    if wide:
        z = scaler(view[rows]) * roots
        return _Moments(*masses, rooted.T.astype(np.float64) @ z, z, rooted)
    first, second = np.zeros((targets.shape[1], width)), np.zeros((width, width))
    for at, z in scaler.stream(view, rows):
        z *= roots[at]
        first += rooted[at].T @ z
        second += z.T @ z
    return _Moments(*masses, first, second, None)


def _by_feature(explained: np.ndarray, by_chance: float) -> np.ndarray:
    """Return each feature's relevance, given the share of its variance that the class explains."""
    return explained / (explained.mean() + 1e-12) + 1e-3


def _by_group(
    groups: np.ndarray, gain: np.ndarray, explained: np.ndarray, by_chance: float
) -> np.ndarray:
    """Return each feature's relevance by its group's. It undoes the scaler's ``gain``."""
    excess = np.bincount(groups, explained) / np.bincount(groups) - by_chance
    excess = excess.clip(min=_LEAST_EXPLAINED * by_chance + 1e-12)
    variance = np.divide(1, gain**2, out=np.zeros(len(gain)), where=gain > 0)
    return (excess / excess.max())[groups] * variance / (variance.mean() + 1e-30) + 1e-9


def _solve(
    moments: _Moments,
    penalties: tuple[float, ...],
    relevance_of: Callable[[np.ndarray, float], np.ndarray],
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the coefficients and the intercepts of each penalty under each of ``_LINKS``."""
    present = moments.mass > 0
    means = moments.first / np.where(present, moments.mass, 1)[:, None]
    within = moments.within(means)
    centre = means[present].mean(axis=0)
    means = (means - centre) * present[:, None]
    between = (means**2).sum(axis=0) / present.sum()
    explained = between / (between + within.variances + 1e-9)
    errors = moments.squared_mass[present] / moments.mass[present] ** 2
    relevance = relevance_of(explained, errors.mean() * (1 - 1 / present.sum()))
    coefs, intercepts = [], []
    for discriminant in within.solve(means.T, relevance, penalties):
        products = means @ discriminant
        # By Woodbury's identity, regression on the class indicators is a mix of the discriminants.
        regression = discriminant @ np.linalg.inv(present.sum() * np.eye(len(means)) + products)
        bias = {"discriminant": -products.diagonal() / 2, "regression": 0}
        for link in _LINKS:
            coef = discriminant if link == "discriminant" else regression
            intercept = bias[link] - centre @ coef
            coefs.append((coef - coef.mean(axis=1, keepdims=True)).astype(np.float32))
            intercepts.append((intercept - intercept.mean()).astype(np.float32))
    return coefs, intercepts
