"""The monitor that a model carries."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.trials import Trials
from autobayes.model.monitor.features import BandPowers
from autobayes.model.monitor.filling import Filling
from autobayes.model.monitor.gaussians import Gaussians, WithinPerson, to_own_class
from autobayes.model.monitor.ranges import Fault, Ranges
from autobayes.model.monitor.ring import RING_SIZES, shows_turns
from autobayes.model.monitor.sample import Sample
from autobayes.model.monitor.screening import Screening
from autobayes.reading.channels import numbered

FAMILIAR = 0.95
_SHORTEST_SIGNAL = 8
_CHUNK_VALUES = 2**18
_MOST_DEAD_SHARE = 0.25
# Trials that are flat in every channel are dropouts, unless their class has this share of them.
_DROPOUTS = 0.1
_MOST_TO_FILL = 512
# Channels are left out in this many groups, on this many trials. Turns are tried on more.
_GROUPS, _PROBES, _TURNED = 8, 32, 200
# Of the model's lead over chance, what must be left without a channel.
_KEPT = 0.7


@dataclass(frozen=True)
class Monitor:
    """Watches raw trials, before any alignment.

    ``people`` are the classes of people at large, and ``person`` those of the one whom the model
    was calibrated to. ``dispensable`` masks the channels that the ensemble was seen to do without.
    """

    names: tuple[str, ...]
    ranges: Ranges
    features: BandPowers
    people: Gaussians
    dispensable: np.ndarray
    within: WithinPerson | None = None
    is_ring: bool = False
    person: Gaussians | None = None
    filling: Filling | None = None

    @classmethod
    def fit(
        cls,
        trials: Trials,
        rows: np.ndarray,
        is_ring: bool,
        classify: Callable[[Trials], np.ndarray],
    ) -> "Monitor":
        """Learn from ``rows``. ``classify`` gives the posterior of the model to be watched."""
        sample = Sample.draw(trials, rows)
        x = as_signals(np.asarray(trials.x[sample.rows]))
        silent = ~np.ptp(x, axis=2).any(axis=1)
        share = np.bincount(sample.y, silent) / np.bincount(sample.y).clip(min=1)
        if (dropout := silent & (share < _DROPOUTS)[sample.y]).any():
            return cls.fit(trials, sample.rows[~dropout], is_ring, classify)
        names, n_chans = trials.channels or numbered(trials.x.shape[1]), x.shape[1]
        ranges, features = Ranges.fit(x, sample), BandPowers.fit(x)
        values = features(x)
        people = Gaussians.of_people(values, sample)
        monitor = cls(
            tuple(np.repeat(names, n_chans // len(names)).tolist()),
            ranges,
            features,
            people,
            np.zeros(n_chans, dtype=bool),
            WithinPerson.fit(values, sample),
        )
        if x.shape[2] == 1 or not 1 < n_chans <= _MOST_TO_FILL:
            return monitor
        x = x[sample_rows(np.arange(len(x)), _TURNED)]
        if is_ring := is_ring and n_chans in RING_SIZES:
            turned = np.array([people.distances(features.of_each_turn(window)) for window in x])
            is_ring = shows_turns(turned / people.limits(FAMILIAR))
        monitor = replace(monitor, filling=Filling.fit(x, ranges.typical), is_ring=is_ring)
        return replace(monitor, dispensable=monitor._dispensable(x, classify))

    @property
    def classes(self) -> Gaussians:
        """The classes that trials are compared with."""
        return self.person or self.people

    @property
    def can_turn(self) -> bool:
        """Whether to look for a turn. A person's own classes do not fit turned channels by chance,
        so with those the training data need not have shown a ring."""
        return bool(
            self.is_ring or (self.person and self.filling and len(self.names) in RING_SIZES)
        )

    def screen(self, x: np.ndarray) -> tuple[Screening, np.ndarray]:
        """Return what is wrong with trials, and those trials with dead channels filled in."""
        found = (self.ranges.faults(as_signals(x[rows])) for rows in _pieces(x))
        faults, level = map(np.concatenate, zip(*found, strict=True))
        bad = self.is_bad(faults)
        if (mended := faults.any(axis=1) & ~bad).any():
            x = x.copy()
            for pattern in np.unique(faults[mended], axis=0):
                rows = (faults == pattern).all(axis=1)
                x[rows] = self.filled(x[rows], pattern > 0)
        return Screening(faults, np.ma.divide(level, self.ranges.typical).filled(1), bad), x

    def is_bad(self, faults: np.ndarray) -> np.ndarray:
        """Mask the trials with any fault but a few dead channels that the model can do without."""
        tolerated = (faults == Fault.NONE) | ((faults == Fault.DEAD) & self.dispensable)
        most = max(1, _MOST_DEAD_SHARE * len(self.names))
        return ~tolerated.all(axis=-1) | (np.count_nonzero(faults, axis=-1) > most)

    def filled(self, x: np.ndarray, dead: np.ndarray) -> np.ndarray:
        """Return signals with estimates in place of the channels ``dead``."""
        assert self.filling is not None, "only signals have dispensable channels"
        return self.filling(x, dead, self.features, self.classes)

    def is_unfamiliar(self, x: np.ndarray, decided: np.ndarray) -> np.ndarray:
        """Mask the trials that lie further from their ``decided`` class than ordinary ones do."""
        classes, values = self.classes, features_of(x, self.features)
        distances = to_own_class(values, decided, classes.means, classes.whiteners)
        return distances > classes.limits(FAMILIAR)[decided]

    def calibrated(self, x: np.ndarray, y: np.ndarray) -> "Monitor":
        """Return a monitor with one person's own classes. ``y`` is negative where none is known."""
        values = features_of(x, self.features)
        own = self.within.of_person(values, y, self.people) if self.within else None
        return replace(self, person=own)

    def _dispensable(self, x: np.ndarray, classify: Callable[[Trials], np.ndarray]) -> np.ndarray:
        """Mask the channels without which the model keeps most of its lead over chance.

        A decision is scored by what the model makes of the intact trial, since that varies far
        less than right and wrong.
        """
        x, group = x[sample_rows(np.arange(len(x)), _PROBES)], np.arange(x.shape[1]) % _GROUPS
        leads = classify(Trials.from_arrays(x)) - 1 / len(self.people.means)
        kept = []
        for number in np.unique(group):
            decided = classify(Trials.from_arrays(self.filled(x, group == number))).argmax(axis=1)
            kept.append(leads[np.arange(len(x)), decided].sum())
        return np.array(kept)[group] >= _KEPT * leads.max(axis=1).sum()


def as_signals(x: np.ndarray) -> np.ndarray:
    """Return (trials, channels, times). In a table or a tiny trial each value is a channel."""
    return x if x.ndim > 2 and x.shape[2] >= _SHORTEST_SIGNAL else x.reshape(len(x), -1, 1)


def features_of(x: np.ndarray, features: BandPowers) -> np.ndarray:
    """Return the (trials, features) of any number of trials, a piece at a time."""
    return np.concatenate([features(as_signals(x[rows])) for rows in _pieces(x)])


def _pieces(x: np.ndarray) -> list[np.ndarray]:
    return list(chunks(np.arange(len(x)), x[0].size, _CHUNK_VALUES))
