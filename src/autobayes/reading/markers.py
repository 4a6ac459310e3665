"""Tells the channels that are no signals, by their names and by what they hold."""

import re
from dataclasses import replace

import numpy as np

from autobayes.reading.channels import is_signal
from autobayes.reading.recording import Recording
from autobayes.reading.text import plain

MARKER, CLOCK, COUNTER, QUALITY = "markers", "clocks", "counters", "the device's status"
_NAMES = {
    MARKER: r"(marker|trigger|trig|event|stim|stimulus|sti|ttl|label|class|target)s?"
    r"( ?(channel|code|id|value|index|type|hardware|int))* ?\d*|restimulus|status",
    CLOCK: r"((lsl|unix|original|device|system) ?)?(time ?stamps?|time|clock)"
    r"( ?\d+ ?hz| ?[(\[]\w+[)\]]| (s|sec|ms|us))?|t|seconds",
    COUNTER: r"counter|(sub )?frame"
    r"|(sample|packet|package|frame|row) ?(index|count|counter|num|number|no|id)"
    r"|(epoch|trial|segment|block|run|session|(re)?repetition)( ?(index|num|number|no|id))?",
    QUALITY: r"(raw ?)?(cq|eq|hsi)( .*)?|.* (cq|quality|impedance)|(impedance|quality|battery).*"
    r"|(event|marker) (date|duration|name|description)|.* battery( .*)?"
    r"|interpolated|headbandon|flags?|notes?|comments?|annotations?|other( \d+)?",
}
_FEWEST_SAMPLES = 32
_MOST_CODES = 64
_MOST_SMALL_CODE = 32
_MOST_CHANGES = 0.1
# The share of samples on each side of zero, and the number of sizes.
_SWINGING = (0.05, 4)
_REGULAR = 0.9
_SAMPLES_TRIED = 5000
_VALUES_SAMPLED = 2**22


def kind_by_name(channel: str) -> str:
    """Return what a channel is by its name, or blank for a signal."""
    name = plain(re.sub(r"[_.:-]", " ", channel))
    kinds = (
        kind for kind, pattern in _NAMES.items() if re.fullmatch(f"(eeg )?(?:{pattern})", name)
    )
    return next(kinds, "" if is_signal(channel) else COUNTER)


def kind_by_content(values: np.ndarray) -> str:
    """Return what a channel of (trials, times) is by its values, or blank for a signal."""
    # A long channel that often falls, all along, is a signal. That is quick to see.
    if values.shape[1] > _SAMPLES_TRIED * 10:
        at = np.linspace(1, values.shape[1] - 1, _SAMPLES_TRIED).astype(int)
        if (values[:, at] < values[:, at - 1]).mean() > 2 * _MOST_CHANGES:
            return ""
    steps = np.diff(values.astype(np.float64)).ravel()
    steps = steps[np.isfinite(steps)]
    moving = steps[steps != 0]
    if values.shape[1] < _FEWEST_SAMPLES or not len(moving):
        return ""
    if len(moving) <= _MOST_CHANGES * len(steps):
        # Codes rest at zero, or are small whole numbers. A pulse or a saturation is neither.
        codes = np.unique(np.abs(values[np.isfinite(values)]))
        at_zero = len(codes) > 1 and codes[0] <= 0.05 * codes[1]
        small = codes[0] <= 1 and codes[-1] <= _MOST_SMALL_CODE and not (codes % 1).any()
        # A coarse signal whose rows repeat, as an armband's do, swings to both sides of zero.
        swings = min((values > 0).mean(), (values < 0).mean()) > _SWINGING[0]
        swings = swings and len(codes) > _SWINGING[1]
        if len(codes) <= _MOST_CODES and (at_zero or small) and not swings:
            return MARKER
    rising, usual = (moving > 0).mean(), np.median(moving)
    if len(moving) < _FEWEST_SAMPLES / 2 or rising < _REGULAR:
        return ""
    if len(values) == 1 and (rising == 1 or np.nanmin(values) > 1e8) and _keeps_time(values[0]):
        return CLOCK
    return COUNTER if (np.abs(moving - usual) < 0.05 * usual).mean() >= _REGULAR else ""


def with_non_signals(recording: Recording) -> Recording:
    """Fill in ``excluded`` with the channels that are no signals."""
    n_trials, n_chans, n_times = recording.x.shape
    if isinstance(recording.x, np.ndarray):
        x = recording.x[:: 1 + recording.x.size // _VALUES_SAMPLED] if n_trials > 1 else recording.x
    else:
        x = recording.x[:, :, : min(n_times, _VALUES_SAMPLED // n_chans)]
    by_name = {name: kind_by_name(name) for name in recording.channels}
    kinds = {n: by_name[n] or kind_by_content(x[:, at]) for at, n in enumerate(recording.channels)}
    if all(kinds.values()):
        # Then they are what was recorded, such as switches.
        kinds = by_name
    excluded = {
        name: kind for name, kind in kinds.items() if kind and name not in recording.triggers
    }
    return replace(recording, excluded={**excluded, **recording.excluded})


def _keeps_time(values: np.ndarray) -> bool:
    known = np.flatnonzero(np.isfinite(values))
    return bool(np.corrcoef(known, values[known] - values[known[0]])[0, 1] > 0.98)
