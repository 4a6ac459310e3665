"""Events from the codes of trigger and marker channels, and the choice among several sources."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from autobayes.errors import UserError, some
from autobayes.reading.recording import Events, Recording
from autobayes.reading.roles import MARKER, SIGNAL, TRIGGER, kind_by_name
from autobayes.reading.text import name_key

# Where one of these sums up the trigger lines, MNE reads it alone.
_SUM_CHANNELS = ("STI101", "STI 014")
# Above these, BioSemi's Status holds the amplifier's state.
_TRIGGER_BITS = 0xFFFF
# Two sources that put an event this close, in seconds, agree on it.
_SAME_TIME = 0.02


def marker_sources(recording: Recording, classes: Collection[str]) -> dict[str, Events]:
    """Return the events of each trigger or marker channel that has any."""
    triggers, kinds = recording.of_kind(TRIGGER), {**recording.evidence, **recording.excluded}
    markers = [name for name in kinds if kinds[name] == MARKER]
    channels = [name for name in _SUM_CHANNELS if name in triggers][:1]
    # Without a name to tell, one channel of codes may be the marker, and several need --label.
    channels = (
        channels or [*triggers, *filter(kind_by_name, markers)] or markers[: len(markers) == 1]
    )
    sources = {name: steps_of(recording, name, classes) for name in channels}
    return {name: events for name, events in sources.items() if events}


def with_markers(recording: Recording) -> Recording:
    """Leave out the channels of codes that step with the events, and so would give them away.

    Others are signals, such as a switch or a quiet sensor.
    """
    onsets, roles = np.sort(recording.events.onset) * recording.rate, {}
    reach = _reach(recording) * recording.rate
    for name, kind in recording.evidence.items():
        if kind == MARKER and len(onsets) > 1:
            codes = np.nan_to_num(np.asarray(recording.pick([name]).x)[:, 0])
            at = np.diff(codes).nonzero()[1] + 1
            n_met = np.bincount(at, minlength=1).max()
            if recording.continuous:
                n_met = (onsets.searchsorted(at + reach) > onsets.searchsorted(at - reach)).sum()
            roles[name] = MARKER if n_met > 1 and 2 * n_met >= min(len(at), len(onsets)) else SIGNAL
    markers = {name: kind for name, kind in roles.items() if kind}
    return replace(
        recording,
        evidence={**recording.evidence, **roles},
        excluded={**markers, **recording.excluded},
    )


def steps_of(recording: Recording, channel: str, classes: Collection[str]) -> Events:
    """Return an event wherever a channel steps to a new code, as ``mne.find_events`` does."""
    codes, is_trigger = np.abs(codes_of(recording, channel)), channel in recording.of_kind(TRIGGER)
    wanted_raw = set(map(name_key, classes)) & set(map(str, np.unique(codes[codes > 0xFF])))
    if recording.path.suffix.lower() == ".bdf" and not wanted_raw:
        codes &= _TRIGGER_BITS
        codes &= ~np.bitwise_and.reduce(codes)
    runs = Events.of_runs(codes, recording.rate)
    values, is_brief = runs.name.astype(int), runs.duration < 3 * recording.slack
    # The lines of a port may switch a sample apart, which makes a code on the way to another.
    lasts = np.r_[False, (values != 0) & ~is_brief, False]
    stays = ~is_brief | (values == 0) | ~(lasts[2:] | (lasts[:-2] & (values < np.roll(values, 1))))
    values, is_event, held = values[stays], [], [0]
    # A channel that never returns to zero holds each code until the next, higher or lower.
    rests = 0 in values[1:-1] or (values[0] == values[-1] == 0 and len(values) < 6)
    for value in values.tolist():
        falls_back = rests and value < held[-1] and (is_trigger or value in held)
        is_event.append(value not in (0, held[-1]) and not falls_back)
        held = [*held, value] if value and rests else [value]
    # A trigger that is high from the start was set before it. A column's first code is its own.
    runs = runs.take(stays).take(is_event)
    return runs.take(runs.onset > 0) if is_trigger else runs


def codes_of(recording: Recording, channel: str) -> Any:
    """Return whole numbers. A file may have called them microvolts, which were then converted."""
    values = np.nan_to_num(np.asarray(recording.pick([channel]).x)[0, 0])
    largest = abs(values).max()
    return np.rint(values * (1e6 if 0 < largest < 0.1 else 1)).astype(np.int64)


def one_source(
    recording: Recording, sources: Mapping[str, Events], classes: Collection[str]
) -> tuple[list[str], Events]:
    """Return the source that has the ``classes``, and its events. Ask where several disagree.

    Sources are joined only if ``classes`` lists events of each, and no two have the same.
    """
    sources = {name: each for name, each in sources.items() if not _counts_up(each)} or sources
    relevant: dict[str, Events] = {}
    for name, events in sources.items():
        listed = events.take(events.among(classes)) if classes else events
        if listed and not any(
            _agree(listed, each, _reach(recording)) for each in relevant.values()
        ):
            relevant[name] = listed
    names = [set(map(name_key, events.name)) for events in relevant.values()]
    if any(one & other or not classes for one, other in combinations(names, 2)):
        offers = (
            f"{n} ({len(e):,} events: {some(np.unique(e.name))})" for n, e in relevant.items()
        )
        raise UserError(
            f"the events could be those of {' or '.join(offers)}, and they "
            "disagree. Name one with --label when fitting, or list the events in a table under "
            "the sheet's column `events`."
        )
    chosen = list(relevant or sources)
    return chosen, joined(sources[name] for name in chosen)


def joined(parts: Iterable[Events]) -> Events:
    """Return the events of all the parts."""
    columns = zip(*((part.name, part.onset, part.duration) for part in parts), strict=True)
    return Events.of(*map(np.concatenate, columns))


def _reach(recording: Recording) -> float:
    return max(_SAME_TIME, 2 / recording.rate)


def _counts_up(events: Events) -> bool:
    """Tell a source that only numbers the events."""
    is_numbers = len(events) >= 4 and np.char.isdecimal(events.name).all()
    return bool(is_numbers and (np.diff(events.name.astype(float)) == 1).all())


def _agree(one: Events, other: Events, reach: float) -> bool:
    same_names = [*map(name_key, one.name)] == [*map(name_key, other.name)]
    return same_names and np.allclose(one.onset, other.onset, 0, reach, equal_nan=True)
