"""The monitor that a model carries, and its stored form."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.scaling import chunks
from autobayes.data.trials import Trials
from autobayes.files import read_arrays, readable, with_prefix, write_arrays
from autobayes.model.monitor.features import Features
from autobayes.model.monitor.filling import Filling
from autobayes.model.monitor.gaussians import Gaussians, WithinPerson
from autobayes.model.monitor.ranges import Fault, Measures, Ranges
from autobayes.model.monitor.ring import RING_SIZES
from autobayes.model.monitor.screening import Screening

FORMAT_VERSION = 1
FILE_NAME = "monitor.npz"
FAMILIAR = 0.95
_SHORTEST_SIGNAL = 8
_CHUNK_VALUES = 2**18
_MOST_DEAD_SHARE = 0.25
_PARTS: dict[str, Any] = {
    "ranges": Ranges,
    "features": Features,
    "people": Gaussians,
    "within": WithinPerson,
    "person": Gaussians,
    "filling": Filling,
}


@dataclass(frozen=True)
class Monitor:
    """Watches raw trials, before any alignment.

    ``people`` are the classes of people at large, and ``person`` those of the one whom the model
    was calibrated to. ``dispensable`` masks the channels that the ensemble was seen to do without.
    """

    names: tuple[str, ...]
    ranges: Ranges
    features: Features
    people: Gaussians
    dispensable: np.ndarray
    is_ring: bool = False
    within: WithinPerson | None = None
    person: Gaussians | None = None
    filling: Filling | None = None

    @property
    def classes(self) -> Gaussians:
        """The classes that trials are compared with."""
        return self.person or self.people

    @property
    def can_turn(self) -> bool:
        """Whether to look for a turn. A person's own classes do not fit turned channels by chance,
        so with those the training data need not have shown a ring."""
        return (
            self.filling is not None
            and len(self.names) in RING_SIZES
            and (self.is_ring or self.person is not None)
        )

    def screen(self, x: np.ndarray) -> tuple[Screening, np.ndarray]:
        """Return what is wrong with trials, and those trials with dead channels filled in."""
        signals, typical = as_signals(x), self.ranges.typical
        measures = [Measures.of(signals[rows]) for rows in _chunks(x)]
        faults = np.concatenate([self.ranges.faults(each) for each in measures])
        level = np.concatenate([each.level for each in measures])
        factors = np.divide(level, typical, out=np.ones_like(level), where=typical > 0)
        bad = self.is_bad(faults)
        if (mended := faults.any(axis=1) & ~bad).any():
            x = x.copy()
            for pattern in np.unique(faults[mended], axis=0):
                for rows in _chunks(x, np.flatnonzero((faults == pattern).all(axis=1))):
                    x[rows] = self.filled(x[rows], pattern > 0)
        return Screening(faults, factors, bad), x

    def is_bad(self, faults: np.ndarray) -> np.ndarray:
        """Mask the trials with any fault but a few dead channels that the model can do without."""
        tolerated = (faults == Fault.NONE) | ((faults == Fault.DEAD) & self.dispensable)
        most = max(1, _MOST_DEAD_SHARE * len(self.names))
        return ~tolerated.all(axis=-1) | (np.count_nonzero(faults, axis=-1) > most)

    def filled(self, x: np.ndarray, dead: np.ndarray) -> np.ndarray:
        """Return signals with stand-ins for the channels ``dead``."""
        assert self.filling is not None, "only signals have dispensable channels"
        return self.filling(x, dead, self.features, self.classes)

    def features_of(self, x: np.ndarray) -> np.ndarray:
        """Return the (trials, features) that the classes are Gaussians of."""
        return np.concatenate([self.features(as_signals(x[rows])) for rows in _chunks(x)])

    def is_unfamiliar(self, x: np.ndarray, decided: np.ndarray) -> np.ndarray:
        """Mask the trials that lie further from their ``decided`` class than ordinary ones do."""
        distances = self.classes.distances_to(self.features_of(x), decided)
        return distances > self.classes.limits(FAMILIAR)[decided]

    def usable(self, trials: Trials) -> tuple[np.ndarray, Trials]:
        """Return a mask of the good trials, and those with dead channels filled in.

        It refuses a recording that is mostly bad.
        """
        screening, x = self.screen(trials.x)
        screening.require_mostly_good(self.names)
        return ~screening.bad, replace(trials, x=x).take(~screening.bad)

    def calibrated(self, trials: Trials, y: np.ndarray) -> "Monitor":
        """Return a monitor with one person's own classes. ``y`` is negative where none is known."""
        if self.within is None:
            return self
        features = self.features_of(trials.x)
        return replace(self, person=self.within.of_person(features, y, self.people))

    def save(self, folder: Path) -> None:
        """Write ``monitor.npz``."""
        arrays = {"names": self.names, "dispensable": self.dispensable, "is_ring": self.is_ring}
        for name in _PARTS:
            if part := getattr(self, name):
                arrays |= {f"{name}:{key}": values for key, values in asdict(part).items()}
        write_arrays(folder / FILE_NAME, arrays, FORMAT_VERSION, compress=False)

    @classmethod
    def load(cls, folder: Path) -> "Monitor":
        """Open what ``save`` wrote."""
        arrays = read_arrays(folder / FILE_NAME, FORMAT_VERSION)
        with readable(folder / FILE_NAME):
            stored = {name: with_prefix(arrays, f"{name}:") for name in _PARTS}
            return cls(
                names=tuple(arrays["names"].tolist()),
                dispensable=arrays["dispensable"],
                is_ring=bool(arrays["is_ring"]),
                **{name: _PARTS[name](**part) for name, part in stored.items() if part},
            )


def as_signals(x: np.ndarray) -> np.ndarray:
    """Return (trials, channels, times). In a table or a tiny trial each value is a channel."""
    return x if x.ndim == 3 and x.shape[2] >= _SHORTEST_SIGNAL else x.reshape(len(x), -1, 1)


def _chunks(x: np.ndarray, rows: np.ndarray | None = None) -> list[np.ndarray]:
    return list(chunks(np.arange(len(x)) if rows is None else rows, x[0].size, _CHUNK_VALUES))
