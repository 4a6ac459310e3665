"""The recommended ensemble: the weighted average that does best inside the validation data.

Members are an array of (members, trials, classes) posteriors.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from autobayes.ensemble.selection import (
    SMALLEST_PROBABILITY,
    balanced_log_loss,
    class_balance,
    out_of_fold,
)

_GREEDY_ROUNDS = 20


@dataclass(frozen=True)
class Blend:
    """A weighted average of the members, raised to ``sharpness`` to calibrate it."""

    rule: str
    weights: np.ndarray
    sharpness: float

    def predict(self, members: np.ndarray) -> np.ndarray:
        """Return the (trials, classes) posterior."""
        return _sharpen(np.tensordot(self.weights, members, 1), self.sharpness)


def choose_blend(
    members: np.ndarray,
    families: np.ndarray,
    y: np.ndarray,
    units: np.ndarray,
    n_folds: int,
    seed: int,
) -> Blend:
    """Fit the rule with the lowest cross-validated log loss, which is steadier than accuracy."""

    def loss(rule: str) -> float:
        def predict(kept: np.ndarray, held_out: np.ndarray) -> np.ndarray:
            return fit_blend(rule, members[:, kept], families, y[kept]).predict(
                members[:, held_out]
            )

        return balanced_log_loss(y, out_of_fold(predict, units, n_folds, seed))

    return fit_blend(min(RULES, key=loss), members, families, y)


def fit_blend(rule: str, members: np.ndarray, families: np.ndarray, y: np.ndarray) -> Blend:
    """Fit one rule. ``families`` numbers the members: the graph models are one family."""
    weights = RULES[rule](members, families, y)
    average = np.tensordot(weights, members, 1)
    found = minimize_scalar(
        lambda log: balanced_log_loss(y, _sharpen(average, np.exp(log))),
        bounds=(-1.5, 1.5),
        options={"xatol": 1e-2},
    )
    return Blend(rule, weights, float(np.exp(found.x)))


def _sharpen(posterior: np.ndarray, sharpness: float) -> np.ndarray:
    return softmax(sharpness * np.log(posterior.clip(min=SMALLEST_PROBABILITY)), axis=1)


def _by_member(members: np.ndarray, families: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.full(len(members), 1 / len(members))


def _by_family(members: np.ndarray, families: np.ndarray, y: np.ndarray) -> np.ndarray:
    weights = 1 / np.bincount(families)[families]
    return weights / weights.sum()


def _greedy(members: np.ndarray, families: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Select members with replacement (Caruana et al. 2004), starting from their average."""
    right, balance = members[:, np.arange(len(y)), y], class_balance(y)
    counts = _by_member(members, families, y) * _GREEDY_ROUNDS / 4
    for _ in range(_GREEDY_ROUNDS):
        counts[np.argmax(np.log(counts @ right + right + SMALLEST_PROBABILITY) @ balance)] += 1
    return counts / counts.sum()


RULES: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "average": _by_member,
    "average of families": _by_family,
    "greedy selection": _greedy,
}
