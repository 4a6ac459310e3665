"""What every format is read into."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.sensors import Sensor, channel_types
from autobayes.errors import some
from autobayes.reading.channels import find_channels, numbered
from autobayes.reading.text import NA, name_key

EVENTS_OUTSIDE = "events outside their recording"
# The most values that are worked on in one piece, which bounds the memory.
AT_ONCE = 2**22
# MNE's joins and skips, EEGLAB's boundaries, and BrainVision's segments.
_is_break = re.compile(
    r"(?i)((EDGE|BAD)[ _])?boundary|BAD_ACQ_SKIP|-99(\.0)?|New Segment.*"
).fullmatch
_is_bad = re.compile("(?i)bad").match


def matching(event: str, listed: Collection[str]) -> list[str]:
    """Return the listed names that mean an event. As in MNE, ``left`` also means ``aud/left``."""
    tags = set(map(name_key, event.split("/")))
    found = [name for name in listed if tags.issuperset(map(name_key, name.split("/")))]
    return [event] if event in listed else found


def counted(counts: np.ndarray) -> np.ndarray:
    """Count up from zero to each of ``counts`` in turn: 2, 3 gives 0, 1, 0, 1, 2."""
    return np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)


@dataclass(frozen=True)
class Events:
    """The marks in a recording or, once it is cut, its trials.

    Times are seconds from the first sample. ``onset`` is NaN for trials that came ready cut, whose
    place in time ``order`` may give. ``flaw`` says why one cannot be used, and is blank where it
    can. ``columns`` holds what else the files say of each event, such as a site or an age.
    """

    name: np.ndarray
    onset: np.ndarray
    duration: np.ndarray
    flaw: np.ndarray
    nuisances: Mapping[str, np.ndarray]
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    order: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, names: Any = (), onset: Any = np.nan, duration: Any = 0.0) -> "Events":
        """Build events. One onset or duration stands for all."""
        count = len(names)
        onset, duration = (np.full(count, values, float) for values in (onset, duration))
        flaw = np.full(count, "", object)
        return cls(np.array(names, str), onset, duration, flaw, {"subject": np.full(count, "")})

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
        return self.flaw == ""

    def among(self, listed: Collection[str]) -> np.ndarray:
        """Return a mask of the events that these names mean."""
        return np.isin(self.name, [name for name in set(self.name) if matching(name, listed)])

    def take(self, rows: Any) -> "Events":
        """Return the events that an index array or a mask selects."""
        parts: Any = (
            part[rows] if isinstance(part, np.ndarray) else {n: v[rows] for n, v in part.items()}
            for part in vars(self).values()
        )
        return Events(*parts)

    def renamed(self, names: Mapping[str, str]) -> "Events":
        """Return the same events under other names."""
        return replace(self, name=np.array([names[name] for name in self.name.tolist()], str))

    def flagged(self, mask: np.ndarray, flaw: Any) -> "Events":
        """Give a flaw to the masked events that have none yet."""
        return replace(self, flaw=np.where(mask & self.usable, flaw, self.flaw))

    def with_nuisances(self, values: Mapping[str, Any]) -> "Events":
        """Set nuisances, to one value for all events or to one for each."""
        columns = {name: np.full(len(self), value) for name, value in values.items()}
        return replace(self, nuisances={**self.nuisances, **columns})

    def with_columns(
        self, columns: Mapping[str, Any], label: str | None, nuisances: Mapping[str, str | None]
    ) -> "Events":
        """Take the names and each nuisance from its column, if it has one, and keep the others."""
        rest = {name: np.full(len(self), columns[name]) for name in columns if name != label}
        rest = {n: np.where(v == NA, "", v) if v.dtype.kind == "U" else v for n, v in rest.items()}
        return replace(
            self.with_nuisances({n: rest.get(c or "", "") for n, c in nuisances.items()}),
            name=columns[label] if label else self.name,
            columns={**self.columns, **{n: rest[n] for n in rest if n not in nuisances.values()}},
        )


@dataclass(frozen=True)
class Clock:
    """A time for each sample, in a ``unit`` such as "ms" where that is known.

    One that ``is_local`` was written as dates or times of day. It ``is_shifted`` once a change of
    summer time has been taken out.
    """

    name: str
    stamps: np.ndarray
    unit: str | None
    is_local: bool = False
    is_shifted: bool = False


@dataclass(frozen=True)
class Recording:
    """One file's numbers, which may hold NaN, and what the file says about them.

    Attributes:
        x: Trials × channels × time, or trials × features, with an event per trial. A
            ``continuous`` signal is one long trial.
        sfreq_assumed: The rate is that of ``recorded_sfreq``, and not the file's own.
        tmin: The time from a trial's event to its first sample, if the file tells it.
        excluded: The kind of each channel that is no signal.
        evidence: The kind that a channel's values suggest, where its name suggests none.
        bad_channels: Those that the file marks as bad.
        bad: The start and end of each corrupted stretch.
        breaks: The samples that follow a break, which no filter or trial may span.
        vectors: Columns with a value per sample, beside the signal.
        nuisance_columns: The column that holds each nuisance, the subject first.
        per_sample: The events are runs of a label that every sample has.
        measure: If every sample has a measurement, it labels windows from their starts and length.
        renamed: The names in ``rename`` that this file had.
        streams: Further sources of events, by name.
        times: The seconds from the first sample to each, once a ``clock`` has told them.
        start: The first sample's own time in seconds: on its clock, or since 1970.
        dialect: How a text file is written.
        n_reference_only: The last channels, which go once they have served as the reference.
        peak_to_peak_limit: The limit that was applied, in the signal's unit.
        preparation: What was done to the signal, in words.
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
    evidence: Mapping[str, str] = field(default_factory=dict)
    sensors: Mapping[str, Sensor] = field(default_factory=dict)
    bad_channels: tuple[str, ...] = ()
    bad: tuple[np.ndarray, ...] = ()
    breaks: tuple[Any, ...] = ()
    vectors: Mapping[str, np.ndarray] = field(default_factory=dict)
    label_column: str | None = None
    nuisance_columns: Mapping[str, str | None] = field(default_factory=dict)
    per_sample: bool = False
    measure: Callable[[np.ndarray, float], np.ndarray] | None = None
    renamed: tuple[str, ...] = ()
    streams: Mapping[str, Events] = field(default_factory=dict)
    clock: Clock | None = None
    times: np.ndarray | None = None
    start: float | None = None
    dialect: Mapping[str, object] | None = None
    n_reference_only: int = 0
    peak_to_peak_limit: float | None = None
    preparation: str = ""
    notes: tuple[str, ...] = ()
    dropped: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of_signal(
        cls,
        path: Path,
        signal: np.ndarray,
        channels: Sequence[str],
        sfreq: float | None = None,
        **more: Any,
    ) -> "Recording":
        """Wrap a continuous signal of channels × time, whose channels may have no names."""
        names = tuple(channels) or numbered(len(signal))
        return cls(path, signal[None], names, continuous=True, sfreq=sfreq, **more)

    @classmethod
    def of_trials(
        cls, path: Path, x: Any, channels: Sequence[str] = (), **more: Any
    ) -> "Recording":
        """Wrap trials that came ready cut, as yet without labels."""
        return cls(
            path, x, tuple(channels) or numbered(x.shape[1]), Events.of([""] * len(x)), **more
        )

    @property
    def rate(self) -> float:
        """Samples per unit of time. Without a sampling rate, times count samples."""
        return self.sfreq or 1.0

    @property
    def slack(self) -> float:
        """Half a sample, by which two times may differ and still be the same."""
        return 0.5 / self.rate

    @property
    def is_signal(self) -> bool:
        """Whether trials have an axis of time, as a row of features has not."""
        return self.x.ndim > 2

    @property
    def duration(self) -> float:
        """The length of the signal, or of each trial. A row of features lasts a second."""
        return self.x.shape[2] / self.rate if self.is_signal else 1.0

    @property
    def seconds(self) -> np.ndarray:
        """The time from the first sample to each, by the clock or else by the rate."""
        return np.arange(self.x.shape[2]) / self.rate if self.times is None else self.times

    @property
    def types(self) -> tuple[str, ...]:
        """Each channel's type in MNE's terms."""
        return channel_types(self.channels, self.sensors)

    def of_kind(self, kind: str) -> list[str]:
        """Return the channels that are left out as this kind."""
        return [name for name in self.excluded if self.excluded[name] == kind]

    def pick(self, channels: Sequence[str]) -> "Recording":
        """Return these channels, in this order and spelling."""
        picks = find_channels(channels, self.channels)
        # Neighbours need no copy.
        x = self.x[:, slice(picks[0], picks[-1] + 1) if all(np.diff(picks) == 1) else picks]
        return replace(self, x=x, channels=tuple(self.channels[n] for n in picks)).named(channels)

    def named(self, channels: Sequence[str]) -> "Recording":
        """Return the same channels under these names."""
        new = dict(zip(self.channels, channels, strict=True))
        by_channel: Any = {
            key: {new[name]: value for name, value in getattr(self, key).items() if name in new}
            for key in ("excluded", "evidence", "sensors")
        }
        bad = tuple(new[name] for name in self.bad_channels if name in new)
        return replace(self, channels=tuple(channels), bad_channels=bad, **by_channel)

    def noting(self, *notes: str, when: object = True) -> "Recording":
        """Add sentences for the summary."""
        return replace(self, notes=self.notes + notes) if when else self

    def flagged(self, mask: Any, flaw: Any) -> "Recording":
        """Give a flaw to the masked events that have none yet."""
        return replace(self, events=self.events.flagged(mask, flaw))

    def with_columns(
        self, columns: Mapping[str, Any], label: str | None, nuisances: Mapping[str, str | None]
    ) -> "Recording":
        """Describe ready-cut trials by columns, of which some hold their labels and nuisances."""
        events = self.events.with_columns(columns, label, nuisances)
        return replace(self, events=events, label_column=label, nuisance_columns=nuisances)

    def annotated(self, events: Events, classes: Collection[str] = ()) -> "Recording":
        """Replace the events. Those that mark a bad stretch or a break are added to these.

        As in MNE, all that starts with "bad" is bad, unless it is among ``classes``. Events with no
        time are counted and dropped.
        """
        outside = np.isnan(events.onset)
        events = events.take(events.onset.argsort(kind="stable")[: sum(~outside)])
        marks = sorted(set(events.name[~events.among(classes)].tolist()))
        is_break, is_bad = (
            np.isin(events.name, [*filter(test, marks)]) for test in (_is_break, _is_bad)
        )
        spans = np.c_[events.onset, events.onset + events.duration]
        # The duration of EEGLAB's boundary is that of what was cut out.
        breaks = np.r_[spans[is_break, 0], spans[is_break & is_bad, 1]]
        unsure = [name for name in marks if re.match("[Bb]ad[a-z]", name)]
        return replace(
            self,
            events=events.take(~is_bad & ~is_break),
            bad=(*self.bad, *spans[is_bad]),
            breaks=(*self.breaks, *breaks * self.rate),
            dropped=self.dropped + Counter({EVENTS_OUTSIDE: int(sum(outside))}),
        ).noting(
            f"{some(unsure)} marks a bad stretch. If it is a class, list it in --classes.",
            when=unsure,
        )

    def segments(self) -> np.ndarray:
        """Return the first sample of each stretch between breaks, and the end of the last."""
        # EEGLAB puts a boundary halfway between two samples.
        return np.unique(
            np.add([0, *self.breaks, np.inf], 0.501).clip(0, self.x.shape[2]).astype(int)
        )
