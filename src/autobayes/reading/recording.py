"""What every format is read into."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.sensors import Sensor, channel_types
from autobayes.errors import some
from autobayes.reading.channels import find_channels, numbered
from autobayes.reading.text import name_key

EVENTS_OUTSIDE = "events outside their recording"
# MNE's joins and skips, EEGLAB's boundaries, and BrainVision's segments.
_BREAK = re.compile(r"(EDGE|BAD)[ _]boundary|BAD_ACQ_SKIP|boundary|-99(\.0)?|New Segment.*", re.I)


@dataclass(frozen=True)
class Events:
    """The marks in a recording or, once it is cut, its trials.

    Times are seconds from the first sample. ``onset`` is NaN for trials that came ready cut.
    ``flaw`` says why one cannot be used, and is blank where it can. ``columns`` holds what else
    the files say of each event, such as a site or an age.
    """

    name: np.ndarray
    onset: np.ndarray
    duration: np.ndarray
    flaw: np.ndarray
    nuisances: Mapping[str, np.ndarray]
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, names: Any = (), onset: Any = np.nan, duration: Any = 0.0) -> "Events":
        """Build events. One onset or duration stands for all."""
        count = len(names)
        times = (np.full(count, values, dtype=float) for values in (onset, duration))
        name, flaw = np.array(names, dtype=str), np.full(count, "", dtype=object)
        return cls(name, next(times), next(times), flaw, {"subject": np.full(count, "")})

    @classmethod
    def of_runs(cls, labels: np.ndarray, rate: float, breaks: Any = ()) -> "Events":
        """Return an event for each run of samples with one label. A break also ends a run."""
        changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
        first = np.unique([0, *changes, *breaks]).astype(int)
        return cls.of(labels[first], first / rate, np.diff(first, append=len(labels)) / rate)

    def __len__(self) -> int:
        return len(self.name)

    @property
    def usable(self) -> np.ndarray:
        """A mask of those without a flaw."""
        return np.asarray(self.flaw == "")

    def take(self, rows: Any) -> "Events":
        """Return the events that an index array or a mask selects."""
        arrays = (each[rows] for each in (self.name, self.onset, self.duration, self.flaw))
        tables = ({n: v[rows] for n, v in each.items()} for each in (self.nuisances, self.columns))
        return Events(*arrays, *tables)

    def with_columns(self, values: Mapping[str, Any]) -> "Events":
        """Add columns, with one value for all events or with one for each."""
        columns = {name: np.full(len(self), value) for name, value in values.items()}
        return replace(self, columns={**self.columns, **columns})

    def renamed(self, names: Mapping[str, str]) -> "Events":
        """Return the same events under other names."""
        return replace(self, name=np.array([names[name] for name in self.name.tolist()], dtype=str))

    def flagged(self, mask: np.ndarray, flaw: Any) -> "Events":
        """Give a flaw to the masked events that have none yet."""
        return replace(self, flaw=np.where(mask & self.usable, flaw, self.flaw))

    def with_nuisances(self, values: Mapping[str, Any]) -> "Events":
        """Set nuisances, to one value for all events or to one for each."""
        columns = {name: np.full(len(self), value) for name, value in values.items()}
        return replace(self, nuisances={**self.nuisances, **columns})


@dataclass(frozen=True)
class Clock:
    """A time for each sample. ``unit`` is in seconds, where it is known.

    One that may only count something shows breaks, but does not tell the rate.
    """

    name: str
    stamps: np.ndarray
    unit: float | None
    tells_rate: bool = True


@dataclass(frozen=True)
class Recording:
    """One file's numbers, which may hold NaN, and what the file says about them.

    ``x`` is trials × channels × time, with an event per trial, or trials × features. A
    ``continuous`` signal is one long trial. ``tmin`` is the time from a trial's event to its first
    sample, if the file tells it. ``excluded`` maps the channels that are no signals to the reason,
    and ``triggers`` names those that hold event codes. ``bad`` holds the start and end of spoilt
    stretches, and ``breaks`` the times that no filter may span. ``metadata`` names the columns that
    describe an epochs file's trials. ``vectors`` and ``nuisances`` have a value per sample, beside
    the signal. ``per_sample`` says that the events are runs of one of the ``vectors``.

    ``streams`` are further sources of events, by name. ``renamed`` holds the names in ``rename``
    that this file had. Once a recording ``is_timed``, its ``clock`` has given ``times``: the second
    of each sample, give or take ``jitter``. ``order`` holds what ready-cut trials say of their
    place in time. The last ``n_reference_only`` channels go once they have served as the reference,
    and ``peak_to_peak_limit`` is the limit that was applied, in the signal's unit.
    """

    path: Path
    x: np.ndarray
    channels: tuple[str, ...]
    events: Events = field(default_factory=Events.of)
    continuous: bool = False
    sfreq: float | None = None
    sfreq_assumed: bool = False
    tmin: float | None = None
    excluded: Mapping[str, str] = field(default_factory=dict)
    triggers: tuple[str, ...] = ()
    bad: tuple[tuple[float, float], ...] = ()
    breaks: tuple[float, ...] = ()
    label_column: str | None = None
    subject_column: str | None = None
    metadata: tuple[str, ...] = ()
    vectors: Mapping[str, np.ndarray] = field(default_factory=dict)
    nuisances: Mapping[str, np.ndarray] = field(default_factory=dict)
    per_sample: bool = False
    sensors: Mapping[str, Sensor] = field(default_factory=dict)
    renamed: tuple[str, ...] = ()
    streams: Mapping[str, Events] = field(default_factory=dict)
    clock: Clock | None = None
    times: np.ndarray | None = None
    jitter: float = 0.0
    is_timed: bool = False
    order: Mapping[str, np.ndarray] = field(default_factory=dict)
    n_reference_only: int = 0
    peak_to_peak_limit: float | None = None
    preparation: str = ""
    notes: tuple[str, ...] = ()
    dropped: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of_signal(
        cls, path: Path, signal: np.ndarray, channels: Sequence[str], sfreq: float | None = None
    ) -> "Recording":
        """Wrap a continuous signal of channels × time, whose channels may have no names."""
        names = tuple(channels) or numbered(len(signal))
        return cls(path, signal[None], names, continuous=True, sfreq=sfreq)

    @property
    def rate(self) -> float:
        """Samples per unit of time. Without a sampling rate, times count samples."""
        return self.sfreq or 1.0

    @property
    def duration(self) -> float:
        """The length of the signal, or of each trial. A row of features lasts a second."""
        return self.x.shape[2] / self.rate if self.x.ndim == 3 else 1.0

    @property
    def types(self) -> tuple[str, ...]:
        """Each channel's type in MNE's terms."""
        return channel_types(self.channels, self.sensors)

    @property
    def offered(self) -> tuple[str, ...]:
        """The names of the channels and of the other columns."""
        return (*self.channels, *self.vectors, *([self.clock.name] if self.clock else []))

    def pick(self, channels: Sequence[str]) -> "Recording":
        """Return these channels, in this order and spelling."""
        if tuple(channels) == self.channels:
            return self
        picks = find_channels(channels, self.channels, str(self.path))
        x = self.x if picks == list(range(len(self.channels))) else self.x[:, picks]
        return replace(self, x=x, channels=tuple(self.channels[n] for n in picks)).named(channels)

    def named(self, channels: Sequence[str]) -> "Recording":
        """Return the same channels under these names."""
        new = dict(zip(self.channels, channels, strict=True))
        return replace(
            self,
            channels=tuple(channels),
            excluded={new.get(name, name): why for name, why in self.excluded.items()},
            triggers=tuple(new.get(name, name) for name in self.triggers),
            sensors={new[name]: sensor for name, sensor in self.sensors.items() if name in new},
        )

    def noting(self, *notes: str) -> "Recording":
        """Add sentences for the summary."""
        return replace(self, notes=(*self.notes, *notes))

    def annotated(self, events: Events, classes: Collection[str] = ()) -> "Recording":
        """Replace the events. Those that mark a bad stretch or a break are added to these.

        As in MNE, all that starts with "bad" is bad, unless it is among ``classes``.
        """
        wanted, names = set(map(name_key, classes)), events.name.tolist()
        marks = [name for name in set(names) if name_key(name) not in wanted]
        is_break = np.isin(names, [name for name in marks if _BREAK.fullmatch(name)])
        bad = [name for name in marks if name.lower().startswith("bad")]
        # The duration of EEGLAB's boundary is that of what was cut out.
        is_bad, end = np.isin(names, bad), events.onset + events.duration
        kept = events.take(~is_bad & ~is_break)
        unsure = sorted(name for name in bad if name[3:4].islower() and not name[:3].isupper())
        note = f"{some(unsure)} marks a bad stretch. If it is a class, list it in --classes."
        return replace(
            self.noting(*[note] * bool(unsure)),
            events=kept.take(np.argsort(kept.onset, kind="stable")),
            bad=(*self.bad, *zip(events.onset[is_bad], end[is_bad], strict=True)),
            breaks=(*self.breaks, *events.onset[is_break], *end[is_break & is_bad]),
        )

    def section(self, first: int, last: int) -> "Recording":
        """Return these samples of a continuous recording, with times that count from the first."""
        shift = first / self.rate
        return replace(
            self,
            x=self.x[:, :, first:last],
            events=replace(self.events, onset=self.events.onset - shift),
            bad=tuple((start - shift, end - shift) for start, end in self.bad),
            breaks=tuple(time - shift for time in self.breaks),
        )

    def segments(self) -> np.ndarray:
        """Return the first sample of each stretch between breaks, and the end of the last."""
        # EEGLAB puts a boundary halfway between two samples.
        borders = np.floor(np.array(self.breaks) * self.rate + 0.501).clip(0, self.x.shape[2])
        return np.unique([0, *borders, self.x.shape[2]]).astype(int)
