"""XDF, as LabRecorder saves the streams of the Lab Streaming Layer."""

from dataclasses import replace
from typing import Any

import numpy as np

from autobayes.data.sensors import Sensor
from autobayes.errors import UserError, some
from autobayes.reading.clocks import interpolated, timed
from autobayes.reading.formats.edf import volts
from autobayes.reading.notation import NEARLY_ALL
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Clock, Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, numbered_apart, parsing

_MARKER_TYPES = ("marker", "markers", "event", "events", "trigger", "triggers", "stim")
_TYPES = ("eeg", "eog", "ecg", "emg")
# pyxdf evens out the time stamps between gaps, and by default those must last a second.
_SHORTEST_GAP = {"jitter_break_threshold_seconds": 0.2, "jitter_break_threshold_samples": 10}


def read_xdf(row: Row, options: InputOptions) -> Recording:
    """Read the one stream that has a rate, or that ``variable`` names. The others give events."""
    import pyxdf

    with parsing(row.file, "XDF", "Check that the recording was stopped, and the file is whole."):
        found, _ = pyxdf.load_xdf(row.file, **_SHORTEST_GAP)
    # Names need not be unique, and the streams' order changes from file to file.
    found = [stream for stream in found if len(stream["time_stamps"])]
    found.sort(key=lambda stream: _info(stream, "type") + _info(stream, "source_id"))
    names = numbered_apart([_info(stream, "name") or "markers" for stream in found])
    streams = dict(zip(names, found, strict=True))
    numeric = [
        name
        for name, stream in streams.items()
        if _info(stream, "channel_format") != "string"
        if _info(stream, "type").lower() not in _MARKER_TYPES
    ]
    # A sensor may state no rate, as markers do. Its time stamps then give one.
    signals = [
        name for name in numeric if _rate(streams[name]) or name == options.variable
    ] or numeric
    chosen = [name for name in signals if options.variable in (None, name)]
    if len(chosen) != 1:
        raise UserError(
            f"the file must hold one stream with a sampling rate, or one that --variable names. "
            f"It has: {some(signals) or 'none'}."
        )
    recording = timed(_signal(row, streams[chosen[0]]), options)
    if not (recording.sfreq and recording.clock):
        raise UserError("the file does not tell its sampling rate. Set `recorded_sfreq`.")
    times, sources = recording.clock.stamps, {}
    for title, marker in ((name, each) for name, each in streams.items() if name not in signals):
        # An event in a gap, or before or after the signal, has no sample.
        onsets = (
            interpolated(marker["time_stamps"], times, np.arange(len(times))).round()
            / recording.rate
        )
        for n, label in enumerate(labels := _described(marker, "label")):
            codes = as_names(sample[n] for sample in marker["time_series"])
            steps = np.r_[True, codes[1:] != codes[:-1]]
            # A stream that is sampled steadily holds its code, or zero, between events.
            is_held = _rate(marker) and sum(~steps) > NEARLY_ALL * max(len(codes), 100)
            name = label if label and label not in sources else f"{title} {n + 1}"
            events = Events.of(codes, onsets)
            sources[name if labels[1:] else title] = (
                events.take(steps & (codes != "0")) if is_held else events
            )
    return replace(recording, streams=sources)


def _signal(row: Row, stream: Any) -> Recording:
    names = [name or str(n) for n, name in enumerate(_described(stream, "label"), start=1)]
    kinds = dict(zip(names, map(str.lower, _described(stream, "type")), strict=True))
    return Recording.of_signal(
        row.file,
        (stream["time_series"] * np.array([*map(volts, _described(stream, "unit"))])).T,
        names,
        _rate(stream) or None,
        sensors={name: Sensor(kind) for name, kind in kinds.items() if kind in _TYPES},
        clock=Clock("time stamps", stream["time_stamps"], "s"),
    )


def _described(stream: Any, key: str) -> list[str]:
    """Return what the header says of each channel, which is blank where it says nothing."""
    channels = (_field(_info(stream, "desc"), "channels") or {}).get("channel", [])
    count = len(stream["time_series"][0])
    return (
        [_field(channel, key) for channel in channels] if len(channels) == count else [""] * count
    )


def _field(node: Any, name: str) -> Any:
    """pyxdf gives each XML element as a list."""
    return (node and node.get(name) and node[name][0]) or ""


def _info(stream: Any, name: str) -> Any:
    return _field(stream["info"], name)


def _rate(stream: Any) -> float:
    return float(_info(stream, "nominal_srate") or 0)
