"""XDF, as LabRecorder saves the streams of the Lab Streaming Layer."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from autobayes.errors import UserError, some, unknown
from autobayes.reading.formats.edf import volts
from autobayes.reading.formats.mne_files import EVENTS_OUTSIDE
from autobayes.reading.markers import jumps_of
from autobayes.reading.options import HowToRead
from autobayes.reading.recording import Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, parsing

# pyxdf evens out the time stamps between gaps, and by default those must last a second.
_SHORTEST_GAP = {"jitter_break_threshold_seconds": 0.2, "jitter_break_threshold_samples": 10}


def read_xdf(row: Row, settings: HowToRead) -> Recording:
    """Read the one stream that has a rate, or that ``variable`` names. The others give events."""
    import pyxdf

    with parsing(row.file, "XDF", "Check that the recording was stopped, and the file is whole."):
        streams, _ = pyxdf.load_xdf(row.file, **_SHORTEST_GAP)
    streams = [stream for stream in streams if len(stream["time_stamps"])]
    markers = [
        s for s in streams if not _rate(s) or _field(s["info"], "channel_format") == "string"
    ]
    signals = {_field(s["info"], "name"): s for s in streams if not any(s is m for m in markers)}
    if settings.variable and settings.variable not in signals:
        raise UserError(
            f"{row.file}, for `variable`: {unknown('stream', settings.variable, signals)}"
        )
    if not settings.variable and len(streams) - len(markers) != 1:
        raise UserError(
            f"{row.file} must hold one stream with a sampling rate, but has: "
            f"{some(signals) or 'none'}. Name the signal with --variable."
        )
    stream = signals[settings.variable or next(iter(signals))]
    times, rate, signal = stream["time_stamps"], _rate(stream), stream["time_series"].T
    described = _field(_field(stream["info"], "desc"), "channels") or {}
    channels = (
        described.get("channel", []) if len(described.get("channel", [])) == len(signal) else []
    )
    names = [_field(channel, "label") or str(n) for n, channel in enumerate(channels, start=1)]
    factors = np.array([volts(_field(channel, "unit") or "") for channel in channels] or [1.0])
    recording = Recording.of_signal(row.file, signal * factors[:, None], names, rate)
    jumps = jumps_of(times, rate)
    labels = as_names(sample[0] for each in markers for sample in each["time_series"])
    stamps = np.concatenate([[], *(each["time_stamps"] for each in markers)])
    after = np.searchsorted(times, stamps - 0.5 / rate).clip(max=len(times) - 1)
    # An event in a gap, or before or after the signal, has no sample near it.
    recorded = np.abs(times[after] - stamps) <= 2 / rate
    dropped = Counter({EVENTS_OUTSIDE: int((~recorded).sum())})
    recording = replace(recording, breaks=tuple(jumps / rate), dropped=dropped)
    return recording.annotated(Events.of(labels, after / rate).take(recorded), row.wanted(settings))


def _field(node: Any, name: str) -> Any:
    """pyxdf gives each XML element as a list."""
    return (node.get(name) or [None])[0] if node else None


def _rate(stream: Any) -> float:
    return float(_field(stream["info"], "nominal_srate") or 0)
