"""A file's own time stamps: they order its samples, set its rate, and place its events."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autobayes.data.trials import WARNING
from autobayes.errors import UserError
from autobayes.reading.channels import lacking
from autobayes.reading.notation import HALF_DAY, HOUR, NEARLY_ALL, SAMPLED
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import EVENTS_OUTSIDE, Clock, Events, Recording, counted
from autobayes.reading.roles import CLOCK, SPAN, UNIX_TIME, may_be_time, unit_of

_MINUTE = 60
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": _MINUTE, "days": 2.0 * HALF_DAY}
# A stated rate holds where the clock is within this share of it.
TOLERANCE = 0.02
# A clock that jumps by this many of its usual steps marks a break.
_JUMP = 10
_FEWEST_STAMPS = 8
_OTHER_RATE = 1.2
_LARGEST_ERROR = 0.05
# In Hz: the rates of devices whose clocks count in fractions of a second, and the highest of all.
_USUAL_RATES = (9.9, 667)
_HIGHEST_RATE = 50_000
_FEWEST_IN_A_TRIAL = 4


def best_clock(clocks: Iterable[Clock]) -> Clock | None:
    """Return the clock that says most: one that runs, has a unit, and stamps every line."""

    def rank(clock: Clock) -> tuple:
        known = clock.stamps[np.isfinite(clock.stamps)]
        share = round(len(known) / len(clock.stamps), 2)
        return any(known[-1:] != known[:1]), bool(clock.unit), _tells_time(clock), share

    return max(clocks, key=rank, default=None)


def timed(recording: Recording, options: InputOptions) -> Recording:
    """Put a recording's samples in the order of its clock, settle its rate, and add its breaks.

    The clock decides. The file's header, or else ``recorded_sfreq``, gives the exact figure where
    the clock bears it out, and stands alone where there is none.
    """
    given = options.recorded_sfreq
    if recording.times is None and (clock := _clock(recording, options)):
        if options.uses_clocks:
            recording, clock = _in_order(recording, clock, fills=options.as_mne)
        recording = _by_clock(recording, clock, options)
    if given and not recording.sfreq:
        return replace(recording, sfreq=given, sfreq_assumed=True)
    return recording.noting(
        f"{WARNING}`recorded_sfreq` is not used for files that give their own rate, such as "
        f"{recording.rate:g} Hz. To resample, set `sfreq`.",
        when=options.required and given not in (None, recording.sfreq),
    )


def placed(recording: Recording, events: Events) -> Events:
    """Move events to the samples at which the clock shows their onsets, over gaps and drift."""
    times, rate, onsets = recording.times, recording.rate, events.onset
    if times is None:
        return events
    if (np.diff(times) <= 0).any():
        raise UserError(
            "the clock runs backwards, so listed onsets cannot be placed. Mend "
            "it or, to count rows, put it under `ignore` and give --recorded-sfreq."
        )
    lag = times - np.arange(len(times)) / rate
    first, last = (t - np.interp(t, times, lag) for t in (onsets, onsets + events.duration))
    wait = times.take(times.searchsorted(onsets), mode="clip") - onsets.clip(0)
    in_gap = (wait > 2 / rate) & (events.duration == 0)
    return replace(events, onset=first, duration=last - first).flagged(in_gap, EVENTS_OUTSIDE)


def interpolated(times: Any, stamps: Any, values: Any) -> np.ndarray:
    """Return a slower channel at ``times``, with NaN where it has a gap or was not recorded."""
    order = np.argsort(stamps)[: np.isfinite(stamps).sum()]
    stamps, values = stamps[order], values[order]
    after, padded = stamps.searchsorted(times), np.r_[-np.inf, stamps, np.inf]
    distance = np.minimum(times - padded[after], padded[after + 1] - times)
    is_near = distance <= 1.5 * np.median(np.diff(stamps))
    return np.where(is_near, np.interp(times, stamps, values), np.nan)


def laid_apart(stamps: np.ndarray, parts: Any) -> np.ndarray:
    """Lay numbered parts, each of which may start its clock anew, far apart on one line."""
    since = stamps - np.nanmin(stamps)
    return since + _JUMP * np.nanmax(since) * parts


def on_one_clock(recordings: Sequence[Recording]) -> Recording:
    """Join the files of one recording, such as one per sensor, at the samples of the fastest.

    Files that do not tell when they start are taken to start together. A name that an earlier file
    has too gets the number of its file.
    """
    if not all(each.continuous and each.sfreq for each in recordings):
        raise UserError("each of the files that are joined must be continuous, and tell its rate.")
    main = max(recordings, key=lambda each: each.rate)
    is_dated = None not in (each.start for each in recordings)
    times = main.seconds + is_dated * (main.start or 0)
    signals = dict(zip(main.channels, np.asarray(main.x)[0], strict=True))
    for number, each in enumerate(recordings, start=1):
        stamps = each.seconds + is_dated * (each.start or 0)
        if stamps[0] > times[-1] or stamps[-1] < times[0]:
            raise UserError(f"the clocks of {each.path} and {main.path} do not overlap.")
        for name, values in zip(each.channels, np.asarray(each.x)[0], strict=True):
            if each is not main and name not in each.excluded:
                key = f"{number}: {name}" if name in signals else name
                signals[key] = interpolated(times, stamps, values)
    return replace(main, x=np.array([[*signals.values()]]), channels=tuple(signals))


def _clock(recording: Recording, options: InputOptions) -> Clock | None:
    """Return the reader's clock or the best among the channels, with a stamp for every sample."""
    # A binary format that stores its rate has no use for a channel of times.
    has_use = recording.continuous and (recording.dialect or not recording.sfreq)
    clocks = [
        Clock(name, recording.x[0, recording.channels.index(name)], unit_of(name))
        for name in recording.of_kind(CLOCK)
        if has_use
    ]
    clock = best_clock(
        c for c in (recording.clock, *clocks) if c and lacking([c.name], options.ignore)
    )
    if not clock or len(known := np.flatnonzero(np.isfinite(clock.stamps))) < _FEWEST_STAMPS:
        return None
    # Only the first sample of each packet may have a stamp.
    rows, stamps = np.arange(len(clock.stamps)), clock.stamps[known]
    if len(known) < len(rows):
        step = np.median(np.diff(stamps) / np.diff(known))
        stamps = rows * step + np.interp(rows, known, stamps - known * step)
    # Local time steps by an hour, on the hour, when summer time begins or ends.
    steps = np.diff(stamps, prepend=stamps[0])
    changes = (
        clock.is_local
        and np.median(steps) < _MINUTE
        and (abs(abs(steps) - HOUR) < _MINUTE) & (stamps % HOUR < _MINUTE)
    )
    shifts = HOUR * (np.sign(steps) * changes).cumsum()
    return replace(clock, stamps=stamps - shifts, is_shifted=shifts.any())


def _tells_time(clock: Clock) -> bool:
    """Whole numbers under another name may count anything, such as the ticks of a quartz."""
    opening, has_name = (
        clock.stamps[:SAMPLED],
        may_be_time(clock.name) and not clock.name.isdecimal(),
    )
    return bool(clock.unit or has_name or any((opening % 1 > 0) | (opening > UNIX_TIME)))


def _by_clock(recording: Recording, clock: Clock, options: InputOptions) -> Recording:
    stamps, stated = clock.stamps, [*filter(None, (recording.sfreq, options.recorded_sfreq))]
    step, is_steady = _usual_step(stamps)
    if step <= 0:
        return recording
    unit = options.uses_clocks and _unit(recording, clock, step, options)
    # A stamp that is set on arrival may be a tenth of a second late.
    rate = 1 / step / SECONDS[unit] if unit else _USUAL_RATES[1]
    jumps = _jumps(stamps, step, _JUMP - 1 if is_steady else max(_JUMP, rate / _JUMP))
    recording = replace(recording, breaks=(*recording.breaks, *jumps)).noting(
        f"{recording.path.name} has jumps in its clock. No trial spans one.", when=len(jumps)
    )
    if not unit:
        return recording
    rate, error, jitter, times = _line((stamps - stamps[0]) * SECONDS[unit], jumps)
    if not 0 <= error < _LARGEST_ERROR:
        return recording
    agreeing = [each for each in stated if abs(each / rate - 1) <= TOLERANCE + error]
    rate = (*agreeing, _rounded(rate, error))[0]
    if options.required and options.recorded_sfreq not in (None, *agreeing):
        raise UserError(
            f"`recorded_sfreq` disagrees with the clock ({rate:g} Hz). Leave "
            "out --recorded-sfreq, so that each file's clock sets its rate, and give --sfreq to "
            "resample them all to one. If the clock is what is wrong, put it under `ignore`."
        )
    note = f"The clock '{clock.name}' gives the rate: {rate:g} Hz."
    if recording.sfreq:
        note = (
            f"{WARNING}a file says that it is sampled at {recording.sfreq:g} Hz, and its clock "
            f"shows {rate:g} Hz. The clock was believed."
        )
    steady = np.arange(len(times)) / rate
    return replace(
        recording.noting(note, when=not agreeing),
        sfreq=rate,
        clock=replace(clock, unit=unit),
        times=steady if abs(times - steady).max() <= 2 / rate + 3 * jitter else times,
        start=stamps[0] * SECONDS[unit],
    )


def _in_order(recording: Recording, clock: Clock, fills: bool) -> tuple[Recording, Clock]:
    """Drop repeated rows, sort the rest and fill short gaps, if that gives a steady clock.

    An unsteady clock is the time of arrival, so there the rows' own order is the better one.
    """
    import pandas as pd

    every = rows = np.arange(len(clock.stamps))
    part = recording.segments().searchsorted(rows, "right")
    times = laid_apart(clock.stamps, part)
    steps = np.diff(times)
    # The samples of a packet share a stamp, and may well be equal.
    if (steps <= 0).any() and (steps != 0).mean() >= NEARLY_ALL:
        signals = recording.x[0, ~np.isin(recording.channels, list(recording.excluded))]
        ranked = (
            pd.DataFrame(np.c_[times, signals.T])
            .drop_duplicates()[0]
            .sort_values()
            .index.to_numpy()
        )
        step, is_steady = _usual_step(times[ranked])
        # Sorting a counter that wraps around would open a gap.
        if is_steady and sum(np.diff(times[ranked]) > _JUMP * step) <= sum(steps > _JUMP * step):
            rows = ranked
    step, is_steady = _usual_step(times[rows])
    counts = (
        np.rint(np.diff(times[rows], append=np.inf) / step) if is_steady and fills else 0 * rows
    )
    counts = np.where((counts > 1) & (counts < _JUMP), counts, 1).astype(int)
    if np.array_equal(rows := rows.repeat(counts), every):
        return recording, clock
    recording = replace(
        recording,
        x=recording.x[:, :, rows],
        vectors={name: values[rows] for name, values in recording.vectors.items()},
        breaks=tuple(np.flatnonzero(np.diff(part[rows])) + 1),
    ).noting(
        "Rows were placed by their clock: repeated ones were dropped, unsorted ones sorted, and "
        "the last one was held over gaps of under 10 samples."
    )
    return recording, replace(clock, stamps=clock.stamps[rows] + step * counted(counts))


def _usual_step(stamps: np.ndarray) -> tuple[float, bool]:
    """Return the time from one sample to the next, and whether the clock keeps to it."""
    steps = np.diff(stamps)
    step = np.median(steps)
    if (abs(steps - step) < step / 4).mean() >= NEARLY_ALL:
        return step, (abs(steps) > step / 2).all()
    span = max(1, min(SPAN, len(stamps) // _FEWEST_STAMPS))
    # A clock that ticks more slowly than that stands still in most spans.
    return np.median(stamps[span:] - stamps[:-span]) / span or steps.mean(), False


def _unit(recording: Recording, clock: Clock, step: float, options: InputOptions) -> str | None:
    """Return a clock's unit: as stated, as its values show, or the one that fits the ``window``."""
    unit = (options.dialect and not clock.is_local and options.dialect.clock_unit) or clock.unit
    if unit or not _tells_time(clock):
        return unit
    rates = {unit: 1 / step / SECONDS[unit] for unit in ("s", "ms", "us", "ns")}
    for unit in ("s", "ms"):
        # A phone's nanoseconds since it was switched on may pass for a date.
        if 1 < clock.stamps[0] * SECONDS[unit] / UNIX_TIME < 4 and rates[unit] > 1 / _MINUTE:
            return unit
    if step < 1:
        # Spreadsheets and MATLAB count days.
        return "days" if rates["s"] > _HIGHEST_RATE and clock.stamps[0] > HOUR else "s"
    if round(step, 1) == 1:  # That counts samples.
        return None
    if (
        stated := recording.sfreq
        or options.recorded_sfreq
        or (not options.required and options.sfreq)
    ):
        # One that is far from that rate in every unit counts a device's ticks.
        return next((unit for unit in rates if 1 / _JUMP < rates[unit] / stated < _JUMP), None)
    units = [unit for unit in rates if _USUAL_RATES[0] <= rates[unit] < _USUAL_RATES[1]]
    if not options.window:
        return next(iter(units), None)
    length = options.window[1] - options.window[0]
    if length / step >= _FEWEST_IN_A_TRIAL:
        units = ["s", *(unit for unit in units if length * rates[unit] <= len(clock.stamps))]
    if len(units) != 1:
        raise UserError(
            f"the file does not tell its sampling rate, since its clock '{clock.name}' has "
            "no known unit. Give that, as in --dialect clock_unit=ms, or give --recorded-sfreq."
        )
    return units[0]


def _jumps(stamps: np.ndarray, step: float, n_steps: float) -> np.ndarray:
    """Return the samples that follow a jump of over ``n_steps``."""
    steps = np.diff(stamps)
    # A clock that ticks once a second does not jump at each tick.
    limit = max(step * n_steps, 3 * np.median(steps[steps > 0]))

    def is_made_up(at: Any) -> Any:
        """After a radio link stalls, the samples that waited arrive at once, and none is lost."""
        later = stamps[at : at + int(3 * steps[at - 1] / step)] - stamps[at - 1]
        return any(abs(later - step * np.arange(len(later))) < limit / 2)

    jumps = np.flatnonzero(abs(steps) > limit) + 1
    return jumps[[steps[at - 1] < 0 or not is_made_up(at) for at in jumps]]


def _line(seconds: np.ndarray, jumps: np.ndarray) -> tuple[float, float, float, np.ndarray]:
    """Fit a line through each stretch of a clock, all of one slope, by least squares.

    Return the rate, its relative error, the stamps' spread, and the lines' times from the first.
    """
    firsts = np.r_[0, jumps]
    sizes, weights = np.diff(firsts, append=len(seconds)), np.ones(len(seconds))
    spans = seconds[firsts + sizes - 1] - seconds[firsts]
    telling = (sizes > max(100, len(seconds) / 100)) & (spans > 2)
    rates = np.sort((sizes - 1)[telling] / spans[telling])
    if any(rates[-1:] > _OTHER_RATE * rates[:1]):
        raise UserError(
            f"the clock shows stretches at {rates[0]:.3g} Hz and at "
            f"{rates[-1]:.3g} Hz. Save each as a file, list those in a sample sheet and give "
            "--sfreq. If the clock is what is wrong, put it under `ignore`."
        )

    def centred(values: np.ndarray) -> np.ndarray:
        means = np.add.reduceat(weights * values, firsts) / np.add.reduceat(weights, firsts)
        return values - means.repeat(sizes)

    # Stamps that came late, after a stall, lie far off the line, and must not bend it.
    for _ in range(4):
        rows, times = centred(np.arange(len(seconds))), centred(seconds)
        slope = (weights * rows) @ times / max((weights * rows) @ rows, 1)
        misses = times - slope * rows
        if (on_time := abs(misses) <= max(5 * np.median(abs(misses)), slope)).all():
            break
        weights = on_time + 1e-9
    jitter = np.average(misses**2, weights=weights) ** 0.5
    error = 2 * jitter / slope / np.linalg.norm(sizes - 1)
    return 1 / slope, error, jitter, seconds - misses + misses[0]


def _rounded(rate: float, error: float) -> float:
    """Return the plainest rate that the clock allows, so that one device's files agree."""
    usual = (2 ** round(np.log2(rate)), 25 * round(rate / 25), round(rate, -1))
    rounded = (round(rate, digits) for digits in range(12))
    candidates = (min(usual, key=lambda each: abs(each - rate)), *rounded)
    return next(float(each) for each in candidates if abs(each / rate - 1) <= error + 0.002)
