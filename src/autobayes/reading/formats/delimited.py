"""Delimited text with a line per sample and a column per channel, or a line per both."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.config.data import Dialect
from autobayes.data.sensors import on_scalp
from autobayes.errors import UserError, some
from autobayes.reading import limits
from autobayes.reading.channels import left_out_notes
from autobayes.reading.clocks import best_clock, interpolated
from autobayes.reading.columns import has_role, nuisance_columns
from autobayes.reading.dialect import KEY_AND_VALUE, Layout, is_units, unnamed_columns
from autobayes.reading.formats.arrays import in_order
from autobayes.reading.notation import NEARLY_ALL, SAMPLED, as_seconds
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Clock, Recording
from autobayes.reading.roles import CLOCK, UNIX_TIME, kind_by_name, unit_of
from autobayes.reading.sheet import Row
from autobayes.reading.tables import Table, read_rows
from autobayes.reading.text import as_names, numbered_apart, plain

# A change in one of these columns parts two recordings.
_PARTING = re.compile(r"(?i)(epoch|trial|segment|block|run|session|recording|file)([ _]?(id|no))?")
# In a long table, one of these says which channel or sensor a line belongs to.
_SOURCE = re.compile(r"(?i)(ch|channel|sensor|electrode|variable|signal|lead)([ _]?(name|type))?")
# Each pattern gives a number, and its prefix or None.
_SAMPLING_RATE = re.compile(
    r"(?i)(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|\b(?:fs|sfreq|srate)\b|\btime(?=:\d+hz))"
    r"\W{0,3}(?:(?P<before>k?)hz\W+|eeg_|\W*)(?P<number>\d+(?:\.\d+|,\d+(?=\s?k?hz))?) ?(?P<k>khz)?"
)
_ANY_RATE = re.compile(
    r"(?im)^(?:(?!filter|pass|notch|cut|mains|power|line|stim|flick).)*?(?:rate|frequency| at)\W*"
    r"(?P<number>\d+(?:[.,]\d+)?) ?(?P<k>k)?hz"
)
_INTERVAL = re.compile(
    r"(?im)^(?:(?:sampl\w+ ?)?interval\W*|(?=.*/sample))(?P<number>\d[\d.,]*) ?(?P<k>m)?s(ec)?\b"
)
_HERTZ = re.compile(r"(?i)(?P<number>\d+(?:[.,]\d+)?) ?(?P<k>k)?hz")


def read_delimited(row: Row, options: InputOptions) -> Recording:
    """Read a continuous signal. Columns may give each sample its label, subject and nuisances."""
    path = row.file
    if options.axes not in (None, ("time", "channel")):
        raise UserError(f"{path} is text, so its columns are the channels. Remove `axes`.")
    named = {plain(name) for name in (options.label, options.subject, *options.nuisances) if name}

    def is_role(name: str) -> bool:
        return has_role(name) or plain(name) in named or bool(_PARTING.fullmatch(name))

    table = read_rows(path, limits.RECORDING, options.dialect, None, is_role)
    table, start, sfreq = _below_start(table, options.dialect)
    frame, units, dates = _named_columns(table, is_role)
    roles = {}
    if not row.subject:
        if options.required and not table.names:
            raise UserError(f"{path} has no header: its first line holds values. Add one of names.")
        roles = nuisance_columns(_texts(frame), options, options.label, path, "column")
    parting = [n for n in _texts(frame) if _PARTING.fullmatch(n) or n in roles.values()]
    frame = _without_event_lines(frame, units)
    clock = best_clock([Clock(name, frame[name].to_numpy(), units[name]) for name in units])
    if clock:
        frame = _widened(frame, clock.name, parting, is_role)
    frame, slower = _on_one_clock(frame, units, clock, _column_rates(table.layout))
    vectors = {name: _names(frame[name]) for name in _texts(frame)}
    channels = [name for name in frame if name not in vectors and name not in dates]
    if not (channels and len(frame)):
        raise UserError(f"{path} holds no numbers.")
    signal = np.array([frame[name] for name in channels])
    # Without a header, a file of few long lines may well have a line per channel.
    signal = signal if table.names else in_order(signal.T, options.axes, path)
    sfreq = sfreq or _stated_rate(table, options, clock)
    changes = [np.flatnonzero(vectors[name][1:] != vectors[name][:-1]) + 1 for name in parting]
    breaks = np.concatenate([frame.index.searchsorted(table.restarts), *changes])
    unused = {name: "labels or text" for name in vectors if name not in roles.values()}
    return (
        replace(
            Recording.of_signal(path, signal, channels, sfreq),
            vectors=vectors,
            nuisance_columns=roles,
            breaks=tuple(breaks / (sfreq or 1)),
            clock=clock
            and Clock(clock.name, frame[clock.name].to_numpy(), clock.unit, clock.name in dates),
            start=start,
            excluded={name: CLOCK for name in channels if units.get(name)},
            dialect=table.layout.spelt() | {"first_row": table.frame.index[0]},
            notes=tuple(left_out_notes("Columns", unused | dict.fromkeys(dates, CLOCK))),
        )
        .noting(
            f"Channels with a lower rate were interpolated to the highest: {some(slower)}.",
            when=slower,
        )
        .noting(
            "Lines that hold no sample, such as comments or events, were not counted as time.",
            when=frame.index[-1] - frame.index[0] >= len(frame),
        )
    )


def read_columns(path: Path) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return a text file's columns of numbers, and their names if it has a header."""
    table = read_rows(path, limits.RECORDING, None, None, lambda _: False)
    frame = _named_columns(table, lambda _: False)[0].select_dtypes(float)
    return frame.to_numpy(copy=True), tuple(frame) if table.names else ()


def _below_start(table: Table, given: Dialect | None) -> tuple[Table, float | None, float | None]:
    """Take off a first line that only repeats a Unix time, and a second with the rate."""
    top = table.frame[:SAMPLED].select_dtypes("number").dropna(axis=1, how="all").to_numpy()
    if (given and given.first_row) or len(top) <= 2 or not top.size:
        return table, None, None
    if np.ptp(top[0]) or not top[0, 0] > UNIX_TIME > top[1:].max(where=top[1:] > 0, initial=0):
        return table, None, None
    # One column repeats nothing, so there a rate is a whole number above fractions.
    is_rate = top[1, 0] > np.ptp(top[1]) == 0
    is_rate = is_rate and (top.shape[1] > 1 or top[1, 0] % 1 == 0 < (top[2:] % 1).max())
    rest = replace(table, frame=table.frame.iloc[1 + is_rate :])
    return rest, float(top[0, 0]), float(top[1, 0]) if is_rate else None


def _named_columns(
    table: Table, is_role: Callable[[str], bool]
) -> tuple[Any, dict[str, str | None], list[str]]:
    """Return a data frame of floats and texts, each clock's unit, and the clocks of dates."""
    import pandas as pd

    layout, frame = table.layout, table.frame
    names = _grouped(layout) + [""] * frame.shape[1]
    filled = [n for n in frame if frame[n].first_valid_index() is not None]
    numeric = [n for n in range(layout.width) if not is_role(names[n]) and table.is_numeric(n)]
    last = max(set(numeric) & set(filled), default=-1)
    # A column for remarks may have none. A channel without values is refused later, by name.
    used = [n for n in frame if n in filled or (names[n] and (n < last or on_scalp(names[n])))]
    numeric = [n for n in numeric if n in used]
    if not layout.names:
        for number, n in enumerate(numeric, start=1):
            names[n] = str(number)
    elif not all(names[n] for n in numeric if n != used[0]):
        raise unnamed_columns(table.path, len(used), table.names)
    unit_line = [*next(filter(is_units, layout.above[layout.header :]), ()), *[""] * len(names)]
    columns, units, dates = {}, {}, []
    for n, name in zip(used, numbered_apart([names[n] for n in used]), strict=True):
        is_clock = False
        if n in numeric:
            columns[name] = values = table.numbers(n)
            kind, unit = kind_by_name(names[n]), unit_of(unit_line[n]) or unit_of(names[n])
            steps = np.diff(values[:SAMPLED][np.isfinite(values[:SAMPLED])])
            rises = unit and steps.sum() > 0 and (steps >= 0).mean() > NEARLY_ALL
            if is_clock := kind == CLOCK or bool(rises and not kind):
                units[name] = unit
        elif not is_role(name) and (seconds := as_seconds(frame[n])) is not None:
            name, is_clock = name or f"column {n + 1}", True
            columns[name], units[name] = seconds, "s"
            dates.append(name)
        elif names[n]:
            columns[name] = frame[n].astype("category").array
        if names[n] and name != names[n] and not (is_clock or kind_by_name(names[n])):
            raise UserError(f"{table.path} has two columns named '{names[n]}'. Rename one.")
    return pd.DataFrame(columns, frame.index, copy=False), units, dates


def _grouped(layout: Layout) -> list[str]:
    """Return the header. Signals that share a name get that of their group, from a line above."""

    def clash(names: Sequence[str]) -> bool:
        signals = [name for name in names if not (kind_by_name(name) or unit_of(name))]
        return len(set(signals)) < len(signals)

    names = list(layout.names)
    for row in reversed(layout.above[: layout.header - 1] if clash(names) else []):
        groups = (next(filter(None, row[n::-1]), "") for n in range(len(names)))
        grouped = [
            f"{group}: {name}" if group and not kind_by_name(name) else name
            for group, name in zip(groups, names, strict=True)
        ]
        if not (clash(grouped) or any(map(KEY_AND_VALUE.fullmatch, row))):
            return grouped
    return names


def _texts(frame: Any) -> list[str]:
    return [name for name in frame if frame[name].dtype != float]


def _signals(frame: Any, clocks: dict[str, str | None]) -> list[str]:
    return [n for n in frame if frame[n].dtype == float and n not in clocks and not kind_by_name(n)]


def _names(column: Any) -> np.ndarray:
    """Return a column of text, in which a whole number is the same with a decimal point."""
    codes, cells = column.factorize()
    names = (re.sub(r"^(-?\d+)[.,]0*$", r"\1", str(cell).strip()) for cell in cells)
    return as_names([*names, ""])[codes]


def _without_event_lines(frame: Any, clocks: dict[str, str | None]) -> Any:
    """Drop the lines that hold a remark in place of values. The next sample gets the remark.

    Lines before a clock begins, and after the last value, are no samples either.
    """
    signals, filled = _signals(frame, clocks), frame.notna()
    if not signals or filled.all(axis=None):
        return frame
    shares = filled[signals].mean()
    is_sample = filled[shares.index[2 * shares >= shares.max()]].any(axis=1)
    sparse = frame.columns[filled[is_sample].mean() < 0.5]
    kept = is_sample | ~filled[sparse].any(axis=1)
    frame[sparse] = frame[sparse].groupby(kept[::-1].cumsum()[::-1]).transform("last")
    kept &= is_sample[::-1].cummax()[::-1]
    for name in clocks:
        kept &= filled[name].cummax() | (filled[name].mean() < NEARLY_ALL)
    return frame[kept]


def _widened(frame: Any, clock: str, parting: list[str], is_role: Callable[[str], bool]) -> Any:
    """Give each channel or sensor of a long table columns of its own, at the fastest's times."""
    sources = [
        name
        for name in _texts(frame)
        if not is_role(name) and 1 < frame[name].nunique() < len(frame) * (1 - NEARLY_ALL)
        if _SOURCE.fullmatch(name) or (np.diff(frame[name].cat.codes) != 0).mean() > NEARLY_ALL
    ]
    if not sources:
        return frame
    source = max(sources, key=lambda name: frame[name].nunique())
    # Each part may start its clock anew, so the parts are laid far apart on one line.
    parts = (
        frame.groupby(parting, sort=False, observed=True, dropna=False).ngroup() if parting else 0
    )
    times = frame[clock] - frame[clock].min()
    times += 4 * times.max() * parts
    groups = dict(list(frame.groupby(source, sort=False, observed=True)))
    signals = _signals(frame, {clock: None})
    wide = max(groups.values(), key=len).drop(columns=[*signals, source])
    columns = {
        f"{name}: {signal}" if len(signals) > 1 else str(name): interpolated(
            *(each.to_numpy() for each in (times[wide.index], times[group.index], group[signal]))
        )
        for name, group in groups.items()
        for signal in signals
        if group[signal].notna().any()
    }
    return wide.assign(**columns)


def _on_one_clock(
    frame: Any, clocks: dict[str, str | None], main: Clock | None, rates: dict[str, float]
) -> tuple[Any, list[str]]:
    """Interpolate the slower channels, and name them.

    One has values at even intervals among blanks. Or it ends early, and has a rate or a clock of
    its own, which stands to its left.
    """
    rows, own, slower = np.arange(len(frame), dtype=float), None, {}
    signals = _signals(frame, clocks)
    for name in frame:
        own = name if name in clocks else own
        if name not in signals or not frame[name].hasnans:
            continue
        values = frame[name].to_numpy()
        if len(known := np.flatnonzero(np.isfinite(values))) < 2:
            continue
        gaps, last = np.diff(known), known[-1] + 1
        if (gap := np.median(gaps)) > 1 and (abs(gaps - gap) <= gap / 2).mean() >= NEARLY_ALL:
            slower[name] = interpolated(rows, known, values[known])
        elif main and own and own != main.name and frame[own].count() < len(frame):
            slower[name] = interpolated(*frame[[main.name, own, name]].to_numpy().T)
        elif rates.get(name, np.inf) < max(rates.values(), default=0):
            stamps = rows[:last] * max(rates.values()) / rates[name]
            slower[name] = interpolated(rows, stamps, values[:last])
    return frame.assign(**slower) if slower else frame, list(slower)


def _number(match: re.Match[str]) -> float:
    is_prefixed = match["k"] or match.groupdict().get("before")
    value = float(match["number"].replace(",", "."))
    return (1 / value if match.re is _INTERVAL and value else value) * (1000 if is_prefixed else 1)


def _column_rates(layout: Layout) -> dict[str, float]:
    """Return each column's rate, from a line that holds nothing but rates."""
    for row in reversed(layout.above):
        if len(row) > 1 and any(row) and all(map(_HERTZ.fullmatch, filter(None, row))):
            matches = zip(
                _grouped(layout) or map(str, range(1, len(row) + 1)),
                map(_HERTZ.match, row),
                strict=False,
            )
            return {name: _number(match) for name, match in matches if match}
    return {}


def _stated_rate(table: Table, options: InputOptions, clock: Clock | None) -> float | None:
    """Return the rate that the lines above the samples give, and ask if they give several.

    One that is not called the sampling rate yields to ``recorded_sfreq``.
    """
    if rates := _column_rates(table.layout):
        return max(rates.values())
    text = "\n".join(map(table.layout.separator.join, table.layout.above))
    patterns = [_SAMPLING_RATE]
    if options.uses_clocks and not options.recorded_sfreq:
        patterns += [_INTERVAL, _ANY_RATE]
    found = next(
        filter(None, (set(map(_number, each.finditer(text))) - {0} for each in patterns)), ()
    )
    if len(found) > 1 and options.required and not (clock or options.recorded_sfreq):
        raise UserError(
            f"{table.path} names several rates above its samples: {some(sorted(found))} Hz. Give "
            "that of the samples with --recorded-sfreq."
        )
    return max(found) if len(found) == 1 else None
