"""Infers how far a ring of electrodes has turned, from the windows so far."""

import numpy as np

RING_SIZES = range(6, 33)
# In windows of clear evidence: the most that one class can give, and what a turn needs.
_PER_CLASS, _NEEDED = 4.0, 6.0
# Evidence that nothing renews fades in about this many windows.
_MEMORY = 240.0
# In limits of familiarity. Nearer than the first is a full fit, and beyond the second is none.
_FIT, _NO_FIT = 0.3, 1.0
# Another turn must explain a window better by this much, so that chance does not add up.
_HANDICAP = 0.05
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
        self._evidence, self._is_settled = np.zeros((n_chans, n_classes)), True

    def update(self, ratios: np.ndarray) -> None:
        """Take in a window's (turns, classes) distances, in limits."""
        nearness = np.minimum.reduce(ratios, axis=1).tolist()
        # The usual case, which needs no arrays: nothing has spoken for another turn, nor does this.
        best = max(min(nearness), _FIT) + _HANDICAP * (_NO_FIT - _FIT)
        if self._is_settled and min(nearness[self.electrodes], _NO_FIT) <= best:
            return
        turns, nearest, misfit = (
            np.arange(len(ratios)),
            ratios.argmin(axis=1),
            _misfit(np.array(nearness)),
        )
        evidence, gain = self._evidence, misfit[self.electrodes] - misfit - _HANDICAP
        evidence *= 1 - self._weight / _MEMORY
        evidence[turns, nearest] += self._weight * gain
        total = np.minimum(evidence, _PER_CLASS, out=evidence).sum(axis=1)
        evidence[total < 0] = 0
        self._is_settled = not evidence.any()
        if total.max() >= _NEEDED:
            self.electrodes = int(total.argmax())
            evidence[:] = 0


def shows_turns(ratios: np.ndarray) -> bool:
    """Tell from (windows, turns, classes) of training whether every turn fits them worse than none.

    It does not where a turn makes each class look like another.
    """
    misfit = _misfit(ratios.min(axis=2)).mean(axis=0)
    return bool(misfit[1:].min() > misfit[0] + _ASYMMETRY)


def _misfit(ratios: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(ratios, _FIT), _NO_FIT) / (_NO_FIT - _FIT)
