"""A file's own time stamps: they set its sampling rate, check a stated one, and show its breaks."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from autobayes.data.trials import WARNING
from autobayes.errors import UserError, some
from autobayes.reading.markers import CLOCK, kind_by_name
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import EVENTS_OUTSIDE, Clock, Events, Recording
from autobayes.reading.text import plain

# A stated rate holds where the clock is within this share of it.
TOLERANCE = 0.02
_SCALES = (1.0, 1e-3, 1e-6, 1e-9)
_UNITS = {
    r"s|secs?|seconds?": 1.0,
    r"ms|msecs?|millis(ec(ond)?s?)?": 1e-3,
    r"[uµμ]s|usecs?|micros(ec(ond)?s?)?": 1e-6,
    r"ns|nsecs?|nanos(ec(ond)?s?)?": 1e-9,
    r"mins?|minutes?": 60.0,
}
_TIME_WORD = re.compile(r"time|clock|elapsed|stamp|^ts?\b")
# From 2001 to 2096, in seconds since 1970.
UNIX_TIMES = (1e9, 4e9)
# A clock that jumps by this many of its usual steps, and by this many seconds, marks a break.
_JUMP = (10, 0.1)
_STEPS_AVERAGED = 32
_REGULAR = 0.9
_REFITS = 4
_FEWEST_STAMPS = 8
_OTHER_RATE = 1.2
_LARGEST_ERROR = 0.05
# A clock in no known unit that is further than this from the stated rate counts a device's ticks.
_FURTHEST_RATIO = 9


class RateConflict(UserError):
    """Files whose clocks contradict ``recorded_sfreq``. ``rates`` holds what each one shows."""

    def __init__(self, stated: float, rates: dict[Path, float]) -> None:
        shown = some(f"{path} ({rate:g} Hz)" for path, rate in rates.items())
        super().__init__(
            f"`recorded_sfreq` says {stated:g} Hz, but the clock disagrees in {shown}. Leave out "
            "--recorded-sfreq, so that each file's clock sets its rate, and give --sfreq to "
            "resample them all to one. If the clock is what is wrong, put it under `ignore`."
        )
        self.stated, self.rates = stated, rates


@dataclass(frozen=True)
class _Fit:
    """A line through each stretch of a clock, all of one slope, in the clock's own unit.

    ``error`` is the relative uncertainty of ``step``, and ``jitter`` the stamps' spread.
    """

    step: float
    error: float
    jitter: float
    times: np.ndarray


def unit_of(name: str) -> float | None:
    """Return the seconds in the unit that ends a name, as in ``X[s]`` or ``time_ms``, or None."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    # The s of m/s is no time.
    if not words or re.search(r"(?<!time)(?<!^t)\s?/\s?\(?\w+\)?[)\]]?$", name.lower()):
        return None
    return next((unit for word, unit in _UNITS.items() if re.fullmatch(word, words[-1])), None)


def clock_of(name: str, stamps: np.ndarray, unit: str = "") -> Clock:
    """Wrap a rising column. It tells the rate only if its name or values say that it is time."""
    known = stamps[np.isfinite(stamps)]
    middle = known[len(known) // 2] if len(known) else 0
    since_1970 = (s for s in _SCALES[:2] if UNIX_TIMES[0] < middle * s < UNIX_TIMES[1])
    seconds = unit_of(unit) or unit_of(name)
    # Whole numbers in no known unit may count anything, such as the ticks of a device's quartz.
    may_be_time = name.isdecimal() or _TIME_WORD.search(plain(name).replace("_", " "))
    is_time = seconds or middle > UNIX_TIMES[0] or kind_by_name(name) == CLOCK
    is_time = is_time or (may_be_time and (known[:100] % 1).any())
    if middle > UNIX_TIMES[0] and not seconds and len(known) > 1:
        # A phone's nanoseconds since it was switched on may pass for a date.
        step = abs(np.median(np.diff(known[:1000])))
        seconds = next((scale for scale in since_1970 if step * scale < 100), None)
    return Clock(name, stamps, seconds, bool(is_time))


def timed(recording: Recording, options: InputOptions) -> Recording:
    """Settle a recording's rate, and add the breaks that its clock shows.

    The clock decides. The file's header, or else ``recorded_sfreq``, gives the exact figure where
    the clock bears it out, and stands alone where there is none.
    """
    if recording.is_timed:
        return recording
    clock, given = _clock(recording, options), options.recorded_sfreq
    stated = recording.sfreq or given
    stamps = _filled(clock.stamps) if clock else None
    measured, jumps = None, np.arange(0)
    if clock and stamps is not None:
        unit = clock.unit or _unit_by_step(_usual_step(stamps), stated)
        usual = _usual_step(stamps) * (unit or 0)
        jumps = jumps_of(stamps, 1 / usual if usual > 0 else stated)
        fit = _fit(stamps, jumps) if clock.tells_rate and options.uses_clocks else None
        if fit and unit:
            _check_one_rate(recording.path, clock.name, stamps * unit, jumps)
        if fit and unit and fit.error < _LARGEST_ERROR:
            measured = _rounded(1 / (fit.step * unit), fit.error)

            def agrees(rate: float) -> bool:
                return abs(rate * fit.step * unit - 1) <= TOLERANCE + fit.error

            if given and options.required and not agrees(given):
                raise RateConflict(given, {recording.path: measured})
            rate = next((r for r in (recording.sfreq, given) if r and agrees(r)), measured)
            recording = _at_clocks_rate(recording, clock, rate, stated)
            recording = replace(recording, times=fit.times * unit, jitter=fit.jitter * unit)
    if recording.sfreq is None and given:
        recording = replace(_at_rate(recording, given), sfreq_assumed=True)
    elif given and options.required and not measured and recording.sfreq != given:
        recording = recording.noting(
            f"{WARNING}`recorded_sfreq` says {given:g} Hz, but files that give their own rate, "
            f"such as {recording.sfreq:g} Hz, keep it. To resample, set `sfreq`."
        )
    note = f"{recording.path.name} has jumps in its clock ({len(jumps):,}). No trial spans one."
    breaks = (*recording.breaks, *jumps / recording.rate)
    return replace(recording, breaks=breaks, is_timed=True).noting(*[note] * bool(len(jumps)))


def placed(recording: Recording, events: Events) -> tuple[Recording, Events]:
    """Move a table's events to the samples at which the clock shows their onsets.

    That matters where the clock has gaps, or has drifted from the stated rate. Onsets count from
    the first sample, unless all of them lie between the clock's own first and last time.
    """
    times, rate = recording.times, recording.rate
    if times is None or not len(events) or (np.diff(times) <= 0).any():
        return recording, events
    on_clock = times[0] > times[-1] - times[0] and events.onset.min() >= times[0] - 1 / rate
    onsets = events.onset - times[0] * bool(on_clock and events.onset.max() <= times[-1])
    times = times - times[0]
    lag = times - np.arange(len(times)) / rate
    if np.abs(lag).max() <= 2 / rate + 3 * recording.jitter:
        return recording, replace(events, onset=onsets)
    first, last = (t - np.interp(t, times, lag) for t in (onsets, onsets + events.duration))
    after = np.searchsorted(times, onsets - 0.5 / rate).clip(max=len(times) - 1)
    in_gap = (times[after] - onsets > 2 / rate) & (after > 0) & (events.duration == 0)
    note = "The events' onsets were placed by the recordings' clocks, which have gaps or drift."
    events = replace(events, onset=first, duration=last - first)
    return recording.noting(note), events.flagged(in_gap, EVENTS_OUTSIDE)


def jumps_of(clock: np.ndarray, sfreq: float | None) -> np.ndarray:
    """Return the samples that follow a jump. Packets may share a time, or come late."""
    steps, spans = np.diff(clock), _usual_step(clock)
    rises = _thinned(steps)[_thinned(steps) > 0]
    if not len(rises):
        return np.arange(0)
    # Where breaks are frequent, every span holds one, and single steps say more.
    usual = np.median(_thinned(steps)) if (steps > 0).mean() > _REGULAR else spans
    step = max(usual, min(spans, 2 * usual))
    # A clock that ticks once a second does not jump at each tick.
    limit = max(step * max(_JUMP[0], _JUMP[1] * (sfreq or 1000)), 3 * np.median(rises))

    def is_made_up(at: int) -> bool:
        """After a radio link stalls, the samples that waited arrive at once, and none is lost."""
        later = clock[at : at + int(min(3 * steps[at - 1] / step, len(clock)))] - clock[at - 1]
        return bool((later - step * np.arange(len(later)) < limit / 2).any())

    jumps = (np.flatnonzero(np.abs(steps) > limit) + 1).tolist()
    lasting = [at for at in jumps if steps[at - 1] < 0 or step <= 0 or not is_made_up(at)]
    return np.array(lasting, dtype=int)


def _clock(recording: Recording, options: InputOptions) -> Clock | None:
    """Return the reader's clock or else the best among the channels."""
    if not (recording.continuous and isinstance(recording.x, np.ndarray)):
        return None
    clocks = [recording.clock] if recording.clock else []
    for name in (name for name, kind in recording.excluded.items() if kind == CLOCK):
        clock = clock_of(name, recording.x[0, recording.channels.index(name)])
        # A format that stores its rate has no use for a channel of times.
        tells_rate = clock.tells_rate and recording.sfreq is None
        clocks.append(replace(clock, tells_rate=tells_rate))
    ignored = set(map(plain, options.ignore))
    clocks = [clock for clock in clocks if plain(clock.name) not in ignored]
    return max(clocks, key=lambda c: (c.tells_rate, c.unit is not None), default=None)


def _check_one_rate(path: Path, name: str, seconds: np.ndarray, jumps: np.ndarray) -> None:
    """Refuse long stretches at different rates, as in a table of several people's phones."""
    firsts, lasts = np.r_[0, jumps], np.r_[jumps, len(seconds)] - 1
    spans = seconds[lasts] - seconds[firsts]
    telling = (lasts - firsts >= max(100, len(seconds) // 100)) & (spans > 2)
    rates = (lasts - firsts)[telling] / spans[telling]
    if len(rates) and rates.max() > _OTHER_RATE * rates.min():
        raise UserError(
            f"{path}: the clock '{name}' shows stretches at {rates.min():.4g} Hz and at "
            f"{rates.max():.4g} Hz. Save each as a file, list those in a sample sheet and "
            "give --sfreq. If the clock is what is wrong, put it under `ignore`."
        )


def _at_clocks_rate(
    recording: Recording, clock: Clock, rate: float, stated: float | None
) -> Recording:
    if recording.sfreq and rate != recording.sfreq:
        recording = recording.noting(
            f"{WARNING}a file says that it is sampled at {recording.sfreq:g} Hz, and its clock "
            f"shows {rate:g} Hz. The clock was believed."
        )
    elif rate != stated:
        recording = recording.noting(f"The clock '{clock.name}' gives the rate: {rate:g} Hz.")
    return _at_rate(recording, rate)


def _at_rate(recording: Recording, rate: float) -> Recording:
    breaks = tuple(time * recording.rate / rate for time in recording.breaks)
    return replace(recording, sfreq=rate, breaks=breaks)


def _filled(stamps: np.ndarray) -> np.ndarray | None:
    """Return a time for every sample, where only the first of each packet may have one."""
    known = np.flatnonzero(np.isfinite(stamps))
    if len(known) < _FEWEST_STAMPS:
        return None
    if len(known) == len(stamps):
        return stamps.astype(np.float64)
    step = np.median(np.diff(stamps[known]) / np.diff(known))
    line = step * np.arange(len(stamps))
    return line + np.interp(np.arange(len(stamps)), known, stamps[known] - line[known])


def _thinned(values: np.ndarray) -> np.ndarray:
    """Return enough values for a median. The stride is prime, so as not to follow packets."""
    return values if len(values) < 10**6 else values[::101]


def _usual_step(clock: np.ndarray) -> float:
    span = max(1, min(_STEPS_AVERAGED, len(clock) // 8))
    usual = float(np.median(_thinned(clock[span:] - clock[:-span]))) / span
    # A clock that ticks more slowly than that stands still in most spans.
    return usual or float(clock[-1] - clock[0]) / (len(clock) - 1)


def _unit_by_step(step: float, stated: float | None) -> float | None:
    """Return the unit of a clock that names none, if only one makes sense."""
    if step <= 0 or step == 1:  # That counts samples.
        return None
    if stated:
        unit = min(_SCALES, key=lambda scale: abs(np.log(step * scale * stated)))
        return unit if abs(np.log(step * unit * stated)) < np.log(_FURTHEST_RATIO) else None
    if step <= 0.101:
        return 1.0
    return next((scale for scale in _SCALES if 0.0015 < step * scale <= 0.101), None)


def _fit(clock: np.ndarray, jumps: np.ndarray) -> _Fit | None:
    steps = np.diff(clock)
    median = np.median(_thinned(steps))
    odd = np.abs(steps - median) > 0.5 * median
    # A steady clock also shows single lost samples, which must not pass for a lower rate.
    lost = median > 0 and odd.mean() < 1 - _REGULAR and not (steps < 0.5 * median).any()
    firsts = np.r_[0, np.flatnonzero(odd) + 1 if lost else jumps].astype(int)
    sizes = np.diff(firsts, append=len(clock))
    samples, since = np.arange(len(clock), dtype=np.float64), clock - clock[0]

    def means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums = (np.add.reduceat(each, firsts) for each in (weights * values, weights))
        return np.repeat(np.divide(*sums), sizes)

    # Stamps that came late, after a stall, lie far off the line, and must not bend it.
    on_time = np.ones(len(clock), dtype=bool)
    for _ in range(_REFITS):
        weights = on_time + 1e-9
        offsets, centres = samples - means(samples, weights), means(since, weights)
        step = (weights * offsets) @ (since - centres) / max((weights * offsets) @ offsets, 1)
        line = centres + step * offsets
        misses = np.abs(since - line)
        on_time, before = misses <= max(5 * np.median(_thinned(misses)), step), on_time
        if (on_time == before).all():
            break
    if step <= 0:
        return None
    jitter = float(np.sqrt(np.mean(misses[on_time] ** 2)))
    return _Fit(step, 2 * jitter / (step * np.linalg.norm(sizes - 1)), jitter, clock[0] + line)


def _rounded(rate: float, error: float) -> float:
    """Return the plainest rate that the clock allows, so that one device's files agree."""
    usual = (2.0 ** round(np.log2(rate)), 25.0 * round(rate / 25), 10.0 * round(rate / 10))
    for candidate in sorted(usual, key=lambda each: abs(each - rate)):
        if abs(candidate / rate - 1) <= error + 0.001:
            return candidate
    rounded = (float(round(rate, digits)) for digits in range(12))
    return next(each for each in rounded if abs(each / rate - 1) <= error + 0.002)
