"""Recentring: a person's signals are whitened by their own mean covariance before they are read.

It is Euclidean alignment (He and Wu 2020), followed by shrinkage LDA in the tangent space. The
ensemble was not trained on aligned signals, so this has a classifier of its own. That learns from
the training people, each recentred on themselves, and can be fitted again without any one of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from autobayes.data.mirror import has_mirror_image, mirrored_channels, mirrored_classes
from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.trials import Trials
from autobayes.features.alignment import whitening
from autobayes.features.riemann import band_covariances, band_gains, upper_triangles
from autobayes.features.waves import resolves_rhythms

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
        if has_mirror_image(trials):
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


@dataclass(frozen=True)
class TangentSums:
    """Sums over recentred trials: each class's count and tangent vectors, and their products."""

    counts: np.ndarray
    first: np.ndarray
    second: np.ndarray

    def __add__(self, other: "TangentSums") -> "TangentSums":
        return TangentSums(*map(add, vars(self).values(), vars(other).values()))

    def solve(self) -> Recentring:
        """Return the discriminants, with equal priors."""
        n, width = self.counts.sum(), len(self.second)
        means = self.first / self.counts.clip(min=1)[:, None]
        within = (self.second - means.T @ self.first) / n
        within.flat[:: width + 1] += _PENALTY * within.trace() / n + 1e-9
        coef = np.linalg.solve(within, means.T)
        intercept = -(means.T * coef).sum(axis=0) / 2
        return Recentring(coef - coef.mean(axis=1, keepdims=True), intercept - intercept.mean())


def tangent_sums(
    trials: Trials, covariances: np.ndarray, mapping: Covariances, groups: np.ndarray
) -> Mapping[int, TangentSums]:
    """Return the sums of each of ``groups``, which hold whole people.

    Where the classes and the electrodes have a left and a right, mirror images count too.
    """
    one_hot = np.eye(len(trials.classes), dtype=np.float32)
    mirror = None
    if has_mirror_image(trials):
        twins = mapping.mixing[:, mirrored_channels(trials.channels)]
        mirror = twins @ np.linalg.pinv(mapping.mixing)

    def of_person(name: str) -> tuple[np.ndarray, np.ndarray]:
        rows = sample_rows(np.flatnonzero(trials.subject == name), _MOST_TRIALS_EACH)
        logarithms, y = _recentre(covariances[rows])[1], trials.y[rows]
        logarithms -= logarithms.mean(axis=0)
        if mirror is not None:
            logarithms = np.concatenate([logarithms, mirror @ logarithms @ mirror.T])
            y = np.r_[y, mirrored_classes(trials.classes)[y]]
        return upper_triangles(logarithms), one_hot[y]

    sums = {}
    for group in np.unique(groups):
        people = map(of_person, np.unique(trials.subject[groups == group]))
        z, targets = map(np.concatenate, zip(*people, strict=True))
        parts = targets.sum(axis=0), targets.T @ z, z.T @ z
        sums[int(group)] = TangentSums(*(part.astype(np.float64) for part in parts))
    return sums


def fit_recentring(sums: Mapping[int, TangentSums], without: int | None = None) -> Recentring:
    """Fit the classifier on all groups of people, or ``without`` one."""
    return reduce(add, (each for group, each in sums.items() if group != without)).solve()


def _band(sample: Trials) -> np.ndarray:
    """Return gains that pass the mu and beta rhythms of signals as slow as EEG, and else all."""
    x, sfreq = sample.x, sample.sfreq or 1
    power = np.square(np.abs(np.fft.rfft(x - x.mean(axis=2, keepdims=True)))).sum(axis=0)
    frequencies = np.fft.rfftfreq(x.shape[2], 1 / sfreq)
    is_slow = power[:, frequencies <= _RHYTHMS_HZ[1]].sum(axis=1) > power.sum(axis=1) / 2
    if resolves_rhythms(sample) and is_slow.mean() > 0.5:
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
