"""A file's own time stamps: they order its samples, set its rate, and place its events."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.data.trials import WARNING
from autobayes.errors import UserError, some
from autobayes.reading.channels import lacking
from autobayes.reading.notation import HALF_DAY, HOUR, NEARLY_ALL
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import EVENTS_OUTSIDE, Clock, Events, Recording
from autobayes.reading.roles import CLOCK, SPAN, UNIX_TIME, unit_of

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "days": 2.0 * HALF_DAY}
_DECIMAL_UNITS = ("s", "ms", "us", "ns")
# A stated rate holds where the clock is within this share of it.
TOLERANCE = 0.02
# A clock that jumps by this many of its usual steps marks a break.
_JUMP = 10
_FEWEST_STAMPS = 8
# In Hz: the rates of devices whose clocks count in fractions of a second, and the highest of all.
_USUAL_RATES = (9.9, 667)
_HIGHEST_RATE = 50_000
_FEWEST_IN_A_TRIAL = 4


class RateConflict(UserError):
    """Files whose clocks contradict ``recorded_sfreq``. ``rates`` holds what each one shows."""

    def __init__(self, stated: float | None, rates: dict[Path, float]) -> None:
        shown = some(f"{path} ({rate:g} Hz)" for path, rate in rates.items())
        super().__init__(
            f"`recorded_sfreq` says {stated:g} Hz, but the clock disagrees in {shown}. Leave out "
            "--recorded-sfreq, so that each file's clock sets its rate, and give --sfreq to "
            "resample them all to one. If the clock is what is wrong, put it under `ignore`."
        )
        self.rates = rates


def best_clock(clocks: Sequence[Clock]) -> Clock | None:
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
    if recording.times is not None:
        return recording
    given, clock = options.recorded_sfreq, _clock(recording, options)
    if clock:
        recording = _by_clock(replace(recording, clock=clock), options)
    if recording.sfreq is None and given:
        return replace(_at_rate(recording, given), sfreq_assumed=True)
    is_overruled = given and options.required and recording.times is None
    return recording.noting(
        f"{WARNING}`recorded_sfreq` is not used for files that give their own rate, such as "
        f"{recording.rate:g} Hz. To resample, set `sfreq`.",
        when=is_overruled and recording.sfreq != given,
    )


def placed(recording: Recording, events: Events, place: Path) -> Events:
    """Move events to the samples at which the clock shows their onsets, over gaps and drift."""
    times, rate = recording.times, recording.rate
    if times is None:
        return events
    if (np.diff(times) <= 0).any():
        raise UserError(
            f"{recording.path}: the clock runs backwards, so the onsets in {place} cannot be "
            "placed. Mend it or, to count rows, put it under `ignore` and give --recorded-sfreq."
        )
    lag, onsets = times - np.arange(len(times)) / rate, events.onset
    first, last = (t - np.interp(t, times, lag) for t in (onsets, onsets + events.duration))
    after = np.searchsorted(times, onsets - 0.5 / rate).clip(max=len(times) - 1)
    in_gap = (times[after] - onsets > 2 / rate) & (after > 0) & (events.duration == 0)
    return replace(events, onset=first, duration=last - first).flagged(in_gap, EVENTS_OUTSIDE)


def interpolated(times: np.ndarray, stamps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return a slower channel at ``times``, with NaN where it has a gap or was not recorded."""
    order = np.argsort(stamps)[: np.isfinite(stamps).sum()]
    stamps, values = stamps[order], values[order]
    if len(stamps) < 2:
        return np.full(len(times), np.nan)
    reach, after = 1.5 * np.median(np.diff(stamps)), np.searchsorted(stamps, times)
    padded = np.r_[-np.inf, stamps, np.inf]
    distance = np.minimum(times - padded[after], padded[after + 1] - times)
    return np.where(distance <= reach, np.interp(times, stamps, values), np.nan)


def on_one_clock(recordings: Sequence[Recording], place: str) -> Recording:
    """Join the files of one recording, such as one per sensor, at the samples of the fastest.

    Files that do not tell when they start are taken to start together.
    """
    if not all(each.continuous and each.sfreq for each in recordings):
        raise UserError(f"{place} joins files, so each must be continuous and tell its rate.")
    main = max(recordings, key=lambda each: each.rate)
    all_dated = all(each.start is not None for each in recordings)

    def times(each: Recording) -> np.ndarray:
        steady = np.arange(each.x.shape[2]) / each.rate
        return (steady if each.times is None else each.times) + all_dated * (each.start or 0)

    names = [name for each in recordings for name in each.channels]
    parts = []
    for number, each in enumerate(recordings, start=1):
        each = each.named([f"{number}: {n}" if names.count(n) > 1 else n for n in each.channels])
        if each.x is not main.x:
            each = each.pick(lacking(each.channels, list(each.excluded)))
            rows = [interpolated(times(main), times(each), row) for row in np.asarray(each.x)[0]]
            each = replace(each, x=np.array([rows]), excluded={})
        if np.isnan(each.x).all():
            raise UserError(f"{place}: the clocks of {each.path} and {main.path} do not overlap.")
        parts.append(each)
    merged = {
        field: {name: value for part in parts for name, value in getattr(part, field).items()}
        for field in ("excluded", "evidence", "sensors")
    }
    x = np.concatenate([part.x for part in parts], axis=1)
    return replace(main, x=x, channels=sum((part.channels for part in parts), ()), **merged)


def _clock(recording: Recording, options: InputOptions) -> Clock | None:
    """Return the reader's clock or the best among the channels, with a stamp for every sample."""
    clocks = list(filter(None, [recording.clock]))
    # A binary format that stores its rate has no use for a channel of times.
    if recording.continuous and (recording.dialect or not recording.sfreq):
        clocks += [
            Clock(name, stamps, unit_of(name))
            for name, stamps in zip(recording.channels, recording.x[0], strict=True)
            if recording.excluded.get(name) == CLOCK
        ]
    clock = best_clock([each for each in clocks if lacking([each.name], options.ignore)])
    if not clock or len(known := np.flatnonzero(np.isfinite(clock.stamps))) < _FEWEST_STAMPS:
        return None
    stamps, rows = clock.stamps, np.arange(len(clock.stamps))
    if len(known) < len(rows):
        # Only the first sample of each packet may have a stamp.
        line = rows * np.median(np.diff(stamps[known]) / np.diff(known))
        stamps = line + np.interp(rows, known, (stamps - line)[known])
    return replace(clock, stamps=stamps)


def _tells_time(clock: Clock) -> bool:
    """Whole numbers under another name may count anything, such as the ticks of a quartz."""
    opening, name = clock.stamps[: SPAN**2], clock.name.lower()
    has_name = re.search(r"time|clock|elapsed|stamp|^ts?\b", name)
    return bool(clock.unit or has_name or ((opening % 1 > 0) | (opening > UNIX_TIME)).any())


def _by_clock(recording: Recording, options: InputOptions) -> Recording:
    if options.uses_clocks:
        recording = _in_order(_without_summer_time(recording))
    clock, given = recording.clock, options.recorded_sfreq
    assert clock
    stamps, stated = clock.stamps, recording.sfreq or given
    step, is_steady = _usual_step(stamps)
    unit = _unit(recording, clock, step, options) if step > 0 else None
    # A stamp that is set on arrival may be a tenth of a second late.
    rate = 1 / (step * SECONDS[unit]) if unit else stated or _USUAL_RATES[1]
    jumps = _jumps(stamps, step, _JUMP - 0.5 if is_steady else max(_JUMP, rate / _JUMP))
    recording = replace(recording, breaks=(*recording.breaks, *jumps / recording.rate)).noting(
        f"{recording.path.name} has jumps in its clock ({len(jumps):,}). No trial spans one.",
        when=len(jumps),
    )
    if not (unit and options.uses_clocks):
        return recording
    seconds, firsts = (stamps - stamps[0]) * SECONDS[unit], np.r_[0, jumps]
    _check_one_rate(recording.path, seconds, firsts)
    period, error, jitter, times = _line(seconds, firsts)
    if not 0 <= error < 2.5 * TOLERANCE:
        return recording
    measured = _rounded(1 / period, error)
    agreeing = [
        r for r in (recording.sfreq, given) if r and abs(r * period - 1) <= TOLERANCE + error
    ]
    if given and options.required and given not in agreeing:
        raise RateConflict(given, {recording.path: measured})
    rate = (*agreeing, measured)[0]
    note = f"The clock '{clock.name}' gives the rate: {rate:g} Hz."
    if recording.sfreq:
        note = (
            f"{WARNING}a file says that it is sampled at {recording.sfreq:g} Hz, and its clock "
            f"shows {rate:g} Hz. The clock was believed."
        )
    # Where a clock starts anew, time goes on.
    restarts = jumps[seconds[jumps] <= seconds[firsts[:-1]] + period]
    shifts = np.zeros(len(times))
    shifts[restarts] = times[restarts - 1] + period - times[restarts]
    times, steady = times + shifts.cumsum() - times[0], np.arange(len(times)) / rate
    return replace(
        _at_rate(recording, rate).noting(note, when=rate != stated and rate != given),
        clock=replace(clock, unit=unit),
        times=steady if np.abs(times - steady).max() <= 2 / rate + 3 * jitter else times,
        start=stamps[0] * SECONDS[unit],
    )


def _at_rate(recording: Recording, rate: float) -> Recording:
    breaks = tuple(time * recording.rate / rate for time in recording.breaks)
    return replace(recording, sfreq=rate, breaks=breaks)


def _without_summer_time(recording: Recording) -> Recording:
    """Undo a step of one hour, on the hour, in a clock that shows the local time."""
    clock = recording.clock
    if not (clock and clock.is_local):
        return recording
    steps = np.diff(clock.stamps, prepend=clock.stamps[0])
    slack = 1 + 2 * abs(np.median(steps))
    changes = (np.abs(np.abs(steps) - HOUR) < slack) & (clock.stamps % HOUR < slack)
    if slack > HOUR / 2 or not changes.any():
        return recording
    stamps = clock.stamps - HOUR * (np.sign(steps) * changes).cumsum()
    return replace(recording, clock=replace(clock, stamps=stamps, is_shifted=True)).noting(
        "A change to or from summer time was taken out of the clock."
    )


def _in_order(recording: Recording) -> Recording:
    """Drop repeated rows and, if that gives a steady clock, sort the rest and fill short gaps.

    An unsteady clock is the time of arrival, so there the rows' own order is the better one.
    """
    import pandas as pd

    clock = recording.clock
    assert clock
    stamps, rows = clock.stamps, np.arange(len(clock.stamps))
    part = np.searchsorted(recording.segments(), rows, "right")

    def steps_of(rows: np.ndarray) -> np.ndarray:
        return np.diff(stamps[rows])[np.diff(part[rows]) == 0]

    steps = steps_of(rows)
    # The samples of a packet share a stamp, and may well be equal.
    if (steps <= 0).any() and (steps != 0).mean() >= NEARLY_ALL:
        signals = [name not in recording.excluded for name in recording.channels]
        keys = pd.DataFrame(np.vstack([part, stamps, recording.x[0, signals]]).T)
        rows = rows[~keys.duplicated()]
        ranked = rows[np.lexsort((stamps[rows], part[rows]))]
        step, steps = _steady_step(steps_of(ranked)), steps_of(ranked)
        # A counter that wraps around has one step back, which sorting would turn into one gap.
        if step and (steps > _JUMP * step).sum() < (steps_of(rows) < 0).sum():
            rows = ranked
    if step := _steady_step(steps_of(rows)):
        counts = np.rint(np.diff(stamps[rows]) / step) * (np.diff(part[rows]) == 0)
        counts = np.r_[np.where((counts > 1) & (counts < _JUMP), counts, 1), 1].astype(int)
        stamps = np.interp(np.arange(counts.sum()), counts.cumsum() - counts, stamps[rows])
        rows = np.repeat(rows, counts)
    else:
        stamps = stamps[rows]
    if np.array_equal(rows, np.arange(len(part))):
        return recording
    return replace(
        recording,
        x=recording.x[:, :, rows],
        vectors={name: values[rows] for name, values in recording.vectors.items()},
        clock=replace(clock, stamps=stamps),
        breaks=tuple((np.flatnonzero(np.diff(part[rows])) + 1) / recording.rate),
    ).noting(
        "Rows were placed by their clock: repeated ones were dropped, unsorted ones sorted, and "
        f"the last one was held over gaps of under {_JUMP} samples."
    )


def _regular_step(steps: np.ndarray) -> float:
    """Return the step that nearly all are close to, or 0."""
    step = np.median(steps) if len(steps) else 0
    return float(step) if step > 0 and (abs(steps - step) < step / 4).mean() >= NEARLY_ALL else 0


def _steady_step(steps: np.ndarray) -> float:
    """Return the step of a clock that is regular and is never early, or 0."""
    step = _regular_step(steps)
    return step if (steps > step / 2).all() else 0


def _usual_step(stamps: np.ndarray) -> tuple[float, bool]:
    """Return the time from one sample to the next, and whether the clock keeps to it."""
    steps = np.diff(stamps)
    if step := _regular_step(steps):
        return step, bool((np.abs(steps) > step / 2).all())
    span = max(1, min(SPAN, len(stamps) // _FEWEST_STAMPS))
    # A clock that ticks more slowly than that stands still in most spans.
    return float(np.median(stamps[span:] - stamps[:-span]) / span or steps.mean()), False


def _unit(recording: Recording, clock: Clock, step: float, options: InputOptions) -> str | None:
    """Return a clock's unit: as stated, as its values show, or the one that fits the ``window``."""
    given = options.dialect and not clock.is_local and options.dialect.clock_unit
    if given or clock.unit or not _tells_time(clock):
        return given or clock.unit
    rates = {unit: 1 / (step * SECONDS[unit]) for unit in _DECIMAL_UNITS}
    start, stated = clock.stamps[0], recording.sfreq or options.recorded_sfreq
    # A phone's nanoseconds since it was switched on may pass for a date.
    dated = [u for u in ("s", "ms") if 1 < start * SECONDS[u] / UNIX_TIME < 4 and rates[u] > 0.01]
    if dated or step < 1:
        # Spreadsheets and MATLAB count days.
        return (*dated, "days" if rates["s"] > _HIGHEST_RATE and start > HOUR else "s")[0]
    if round(step, 1) == 1:  # That counts samples.
        return None
    if stated:
        # One that is far from the stated rate in every unit counts a device's ticks.
        misses = {unit: max(rate / stated, stated / rate) for unit, rate in rates.items()}
        return next((unit for unit in rates if misses[unit] < _JUMP - 1), None)
    units = [unit for unit in rates if _USUAL_RATES[0] <= rates[unit] < _USUAL_RATES[1]]
    if not (options.window and options.uses_clocks):
        return next(iter(units), None)
    length = options.window[1] - options.window[0]
    units = ["s"] * (length * rates["s"] >= _FEWEST_IN_A_TRIAL) + units
    units = [unit for unit in units if length * rates[unit] <= len(clock.stamps)] or units
    if units and not options.required:
        return min(units, key=lambda unit: abs(np.log(rates[unit] / (options.sfreq or 1))))
    if len(units) != 1:
        raise UserError(
            f"{recording.path} does not tell its sampling rate, since its clock '{clock.name}' "
            f"steps by {step:g} in no known unit. Give the unit, as in --dialect clock_unit=ms, or "
            "the rate with --recorded-sfreq."
        )
    return units[0]


def _jumps(stamps: np.ndarray, step: float, n_steps: float) -> np.ndarray:
    """Return the samples that follow a jump of over ``n_steps``."""
    steps = np.diff(stamps)
    if step <= 0:
        return np.arange(0)
    # A clock that ticks once a second does not jump at each tick.
    limit = max(step * n_steps, 3 * np.median(steps[steps > 0]))

    def is_made_up(at: int) -> bool:
        """After a radio link stalls, the samples that waited arrive at once, and none is lost."""
        later = stamps[at : at + int(3 * steps[at - 1] / step)] - stamps[at - 1]
        return bool((abs(later - step * np.arange(len(later))) < limit / 2).any())

    jumps = np.flatnonzero(np.abs(steps) > limit) + 1
    return jumps[[steps[at - 1] < 0 or not is_made_up(at) for at in jumps]]


def _check_one_rate(path: Path, seconds: np.ndarray, firsts: np.ndarray) -> None:
    """Refuse long stretches at different rates, as in a table of several people's phones."""
    sizes = np.diff(firsts, append=len(seconds)) - 1
    spans = seconds[firsts + sizes] - seconds[firsts]
    telling = (sizes >= max(100, len(seconds) / 100)) & (spans > 2)
    rates = sizes[telling] / spans[telling]
    if len(rates) and rates.max() > 1.2 * rates.min():
        raise UserError(
            f"{path}: the clock shows stretches at {rates.min():.4g} Hz and at {rates.max():.4g} "
            "Hz. Save each as a file, list those in a sample sheet and give --sfreq. If the clock "
            "is what is wrong, put it under `ignore`."
        )


def _line(seconds: np.ndarray, firsts: np.ndarray) -> tuple[float, float, float, np.ndarray]:
    """Fit a line through each stretch of a clock, all of one slope, by least squares.

    Return the slope, its relative error, the stamps' spread, and the lines' times.
    """
    sizes, rows = np.diff(firsts, append=len(seconds)), np.arange(len(seconds))

    def centred(values: np.ndarray) -> np.ndarray:
        sums = (np.add.reduceat(each, firsts) for each in (weights * values, weights))
        return values - np.repeat(np.divide(*sums), sizes)

    # Stamps that came late, after a stall, lie far off the line, and must not bend it.
    weights = np.ones(len(seconds))
    for _ in range(4):
        offsets, times = centred(rows), centred(seconds)
        slope = (weights * offsets) @ times / max((weights * offsets) @ offsets, 1)
        misses = times - slope * offsets
        if (on_time := abs(misses) <= max(5 * np.median(abs(misses)), slope)).all():
            break
        weights = on_time + 1e-9
    jitter = np.sqrt(np.average(misses**2, weights=weights))
    error = 2 * jitter / (slope * np.linalg.norm(sizes - 1)) if slope > 0 else np.inf
    return slope, error, jitter, seconds - misses


def _rounded(rate: float, error: float) -> float:
    """Return the plainest rate that the clock allows, so that one device's files agree."""
    usual = (2 ** round(np.log2(rate)), 25 * round(rate / 25), 10 * round(rate / 10))
    nearest = min(usual, key=lambda each: abs(each - rate))
    rounded = (round(rate, digits) for digits in range(12))
    slack = error + 0.001
    if abs(nearest / rate - 1) <= slack:
        return float(nearest)
    return next(float(each) for each in rounded if abs(each / rate - 1) <= slack + 0.001)
