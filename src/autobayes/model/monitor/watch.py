"""A monitor at work on a stream: one window at a time, with a fixed memory of those before.

Distances come as ratios: each over the limit within which ordinary windows of its class lie.
"""

import numpy as np

from autobayes.model.monitor.core import FAMILIAR, Monitor, as_signals
from autobayes.model.monitor.ring import Turn

# One window at this ratio rules a class out, whatever came before.
FAR = 3.0
# So does one beyond the limit, if it is this many times as far as from another class.
_RIVAL = 1.5
# A tracked drift is followed over about this many windows.
_DRIFT_WINDOWS = 30


class Watch:
    """Mends each window. It then holds what it found of that one.

    Attributes:
        dead: The names of the channels that the window did without.
        turn: By how many electrodes the ring has turned: the ``np.roll`` that it did to the signal.
        ratios: The window's for each class, under the limits of ``familiar``. 0 without those.
    """

    def __init__(self, monitor: Monitor, familiar: float | None, weight: float) -> None:
        """``weight`` is what a window counts for: under 1 where windows overlap."""
        self._monitor, self._weight, classes = monitor, weight, monitor.classes
        self._usual = classes.limits(FAMILIAR)
        self._limits = classes.limits(familiar) if familiar else np.inf
        self._ring = monitor.can_turn and Turn(len(monitor.names), len(classes.means), weight)
        self._features, self._drift = np.zeros((2, classes.means.shape[1]))
        self.dead: tuple[str, ...] = ()
        self.turn, self.ratios = 0, 0 * self._usual

    def mend(self, window: np.ndarray) -> np.ndarray | None:
        """Return a batch of one trial with any turn undone and dead channels filled in.

        None if the signal is bad.
        """
        monitor, x, self.dead = self._monitor, as_signals(window), ()
        if np.count_nonzero(faults := monitor.ranges.faults(x)[0][0]):
            if monitor.is_bad(unturned := np.roll(faults, -self.turn)):
                return None
            x = np.roll(monitor.filled(np.roll(x, -self.turn, 1), unturned > 0), self.turn, 1)
            self.dead = tuple(monitor.names[channel] for channel in np.flatnonzero(faults))
        features = monitor.features.of_each_turn(x[0]) if self._ring else monitor.features(x)
        features -= self._drift
        distances = monitor.classes.distances(features)
        if self._ring:
            self._ring.update(distances / self._usual)
            self.turn = self._ring.electrodes
        self._features, self.ratios = features[self.turn], distances[self.turn] / self._limits
        return np.roll(x, -self.turn, 1) if self.turn else x.reshape(window.shape)

    def follow(self, likeliest: int) -> bool:
        """Move the classes a step towards the last window, unless it is far. Tell if they moved."""
        if is_near := bool(self.ratios[likeliest] <= FAR):
            gap = self._features - self._monitor.classes.means[likeliest]
            self._drift += self._weight / _DRIFT_WINDOWS * gap
        return is_near


def ruled_out(ratios: np.ndarray) -> np.ndarray:
    """Mask the classes that a window cannot be of, given its (..., classes) ratios."""
    nearest = np.minimum.reduce(ratios, axis=-1, keepdims=True)
    return ratios > np.minimum(np.maximum(_RIVAL * nearest, 1), FAR)
