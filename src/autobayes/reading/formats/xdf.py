"""XDF, as LabRecorder saves the streams of the Lab Streaming Layer."""

from dataclasses import replace
from typing import Any

import numpy as np

from autobayes.data.sensors import Sensor
from autobayes.errors import UserError, some, unknown
from autobayes.reading.clocks import timed
from autobayes.reading.formats.edf import volts
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Clock, Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, parsing

_MARKER_TYPES = ("marker", "markers", "event", "events", "trigger", "triggers", "stim")
_TYPES = ("eeg", "eog", "ecg", "emg")
# pyxdf evens out the time stamps between gaps, and by default those must last a second.
_SHORTEST_GAP = {"jitter_break_threshold_seconds": 0.2, "jitter_break_threshold_samples": 10}


def read_xdf(row: Row, options: InputOptions) -> Recording:
    """Read the one stream that has a rate, or that ``variable`` names. The others give events."""
    import pyxdf

    with parsing(row.file, "XDF", "Check that the recording was stopped, and the file is whole."):
        streams, _ = pyxdf.load_xdf(row.file, **_SHORTEST_GAP)
    streams = [stream for stream in streams if len(stream["time_stamps"])]
    numeric = [
        stream
        for stream in streams
        if _field(stream["info"], "channel_format") != "string"
        if (_field(stream["info"], "type") or "").lower() not in _MARKER_TYPES
    ]
    # A sensor may state no rate, as markers do. Its time stamps then give one.
    sampled = [s for s in numeric if _rate(s) or _name(s) == options.variable] or numeric
    markers = [s for s in streams if not any(s is other for other in sampled)]
    signals = {_name(stream): stream for stream in sampled}
    if options.variable and options.variable not in signals:
        raise UserError(
            f"{row.file}, for `variable`: {unknown('stream', options.variable, signals)}"
        )
    if not options.variable and len(sampled) != 1:
        raise UserError(
            f"{row.file} must hold one stream with a sampling rate, but has: "
            f"{some(signals) or 'none'}. Name the signal with --variable."
        )
    stream = signals[options.variable or next(iter(signals))]
    times, signal, channels = stream["time_stamps"], stream["time_series"].T, _channels(stream)
    names = [_field(channel, "label") or str(n) for n, channel in enumerate(channels, start=1)]
    factors = np.array([volts(_field(channel, "unit") or "") for channel in channels])
    kinds = ((_field(channel, "type") or "").lower() for channel in channels)
    recording = replace(
        Recording.of_signal(row.file, signal * factors[:, None], names, _rate(stream) or None),
        sensors={n: Sensor(kind) for n, kind in zip(names, kinds, strict=True) if kind in _TYPES},
        clock=Clock("time stamps", times, 1.0),
    )
    recording = timed(recording, options)
    sources: dict[str, Events] = {}
    if recording.sfreq is None:
        raise UserError(f"{row.file} does not tell its sampling rate. Set `recorded_sfreq`.")
    for marker in markers:
        onsets = _onsets(marker["time_stamps"], times, recording.rate)
        title, channels = _name(marker) or "markers", _channels(marker)
        for n, channel in enumerate(channels):
            name = _field(channel, "label") or f"{title} {n + 1}" if len(channels) > 1 else title
            name = f"{name} ({len(sources) + 1})" if name in sources else name
            labels = as_names(sample[n] for sample in marker["time_series"])
            # A stream that is sampled steadily holds its code, or zero, between events.
            is_held = _rate(marker) and (labels[1:] == labels[:-1]).sum() > 0.9 * max(
                len(labels), 100
            )
            steps = (labels != "0") & np.r_[True, labels[1:] != labels[:-1]]
            sources[name] = Events.of(labels, onsets).take(steps if is_held else slice(None))
    return replace(recording, streams=sources)


def _onsets(stamps: np.ndarray, times: np.ndarray, rate: float) -> np.ndarray:
    """Return the time of each event's sample, or NaN in a gap, or before or after the signal."""
    after = np.searchsorted(times, stamps - 0.5 / rate).clip(max=len(times) - 1)
    return np.where(np.abs(times[after] - stamps) <= 2 / rate, after / rate, np.nan)


def _channels(stream: Any) -> list[Any]:
    """Return a description of each channel, which is None where the header has none."""
    described = (_field(_field(stream["info"], "desc"), "channels") or {}).get("channel", [])
    count = len(stream["time_series"][0])
    return list(described) if len(described) == count else [None] * count


def _field(node: Any, name: str) -> Any:
    """pyxdf gives each XML element as a list."""
    return (node.get(name) or [None])[0] if node else None


def _name(stream: Any) -> str:
    return _field(stream["info"], "name") or ""


def _rate(stream: Any) -> float:
    return float(_field(stream["info"], "nominal_srate") or 0)
