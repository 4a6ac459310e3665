"""What kind of signal the trials are: the keys under ``signal_profile``."""

from collections.abc import Sequence

import numpy as np

from autobayes.config.base import Settings
from autobayes.errors import unknown

_WORDS = {
    "rhythms": ("long and fast enough for EEG rhythms", "too short or slow for EEG rhythms"),
    "time_locked": ("waves locked to the trial's start", "no time-locked waves"),
    "slow_waves": ("", "slow waves filtered out"),
    "ring": ("sensors in a ring", ""),
}


class Profile(Settings):
    """The facts by which methods are chosen. One that is None is to be found from the data.

    Attributes:
        rhythms: Trials are long and fast enough to tell the EEG's bands up to 30 Hz apart.
        time_locked: Waves come at the same time in each trial, as evoked potentials do.
        slow_waves: The signal still has its slow waves, which EMG and band-passed EEG lack.
        ring: The channels form a ring, as on an armband.
        mirror: Pairs of classes that are each other's left-right mirror image on the scalp.
    """

    rhythms: bool | None = None
    time_locked: bool | None = None
    slow_waves: bool | None = None
    ring: bool | None = None
    mirror: tuple[tuple[str, str], ...] | None = None

    def twins(self, classes: Sequence[str]) -> np.ndarray:
        """Return the number of each class's mirror image, which is itself if it has none."""
        twin = {a: b for pair in self.mirror or () for a, b in (pair, pair[::-1])}
        for name in twin.keys() - classes:
            raise unknown("class under `signal_profile.mirror`", name, classes)
        return np.array([classes.index(twin.get(name, name)) for name in classes])

    def __str__(self) -> str:
        facts = [words[not getattr(self, name)] for name, words in _WORDS.items()]
        pairs = [f"{a} mirrors {b}" for a, b in self.mirror or ()]
        return "; ".join(filter(None, facts + pairs))


UNSTATED = Profile()
