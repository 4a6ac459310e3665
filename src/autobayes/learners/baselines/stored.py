"""A fitted baseline as plain arrays, which need no pickle and no particular scikit-learn."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from autobayes.data.logits import log_softmax
from autobayes.data.scaling import Scaler, chunks
from autobayes.data.trials import Trials
from autobayes.features.maps import Features
from autobayes.files import read_arrays, readable, with_prefix, write_arrays

FORMAT_VERSION = 2


@dataclass(frozen=True)
class FittedBaseline:
    """``rule`` maps the features, with ``weights``, to a probability for every class."""

    suffix: ClassVar[str] = ".npz"

    features: Features
    rule: str
    weights: Mapping[str, np.ndarray]

    @classmethod
    def guessing(cls, trials: Trials, train: np.ndarray) -> "FittedBaseline":
        """Predict the class frequencies of the rows ``train``."""
        counts = np.bincount(trials.y[train], minlength=len(trials.classes))
        features = Features("signal", Scaler.fit(trials, train[:1]))
        return cls(features, "constant", {"prior": counts / counts.sum()})

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Classify trials."""
        return self.predict_rows(trials, np.arange(len(trials)))

    def predict_rows(self, trials: Trials, rows: np.ndarray) -> np.ndarray:
        """Classify some rows, a chunk at a time."""
        if self.rule == "constant":
            return self.classify(rows)
        pieces = chunks(rows, trials.x[0].size)
        return np.concatenate([self.classify(self.features(trials.x, at)) for at in pieces])

    def classify(self, features: np.ndarray) -> np.ndarray:
        """Classify trials whose features are at hand."""
        return _RULES[self.rule](features, **self.weights)

    def save(self, path: Path) -> None:
        """Write an ``.npz`` file."""
        weights = {f"weight:{name}": array for name, array in self.weights.items()}
        write_arrays(
            path, self.features.to_arrays() | {"rule": self.rule} | weights, FORMAT_VERSION
        )

    @classmethod
    def load(cls, path: Path) -> "FittedBaseline":
        """Open a stored baseline."""
        arrays = read_arrays(path, FORMAT_VERSION)
        with readable(path):
            features = Features.from_arrays(arrays)
            return cls(features, str(arrays["rule"]), with_prefix(arrays, "weight:"))


def from_scikit_learn(model: Any, features: Features, n_classes: int) -> FittedBaseline:
    """Copy out a forest or a linear classifier. A class that it never saw gets probability 0."""
    spread = np.eye(n_classes)[model.classes_]
    if not hasattr(model, "estimators_"):
        coef, intercept = model.coef_, model.intercept_
        if len(coef) < len(model.classes_):
            coef, intercept = np.vstack([0 * coef, coef]), np.append(0, intercept)
        weights = {"coef": coef, "intercept": intercept, "spread": spread}
        return FittedBaseline(features, "linear", weights)
    trees = [estimator.tree_ for estimator in model.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = [
        np.stack([tree.children_left, tree.children_right], axis=1) + root
        for tree, root in zip(trees, roots, strict=True)
    ]
    weights = {
        "roots": roots,
        "children": np.concatenate(children).astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in trees]).astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "value": np.concatenate([(tree.value[:, 0] @ spread).astype(np.float32) for tree in trees]),
    }
    return FittedBaseline(features, "forest", weights)


def _linear(
    x: np.ndarray, coef: np.ndarray, intercept: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    return np.exp(log_softmax(x @ coef.T.astype(x.dtype) + intercept)) @ spread


def _forest(
    x: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    """Walk all trees at once. A leaf has a negative ``feature``."""
    pieces = []
    for rows in chunks(np.arange(len(x)), len(roots) * value.shape[1]):
        node, row = np.tile(roots, len(rows)), np.repeat(rows, len(roots))
        walking = np.flatnonzero(feature[node] >= 0)
        while len(walking):
            at = node[walking]
            right = x[row[walking], feature[at]] > threshold[at]
            node[walking] = children[at, right.astype(np.intp)]
            walking = walking[feature[node[walking]] >= 0]
        pieces.append(value[node].reshape(len(rows), len(roots), -1).mean(axis=1))
    return np.concatenate(pieces)


def _eegnet(x: np.ndarray, **weights: np.ndarray) -> np.ndarray:
    # By name, so that the other baselines need neither torch nor this code's digest.
    return import_module("autobayes.learners.baselines.eegnet_layers").classify(x, weights)


_RULES: dict[str, Callable[..., np.ndarray]] = {
    "constant": lambda x, prior: np.tile(prior, (len(x), 1)),
    "linear": _linear,
    "forest": _forest,
    "eegnet": _eegnet,
}
