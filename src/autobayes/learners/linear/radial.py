"""A view of the other views: how near a trial is to each of some training trials.

A linear head on it is a kernel machine on a subset of regressors, so it can bend, and can weigh
one view by another.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from autobayes.data.scaling import chunks, sample_rows
from autobayes.features.views.reduction import Reduction
from autobayes.features.views.scaling import FeatureRows
from autobayes.files import with_prefix

_N_LANDMARKS = 512
_N_DIRECTIONS = 64
_BANDWIDTH = 2.0


@dataclass(frozen=True, eq=False)
class RadialBasis:
    """Gaussian bumps around ``landmarks``, which are reduced training trials."""

    reduction: Reduction
    landmarks: np.ndarray
    squared_norms: np.ndarray

    @classmethod
    def fit(cls, views: Mapping[str, FeatureRows], rows: np.ndarray) -> "RadialBasis":
        """Estimate from ``rows``, without labels."""
        reduction = Reduction.fit(views, rows, _N_DIRECTIONS)
        landmarks = reduction(views, sample_rows(rows, _N_LANDMARKS))
        return cls(reduction, landmarks, (landmarks**2).sum(axis=1))

    def __call__(self, views: Mapping[str, FeatureRows], rows: np.ndarray) -> np.ndarray:
        """Return float32 (rows, landmarks)."""
        nearness = np.empty((len(rows), len(self.landmarks)), dtype=np.float32)
        for at in chunks(np.arange(len(rows)), 4 * len(self.landmarks)):
            z = self.reduction(views, rows[at])
            exponent = z @ self.landmarks.T
            exponent -= self.squared_norms / 2
            exponent -= np.einsum("nd,nd->n", z, z)[:, None] / 2
            exponent *= 2 / (_BANDWIDTH * z.shape[1])
            nearness[at] = np.exp(exponent, out=exponent)
        return nearness

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        """Return the fitted state as arrays whose names start with ``prefix``."""
        arrays = {f"reduction:{name}": array for name, array in self.reduction.to_arrays().items()}
        arrays |= {"landmarks": self.landmarks, "squared_norms": self.squared_norms}
        return {prefix + name: array for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "RadialBasis":
        """Rebuild from ``to_arrays``, less the prefix."""
        reduction = Reduction.from_arrays(with_prefix(arrays, "reduction:"))
        return cls(reduction, arrays["landmarks"], arrays["squared_norms"])
