"""Solves with a within-class covariance plus a penalty, in the smaller of its two forms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

# With fewer rows than this for each feature, the rows' inner products are the cheaper matrix.
_WIDE = 0.8


def is_wide(n_rows: int, width: int) -> bool:
    """Tell whether a covariance is best kept as its rows."""
    return n_rows < _WIDE * width


@dataclass(frozen=True, eq=False)
class Scatter:
    """A covariance. ``values`` is the matrix itself or, ``as_rows``, R in RᵀR."""

    values: np.ndarray
    as_rows: bool = False

    @classmethod
    def of_rows(cls, rows: np.ndarray) -> "Scatter":
        """Return RᵀR, for weighted residuals R."""
        if is_wide(*rows.shape):
            return cls(rows.astype(np.float64), as_rows=True)
        return cls((rows.T @ rows).astype(np.float64))

    @property
    def variances(self) -> np.ndarray:
        """The diagonal."""
        if self.as_rows:
            return np.einsum("nd,nd->d", self.values, self.values)
        return self.values.diagonal().clip(min=0)

    def solve(
        self, targets: np.ndarray, relevance: np.ndarray, penalties: Sequence[float]
    ) -> Iterator[np.ndarray]:
        """Yield for each penalty X in (covariance + diag(penalty / relevance)) X = targets."""
        if not self.as_rows:
            for penalty in penalties:
                yield _solve(self.values, penalty / relevance, targets)
            return
        # Woodbury's identity.
        root = np.sqrt(relevance)[:, None]
        rows, scaled = self.values * root.T, targets * root
        products, projected = rows @ rows.T, rows @ scaled
        for penalty in penalties:
            yield root * (scaled - rows.T @ _solve(products, penalty, projected)) / penalty


def _solve(matrix: np.ndarray, added: np.ndarray | float, targets: np.ndarray) -> np.ndarray:
    from scipy.linalg import cho_factor, cho_solve

    matrix = matrix.copy()
    matrix.flat[:: len(matrix) + 1] += added
    factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets, check_finite=False)
