"""What MNE passes over in an EDF or BDF file: some units, the start, and the gaps of EDF+D."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.errors import UserError
from autobayes.reading import limits
from autobayes.reading.recording import Recording
from autobayes.reading.text import decode

SUFFIXES = (".edf", ".bdf")
_ANNOTATIONS = ("EDF Annotations", "BDF Annotations")
# MNE converts these, spelt just so, and takes any other unit for volts.
_CONVERTED = ("uV", "\xb5V", "\x83\xcaV", "mV")
_PREFIXES = {"[uµμ]|micro": 1e-6, "m|milli": 1e-3, "n": 1e-9}
# The size in bytes of a file's own fields, and of each signal's.
_BLOCK = 256
_OPENING = re.compile(r"(?s).{168}(?P<start>.{16}).{8}(?P<kind>.{5}).{55}\s*(?P<count>\d+)")
_WIDTHS = {"label": 16, "transducer": 80, "unit": 8, "ranges": 32, "filters": 80, "samples": 8}


@dataclass(frozen=True)
class Header:
    """The fields of a file, and of each of its signals, as Latin-1 text."""

    path: Path
    opening: Any
    fields: dict[str, list[str]]

    @classmethod
    def read(cls, path: Path) -> "Header":
        """Read the header alone."""
        with path.open(encoding="latin-1", newline="") as stream:
            opening: Any = _OPENING.match(stream.read(_BLOCK))
            fields = {
                key: [stream.read(width).strip("\0 ") for _ in range(int(opening["count"]))]
                for key, width in _WIDTHS.items()
            }
        return cls(path, opening, fields)

    def signals(self, key: str) -> list[str]:
        """Return a field of each channel that MNE returns."""
        pairs = zip(self.fields["label"], self.fields[key], strict=True)
        return [value for label, value in pairs if label not in _ANNOTATIONS]

    @property
    def slower(self) -> list[str]:
        """The channels whose sampling rate is not the highest."""
        counts = dict(zip(self.signals("label"), map(int, self.signals("samples")), strict=True))
        return [label for label in counts if counts[label] < max(counts.values())]

    @property
    def start(self) -> float:
        """When the recording began, in seconds since 1970."""
        date = datetime.strptime(self.opening["start"], "%d.%m.%y%H.%M.%S")
        return date.replace(tzinfo=UTC).timestamp()

    def factors(self, channels: Sequence[str]) -> np.ndarray:
        """Return what is left to multiply each of MNE's channels with, to have volts."""
        units = self.signals("unit")
        if len(units) != len(channels):
            # The reader's options have left some out, and may have cut a type off the names.
            by_label = dict(zip(self.signals("label"), units, strict=True))
            by_label = {label.split(" ", 1)[-1]: u for label, u in by_label.items()} | by_label
            units = [by_label.get(c) or by_label.get(c.rpartition("-")[0], "") for c in channels]
        return np.array(
            [1 if u in _CONVERTED else volts(decode(u.encode("latin-1"))) for u in units]
        )

    def record_starts(self) -> np.ndarray | None:
        """Return the seconds at which the records of a discontinuous file begin."""
        labels = self.fields["label"]
        at = next((n for n, label in enumerate(labels) if label in _ANNOTATIONS), None)
        if not self.opening["kind"].endswith("DF+D") or at is None:
            return None
        # BDF has three bytes to a sample.
        ends = np.cumsum([0, *map(int, self.fields["samples"])]) * (
            2 + (self.opening[0][0] == "\xff")
        )
        data = np.memmap(self.path, np.uint8, "r", _BLOCK * (1 + len(labels)))
        records = data[: len(data) // ends[-1] * ends[-1]].reshape(-1, ends[-1])
        lists = records[:, ends[at] : ends[at + 1]]
        starts = np.array([float(re.findall(rb"[+-]\d+\.?\d*", bytes(each))[0]) for each in lists])
        return starts - starts[0]


def with_gaps(recording: Recording, starts: np.ndarray) -> Recording:
    """Put each record at its own time, so that every onset keeps its meaning."""
    _, n_chans, n_times = recording.x.shape
    length = n_times // len(starts)
    gaps = np.diff(np.rint(starts * recording.rate).astype(int)) - length
    if (gaps < -1).any():
        raise UserError(f"{recording.path} has records that overlap in time. Export it again.")
    # One sample more or less is rounding.
    shifts = np.r_[0, gaps * (gaps > 1)].cumsum()
    limits.RECORDING.check(
        f"{recording.path}, with its gaps,", 8 * n_chans * (n_times + shifts[-1])
    )
    rows = np.arange(n_times) + shifts.repeat(length)
    x = np.full((1, n_chans, rows[-1] + 1), np.nan)
    x[..., rows] = recording.x
    last = np.flatnonzero(np.diff(rows) > 1)
    breaks = tuple(np.r_[rows[last] + 1, rows[last + 1]] / recording.rate)
    return replace(recording, x=x, breaks=breaks).noting(
        f"{recording.path.name} has gaps in time ({len(last):,}). No trial spans one.", when=breaks
    )


def volts(unit: str) -> float:
    """Return a unit in volts, or 1 if it is not known as one."""
    unit = unit.lower().strip()
    return next((v for k, v in _PREFIXES.items() if re.fullmatch(f"({k}) ?v(ol|olts?)?", unit)), 1)
