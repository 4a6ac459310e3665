"""A stand-in for a dead channel, so that every member of the ensemble can do without it."""

from dataclasses import dataclass

import numpy as np

from autobayes.data.covariance import covariances, mean_variance
from autobayes.model.monitor.features import BandPowers
from autobayes.model.monitor.gaussians import Gaussians

_SHRINKAGE = 1e-3
_TINY = np.finfo(float).tiny
# The likeness is scaled by at most this factor, up or down, to reach the expected level.
_MOST_GAIN = 10.0


@dataclass(frozen=True)
class Filling:
    """``precision`` inverts the correlation of the channels' samples.

    ``scale`` and ``offset`` are the channels' usual level and mean.
    """

    precision: np.ndarray
    scale: np.ndarray
    offset: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, typical: np.ndarray) -> "Filling":
        """Learn from (trials, channels, times), in which each trial counts alike."""
        scale = np.where(typical > 0, typical, 1)
        each = covariances(x / scale[:, None])
        mean = (each / (mean_variance(each)[:, None, None] + _TINY)).mean(axis=0)
        precision = np.linalg.inv(mean + _SHRINKAGE * np.eye(len(scale)))
        return cls(precision, scale, np.median(x.mean(axis=2), axis=0))

    def __call__(
        self, x: np.ndarray, dead: np.ndarray, features: BandPowers, classes: Gaussians
    ) -> np.ndarray:
        """Return trials in which the channels ``dead`` are filled in from the others.

        The waves come from a regression. Where ``classes`` know a channel, they give its offset,
        and its level in so far as the regression leaves it open.
        """
        predicted, rest = self._waves(x, dead)
        filled, waves = x.copy(), predicted + rest
        filled[:, dead] = waves + self.offset[dead, None]
        known, lost = np.isin(np.flatnonzero(dead), features.channels), dead[features.channels]
        missing = np.repeat(lost, features.scale.shape[1])
        means, levels = features.offset_and_level(classes.expected(features(x), missing))
        level = waves[:, known].std(axis=2) + _TINY
        gain = (levels[:, lost] / level).clip(1 / _MOST_GAIN, _MOST_GAIN)
        gain **= rest[:, known].std(axis=2) / level
        filled[:, features.channels[lost]] = (
            waves[:, known] * gain[..., None] + means[:, lost, None]
        )
        return filled

    def _waves(self, x: np.ndarray, dead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what the others predict of the ``dead`` channels, and a likeness of the rest.

        Without the second, a covariance of the channels would lack a rank. It is what the others
        do not predict of the nearest living channel, played backwards.
        """
        z = x[:, ~dead] / self.scale[~dead, None]
        z -= z.mean(axis=2, keepdims=True)
        cross = self.precision[dead][:, ~dead]
        rest = np.linalg.inv(self.precision[dead][:, dead])
        living = self.precision[~dead][:, ~dead] - cross.T @ rest @ cross
        spread = np.sqrt(living.diagonal())
        donors = np.abs(cross / spread).argmax(axis=1)
        noise = (living[donors] / spread[donors, None] @ z)[..., ::-1]
        # Two channels may have one donor, so each takes it from another start.
        for n in range(1, len(donors)):
            noise[:, n] = np.roll(noise[:, n], n * x.shape[2] // len(donors), axis=1)
        scale = self.scale[dead, None]
        return -scale * (rest @ cross @ z), scale * (np.linalg.cholesky(rest) @ noise)
