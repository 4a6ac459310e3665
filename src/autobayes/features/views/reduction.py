"""The views side by side, each reduced to its principal directions on the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from autobayes.data.covariance import principal_axes
from autobayes.data.scaling import chunks, sample_rows
from autobayes.features.views.scaling import ViewScaler

_MOST_ROWS = 4096
_WHITENING = 0.5


@dataclass(frozen=True, eq=False)
class Reduction:
    """For each view, a scaler and a (features, directions) matrix, strongest direction first."""

    scalers: Mapping[str, ViewScaler]
    directions: Mapping[str, np.ndarray]

    @classmethod
    def fit(
        cls,
        views: Mapping[str, np.ndarray],
        rows: np.ndarray,
        n_directions: int = 96,
        y: np.ndarray | None = None,
        power: int = 1,
    ) -> "Reduction":
        """Estimate from a sample of ``rows``. The output's mean square there is 1.

        Without ``y`` the views count alike. With it, which has a label for each of ``rows``, a
        feature counts by its correlation ratio with the class, raised to ``power``, so that views
        of noise fade.
        """
        at = sample_rows(np.arange(len(rows)), _MOST_ROWS)
        scalers, directions, variances = {}, {}, []
        for name, view in views.items():
            scalers[name] = ViewScaler.fit(view, rows)
            z = scalers[name](view[rows[at]])
            weights = np.ones(z.shape[1], np.float32) if y is None else _relevance(z, y[at])
            weights **= power
            values, vectors = _principal(z * weights, n_directions)
            values = values.astype(np.float64)
            gains = (values + 1e-3 * values[0] + 1e-12) ** (-_WHITENING / 2)
            variance = values * gains**2
            gains *= (np.mean(weights**2) / (variance.sum() + 1e-12)) ** 0.5
            directions[name] = weights[:, None] * vectors * gains
            variances.append(values * gains**2)
        size = np.sqrt(np.concatenate(variances).mean()) + 1e-12
        return cls(scalers, {name: (d / size).astype(np.float32) for name, d in directions.items()})

    @property
    def width(self) -> int:
        """The number of directions in all."""
        return sum(matrix.shape[1] for matrix in self.directions.values())

    def __call__(
        self, views: Mapping[str, np.ndarray], rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Return float32 (rows, directions), of all rows by default."""
        if rows is None:
            rows = np.arange(views[next(iter(self.scalers))].shape[0])
        width = sum(len(matrix) for matrix in self.directions.values())
        return np.concatenate([self._reduce(views, at) for at in chunks(rows, width)])

    def _reduce(self, views: Mapping[str, np.ndarray], rows: np.ndarray) -> np.ndarray:
        parts = [
            self.scalers[name](views[name][rows]) @ matrix
            for name, matrix in self.directions.items()
        ]
        return np.concatenate(parts, axis=1)


def _relevance(z: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each standardised feature's correlation ratio with the class."""
    means = np.stack([z[y == label].mean(axis=0) for label in np.unique(y)])
    return means.std(axis=0)


def _principal(z: np.ndarray, n_directions: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the largest variances of centred features, and their directions."""
    if len(z) >= z.shape[1]:
        return principal_axes(z.T @ z / len(z), n_directions)
    # With fewer trials than features, the trials' inner products have the same eigenvalues.
    values, vectors = principal_axes(z @ z.T / len(z), n_directions)
    # A direction in which the trials do not vary stays zero.
    lengths = np.sqrt(len(z) * np.where(values > 1e-6 * values[0], values, np.inf))
    return values, z.T @ vectors / lengths
