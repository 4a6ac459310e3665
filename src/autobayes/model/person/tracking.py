"""Follows a slow drift in a stream, from past windows and with no labels.

It takes off the running mean of the class scores, or recentres the signals on the running mean of
their covariances. Either works only where any stretch of time holds the classes in their usual
shares.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autobayes.data.logits import centred_logs, log_softmax
from autobayes.data.selection import class_balance
from autobayes.model.person.features import Observed
from autobayes.model.person.recentring import Covariances, Recentring
from autobayes.model.person.rehearsal import Rehearsal

# In trials: the least that a running mean comes to span, and the range of its prior's weight.
_MEMORY = 60.0
_PRIOR = (2.0, 200.0)
# The recentred scores count half after this many trials.
_WARM_UP = 2.0
_MOST_REHEARSED = 200
# The standard errors by which an offset's mean gain must lie above 0.
_CLEAR = 0.5


class Tracker(ABC):
    """A running mean over one stream's windows, each of which counts as ``weight`` trials.

    It starts at ``mean``, as if from ``count`` trials.
    """

    def __init__(self, mean: np.ndarray, count: float, weight: float) -> None:
        self._mean, self._count = mean, count
        self._weight, self._memory = weight, max(_MEMORY, count)

    @abstractmethod
    def __call__(self, probabilities: np.ndarray, window: np.ndarray) -> np.ndarray:
        """Return a window's (classes,) probabilities, corrected by the windows before it.

        ``window`` is (1, channels, times). It then joins the running mean.
        """

    def _add(self, value: np.ndarray) -> None:
        self._count = min(self._count + self._weight, self._memory)
        self._mean = self._mean + (value - self._mean) * self._weight / self._count


class OffsetTracker(Tracker):
    """Takes off how far the mean of the scores lies from ``usual``, a typical person's."""

    def __init__(self, usual: np.ndarray, prior: float, weight: float = 1.0) -> None:
        super().__init__(usual, prior, weight)
        self._usual = usual

    def __call__(self, probabilities: np.ndarray, window: np.ndarray) -> np.ndarray:
        """Return the corrected probabilities. The ``window`` itself is not read."""
        return np.exp(log_softmax(self.corrected(centred_logs(probabilities))))

    def corrected(self, logs: np.ndarray) -> np.ndarray:
        """Return a window's scores less the offset so far, and then let it move the offset."""
        corrected = logs - self._mean + self._usual
        self._add(logs)
        return corrected


class CovarianceTracker(Tracker):
    """Mixes the scores with those of ``recentring`` on the running mean of the covariances.

    ``reference`` is a calibrated person's mean covariance, and how many trials it counts as.
    """

    def __init__(
        self,
        mapping: Covariances,
        recentring: Recentring,
        rehearsal: Rehearsal,
        weight: float = 1.0,
        reference: tuple[np.ndarray, float] | None = None,
    ) -> None:
        mean, count = reference or (np.eye(len(mapping.mixing)), 0.0)
        super().__init__(mean / mean.trace(), count, weight)
        self._mapping, self._recentring, self._rehearsal = mapping, recentring, rehearsal

    def __call__(self, probabilities: np.ndarray, window: np.ndarray) -> np.ndarray:
        """Return the corrected probabilities."""
        logs = self.corrected(centred_logs(probabilities), self._mapping(window)[0])
        return np.exp(log_softmax(logs))

    def corrected(self, logs: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """Return a window's scores under the reference so far, and then let it move that."""
        shape = covariance / (covariance.trace() + 1e-30)
        trust, settled = self._rehearsal.trust, self._count / (self._count + _WARM_UP)
        mixed = (1 - trust) * logs + trust * self._recentring.of_shape(shape, self._mean)
        self._add(shape)
        return (1 - settled) * logs + settled * self._rehearsal.sharpness * mixed


@dataclass(frozen=True)
class Tracking:
    """What the rehearsal found, or else a ``refusal``.

    ``recentres`` chooses the tracker, and ``prior`` is that of an ``OffsetTracker``.
    """

    prior: float = 0.0
    recentres: bool = False
    refusal: str = ""

    @classmethod
    def rehearse(
        cls,
        people: Sequence[tuple[Observed, np.ndarray]],
        recentred: Sequence[CovarianceTracker] = (),
    ) -> "Tracking":
        """Try it on ``people``'s out-of-fold trials and their classes, in time order.

        ``recentred`` has a fresh tracker for each, whose classifier has not seen them, or is empty.
        """
        if len(people) < 2:
            return cls(refusal="the study had too few people to try it on")
        means = np.array([own.logs.mean(axis=0) for own, _ in people])
        within = np.mean([own.logs.var(axis=0).sum() for own, _ in people])
        noise = within * np.mean([1 / len(y) for _, y in people])
        # The posterior mean of a Gaussian offset counts its prior as this many trials.
        prior = np.clip(within / max(means.var(axis=0, ddof=1).sum() - noise, 1e-9), *_PRIOR)
        gains: dict[bool, list[float]] = {}
        for number, (own, y) in enumerate(people):
            own, y = own.take(np.arange(len(y))[:_MOST_REHEARSED]), y[:_MOST_REHEARSED]
            offset = OffsetTracker(np.delete(means, number, axis=0).mean(axis=0), prior)
            tracked = {False: [*map(offset.corrected, own.logs)]}
            if recentred:
                tracked[True] = [*map(recentred[number].corrected, own.logs, own.covariances)]
            before = own.logs.argmax(axis=1) == y
            for recentres, logs in tracked.items():
                change = (np.argmax(logs, axis=1) == y).astype(float) - before
                gains.setdefault(recentres, []).append(class_balance(y) @ change)
        # On so few trials the better of the two is luck. Where recentring gains, it gains more.
        for recentres in sorted(gains, reverse=True):
            gain, error = np.mean(gains[recentres]), np.std(gains[recentres], ddof=1)
            error /= np.sqrt(len(people))
            # Recentring has shown its gain already, and has only to keep some of it in a stream.
            if gain > (0 if recentres else _CLEAR * error):
                return cls(float(prior), recentres)
        return cls(
            refusal=f"it did not help the {len(people)} people on whom it was tried: their "
            f"balanced accuracy changed by {100 * gain:+.1f} ± {100 * error:.1f} points (mean and "
            "standard error)"
        )
