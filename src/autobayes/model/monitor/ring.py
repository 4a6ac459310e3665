"""Infers how far a ring of electrodes has turned, from the windows so far.

Distances come as ratios: each over the limit within which ordinary windows of its class lie.
"""

import numpy as np

RING_SIZES = range(6, 33)
# In windows of clear evidence: the most that one class can give, and what a turn needs.
_PER_CLASS, _NEEDED = 4.0, 6.0
# A window fits a class fully at this ratio or less, and not at all at 1 or more.
_FIT = 0.3
# The least that training windows must fit worse under every turn, for a turn to be told.
_ASYMMETRY = 0.1


class Turn:
    """``electrodes`` is the turn in force: ``np.roll(window, -electrodes, axis=0)`` undoes it.

    Each other turn keeps a cumulative sum of how much better it explains the windows, which starts
    again when it falls under zero. A gesture that was never taught often looks like a taught one,
    turned. So what one class can add is capped, and it takes two classes to change the turn.
    """

    def __init__(self, n_chans: int, n_classes: int, weight: float) -> None:
        """``weight`` is what a window counts for: under 1 where windows overlap."""
        self.electrodes, self._weight = 0, weight
        self._evidence, self._turns = np.zeros((n_chans, n_classes)), np.arange(n_chans)

    def update(self, ratios: np.ndarray) -> None:
        """Take in a window's (turns, classes) ratios."""
        evidence, misfit = self._evidence, _misfit(ratios)
        gain = misfit[self.electrodes] - misfit
        evidence[self._turns, ratios.argmin(axis=1)] += self._weight * gain
        total = np.minimum(evidence, _PER_CLASS, out=evidence).sum(axis=1)
        evidence[total < 0] = 0
        if total[best := int(total.argmax())] >= _NEEDED:
            half = len(total) // 2
            self.electrodes, evidence[:] = half - (half - best) % len(total), 0


def shows_turns(ratios: np.ndarray) -> bool:
    """Tell from (windows, turns, classes) of training whether every turn fits them worse than none.

    It does not where a turn makes each class look like another.
    """
    misfit = _misfit(ratios).mean(axis=0)
    return bool(misfit[1:].min() > misfit[0] + _ASYMMETRY)


def _misfit(ratios: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(np.minimum.reduce(ratios, axis=-1), _FIT), 1) / (1 - _FIT)
