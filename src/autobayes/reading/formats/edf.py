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
from autobayes.reading.text import decode, parsing

SUFFIXES = (".edf", ".bdf")
_ANNOTATIONS = ("EDF Annotations", "BDF Annotations")
# MNE converts these, spelt just so, and takes any other unit for volts.
_CONVERTED = ("uV", "\xb5V", "\x83\xcaV", "mV")
_PREFIXES = {"[uµμ]|micro": 1e-6, "m|milli": 1e-3, "n": 1e-9}
# The size in bytes of a file's own fields, and of each signal's.
_BLOCK = 256
_OPENING = re.compile(r"(?s).{168}(?P<start>.{16}).{9}(?P<kind>.{4}).{55}\s*(?P<count>\d+)")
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

    @property
    def has_gaps(self) -> bool:
        """Whether the file is discontinuous, and says when each of its records begins."""
        return self.opening["kind"] == "DF+D" and self.signals("label") != self.fields["label"]

    def with_gaps(self, recording: Recording) -> Recording:
        """Put each record at its own time, so that every onset keeps its meaning."""
        labels, signal = self.fields["label"], np.asarray(recording.x)
        at = np.isin(labels, _ANNOTATIONS).argmax()
        # BDF starts with this byte, and has three to a sample.
        ends = np.cumsum([0, *map(int, self.fields["samples"])]) * (
            2 + self.opening[0].startswith("\xff")
        )
        with parsing(self.path, "EDF+D", "Export it again."):
            data = np.memmap(self.path, np.uint8, "r", _BLOCK * (1 + len(labels)))
            lists = data[: len(data) // ends[-1] * ends[-1]].reshape(-1, ends[-1])[
                :, ends[at] : ends[at + 1]
            ]
            starts = [float(bytes(each).partition(b"\x14")[0]) for each in lists]
        length = signal.shape[2] // len(starts)
        gaps = np.rint(np.diff(starts) * recording.rate).astype(int) - length
        if (gaps < -1).any():
            raise UserError("the file has records that overlap in time. Export it again.")
        # One sample more or less is rounding.
        rows = np.arange(signal.shape[2]) + np.r_[0, gaps * (gaps > 1)].cumsum().repeat(length)
        limits.RECORDING.check("with its gaps, the file", signal[..., 0].nbytes * rows[-1])
        x = np.full((*signal.shape[:2], rows[-1] + 1), np.nan)
        x[..., rows] = signal
        breaks = tuple(np.flatnonzero(np.diff(np.isnan(x[0, 0]))) + 1)
        note = f"{self.path.name} has gaps in time. No trial spans one."
        return replace(recording, x=x, breaks=breaks).noting(note, when=breaks)


def volts(unit: str) -> float:
    """Return a unit in volts, or 1 if it is not known as one."""
    unit = unit.lower().strip()
    return next((v for k, v in _PREFIXES.items() if re.fullmatch(f"({k}) ?v(ol|olts?)?", unit)), 1)
