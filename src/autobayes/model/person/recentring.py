"""Recentring: a person's signals are whitened by their own mean covariance before they are read.

It is Euclidean alignment (He and Wu 2020), followed by shrinkage LDA in the tangent space. The
ensemble was not trained on aligned signals, so this has a classifier of its own. That learns from
the training people, each recentred on themselves, and can be fitted again without any one of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from autobayes.data.covariance import band_covariances, band_gains, upper_triangles, whitening
from autobayes.data.mirror import mirrored_channels
from autobayes.data.profile import find_profile
from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.trials import Trials

_MOST_COMPONENTS = 24
_MOST_TRIALS_EACH = 100
_RHYTHMS_HZ = (8.0, 30.0)
_FEWEST_SAMPLES = 16
_SHRINKAGE = 0.003
# Added to the eigenvalues of a recentred covariance, whose mean is 1.
_FLOOR = 0.01
# The penalty, in mean variances, is this times the features per trial.
_PENALTY = 100.0


@dataclass(frozen=True)
class Covariances:
    """Maps trials to the covariances of ``mixing @ x``, in a band with these Fourier ``gains``."""

    mixing: np.ndarray
    gains: np.ndarray

    @classmethod
    def fit(cls, trials: Trials) -> "Covariances | None":
        """Choose the band and the leading components. A table or a single channel has none."""
        if trials.kind != "signal" or trials.x.shape[1] < 2 or trials.x.shape[2] < _FEWEST_SAMPLES:
            return None
        sample = trials.take(sample_rows(np.arange(len(trials)), _MOST_TRIALS_EACH))
        gains = _band(sample)
        mean = band_covariances(sample.x, gains)[:, 0].mean(axis=0)
        if find_profile(trials, np.arange(len(trials))).mirror:
            twins = mirrored_channels(trials.channels)
            mean = (mean + mean[np.ix_(twins, twins)]) / 2
        scale = np.sqrt(np.where(mean.diagonal() > 0, mean.diagonal(), 1))
        components = np.linalg.eigh(mean / np.outer(scale, scale))[1][:, -_MOST_COMPONENTS:]
        return cls((components.T / scale).astype(np.float32), gains)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return (trials, components, components)."""
        # An offset that dwarfs the signal would be rounded into it by the mixing.
        pieces = (x[rows] - x[rows, :, :1] for rows in chunks(np.arange(len(x)), x[0].size, 2**18))
        matrices = [band_covariances(self.mixing @ piece, self.gains)[:, 0] for piece in pieces]
        return np.concatenate(matrices, dtype=np.float32)


@dataclass(frozen=True)
class Recentred:
    """One person's classifier: their ``whitener``, and a linear map of the tangent space."""

    whitener: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray

    def __call__(self, covariances: np.ndarray) -> np.ndarray:
        """Return (trials, classes) scores that sum to 0."""
        return upper_triangles(_logarithms(covariances, self.whitener)) @ self.coef + self.intercept


@dataclass(frozen=True)
class Recentring:
    """Shrinkage LDA on the tangent vectors of people who were each recentred on themselves."""

    coef: np.ndarray
    intercept: np.ndarray

    def fitted_to(self, covariances: np.ndarray) -> Recentred:
        """Return the classifier for the person whose recording has these covariances."""
        whitener, logarithms = _recentre(covariances)
        centre = upper_triangles(logarithms).mean(axis=0)
        return Recentred(whitener, self.coef, self.intercept - centre @ self.coef)

    def of_shape(self, covariance: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Return one trial's (classes,) scores at a ``reference``, whatever the size of either."""
        (logarithm,) = _logarithms(covariance[None], whitening(reference, _SHRINKAGE))
        logarithm -= logarithm.trace() / len(logarithm) * np.eye(len(logarithm))
        return upper_triangles(logarithm) @ self.coef + self.intercept


def fit_recentring(
    trials: Trials,
    covariances: np.ndarray,
    mapping: Covariances,
    spread: float,
    held_out: Mapping[str, np.ndarray],
) -> tuple[Recentring, dict[str, Recentring]]:
    """Return the classifier of all ``trials``, and one without each mask in ``held_out``.

    Where the classes and the electrodes have a left and a right, mirror images count too. The
    scores get the blend's ``spread``, so that a weighted mean of the two weighs them as it says.
    """
    people = (np.flatnonzero(trials.subject == name) for name in np.unique(trials.subject))
    sampled = [sample_rows(rows, _MOST_TRIALS_EACH) for rows in people]
    own = (_recentre(covariances[rows])[1] for rows in sampled)
    logarithms = np.concatenate([each - each.mean(axis=0) for each in own])
    y = trials.y[rows := np.concatenate(sampled)]
    if (profile := find_profile(trials, np.arange(len(trials)))).mirror:
        twins = mapping.mixing[:, mirrored_channels(trials.channels)]
        mirror = twins @ np.linalg.pinv(mapping.mixing)
        logarithms = np.concatenate([logarithms, mirror @ logarithms @ mirror.T])
        y, rows = np.r_[y, profile.twins(trials.classes)[y]], np.tile(rows, 2)
    z, targets = upper_triangles(logarithms), np.eye(len(trials.classes), dtype=np.float32)[y]

    def sums(kept: np.ndarray | slice) -> list[np.ndarray]:
        features, marks = z[kept], targets[kept]
        return [marks.sum(axis=0), marks.T @ features, features.T @ features]

    total = sums(slice(None))
    others = {name: map(np.subtract, total, sums(mask[rows])) for name, mask in held_out.items()}
    return _lda(spread, *total), {name: _lda(spread, *rest) for name, rest in others.items()}


def _lda(spread: float, counts: np.ndarray, first: np.ndarray, second: np.ndarray) -> Recentring:
    """Return the discriminants at equal priors, from each class's count and sum, and z'z."""
    n, means = counts.sum(), first / counts.clip(min=1)[:, None]
    within = (second - means.T @ first) / n
    within.flat[:: len(within) + 1] += _PENALTY * within.trace() / n + 1e-9
    coef = np.linalg.solve(within, means.T).astype(np.float64)
    intercept = -(means.T * coef).sum(axis=0) / 2
    coef, intercept = coef - coef.mean(axis=1, keepdims=True), intercept - intercept.mean()
    scale = spread / np.sqrt(abs((coef * (second @ coef)).sum()) / n + 1e-30)
    return Recentring(scale * coef, scale * intercept)


def _band(sample: Trials) -> np.ndarray:
    """Return gains that pass the mu and beta rhythms of signals as slow as EEG, and else all."""
    x, sfreq = sample.x, sample.sfreq or 1
    power = np.square(np.abs(np.fft.rfft(x - x.mean(axis=2, keepdims=True)))).sum(axis=0)
    frequencies = np.fft.rfftfreq(x.shape[2], 1 / sfreq)
    is_slow = power[:, frequencies <= _RHYTHMS_HZ[1]].sum(axis=1) > power.sum(axis=1) / 2
    if find_profile(sample, np.arange(len(sample))).rhythms and is_slow.mean() > 0.5:
        return band_gains(x.shape[2], sfreq, [_RHYTHMS_HZ])
    return (frequencies[None] > 0).astype(np.float32)


def _recentre(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a recording's whitener, and the logarithms of its whitened covariances."""
    # At one trace each, a few trials with an artefact cannot set the reference.
    sizes = np.einsum("nii->n", covariances, dtype=np.float64) + 1e-30
    mean = np.tensordot(np.median(sizes) / sizes, covariances, 1) / len(sizes)
    whitener = whitening(mean, _SHRINKAGE).astype(np.float32)
    return whitener, _logarithms(covariances, whitener)


def _logarithms(covariances: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(whitener @ covariances @ whitener)
    return (vectors * np.log(values.clip(min=0) + _FLOOR)[:, None]) @ vectors.mT
