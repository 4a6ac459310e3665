"""Tells the channels that are no signals: markers, clocks, counters and a device's status.

A channel is a signal unless its name says otherwise, or there is firm evidence in its values. That
evidence counts for a whole study, and one file in which the channel is plainly a signal undoes it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from autobayes.reading.notation import NEARLY_ALL, SAMPLED
from autobayes.reading.recording import AT_ONCE, Recording
from autobayes.reading.text import plain

MARKER, CLOCK, COUNTER, STATUS = "markers", "clocks", "counters", "the device's status"
TRIGGER, NO_DATA, SIGNAL = "triggers", "no data channels", ""
_NAMES = {
    MARKER: r"(marker|trigger|trig|event|stim|stimulus|sti|ttl|label|class|target)s?"
    r"( ?(channel|code|id|value|index|type|hardware|int))* ?\d*|restimulus|status",
    CLOCK: r"((lsl|unix|original|device|system) ?)?(time ?stamps?|time|clock)"
    r"( ?\d+ ?hz| ?[(\[]\w+[)\]]| (s|sec|ms|us))?|t|seconds",
    COUNTER: r"counter|(sub )?frame"
    r"|(sample|packet|package|frame|row) ?(index|count|counter|num|number|no|id)"
    r"|(epoch|trial|segment|block|run|session|(re)?repetition)( ?(index|num|number|no|id))?"
    r"||#|(t|times?|time ?stamps?|seconds|samples?|index)( ?[(\[]\w+[)\]]|[ /](s|sec|ms|us))?",
    STATUS: r"(raw ?)?(cq|eq|hsi)( .*)?|.* (cq|quality)|(quality|battery).*"
    r"|(event|marker) (date|duration|name|description)|.* battery( .*)?"
    r"|interpolated|headbandon|flags?|notes?|comments?|annotations?|other( \d+)?",
}
_UNITS = {
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msecs?|millis(ec(ond)?s?)?",
    "us": r"[uµμ]s|usecs?|micros(ec(ond)?s?)?",
    "ns": r"ns|nsecs?|nanos(ec(ond)?s?)?",
    "min": r"mins?|minutes?",
    "days": r"days",
}
# Names that a clock may have. A number stands for none.
may_be_time = re.compile(r"(?i)time|clock|elapsed|stamp|^ts?\b|^\d+$").search
# The year 2001, in seconds since 1970.
UNIX_TIME = 1e9
# Packets and jitter even out over this many samples. Fewer show nothing.
SPAN = 32
_MOST_CODES = 64
_FEWEST_TICKS = 8
_SLIGHT = 0.05


def kind_by_name(channel: str) -> str:
    """Return what a channel is by its name, or blank for a signal."""
    name = plain(re.sub(r"[_.:-]", " ", channel)).removeprefix("eeg ")
    return next((kind for kind in _NAMES if re.fullmatch(_NAMES[kind], name)), SIGNAL)


def unit_of(name: str) -> str | None:
    """Return the unit of time that ends a name, as in ``X[s]`` or ``time_ms``, or None."""
    # The s of m/s is no time, and that of t/s is.
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_|(?i:(?<=time)|(?<=^t)) ?/", " ", name).lower()
    return next(
        (unit for unit in _UNITS if re.fullmatch(rf"([^/]*\W)?({_UNITS[unit]})\W*", words)), None
    )


def holds_codes(values: np.ndarray) -> bool:
    """Tell values that seldom change, are few, and rest at zero or are small whole numbers."""
    if not 0 < (abs(np.diff(values)) > 0).mean() <= 1 - NEARLY_ALL:
        return False
    codes = np.unique(abs(values[np.isfinite(values)]))
    at_zero = codes[0] <= _SLIGHT * codes[:2].max()
    small = codes[0] <= 1 and codes[-1] <= SPAN and not (codes % 1).any()
    # A coarse signal swings to both sides of zero.
    swings = min((values > 0).mean(), (values < 0).mean()) > _SLIGHT and len(codes) > 4
    return bool(len(codes) <= _MOST_CODES and (at_zero or small) and not swings)


def with_roles(recording: Recording, decided: Mapping[str, str]) -> Recording:
    """Fill in ``excluded``, and the ``evidence`` of this file's values.

    Roles that were ``decided`` for the study hold whatever the values. Codes alone are not enough
    to leave a channel out, since a switch or a quiet sensor has them too: see ``with_markers``.
    """
    # Reading all of a long recording on disk would defeat its purpose.
    _, n_chans, n_times = recording.x.shape
    length = n_times if isinstance(recording.x, np.ndarray) else min(n_times, AT_ONCE // n_chans)
    x = recording.x[:SAMPLED, :, :length]
    excluded, evidence = {}, {}
    for at, name in enumerate(recording.channels):
        if kind := recording.excluded.get(name) or kind_by_name(name):
            excluded[name] = kind
        elif name in decided:
            excluded[name] = decided[name]
        elif (found := _evidence(name, x[:, at])) is not None:
            evidence[name] = found
    firm = {name: kind for name, kind in evidence.items() if kind != MARKER}
    # If none were left, they are what was recorded.
    if sum(map(bool, (excluded | firm).values())) < n_chans:
        excluded |= firm
    excluded = {name: kind for name, kind in excluded.items() if kind}
    return replace(recording, excluded=excluded, evidence=evidence)


def of_study(recordings: Sequence[Recording]) -> dict[str, str]:
    """Return the role of each channel that any file's values settled. Being a signal wins."""
    found = [
        (n, kind and each.excluded.get(n))
        for each in recordings
        for n, kind in each.evidence.items()
    ]
    return {n: kind for n, kind in found if kind} | {
        n: SIGNAL for n, kind in found if kind == SIGNAL
    }


def _evidence(name: str, values: np.ndarray) -> str | None:
    """Return what a channel of (trials, times) looks like, or None if it is too still to tell."""
    # A signal falls about as often as it rises, and an opening shows that quickly.
    if (np.diff(values[:, :SAMPLED]) < 0).mean() > 2 * (1 - NEARLY_ALL):
        return SIGNAL
    steps = np.diff(values)
    # A contact's impedance is checked now and then. That of the chest is measured all along.
    if "impedance" in name.lower() and (steps == 0).mean() >= NEARLY_ALL:
        return STATUS
    known = values[np.isfinite(values)].astype(float)
    if values.shape[1] <= SPAN or not np.diff(known).any() or (steps == 0).all():
        return None
    if holds_codes(values):
        return MARKER
    rises = np.diff(known)
    is_date = known.min() > UNIX_TIME and (rises < 0).mean() < _SLIGHT
    is_even = (abs(rises - np.median(rises)) < _SLIGHT * np.median(rises)).mean() >= NEARLY_ALL
    # Packets, jitter and a gap take a clock no further from a straight line than its largest step.
    line = np.linspace(known[0], known[-1], len(known))
    is_straight = abs(known - line).max() <= rises.max() < np.ptp(known) / _FEWEST_TICKS
    # A temperature may rise evenly too, but not from zero, in whole numbers, or under such a name.
    is_time = (may_be_time(name) or abs(known[0]) <= rises.max()) and (is_even or is_straight)
    if is_date or is_time or (is_even and not (known % 1).any()):
        return (
            CLOCK if len(values) == 1 and (is_date or is_straight or rises.min() >= 0) else COUNTER
        )
    return SIGNAL
