"""The container that carries every data set, and its stored form."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from autobayes.config.base import Kind
from autobayes.data.sensors import UNKNOWN_TYPE, Sensor, channel_types, standard_places
from autobayes.errors import UserError, some, unknown
from autobayes.files import read_arrays, read_json, readable, write_arrays, write_json, write_npy
from autobayes.store import FORMAT_VERSION

if TYPE_CHECKING:
    from autobayes.data.target import Measurement

MISSING = ""
# The verdict repeats the notes that start so.
WARNING = "Warning: "
_RANK = {"table": 2, "signal": 3, "image": 3}
_PER_TRIAL = ("y", "recording", "start", "end", "reserved")


@dataclass(frozen=True)
class Provenance:
    """What a reader of the results must be told about the data.

    ``scope`` is a few words that stand beside the data set's name in every table, such as
    "simulated" or "subset: 16 of 106 subjects". It is empty for a whole real data set. ``notes``
    are sentences that go under the tables. ``dropped`` counts what was left out, by reason, and
    ``left_out`` names the channels that are no signals. ``preparation`` tells a methods paragraph
    how signals were filtered and cleaned, and ``rejected`` counts, by class, the trials that were
    over the limit on their amplitude.
    """

    scope: str = ""
    notes: tuple[str, ...] = ()
    dropped: Mapping[str, int] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()
    preparation: str = ""
    rejected: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Trials:
    """Labelled trials from several people.

    ``x`` is float32: (trials, features) for a table, (trials, channels, times) for a signal and
    (trials, height, width) for an image. ``y`` indexes ``classes``. Each nuisance, ``subject``
    first, holds a string per trial, or ``MISSING``. ``start`` and ``end`` are seconds into
    ``recording``. ``reserved`` marks a test set that the publisher chose. ``sensors`` holds what
    the files said of each channel, by its name. ``views`` keeps those of ``x`` that are at hand,
    and ``replace`` forgets them.

    Where files tell no times, ``start`` just counts the rows. So ``onset`` has each trial's real
    time in its recording, and is None or NaN where that is not known. A break counts as a day.

    If the label is a measurement, ``values`` holds it. The classes are then its low, middle and
    high range or, as learners get them, the bins of the target that they were ``binned_by``.
    """

    kind: Kind
    x: np.ndarray
    y: np.ndarray
    classes: tuple[str, ...]
    nuisances: Mapping[str, np.ndarray]
    recording: np.ndarray
    start: np.ndarray
    end: np.ndarray
    reserved: np.ndarray
    channels: tuple[str, ...] = ()
    sfreq: float | None = None
    provenance: Provenance = field(default_factory=Provenance)
    sensors: Mapping[str, Sensor] = field(default_factory=dict)
    values: np.ndarray | None = None
    binned_by: "Measurement | None" = None
    onset: np.ndarray | None = None
    views: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.x.dtype != np.float32 or self.x.ndim != _RANK[self.kind]:
            raise ValueError(f"x of a {self.kind} is float32 with {_RANK[self.kind]} axes")
        if next(iter(self.nuisances), None) != "subject":
            raise ValueError("the first nuisance is 'subject'")
        columns = [*self.columns.values(), *self.nuisances.values()]
        if any(column.shape != (len(self.x),) for column in columns):
            raise ValueError("every column has one value per trial")

    @classmethod
    def from_arrays(
        cls,
        x: np.ndarray,
        y: np.ndarray | None = None,
        classes: tuple[str, ...] = ("",),
        subject: np.ndarray | None = None,
        sfreq: float | None = None,
    ) -> "Trials":
        """Wrap a table or signals that come with no times or names."""
        moments = np.arange(len(x), dtype=np.float64)
        return cls(
            kind="table" if x.ndim == 2 else "signal",
            x=x,
            y=np.zeros(len(x), dtype=np.int64) if y is None else y,
            classes=classes,
            nuisances={"subject": np.full(len(x), MISSING) if subject is None else subject},
            recording=np.full(len(x), ""),
            start=moments,
            end=moments,
            reserved=np.zeros(len(x), dtype=bool),
            sfreq=sfreq,
        )

    def __len__(self) -> int:
        return len(self.y)

    @property
    def subject(self) -> np.ndarray:
        """Each trial's subject."""
        return self.nuisances["subject"]

    @property
    def labels(self) -> np.ndarray:
        """What is to be predicted of each trial: its value, or else the number of its class."""
        return self.y if self.values is None else self.values

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """The fields that have a number or a name for each trial, but for the nuisances."""
        named = {name: getattr(self, name) for name in (*_PER_TRIAL, "values", "onset")}
        return {name: column for name, column in named.items() if column is not None}

    def unranged(self) -> "Trials":
        """Return a measurement's trials as one class, so that no label steers a split."""
        return self if self.values is None else replace(self, y=0 * self.y, classes=("any",))

    @property
    def channel_types(self) -> tuple[str, ...]:
        """Each channel's type in MNE's terms, as its file gave it or else as its name implies."""
        if self.kind != "signal":
            return (UNKNOWN_TYPE,) * len(self.channels)
        return channel_types(self.channels, self.sensors)

    def channel_places(self) -> np.ndarray:
        """Return (channels, 3) metres in MNE's head frame, with NaN where a place is not known.

        If the files gave no places, electrodes get the standard ones, which imports MNE.
        """
        places = [self.sensors.get(name, Sensor()).place for name in self.channels]
        if self.kind == "signal" and not any(places):
            places = standard_places(self.channels)
        return np.array([place or (np.nan,) * 3 for place in places]).reshape(-1, 3)

    def take(self, rows: np.ndarray) -> "Trials":
        """Return the trials that an index array or a mask selects."""
        taken = replace(
            self,
            x=self.x[rows],
            nuisances={name: values[rows] for name, values in self.nuisances.items()},
            **{name: column[rows] for name, column in self.columns.items()},
        )
        return taken.with_views({name: view[rows] for name, view in self.views.items()})

    def with_views(self, views: Mapping[str, np.ndarray]) -> "Trials":
        """Keep these views of ``x``, and return the same object."""
        self.views.update(views)
        return self

    def with_nuisances(self, names: Sequence[str]) -> "Trials":
        """Return the same trials with just these nuisances, in this order."""
        for name in names:
            if name not in self.nuisances:
                raise UserError(
                    f"Config key 'nuisances': {unknown('nuisance', name, self.nuisances)}"
                )
        nuisances = {name: self.nuisances[name] for name in names}
        return replace(self, nuisances=nuisances).with_views(self.views)

    def with_provenance(self, **changes: Any) -> "Trials":
        """Return the same trials with some fields of ``provenance`` replaced."""
        return replace(self, provenance=replace(self.provenance, **changes))

    def save(self, folder: Path) -> None:
        """Write ``x.npy``, ``index.npz`` and, last, ``trials.json``."""
        write_npy(folder / "x.npy", self.x.shape, [self.x])
        self.save_index(folder)

    def save_index(self, folder: Path) -> None:
        """Write all but ``x.npy``."""
        index = self.columns
        index["nuisances"] = np.stack(list(self.nuisances.values())).astype(str)
        write_arrays(folder / "index.npz", index, FORMAT_VERSION)
        description = {
            "kind": self.kind,
            "classes": self.classes,
            "nuisances": list(self.nuisances),
            "channels": self.channels,
            "sfreq": self.sfreq,
            "provenance": asdict(self.provenance),
            "sensors": {name: asdict(sensor) for name, sensor in self.sensors.items()},
        }
        write_json(folder / "trials.json", description, FORMAT_VERSION)

    @classmethod
    def load(cls, folder: Path) -> "Trials":
        """Open stored trials. ``x`` is memory-mapped and read-only."""
        about = read_json(folder / "trials.json", FORMAT_VERSION)
        index = read_arrays(folder / "index.npz", FORMAT_VERSION)
        with readable(folder / "x.npy"):
            x = np.load(folder / "x.npy", mmap_mode="r", allow_pickle=False)
        provenance: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in about["provenance"].items()
        }
        return cls(
            kind=about["kind"],
            x=x,
            classes=tuple(about["classes"]),
            nuisances=dict(zip(about["nuisances"], index["nuisances"], strict=True)),
            channels=tuple(about["channels"]),
            sfreq=about["sfreq"],
            provenance=Provenance(**provenance),
            sensors={
                name: Sensor(sensor["type"], sensor["place"] and tuple(sensor["place"]))
                for name, sensor in about.get("sensors", {}).items()
            },
            values=index.get("values"),
            binned_by=None,
            onset=index.get("onset"),
            **{name: index[name] for name in _PER_TRIAL},
        )


def levels_of(values: np.ndarray) -> tuple[str, ...]:
    """Return the sorted distinct values of a nuisance, without ``MISSING``."""
    return tuple(str(level) for level in np.unique(values) if level != MISSING)


def encode(values: np.ndarray, levels: Sequence[str]) -> np.ndarray:
    """Return each value's index in ``levels``, or -1 where it is missing or not among them."""
    position = {level: index for index, level in enumerate(levels)}
    return np.fromiter(map(position.get, values.tolist(), repeat(-1)), np.int64, len(values))


def concatenate(parts: Sequence[Trials], into: Path | None = None) -> Trials:
    """Join trials in order. Classes are matched by name, and empty parts add just their counts.

    With ``into``, ``x`` is written straight to that ``.npy`` file, and never held in memory.
    """
    filled = [part for part in parts if len(part)] or [parts[0]]
    first = filled[0]
    for part in filled[1:]:
        _check_alike(first, part)
    classes = tuple(dict.fromkeys(name for part in filled for name in part.classes))
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in filled]) for name in first.columns
    }
    columns["y"] = np.concatenate([encode(np.array(p.classes), classes)[p.y] for p in filled])
    dropped: Counter[str] = Counter()
    rejected: Counter[str] = Counter()
    for part in parts:
        dropped.update(part.provenance.dropped)
        rejected.update(part.provenance.rejected)
    notes = dict.fromkeys(note for part in parts for note in part.provenance.notes)
    left_out = dict.fromkeys(name for part in parts for name in part.provenance.left_out)
    return replace(
        first,
        x=_stacked([part.x for part in filled], into),
        classes=classes,
        nuisances={
            name: np.concatenate([part.nuisances[name] for part in filled])
            for name in first.nuisances
        },
        sensors={name: s for part in reversed(filled) for name, s in part.sensors.items()},
        provenance=replace(
            first.provenance,
            notes=tuple(notes),
            dropped=dict(dropped),
            left_out=tuple(left_out),
            rejected=dict(rejected),
        ),
        **columns,
    )


def _stacked(arrays: Sequence[np.ndarray], into: Path | None) -> np.ndarray:
    if into is None:
        return np.concatenate(arrays)
    write_npy(into, (sum(map(len, arrays)), *arrays[0].shape[1:]), arrays)
    return np.load(into, mmap_mode="r")


def _check_alike(first: Trials, other: Trials) -> None:
    pair = f"Recordings {first.recording[0]} and {other.recording[0]}"
    if first.channels != other.channels:
        differing = some(sorted(set(first.channels) ^ set(other.channels))) or "their order"
        raise UserError(
            f"{pair} differ in their channels: {differing}. List those to use under "
            "`channels` (--channels)."
        )
    if first.sfreq != other.sfreq:
        raise UserError(
            f"{pair} are sampled at {first.sfreq} and {other.sfreq} Hz. Set `sfreq` to resample."
        )
    if first.x.shape[1:] != other.x.shape[1:]:
        raise UserError(
            f"{pair} give trials of shape {first.x.shape[1:]} and {other.x.shape[1:]}. "
            "Set a `window` that both cover."
        )
