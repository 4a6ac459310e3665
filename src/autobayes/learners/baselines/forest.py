"""A forest of scikit-learn's as plain arrays, which need no pickle and no particular release."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from autobayes.data.scaling import chunks


@dataclass(frozen=True, eq=False)
class Forest:
    """All trees' nodes, one after the other. A leaf has a negative ``feature``."""

    roots: np.ndarray
    children: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, forest: Any, n_classes: int) -> "Forest":
        """Copy a fitted classifier. A class that it never saw gets probability 0."""
        trees = [estimator.tree_ for estimator in forest.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum(sizes) - sizes
        left, right, feature, threshold, value = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("children_left", "children_right", "feature", "threshold", "value")
        )
        children = np.c_[left, right] + roots.repeat(sizes)[:, None]
        value = value[:, 0] @ np.eye(n_classes)[forest.classes_]
        return cls(
            roots, children.astype("i4"), feature.astype("i4"), threshold, value.astype("f4")
        )

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """Walk all trees at once, and average their leaves."""
        pieces, n_trees = [], len(self.roots)
        for rows in chunks(np.arange(len(x)), n_trees * self.value.shape[1]):
            node, row = np.tile(self.roots, len(rows)), np.repeat(rows, n_trees)
            walking = np.flatnonzero(self.feature[node] >= 0)
            while len(walking):
                at = node[walking]
                right = x[row[walking], self.feature[at]] > self.threshold[at]
                node[walking] = self.children[at, right.astype(np.intp)]
                walking = walking[self.feature[node[walking]] >= 0]
            pieces.append(self.value[node].reshape(len(rows), n_trees, -1).mean(axis=1))
        return np.concatenate(pieces)
