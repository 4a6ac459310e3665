"""Follows a slow drift in a stream, with no labels, by taking off the scores' running mean.

That is right only where any stretch of time holds the classes in their usual shares.
"""

import numpy as np

# In trials: what the usual scores count for at the start, and the span that the mean comes to.
_PRIOR, _MEMORY = 10.0, 60.0


class Tracker:
    """Takes off how far the mean of past scores lies from ``usual``, a typical person's.

    Each window counts as ``weight`` trials, which is under 1 where windows overlap.
    """

    def __init__(self, usual: np.ndarray, weight: float = 1.0) -> None:
        self._usual, self._weight = usual, weight
        self._offset, self._count = np.zeros_like(usual), _PRIOR

    def __call__(self, logs: np.ndarray) -> np.ndarray:
        """Return a window's scores less the offset so far, and then let it move the offset."""
        corrected = logs - self._offset
        self._count = min(self._count + self._weight, _MEMORY)
        self._offset += (corrected - self._usual) * self._weight / self._count
        return corrected
