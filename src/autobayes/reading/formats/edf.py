"""What MNE passes over in an EDF or BDF file: some units, the start, and the gaps of EDF+D."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from autobayes.reading.text import decode

SUFFIXES = (".edf", ".bdf")
_ANNOTATIONS = ("EDF Annotations", "BDF Annotations")
# MNE converts these, spelt just so, and takes any other unit for volts.
_CONVERTED = (b"uV", b"\xb5V", b"\x83\xcaV", b"mV")
_PREFIXES = {"u": 1e-6, "µ": 1e-6, "μ": 1e-6, "micro": 1e-6, "m": 1e-3, "milli": 1e-3, "n": 1e-9}
_RECORD_START = re.compile(rb"[+-]\d+\.?\d*")


@dataclass(frozen=True)
class Header:
    """The fields of a file, and of each of its signals, that are needed here."""

    path: Path
    opening: bytes
    labels: list[str]
    units: list[bytes]
    samples: list[int]

    @classmethod
    def read(cls, path: Path) -> "Header":
        """Read the header alone."""
        with path.open("rb") as stream:
            opening = stream.read(256)
            n_signals = int(opening[252:].strip(b"\0 "))
            labels, _, units, *_, samples = (
                [stream.read(width).strip(b"\0 ") for _ in range(n_signals)]
                for width in (16, 80, 8, 8, 8, 8, 8, 80, 8)
            )
        names = [label.decode("latin-1") for label in labels]
        return cls(path, opening, names, units, list(map(int, samples)))

    @property
    def signal_units(self) -> list[bytes]:
        """The unit of each channel that MNE returns."""
        return [
            u for label, u in zip(self.labels, self.units, strict=True) if label not in _ANNOTATIONS
        ]

    @property
    def has_several_rates(self) -> bool:
        """Whether the channels differ in their sampling rate."""
        pairs = zip(self.labels, self.samples, strict=True)
        return len({count for label, count in pairs if label not in _ANNOTATIONS}) > 1

    @property
    def start(self) -> datetime:
        """When the recording began."""
        return datetime.strptime(self.opening[168:184].decode("latin-1"), "%d.%m.%y%H.%M.%S")

    def factors(self, channels: Sequence[str]) -> np.ndarray:
        """Return what is left to multiply each of MNE's channels with, to have volts."""
        units = self.signal_units
        if len(units) != len(channels):
            # The reader's options have left some out, and may have cut a type off the names.
            by_label = dict(zip(self.labels, self.units, strict=True))
            by_label = {label.split(" ", 1)[-1]: u for label, u in by_label.items()} | by_label
            units = [by_label.get(c) or by_label.get(c.rpartition("-")[0], b"") for c in channels]
        return np.array([1.0 if u in _CONVERTED else volts(decode(u)) for u in units])

    def record_starts(self) -> np.ndarray | None:
        """Return the seconds at which the records of a discontinuous file begin."""
        annotations = [at for at, label in enumerate(self.labels) if label in _ANNOTATIONS]
        if self.opening[192:197] not in (b"EDF+D", b"BDF+D") or not annotations:
            return None
        ends = np.cumsum([0, *self.samples]) * (3 if self.opening[:1] == b"\xff" else 2)
        data = np.memmap(self.path, np.uint8, "r", 256 * (1 + len(self.labels)))
        records = data[: len(data) // ends[-1] * ends[-1]].reshape(-1, ends[-1])
        lists = records[:, ends[annotations[0]] : ends[annotations[0] + 1]]
        starts = np.array([float(_RECORD_START.findall(each.tobytes())[0]) for each in lists])
        return starts - starts[0]


def volts(unit: str) -> float:
    """Return a unit in volts, or 1 if it is not known as one."""
    match = re.fullmatch(r"(.*?) ?v(ol|olts?)?", unit.lower().strip())
    return _PREFIXES.get(match[1], 1.0) if match else 1.0
