"""The method ``recentring``: signals are whitened by the person's own mean covariance.

It is Euclidean alignment (He and Wu 2020), followed by shrinkage LDA in the tangent space. The
ensemble was not trained on aligned signals, so this has a classifier of its own. That learns from
the training people, each recentred on themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from autobayes.config.profile import Profile
from autobayes.data import covariance
from autobayes.data.mirror import mirrored_channels
from autobayes.data.scaling import chunks, groups_of, sample_rows
from autobayes.data.selection import class_balance
from autobayes.data.trials import Trials
from autobayes.learners.linear.lda import Linear, Moments
from autobayes.model.person.guard import spread_of
from autobayes.model.person.observed import Observed

_MOST_COMPONENTS = 24
_MOST_TRIALS_EACH = 100
_FEWEST_SAMPLES = 16
_RHYTHMS_HZ = (8.0, 30.0)
_SHRINKAGE = 0.003
# Added to the eigenvalues of a recentred covariance, whose mean is 1.
_FLOOR = 0.01
# The penalty, in mean variances, is this times the features per trial.
_PENALTY = 100.0
_TINY = float(np.finfo(np.float32).tiny)


@dataclass(frozen=True)
class Covariances:
    """Maps trials to the covariances of ``mixing @ x``, in a band with these Fourier ``gains``."""

    mixing: np.ndarray
    gains: np.ndarray

    @classmethod
    def fit(cls, trials: Trials, profile: Profile) -> "Covariances | None":
        """Take the leading components, in the mu and beta rhythms if the trials resolve those.

        A table, a single channel and a very short trial have none.
        """
        if trials.kind != "signal" or trials.x.shape[1] < 2 or trials.x.shape[2] < _FEWEST_SAMPLES:
            return None
        x = trials.x[sample_rows(np.arange(len(trials)), _MOST_TRIALS_EACH)]
        gains = (np.fft.rfftfreq(x.shape[2])[None] > 0).astype(np.float32)
        if profile.rhythms and trials.sfreq:
            gains = covariance.band_gains(x.shape[2], trials.sfreq, [_RHYTHMS_HZ])
        if profile.mirror:  # So that the components span their own mirror images.
            x = np.r_[x, x[:, mirrored_channels(trials.channels)]]
        mean = covariance.band_covariances(x, gains)[:, 0].mean(axis=0)
        scale = np.sqrt(np.where(mean.diagonal() > 0, mean.diagonal(), 1))
        axes = covariance.principal_axes(mean / np.outer(scale, scale), _MOST_COMPONENTS)[1]
        return cls((axes.T / scale).astype(np.float32), gains)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return (trials, components, components)."""
        pieces = (x[rows] for rows in chunks(np.arange(len(x)), x[0].size))
        # An offset that dwarfs the signal would be rounded into it by the mixing.
        mixed = (self.mixing @ (piece - piece[..., :1]) for piece in pieces)
        return np.concatenate(
            [covariance.band_covariances(each, self.gains)[:, 0] for each in mixed]
        )


@dataclass(frozen=True)
class Recentred:
    """One person's ``whitener``, classifier of tangent vectors, and ``offset`` of the scores."""

    whitener: np.ndarray
    linear: Linear
    offset: np.ndarray

    reads: ClassVar[str] = "covariances"

    def __call__(self, observed: Observed) -> tuple[np.ndarray, np.ndarray]:
        """Return the ensemble's scores less the offset, and the discriminants."""
        logarithms = _logarithms(observed["covariances"], self.whitener)
        return observed["logs"] - self.offset, self.linear(covariance.upper_triangles(logarithms))


@dataclass(frozen=True)
class Recentring:
    """LDA on recentred tangent vectors, and the mean of a typical person's ensemble scores."""

    linear: Linear
    usual_logs: np.ndarray

    def fit(self, given: Observed, y: np.ndarray) -> Recentred:
        """Recentre on a recording, which must hold the classes in their usual shares."""
        whitener, logarithms = _recentre(given["covariances"])
        intercept = self.linear(-covariance.upper_triangles(logarithms).mean(axis=0))
        offset = given["logs"].mean(axis=0) - self.usual_logs
        return Recentred(whitener, replace(self.linear, intercept=intercept), offset)


def recentring_learner(
    trials: Trials, observed: Observed, mapping: Covariances, profile: Profile
) -> Callable[[np.ndarray], Linear]:
    """Return what fits the LDA on a mask of the ``trials``. Any mirror images count too."""
    people = [sample_rows(rows, _MOST_TRIALS_EACH) for rows in groups_of(trials.subject)]
    own = (_recentre(observed["covariances"][rows])[1] for rows in people)
    logarithms = np.concatenate([each - each.mean(axis=0) for each in own])
    y = trials.y[rows := np.concatenate(people)]
    if profile.mirror:
        twins = mapping.mixing[:, mirrored_channels(trials.channels)]
        mirror = twins @ np.linalg.pinv(mapping.mixing)
        logarithms = np.r_[logarithms, mirror @ logarithms @ mirror.T]
        y, rows = np.r_[y, profile.twins(trials.classes)[y]], np.r_[rows, rows]
    vectors, spread = covariance.upper_triangles(logarithms), spread_of(observed["logs"])

    def fit(mask: np.ndarray) -> Linear:
        z, labels = vectors[mask[rows]], y[mask[rows]]
        targets = np.eye(len(trials.classes))[labels]
        scatter = Moments.of(z, targets, class_balance(labels)).scatter()
        penalty = _PENALTY * scatter.variances.sum() / len(z) + _TINY
        (lda,) = scatter.discriminants(np.ones(z.shape[1]), [penalty])
        # With the ensemble's spread, a weighted mean of the two weighs them as it says.
        scale = spread / (spread_of(lda(z)) + _TINY)
        return Linear(scale * lda.coef, scale * lda.intercept)

    return fit


def _recentre(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a recording's whitener, and the logarithms of its whitened covariances."""
    whitener = covariance.whitening(covariances.mean(axis=0), _SHRINKAGE)
    return whitener, _logarithms(covariances, whitener)


def _logarithms(covariances: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    return covariance.logarithm((whitener @ covariances @ whitener).astype(np.float32), _FLOOR)
