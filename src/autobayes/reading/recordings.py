"""Opens the files that MNE reads, and turns its failures into messages."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np

from autobayes.errors import UserError

_OMITTED = re.compile(r"Omitted (\d+) annotation")
# MNE converts uV, µV and mV, spelt just so, and takes any other unit for volts.
_UNITS_LEFT = {"uv": 1e-6, "UV": 1e-6, "Uv": 1e-6, "mv": 1e-3, "nV": 1e-9, "nv": 1e-9}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Opened:
    """A loaded recording, and the number of its annotations that lay outside it."""

    raw: mne.io.BaseRaw
    events_outside: int


def open_raw(path: Path) -> Opened:
    """Load a continuous recording."""
    is_edf = path.suffix.lower() in (".edf", ".bdf")
    with _read_by_mne(path) as caught:
        try:
            raw = mne.io.read_raw(path, preload=True, verbose="warning")
        except Exception as error:
            if not (is_edf and isinstance(error.__cause__, UnicodeDecodeError)):
                raise
            raw = mne.io.read_raw(path, preload=True, encoding="latin1", verbose="warning")
    if is_edf:
        _convert_units(raw, path)
    omitted = (_OMITTED.match(str(warning.message)) for warning in caught)
    return Opened(raw, sum(int(match[1]) for match in omitted if match))


def is_epochs_file(path: Path) -> bool:
    """Tell MNE's epochs files by the name that MNE asks for."""
    return bool(re.search(r"[-_]epo\.fif(\.gz)?$", path.name, re.IGNORECASE))


def open_epochs(path: Path) -> mne.BaseEpochs:
    """Load trials that MNE has cut."""
    with _read_by_mne(path):
        return mne.read_epochs(path, preload=True, verbose="warning")


def own_events(raw: mne.io.BaseRaw, path: Path) -> tuple[np.ndarray, list[str]]:
    """Return the onsets and names of a recording's annotations or, without any, its triggers."""
    marks = raw.annotations
    kept = [n for n, name in enumerate(marks.description) if not _is_bookkeeping(name)]
    if kept or "stim" not in raw.get_channel_types():
        return marks.onset[kept] - raw.first_time, [str(marks.description[n]).strip() for n in kept]
    with _read_by_mne(path):
        events = mne.find_events(raw, shortest_event=1, consecutive=True, verbose="warning")
    return (events[:, 0] - raw.first_samp) / raw.info["sfreq"], list(map(str, events[:, 2]))


def bad_spans(raw: mne.io.BaseRaw) -> list[tuple[float, float]]:
    """Return the start and end of each stretch that is annotated as bad."""
    starts = raw.annotations.onset - raw.first_time
    marks = zip(starts, raw.annotations.duration, raw.annotations.description, strict=True)
    return [(start, start + length) for start, length, name in marks if _is_bad(name)]


def _is_bad(name: str) -> bool:
    return bool(re.match(r"bad($|[\W_])", name, re.IGNORECASE))


def _is_bookkeeping(name: str) -> bool:
    return _is_bad(name) or name.startswith(("EDGE", "New Segment")) or name == "boundary"


@contextmanager
def _read_by_mne(path: Path) -> Iterator[list[warnings.WarningMessage]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            yield caught
        except MemoryError:
            raise
        except Exception as error:  # MNE's many readers share no narrower class.
            cause = " ".join(str(error).split())[:300] or type(error).__name__
            raise UserError(
                f"MNE cannot read {path} ({cause}). Check that it is whole, and that its suffix "
                "names its format."
            ) from error
    for warning in caught:
        logger.warning("%s: %s", path, warning.message)


def _convert_units(raw: mne.io.BaseRaw, path: Path) -> None:
    with path.open("rb") as stream:
        n_signals = int(stream.read(256)[252:].strip(b"\0 "))
        labels = [stream.read(16).decode("latin-1").strip() for _ in range(n_signals)]
        stream.read(80 * n_signals)
        units = [stream.read(8).decode("latin-1").strip() for _ in range(n_signals)]
    signals = zip(labels, units, strict=True)
    units = [unit for label, unit in signals if label not in ("EDF Annotations", "BDF Annotations")]
    for channel, unit in enumerate(units):
        if unit in _UNITS_LEFT:
            raw[channel] = raw.get_data([channel]) * _UNITS_LEFT[unit]
