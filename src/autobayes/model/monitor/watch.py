"""A monitor at work on a stream: one window at a time, with a fixed memory of those before."""

import math
from collections import deque

import numpy as np

from autobayes.model.monitor.core import FAMILIAR, Monitor, as_signals
from autobayes.model.monitor.ranges import Measures
from autobayes.model.monitor.ring import Turn

# In limits of familiarity. One window this far from a class rules it out, whatever came before.
FAR = 3.0
# So does one beyond the limit, if it is this many times as far as from another class.
_RIVAL = 1.5
# A tracked drift is followed over about this many windows.
_DRIFT_WINDOWS = 30


class Watch:
    """For each window call ``mend``, classify the result, and then call ``note``.

    ``dead`` names the channels that the last window did without.
    """

    def __init__(
        self, monitor: Monitor, familiar: float | None, n_smoothed: int, weight: float
    ) -> None:
        """``weight`` is what a window counts for: under 1 where windows overlap."""
        self._monitor, self._weight, classes = monitor, weight, monitor.classes
        self._usual = classes.limits(FAMILIAR)
        self._limits = None if familiar is None else classes.limits(familiar)
        n_chans, n_classes = len(monitor.names), len(classes.means)
        self._turn = Turn(n_chans, n_classes, weight) if monitor.can_turn else None
        self._recent: deque[float] = deque(maxlen=n_smoothed)
        self._features, self._drift = np.zeros((2, classes.means.shape[1]))
        self._distances = np.zeros(n_classes)
        self.dead: tuple[str, ...] = ()

    @property
    def turn(self) -> int:
        """By how many electrodes the ring has turned: the ``np.roll`` that it did to the signal."""
        n_chans, electrodes = len(self._monitor.names), self._turn.electrodes if self._turn else 0
        return electrodes - n_chans * (2 * electrodes > n_chans)

    def mend(self, window: np.ndarray) -> np.ndarray | None:
        """Return a batch of one trial with any turn undone and dead channels filled in.

        None if the signal is bad.
        """
        monitor, x, self.dead = self._monitor, as_signals(window), ()
        faults, turn = monitor.ranges.faults(Measures.of(x))[0], self.turn
        if np.count_nonzero(faults):
            if monitor.is_bad(unturned := np.roll(faults, -turn)):
                return None
            x = np.roll(monitor.filled(np.roll(x, -turn, axis=1), unturned > 0), turn, axis=1)
            self.dead = tuple(monitor.names[channel] for channel in np.flatnonzero(faults))
        features = monitor.features.of_each_turn(x[0]) if self._turn else monitor.features(x)
        features -= self._drift
        distances = monitor.classes.distances(features)
        if self._turn:
            self._turn.update(distances / self._usual)
            turn = self.turn
        self._features, self._distances = features[turn], distances[turn]
        return np.roll(x, -turn, axis=1) if turn else x.reshape(window.shape)

    def note(self, likeliest: int) -> None:
        """Take in the class that the model gives to the last window by itself."""
        if self._limits is not None:
            ratio = self._distances[likeliest] / self._limits[likeliest]
            self._recent.append(math.log(min(max(ratio, 1e-9), FAR)))

    def is_unfamiliar(self, decided: int) -> bool:
        """Tell whether the recent windows lie beyond the limit, in their geometric mean, or the
        last one rules out the class that smoothing has ``decided`` on."""
        if self._limits is None:
            return False
        if sum(self._recent) > 0:
            return True
        is_beyond = self._distances[decided] > self._limits[decided]
        return bool(is_beyond and ruled_out(self._distances / self._limits)[decided])

    def follow(self, likeliest: int) -> bool:
        """Move the classes a step towards the last window, unless it is far. Tell if they moved."""
        if self._limits is not None and self._distances[likeliest] > FAR * self._limits[likeliest]:
            return False
        gap = self._features - self._monitor.classes.means[likeliest]
        self._drift += self._weight / _DRIFT_WINDOWS * gap
        return True

    def forget(self) -> None:
        """Start smoothing again."""
        self._recent.clear()


def ruled_out(ratios: np.ndarray) -> np.ndarray:
    """Mask the classes that a window cannot be of, given its (..., classes) distances in limits."""
    nearest = ratios.min(axis=-1, keepdims=True)
    return ratios > np.minimum(np.maximum(_RIVAL * nearest, 1), FAR)
