"""The recommended ensemble: the weighted average that does best inside the validation data.

Members are an array of (members, trials, classes) posteriors.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from autobayes.data.posteriors import Posteriors
from autobayes.data.selection import (
    SMALLEST_PROBABILITY,
    balanced_log_loss,
    class_balance,
    out_of_fold,
    validation_units,
)
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.files import read_json, readable, write_json

FORMAT_VERSION = 1
_GREEDY_ROUNDS = 20
# On fewer independent units, such as three new people, choosing does worse than averaging.
_FEWEST_UNITS = 10
_CAUTIOUS = "average of the informative"


@dataclass(frozen=True)
class Evidence:
    """The validation data. Trials of one unit, such as a new subject, are not independent.

    ``families`` numbers the members: the graph models are one family, and each baseline another.
    """

    members: np.ndarray
    families: np.ndarray
    y: np.ndarray
    units: np.ndarray

    def take(self, rows: np.ndarray) -> "Evidence":
        """Return some of the trials."""
        return Evidence(self.members[:, rows], self.families, self.y[rows], self.units[rows])

    def cross_validate(
        self, fit: Callable[["Evidence"], "Blend"], n_folds: int, seed: int
    ) -> np.ndarray:
        """Return the out-of-fold posterior of a way to fit a blend."""

        def predict(kept: np.ndarray, held_out: np.ndarray) -> np.ndarray:
            return fit(self.take(kept)).predict(self.members[:, held_out])

        return out_of_fold(predict, self.units, n_folds, seed)


@dataclass(frozen=True)
class Blend:
    """A weighted average of the members, raised to ``sharpness`` to calibrate it."""

    rule: str
    weights: np.ndarray
    sharpness: float

    def predict(self, members: np.ndarray) -> np.ndarray:
        """Return the (trials, classes) posterior."""
        return _sharpen(np.tensordot(self.weights, members, 1), self.sharpness)

    def save(self, path: Path, files: Sequence[str]) -> None:
        """Write the weights by the names of the members' ``files``."""
        weights = dict(zip(files, self.weights.tolist(), strict=True))
        about = {"rule": self.rule, "weights": weights, "sharpness": self.sharpness}
        write_json(path, about, FORMAT_VERSION)

    @classmethod
    def load(cls, path: Path) -> tuple["Blend", list[str]]:
        """Return a stored blend, and its members' files."""
        about = read_json(path, FORMAT_VERSION)
        with readable(path):
            weights = dict(about["weights"])
            values = np.array(list(weights.values()), dtype=np.float64)
            return cls(about["rule"], values, float(about["sharpness"])), list(weights)


def fit_blend(
    members: Mapping[str, Posteriors],
    baselines: Sequence[str],
    trials: Trials,
    split: Split,
    n_folds: int,
    seed: int,
) -> tuple[Blend, Posteriors]:
    """Fit a blend to the validation trials, and return it with its posterior for every trial."""
    tasks, rows = np.stack([member.task for member in members.values()]), split.validation
    families = np.array([1 + baselines.index(n) if n in baselines else 0 for n in members])
    evidence = Evidence(tasks[:, rows], families, trials.y[rows], validation_units(trials, split))
    choose = partial(choose_blend, n_folds=n_folds, seed=seed)
    blend = choose(evidence)
    task = blend.predict(tasks)
    # The choice of rule is redone in each inner fold, so that it cannot flatter the `val_*` scores.
    task[rows] = evidence.cross_validate(choose, n_folds, seed)
    cross_fitted = reduce(np.intersect1d, (member.cross_fitted for member in members.values()))
    return blend, Posteriors(task, choice=blend.rule, cross_fitted=cross_fitted)


def choose_blend(evidence: Evidence, n_folds: int, seed: int) -> Blend:
    """Fit the rule with the lowest cross-validated log loss, which is steadier than accuracy."""
    if len(np.unique(evidence.units)) < _FEWEST_UNITS:
        return _fit(_CAUTIOUS, evidence)

    def loss(rule: str) -> float:
        posterior = evidence.cross_validate(partial(_fit, rule), n_folds, seed)
        return balanced_log_loss(evidence.y, posterior)

    return _fit(min(_RULES, key=loss), evidence)


def _fit(rule: str, evidence: Evidence) -> Blend:
    weights = _RULES[rule](evidence)
    average = np.tensordot(weights, evidence.members, 1)
    optimum = minimize_scalar(
        lambda log: balanced_log_loss(evidence.y, _sharpen(average, np.exp(log))),
        bounds=(-1.5, 1.5),
        options={"xatol": 1e-2},
    )
    return Blend(rule, weights, float(np.exp(optimum.x)))


def _sharpen(posterior: np.ndarray, sharpness: float) -> np.ndarray:
    return softmax(sharpness * np.log(posterior.clip(min=SMALLEST_PROBABILITY)), axis=1)


def _by_member(evidence: Evidence) -> np.ndarray:
    return np.full(len(evidence.members), 1 / len(evidence.members))


def _informative(evidence: Evidence) -> np.ndarray:
    """Average, but for any baseline that does worse than both guessing and the graph models."""
    graphs, y = evidence.families == 0, evidence.y
    bar = np.log(evidence.members.shape[2])
    if graphs.any():
        bar = max(bar, balanced_log_loss(y, evidence.members[graphs].mean(axis=0)))
    kept = graphs | np.array([balanced_log_loss(y, member) <= bar for member in evidence.members])
    return kept / kept.sum() if kept.any() else _by_member(evidence)


def _by_family(evidence: Evidence) -> np.ndarray:
    weights = 1 / np.bincount(evidence.families)[evidence.families]
    return weights / weights.sum()


def _greedy(evidence: Evidence) -> np.ndarray:
    """Select members with replacement (Caruana et al. 2004), starting from their average."""
    y = evidence.y
    right, balance = evidence.members[:, np.arange(len(y)), y], class_balance(y)
    counts = _by_member(evidence) * _GREEDY_ROUNDS / 4
    for _ in range(_GREEDY_ROUNDS):
        counts[np.argmax(np.log(counts @ right + right + SMALLEST_PROBABILITY) @ balance)] += 1
    return counts / counts.sum()


_RULES: dict[str, Callable[[Evidence], np.ndarray]] = {
    "average": _by_member,
    _CAUTIOUS: _informative,
    "average of families": _by_family,
    "greedy selection": _greedy,
}
