"""Follows a slow drift in a stream: the running mean of past class scores is taken off.

It needs no labels. It works only where any stretch of time holds the classes in their usual shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autobayes.data.logits import centred_logs, log_softmax
from autobayes.data.selection import class_balance

# In trials: the least that the running mean comes to span, and the range of the prior's weight.
_MEMORY = 60.0
_PRIOR = (2.0, 200.0)
# The standard errors by which the rehearsal's mean gain must lie above 0.
_CLEAR = 0.5


class Tracker:
    """The running offset of one stream.

    ``usual`` is the mean of a typical person's scores. The offset starts at 0, with the weight of
    ``prior`` trials, and each window counts as ``weight`` trials.
    """

    def __init__(self, usual: np.ndarray, prior: float, weight: float = 1.0) -> None:
        self._usual, self._weight, self._memory = usual, weight, max(_MEMORY, prior)
        self._offset, self._count = np.zeros(len(usual)), prior

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        """Return a window's (classes,) probabilities, corrected by the windows before it."""
        return np.exp(log_softmax(self.corrected(centred_logs(probabilities))))

    def corrected(self, logs: np.ndarray) -> np.ndarray:
        """Return a window's scores less the offset so far, and then let it move the offset."""
        corrected = logs - self._offset
        self._count = min(self._count + self._weight, self._memory)
        self._offset = self._offset + (corrected - self._usual) * self._weight / self._count
        return corrected


@dataclass(frozen=True)
class Tracking:
    """What the rehearsal found: the weight of a ``Tracker``'s prior, or else a ``refusal``."""

    prior: float = 0.0
    refusal: str = ""

    @classmethod
    def rehearse(cls, people: Sequence[tuple[np.ndarray, np.ndarray]]) -> "Tracking":
        """Try it on people's out-of-fold (trials, classes) scores and classes, in time order."""
        if len(people) < 2:
            return cls(refusal="the study had too few people to try it on")
        means = np.array([logs.mean(axis=0) for logs, _ in people])
        within = np.mean([logs.var(axis=0).sum() for logs, _ in people])
        between = means.var(axis=0, ddof=1).sum() - within * np.mean(
            [1 / len(y) for _, y in people]
        )
        # The posterior mean of a Gaussian offset counts its prior as this many trials.
        prior = float(np.clip(within / max(between, 1e-9), *_PRIOR))
        gains = []
        for number, (logs, y) in enumerate(people):
            tracker = Tracker(np.delete(means, number, axis=0).mean(axis=0), prior)
            tracked = np.array([tracker.corrected(scores) for scores in logs])
            after, before = (class_balance(y) @ (s.argmax(axis=1) == y) for s in (tracked, logs))
            gains.append(after - before)
        gain, error = np.mean(gains), np.std(gains, ddof=1) / np.sqrt(len(gains))
        if gain > _CLEAR * error:
            return cls(prior)
        return cls(
            refusal=f"it did not help the {len(gains)} people on whom it was tried: their balanced "
            f"accuracy changed by {100 * gain:+.1f} ± {100 * error:.1f} points (standard error)"
        )
