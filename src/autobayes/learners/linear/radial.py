"""A view of the other views: how near a trial is to each of some training trials.

A linear head on it is a kernel machine on a subset of regressors, so it can bend, and can weigh
one view by another.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.trials import Trials
from autobayes.features.views.catalogue import views_of
from autobayes.features.views.reduction import Reduction

_N_LANDMARKS = 512
_N_DIRECTIONS = 64


@dataclass(frozen=True, eq=False)
class RadialBasis:
    """Gaussian bumps around ``landmarks``, which are reduced training trials."""

    reduction: Reduction
    landmarks: np.ndarray
    squared_norms: np.ndarray

    @classmethod
    def fit(cls, views: Mapping[str, np.ndarray], rows: np.ndarray) -> "RadialBasis":
        """Estimate from ``rows``, without labels."""
        reduction = Reduction.fit(views, rows, _N_DIRECTIONS)
        landmarks = reduction(views, sample_rows(rows, _N_LANDMARKS))
        return cls(reduction, landmarks, (landmarks**2).sum(axis=1))

    def __call__(self, trials: Trials, rows: np.ndarray | None = None) -> np.ndarray:
        """Return float32 (rows, landmarks), of all trials by default."""
        views = views_of(trials, self.reduction.scalers)
        rows = np.arange(len(trials)) if rows is None else rows
        nearness = np.empty((len(rows), len(self.landmarks)), dtype=np.float32)
        for at in chunks(np.arange(len(rows)), 2 * _N_LANDMARKS):
            z = self.reduction(views, rows[at])
            exponent = z @ self.landmarks.T
            exponent -= self.squared_norms / 2
            exponent -= np.einsum("nd,nd->n", z, z)[:, None] / 2
            exponent /= z.shape[1]
            nearness[at] = np.exp(exponent, out=exponent)
        return nearness
