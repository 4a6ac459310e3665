"""The weighted linear learner: shrinkage linear discriminant analysis, with equal class priors.

Heads, baselines, controls and the model of a person all fit it. Targets are (trials, classes), and
may be soft. The sums of squares of some rows can be formed once, and then added up for any fit.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from autobayes.data.logits import log_softmax
from autobayes.features.views.scaling import ViewScaler

# The logit of a class that training lacks.
_UNSEEN = -30.0
# Keeps the covariance positive definite where a feature is constant, or a class has two trials.
_JITTER = 1e-4
# A penalty of this share of each variance lies far above what rounding can take from it.
_FIRM = 1e-3


@dataclass(frozen=True, eq=False)
class Linear:
    """Class logits that are linear in the features, which ``scaler`` may standardise first."""

    coef: np.ndarray
    intercept: np.ndarray
    scaler: ViewScaler | None = None

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return (trials, classes) logits."""
        return (self.scaler(x) if self.scaler else x) @ self.coef + self.intercept

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """Return the (trials, classes) posterior."""
        return np.exp(log_softmax(self(x)))

    def among(self, present: np.ndarray, factor: float = 1.0) -> "Linear":
        """Return ``factor`` times the logits, for all classes, of which ours are ``present``."""
        spread = factor * np.eye(len(present))[present]
        coef, intercept = self.coef @ spread, self.intercept @ spread + _UNSEEN * ~present
        return replace(self, coef=coef.astype("f4"), intercept=intercept.astype("f4"))


@dataclass(frozen=True, eq=False)
class Moments:
    """The weighted sums of products of some rows' targets and features, side by side.

    ``values`` is that matrix or, ``as_rows``, R in RᵀR, which is cheaper for few, wide rows.
    """

    values: np.ndarray
    n_classes: int
    as_rows: bool = False

    @classmethod
    def of(
        cls, x: np.ndarray, targets: np.ndarray, weights: np.ndarray, as_rows: bool = False
    ) -> "Moments":
        """Sum up (trials, features), which should be roughly centred."""
        rows = np.hstack([targets, x], dtype=x.dtype)
        rows *= np.sqrt(weights)[:, None]
        return cls(rows if as_rows else (rows.T @ rows).astype(float), targets.shape[1], as_rows)

    def __add__(self, other: "Moments") -> "Moments":
        both = np.r_[self.values, other.values] if self.as_rows else self.values + other.values
        return replace(self, values=both)

    def scatter(self) -> "Scatter":
        """Return the class means, and the covariance of the rows around them."""
        k, values = self.n_classes, self.values
        sums = values[:, :k].T.astype(np.float64) @ values if self.as_rows else values[:k]
        mass = sums[:, :k].sum(axis=1)
        present = mass > 0
        means = sums[:, k:] / np.where(present, mass, 1)[:, None]
        if self.as_rows:
            within = (values[:, k:] - values[:, :k] @ means) / mass.sum() ** 0.5
        else:
            half = sums[:, k:] - sums[:, :k] @ means / 2
            within = (values[k:, k:] - np.r_[means, half].T @ np.r_[half, means]) / mass.sum()
        centre = means[present].mean(axis=0)
        return Scatter(centre, (means - centre) * present[:, None], present, within, self.as_rows)


@dataclass(frozen=True, eq=False)
class Scatter:
    """The classes' ``means`` less their ``centre``, and the covariance ``within`` them.

    That is a matrix or, ``as_rows``, R in RᵀR. A class that is not ``present`` lies at the centre.
    """

    centre: np.ndarray
    means: np.ndarray
    present: np.ndarray
    within: np.ndarray
    as_rows: bool

    @property
    def variances(self) -> np.ndarray:
        """Each feature's variance within the classes."""
        if self.as_rows:
            return np.einsum("nd,nd->d", self.within, self.within)
        return self.within.diagonal().clip(min=0)

    def discriminants(self, relevance: np.ndarray, penalties: Iterable[float]) -> Iterator[Linear]:
        """Yield for each penalty the LDA whose covariance has penalty / relevance added."""
        root = np.sqrt(relevance)[:, None]
        if self.as_rows:
            rows, scaled = self.within * root.T, self.means.T * root
            products, projected = rows @ rows.T, rows @ scaled
        for penalty in penalties:
            if self.as_rows:  # Woodbury's identity.
                coef = root * (scaled - rows.T @ _solve(products, penalty, projected)) / penalty
            else:
                coef = _solve(self.within, penalty / relevance, self.means.T)
            yield Linear(coef, -np.einsum("kd,dk->k", self.means / 2 + self.centre, coef))

    def as_regression(self, discriminant: Linear) -> Linear:
        """Return ridge regression on the targets. By Woodbury's identity it mixes discriminants."""
        total = self.present.sum() * np.eye(len(self.means)) + self.means @ discriminant.coef
        coef = discriminant.coef @ np.linalg.inv(total)
        return Linear(coef, -self.centre @ coef)


def fit_lda(
    x: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None = None,
    shrinkage: float | None = None,
) -> Linear:
    """Fit with correlations shrunk by a share, which by default is Ledoit and Wolf's (2004).

    Without ``weights``, the classes count alike.
    """
    present = targets.sum(axis=0) > 0
    targets = targets[:, present]
    weights = targets @ (1 / targets.sum(axis=0)) if weights is None else weights
    scatter = Moments.of(x, targets, weights, as_rows=True).scatter()
    residuals, variances = scatter.within, scatter.variances
    # A marker has no variance inside a class, and a dead channel has none at all.
    variances += _JITTER**2 * np.square(scatter.means).mean(axis=0)
    deviations = np.sqrt(np.where(variances > 0, variances, 1))
    z, is_wide = (residuals / deviations).astype(np.float32), len(x) < x.shape[1]
    products = (z @ z.T if is_wide else z.T @ z).astype(np.float64)
    if shrinkage is None:
        squares, lengths = np.square(products).sum(), np.einsum("nd,nd->n", z, z)
        distance = squares - np.square(np.einsum("nd,nd->d", z, z)).sum()
        shrinkage = (np.square(lengths).sum() - squares / len(z)) / max(distance, _JITTER)
    if not is_wide:
        scatter = replace(
            scatter, within=products * np.outer(deviations, deviations), as_rows=False
        )
    kept = np.clip(1 - shrinkage, _JITTER, 1 - _JITTER)
    (linear,) = scatter.discriminants(deviations**-2, [1 / kept - 1])
    return linear.among(present, 1 / kept)


def _solve(matrix: np.ndarray, added: np.ndarray | float, targets: np.ndarray) -> np.ndarray:
    """Solve by Cholesky. Single precision takes half the time, and serves under a firm penalty."""
    from scipy.linalg import cho_factor, cho_solve

    is_firm = np.all(added > _FIRM * matrix.diagonal())
    matrix = matrix.astype(np.float32 if is_firm else np.float64)
    matrix.flat[:: len(matrix) + 1] += added
    factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets.astype(matrix.dtype), check_finite=False)
