"""Delimited text with a line per sample and a column per channel, or a line per both."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.sensors import on_scalp
from autobayes.errors import UserError, naming, some
from autobayes.reading import limits
from autobayes.reading.channels import left_out_notes, numbered
from autobayes.reading.clocks import best_clock, interpolated, laid_apart
from autobayes.reading.columns import column_named, has_role, nuisance_columns
from autobayes.reading.dialect import KEY_AND_VALUE, Layout, is_units, unnamed_columns
from autobayes.reading.formats.arrays import in_order
from autobayes.reading.notation import NEARLY_ALL, SAMPLED, as_seconds
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Clock, Recording
from autobayes.reading.roles import CLOCK, UNIX_TIME, kind_by_name, unit_of
from autobayes.reading.sheet import Row
from autobayes.reading.tables import Table, read_rows
from autobayes.reading.text import as_names, numbered_apart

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
    named = [*filter(None, (options.label, options.subject, *options.nuisances))]
    if options.axes not in (None, ("time", "channel")):
        raise UserError("the file is text, so its columns are the channels. Remove `axes`.")

    def is_role(name: str) -> bool:
        return bool(has_role(name) or column_named(named, name) or _PARTING.fullmatch(name))

    table = read_rows(row.file, limits.RECORDING, options.dialect, None, is_role)
    table, start, sfreq = _below_start(table)
    frame, clocks = _named_columns(table, is_role)
    texts, roles = [*frame.select_dtypes("category")], {}
    if not row.subject:
        if options.required and not table.names:
            raise UserError(
                "the file has no header: its first line holds values. Add one of names."
            )
        roles = nuisance_columns(texts, options, options.label, "column")
    parting = [name for name in texts if _PARTING.fullmatch(name) or name in roles.values()]
    frame, clock = _without_event_lines(frame, clocks), best_clock(clocks.values())
    was_screened = len(frame) and np.ptp(frame.index) >= len(frame)
    if clock:
        frame = _widened(frame, clock.name, parting, [name for name in frame if not is_role(name)])
        clock = replace(clock, stamps=frame[clock.name].to_numpy())
    rates = _column_rates(table.layout)
    slower = _slower(frame, clocks, clock, rates)
    vectors = {name: _names(frame[name]) for name in frame.select_dtypes("category")}
    dates = {name: CLOCK for name in clocks if clocks[name].is_local}
    channels = [name for name in frame if name not in vectors | dates]
    signal = np.array([slower.get(name, frame[name]) for name in channels])
    if not signal.size:
        raise UserError("the file holds no numbers.")
    changes = [np.flatnonzero(np.diff(frame[name].cat.codes)) + 1 for name in parting]
    unused = {name: "labels or text" for name in vectors if name not in roles.values()}
    recording = Recording.of_signal(
        row.file,
        # Without a header, a file of few long lines may well have a line per channel.
        signal if table.names else in_order(signal.T, options.axes),
        channels,
        sfreq or max(rates.values(), default=None) or _stated_rate(table, options, clock),
        vectors=vectors,
        nuisance_columns=roles,
        breaks=tuple(np.concatenate([frame.index.searchsorted(table.restarts), *changes])),
        clock=clock,
        start=start,
        excluded={name: CLOCK for name in clocks if name in channels},
        dialect=table.layout.spelt() | {"first_row": table.frame.index[0]},
    ).noting(*left_out_notes("Columns", unused | dates))
    return recording.noting(
        f"Channels with a lower rate were interpolated to the highest: {some(slower)}.", when=slower
    ).noting(
        "Lines of comments or events among the samples were not counted as time.", when=was_screened
    )


def read_columns(path: Path) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return a text file's columns of numbers, and their names if it has a header."""
    with naming(path):
        table = read_rows(path, limits.RECORDING, None, None, lambda _: False)
        frame = _named_columns(table, lambda _: False)[0].select_dtypes(float)
    return frame.to_numpy(copy=True), tuple(frame) if table.names else ()


def _below_start(table: Table) -> tuple[Table, float | None, float | None]:
    """Take off a first line that only repeats a Unix time, and a second with the rate."""
    top = table.frame[:SAMPLED].select_dtypes("number").dropna(axis=1, how="all").to_numpy()
    if len(top) <= 2 or len(set(top[0])) != 1 or not top[0, 0] > UNIX_TIME > top[1, 0]:
        return table, None, None
    # One column repeats nothing, so there a rate is a whole number above fractions.
    is_rate = top[1, 0] > np.ptp(top[1]) == 0 and (
        top.shape[1] > 1 or top[1, 0] % 1 == 0 < (top % 1).max()
    )
    return (
        replace(table, frame=table.frame.iloc[1 + is_rate :]),
        top[0, 0],
        float(top[1, 0]) if is_rate else None,
    )


def _named_columns(table: Table, is_role: Callable[[str], bool]) -> tuple[Any, dict[str, Clock]]:
    """Return a data frame of floats and categories, and those of its columns that are clocks."""
    import pandas as pd

    layout, frame = table.layout, table.frame
    names = dict(enumerate(_grouped(layout)))
    lines = filter(is_units, layout.above[layout.header :])
    units = dict(enumerate(next(lines, ())))
    # A column for remarks may have none. A channel without values is refused later, by name.
    used = {
        n: name
        for n in frame
        if ((name := names.get(n, "")) and (n < layout.numeric[-1] or on_scalp(name)))
        or frame[n].first_valid_index()
    }
    columns: dict[str, Any] = {}
    clocks, numbers = {}, map(str, count(1))
    for (n, given), name in zip(used.items(), numbered_apart([*used.values()]), strict=True):
        kind = kind_by_name(given)
        if n < layout.width and not is_role(given) and table.is_numeric(n):
            if names and columns and not given:
                raise unnamed_columns(len(used), table.names)
            name = name if names else next(numbers)
            columns[name] = values = table.numbers(n)
            unit = unit_of(units.get(n, "")) or unit_of(given)
            steps = (
                np.diff(frame[n][:SAMPLED].dropna()) if unit and table.is_parsed(n) else np.zeros(1)
            )
            if kind == CLOCK or (steps.sum() > 0 and (steps >= 0).mean() > NEARLY_ALL):
                clocks[name] = Clock(name, values, unit)
        elif not is_role(given) and (seconds := as_seconds(frame[n])) is not None:
            name = name if given else f"column {n + 1}"
            columns[name], clocks[name] = seconds, Clock(name, seconds, "s", is_local=True)
        elif given:
            columns[name] = pd.Categorical(frame[n])
        if name != given and not (kind or name in clocks):
            raise UserError(f"the file has two columns named '{given}'. Rename one.")
    return pd.DataFrame(columns, frame.index, copy=False), clocks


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


def _signals(frame: Any, clocks: Collection[str]) -> list[str]:
    return [
        name for name in frame.select_dtypes(float) if not (name in clocks or kind_by_name(name))
    ]


def _names(column: Any) -> np.ndarray:
    """Return a column of text, in which a whole number is the same with a decimal point."""
    codes, cells = column.factorize()
    names = (re.sub(r"^(-?\d+)[.,]0*$", r"\1", str(cell).strip()) for cell in cells)
    return as_names([*names, ""])[codes]


def _without_event_lines(frame: Any, clocks: Collection[str]) -> Any:
    """Drop the lines that hold a remark in place of values. The next sample gets the remark.

    Lines before a clock's zero, and after the last value, are no samples either.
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
        kept &= filled[name].cummax() | (frame[name].min() != 0)
    return frame[kept]


def _widened(frame: Any, clock: str, parting: list[str], names: list[str]) -> Any:
    """Give each channel or sensor of a long table columns of its own, at the fastest's times."""

    def is_source(name: str) -> Any:
        column, is_named = frame[name], _SOURCE.fullmatch(name)
        if column.dtype == float:
            # A signal may have such a name too, but has no row for each of its values at each time.
            return is_named and 1 < column.nunique() <= len(frame) / frame[clock].nunique()
        takes_turns = (np.diff(column.cat.codes) != 0).mean() > NEARLY_ALL
        return (is_named or takes_turns) and 1 < column.nunique() < len(frame) * (1 - NEARLY_ALL)

    sources = list(filter(is_source, names))
    if not sources:
        return frame
    source = max(sources, key=lambda name: frame[name].nunique())
    parts = frame.groupby(parting, sort=False, dropna=False).ngroup().to_numpy() if parting else 0
    times, signals = laid_apart(frame[clock].to_numpy(), parts), _signals(frame, [clock, source])
    groups = frame.groupby(_names(frame[source]), sort=False).indices
    fastest = max(groups.values(), key=len)
    columns = {
        f"{name}: {signal}" if len(signals) > 1 else name: interpolated(
            times[fastest], times[rows], values
        )
        for name, rows in groups.items()
        for signal in signals
        if np.isfinite(values := frame[signal].to_numpy()[rows]).any()
    }
    return frame.iloc[fastest].drop(columns=[*signals, source]).assign(**columns)


def _hertz(match: re.Match[str]) -> float:
    is_prefixed = match["k"] or match.groupdict().get("before")
    value = float(match["number"].replace(",", "."))
    return (1 / value if match.re is _INTERVAL and value else value) * (1000 if is_prefixed else 1)


def _column_rates(layout: Layout) -> dict[str, float]:
    """Return each column's rate, from a line that holds nothing but rates."""
    lines = (
        row for row in layout.above if any(row) and all(map(_HERTZ.fullmatch, filter(None, row)))
    )
    cells = zip(_grouped(layout) or numbered(layout.width), next(lines, ()), strict=False)
    return {name: _hertz(match) for name, cell in cells if (match := _HERTZ.match(cell))}


def _stated_rate(table: Table, options: InputOptions, clock: Clock | None) -> float | None:
    """Return the rate that the lines above the samples give, and ask if they give several.

    One that is not called the sampling rate yields to ``recorded_sfreq``.
    """
    text = "\n".join(map(table.layout.separator.join, table.layout.above))
    patterns = [_SAMPLING_RATE]
    if options.uses_clocks and not options.recorded_sfreq:
        patterns += [_INTERVAL, _ANY_RATE]
    found = next(
        filter(None, (set(map(_hertz, each.finditer(text))) - {0} for each in patterns)), ()
    )
    if len(found) > 1 and options.required and not (clock or options.recorded_sfreq):
        raise UserError(
            f"the file names several rates above its samples: {some(sorted(found))} Hz. Give "
            "that of the samples with --recorded-sfreq."
        )
    return max(found) if len(found) == 1 else None


def _slower(
    frame: Any, clocks: Collection[str], main: Clock | None, rates: dict[str, float]
) -> dict[str, np.ndarray]:
    """Return the slower channels, interpolated to the rows of the fastest.

    One has values at even intervals among blanks. Or it ends early, and has a rate or a clock of
    its own, which stands to its left.
    """
    rows, own, slower = np.arange(len(frame)), None, {}
    signals = _signals(frame, clocks)
    for name in frame:
        own = name if name in clocks else own
        if name not in signals or not 1 < frame[name].count() < len(frame):
            continue
        values = frame[name].to_numpy()
        gaps = np.diff(known := np.flatnonzero(np.isfinite(values)))
        if (gap := np.median(gaps)) > 1 and (abs(gaps - gap) <= gap / 2).mean() >= NEARLY_ALL:
            slower[name] = interpolated(rows, known, values[known])
        elif main and own not in (None, main.name) and frame[own].hasnans:
            slower[name] = interpolated(main.stamps, frame[own].to_numpy(), values)
        elif name in rates and (ratio := max(rates.values()) / rates[name]) > 1:
            slower[name] = interpolated(rows, known * ratio, values[known])
    return slower
