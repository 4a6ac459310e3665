"""Delimited text with a line per sample and a column per channel."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.sensors import on_scalp
from autobayes.errors import UserError, some
from autobayes.reading import tables
from autobayes.reading.channels import left_out_notes, numbered
from autobayes.reading.clocks import TOLERANCE, UNIX_TIMES, clock_of, unit_of
from autobayes.reading.columns import is_obvious, nuisance_columns, role_column
from autobayes.reading.formats.arrays import in_order
from autobayes.reading.formats.blocks import Block, find_block
from autobayes.reading.markers import CLOCK, kind_by_content, kind_by_name
from autobayes.reading.notation import MISSING_SPELLINGS, is_like_number
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Clock, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names, parsing, plain, read_text

# A change in one of these columns parts two recordings.
_PARTING = re.compile(r"(epoch|trial|segment|block|run|session|recording|file)([ _]?(id|no))?")
_TIME_OF_DAY = r"(?:(\d+):)?(\d\d?):(\d\d(?:[.,]\d+|:\d{3})?)"
_MOST_LEADING = 8
_ROWS_SAMPLED = 1000


@dataclass(frozen=True)
class Columns:
    """A file's samples: ``numbers`` by column, with their ``names`` if it has a header.

    ``texts`` holds the columns of words, and ``clocks`` each clock by its position among all the
    file's columns. ``positions`` gives that position for the columns of ``numbers``.
    """

    numbers: np.ndarray
    names: tuple[str, ...]
    positions: list[int]
    texts: dict[str, np.ndarray]
    clocks: dict[int, Clock]
    sfreq: float | None
    restarts: np.ndarray
    notes: tuple[str, ...] = ()

    def take(self, rows: np.ndarray) -> "Columns":
        """Return the rows that a mask selects."""
        if rows.all():
            return self
        return replace(
            self,
            numbers=self.numbers[rows],
            texts={name: values[rows] for name, values in self.texts.items()},
            clocks={n: replace(c, stamps=c.stamps[rows]) for n, c in self.clocks.items()},
            restarts=np.r_[0, rows.cumsum()][self.restarts],
        )


def read_delimited(row: Row, options: InputOptions) -> Recording:
    """Read a continuous signal. Columns may give each sample its label, subject and nuisances."""
    path = row.file
    if options.axes not in (None, ("time", "channel")):
        raise UserError(f"{path} is text, so its columns are the channels. Remove `axes`.")
    named = {plain(name) for name in (options.label, options.subject, *options.nuisances) if name}

    def is_role(name: str) -> bool:
        # Beside x and z, y is an axis.
        obvious = is_obvious(name, "subject") or (is_obvious(name, "label") and plain(name) != "y")
        return obvious or plain(name) in named or bool(_PARTING.fullmatch(plain(name)))

    columns = _read(path, is_role)
    names = columns.names or numbered(len(columns.positions))
    is_clock = [at in columns.clocks for at in columns.positions]
    names = _distinct(names, is_clock, path)
    # Without a header, a file of few long lines may well have a line per channel.
    signal = columns.numbers.T if columns.names else in_order(columns.numbers, options.axes, path)
    texts, roles = columns.texts, {}
    if not row.subject and options.required and not (columns.names or texts):
        raise UserError(f"{path} has no header: its first line holds values. Add a line of names.")
    if not row.subject:
        subject = role_column(list(texts), "subject", options, path, "column")
        roles = {"subject": subject} | nuisance_columns(list(texts), options, options.label, path)
    parting = [v for n, v in texts.items() if _PARTING.fullmatch(plain(n)) or n in roles.values()]
    changes = [np.flatnonzero(values[1:] != values[:-1]) + 1 for values in parting]
    vectors = {name: values for name, values in texts.items() if name not in roles.values()}
    recording = Recording.of_signal(path, signal, names, columns.sfreq)
    in_text = [clock.name for at, clock in columns.clocks.items() if at not in columns.positions]
    unused = dict.fromkeys(vectors, "labels or text") | dict.fromkeys(in_text, CLOCK)
    return replace(
        recording,
        vectors=vectors,
        nuisances={name: texts[column] for name, column in roles.items() if column},
        subject_column=roles.get("subject"),
        breaks=tuple(np.concatenate([columns.restarts, *changes]) / recording.rate),
        clock=_main_clock(columns.clocks),
        excluded={
            name: CLOCK
            for name, at in zip(names, columns.positions, strict=True)
            if at in columns.clocks
            and (columns.clocks[at].unit or name not in columns.names)
            and columns.names
        },
    ).noting(*columns.notes, *left_out_notes("Columns", unused))


def read_columns(path: Path) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return a text file's columns of numbers, and their names if it has a header."""
    columns = _read(path, lambda _: False)
    return columns.numbers, columns.names


def _distinct(names: Sequence[str], is_clock: Sequence[bool], path: Path) -> tuple[str, ...]:
    """Number the columns that share a name, which is no harm unless they are signals."""
    twice = {name for name, count in Counter(names).items() if count > 1}
    for name, clock in zip(names, is_clock, strict=True):
        if name in twice and not (clock or kind_by_name(name)):
            raise UserError(f"{path} has two columns named '{name}'. Rename one.")
    return tuple(
        f"{name} {list(names[: at + 1]).count(name)}" if name in twice else name
        for at, name in enumerate(names)
    )


def _read(path: Path, is_role: Callable[[str], bool]) -> Columns:
    text = tables.without_terminators(read_text(path).replace("−", "-").rstrip("\x1a"))
    block = find_block(path, text, is_role)
    del text
    frame = None
    if block.is_even():
        with suppress(UserError):
            frame = _frame(block, is_role, block.shape.numeric)
    if frame is None:
        block = block.screened()
        frame = _frame(block, is_role, ())
    block = replace(block, text="")
    columns = _sorted(frame, block, is_role)
    del frame
    columns, n_leading = _without_leading(columns)
    columns, n_events = _without_event_lines(columns)
    filled = np.flatnonzero(~np.isnan(columns.numbers).all(axis=1))
    if not len(filled):
        raise UserError(f"{path} holds no numbers.")
    columns = columns.take(np.arange(len(columns.numbers)) <= filled[-1])
    columns = _on_one_clock(columns, block.rates)
    notes = ["Lines that repeat one value above the samples, such as a start time, were skipped."]
    notes = notes * bool(n_leading)
    if block.n_skipped or n_events:
        notes.append("Lines of comments or events among the samples were not counted as time.")
    return replace(columns, notes=(*notes, *columns.notes))


def _frame(block: Block, is_role: Callable[[str], bool], numeric: Sequence[int]) -> Any:
    """Parse the block. A word in one of the ``numeric`` columns is an error."""
    columns = range(max(block.shape.width, len(block.names)))
    roles = [n for n, name in enumerate(block.names) if name and is_role(name)]
    fix = "It must hold equally many cells on each line below its header."
    with parsing(block.path, "a table", fix):
        return tables.parse_csv(
            block.text,
            block.shape.delimiter,
            block.start,
            [n for n in numeric if n not in roles],
            names=columns,
            index_col=False,
            # Screening has let only remarks stand past the last column.
            usecols=columns if block.has_remarks else None,
            decimal=block.decimal,
            dtype=dict.fromkeys(roles, "category"),
            keep_default_na=False,
            na_values={n: [""] if n in roles else MISSING_SPELLINGS for n in columns},
            low_memory=len({*numeric, *roles}) == len(columns),
        )


def _sorted(frame: Any, block: Block, is_role: Callable[[str], bool]) -> Columns:
    """Sort the columns into numbers, words and clocks."""
    path, names = block.path, block.names + [""] * (frame.shape[1] - len(block.names))
    roles = [n for n, name in enumerate(names) if name and is_role(name)]
    numeric = [n for n, dtype in enumerate(frame.dtypes) if dtype.kind in "iuf"]
    empty = {n for n in frame if frame[n].first_valid_index() is None}
    last = max(set(numeric) - empty, default=-1)
    # A column for remarks may have none. A channel without values is refused later, by name.
    blank = {n for n in empty if not names[n] or (n > last and not on_scalp(names[n]))}
    positions = [n for n in numeric if n not in blank]
    used = [n for n in frame if n not in blank]
    if block.names and not all(names[n] for n in used[1:]):
        raise UserError(
            f"{path}: the line above the numbers must name each of the {len(used)} columns, but "
            f"it is '{some(filter(None, names), 8)}'. Give the file one line of channel names."
        )
    clocks: dict[int, Clock] = {}
    texts: dict[str, np.ndarray] = {}
    for n in used:
        name = names[n] if block.names else str(used.index(n) + 1)
        if n in numeric:
            unit = "".join(block.units[n : n + 1])
            if _is_clock(name, unit, values := frame[n].to_numpy(np.float64)):
                clocks[n] = clock_of(name, values, unit)
        elif n not in roles and (seconds := _seconds(frame[n])) is not None:
            clocks[n] = Clock(name, seconds, 1.0)
        else:
            values = _tidy(frame[n], None if n in roles else f"{path}: column {n + 1}")
            texts |= {names[n]: values} if names[n] else {}
    if not len(frame) or not positions:
        raise UserError(f"{path} holds no numbers.")
    return Columns(
        numbers=np.array([frame[n] for n in positions], np.float64).T,
        names=tuple(names[n] for n in positions) if block.names else (),
        positions=positions,
        texts=texts,
        clocks=clocks,
        sfreq=block.sfreq,
        restarts=np.array(block.restarts, dtype=int),
    )


def _is_clock(name: str, unit: str, values: np.ndarray) -> bool:
    if kind := kind_by_name(name):
        return kind == CLOCK
    opening = values[:_ROWS_SAMPLED][np.isfinite(values[:_ROWS_SAMPLED])]
    if unit_of(unit) or unit_of(name):
        return (
            len(opening) > 1 and opening[-1] > opening[0] and (np.diff(opening) >= 0).mean() > 0.9
        )
    return all(kind_by_content(each[None]) == CLOCK for each in (opening, values))


def _seconds(column: Any) -> np.ndarray | None:
    """Return the seconds that a column of dates or times of day stands for, or None."""
    import pandas as pd

    opening = column[:_ROWS_SAMPLED].dropna().astype(str).str.strip()
    if not len(opening) or 2 * len(opening) < len(column[:_ROWS_SAMPLED]):
        return None
    if opening.str.extract(_TIME_OF_DAY)[2].notna().mean() < 0.9:
        return None
    if opening.str.match(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:[\d.]+(Z|[-+][\d:]+)?$").mean() >= 0.9:
        dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
        return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(np.float64)
    # The order of day and month is not known, and not needed.
    parts = column.astype(str).str.extract(_TIME_OF_DAY).replace("[,:]", ".", regex=True)
    hours, minutes, seconds = parts.to_numpy(np.float64, na_value=np.nan).T
    if np.isnan(hours).all() and not (seconds % 1 > 0).any():
        return None  # 10:30 may be hours or minutes.
    times = 3600 * np.nan_to_num(hours) + 60 * minutes + seconds
    known = np.isfinite(times)
    times[known] = np.unwrap(times[known], period=3600 if np.isnan(hours).all() else 12 * 3600)
    return times


def _tidy(column: Any, place: str | None) -> np.ndarray:
    """Return names, of which few differ. With a ``place``, refuse words among numbers."""
    codes, distinct = column.factorize()
    cells = [str(value).strip() for value in distinct]
    is_number = np.array([*map(is_like_number, cells), False])
    # A column of remarks or markers is mostly blank, and may hold both.
    if place and 2 * is_number[codes].sum() >= len(codes):
        words = [cell for cell, number in zip(cells, is_number, strict=False) if not number]
        what = f"'{words[0][:40]}' among its numbers" if words else "numbers in several notations"
        raise UserError(f"{place} has {what}. Correct that, or remove it.")
    # A whole number is the same with a decimal point.
    return as_names([*(re.sub(r"^(-?\d+)[.,]0*$", r"\1", cell) for cell in cells), ""])[codes]


def _without_leading(columns: Columns) -> tuple[Columns, int]:
    """Drop first lines that repeat one value far from all others, such as a start and a rate."""
    x = columns.numbers
    firsts, lasts = (extreme.reduce(x[:_MOST_LEADING], axis=1) for extreme in (np.fmin, np.fmax))
    # A clock or a counter may be blank on such a line.
    repeats = (firsts == lasts) & (np.isfinite(x[:_MOST_LEADING]).sum(axis=1) >= min(2, x.shape[1]))
    if len(x) < 3 * _MOST_LEADING or not repeats[0]:
        return columns, 0
    lowest, highest = (extreme.reduce(x[_MOST_LEADING:]) for extreme in (np.fmin, np.fmax))
    # One column repeats nothing, so there a value must lie much further out.
    margin = (highest - lowest) * (1 if x.shape[1] > 1 else 100)
    count, sfreq = 0, columns.sfreq
    while count < _MOST_LEADING and repeats[count]:
        value, told = firsts[count], (margin > 0) & np.isfinite(x[count])
        far = ((value < lowest - margin) | (value > highest + margin))[told]
        # The line under a start time holds the rate, which may well lie among the samples.
        is_rate = count == 1 and UNIX_TIMES[0] < firsts[0] < UNIX_TIMES[1] and 0 < value < 1e5
        is_rate = is_rate and (x.shape[1] > 1 or (value % 1 == 0 and (x[2:100] % 1 > 0).any()))
        if not (is_rate or (len(far) and far.all())):
            break
        count, sfreq = count + 1, sfreq or (float(value) if is_rate else None)
    if count == _MOST_LEADING:
        return columns, 0  # So many are a signal that starts in saturation.
    return replace(columns, sfreq=sfreq).take(np.arange(len(x)) >= count), count


def _without_event_lines(columns: Columns) -> tuple[Columns, int]:
    """Drop the lines that hold an event in place of values. The next sample gets the event."""
    missing = np.isnan(columns.numbers)
    names = columns.names or numbered(len(columns.positions))
    kinds = [
        at in columns.clocks or kind_by_name(n)
        for at, n in zip(columns.positions, names, strict=True)
    ]
    signals = np.flatnonzero([not kind for kind in kinds])
    if not len(signals) or not missing.any():
        return columns, 0
    n_missing = missing[:, signals].sum(axis=1)
    hollow, doubtful = n_missing == len(signals), 2 * n_missing >= len(signals)
    if hollow.all() or not doubtful.any():
        return columns, 0
    remarks = [name for name, cells in columns.texts.items() if (cells[~hollow] != "").mean() < 0.5]
    is_event = np.zeros(len(hollow), dtype=bool)
    for name in remarks:
        is_event |= hollow & (columns.texts[name] != "")
    if clock := _main_clock(columns.clocks):
        is_event |= _between_ticks(clock.stamps, doubtful)
    if not is_event.any():
        return columns, 0
    rows, kept = np.flatnonzero(is_event), np.flatnonzero(~is_event)
    following = kept[np.searchsorted(kept, rows).clip(max=len(kept) - 1)]
    texts, numbers = (
        {name: cells.copy() for name, cells in columns.texts.items()},
        columns.numbers.copy(),
    )
    for name in remarks:
        moved = (texts[name][rows] != "") & (texts[name][following] == "")
        texts[name][following[moved]] = texts[name][rows[moved]]
    for column in np.flatnonzero(missing[kept].mean(axis=0) > 0.5):
        moved = ~missing[rows, column] & missing[following, column]
        numbers[following[moved], column] = numbers[rows[moved], column]
    return replace(columns, numbers=numbers, texts=texts).take(~is_event), len(rows)


def _between_ticks(stamps: np.ndarray, doubtful: np.ndarray) -> np.ndarray:
    """Mask the doubtful lines for which a steady clock leaves no time."""
    sure = np.flatnonzero(~doubtful)
    steps = np.diff(stamps[sure])
    usual = np.median(steps) if len(steps) else np.nan
    if not usual > 0 or (steps < 0.5 * usual).mean() > 0.02:
        return np.zeros(len(stamps), dtype=bool)
    # Where lines of two sensors alternate, none of them is an event.
    if doubtful.mean() > 0.4:
        return np.zeros(len(stamps), dtype=bool)
    no_time = np.r_[False, steps < 1.5 * usual, False]
    return doubtful & no_time[np.searchsorted(sure, np.arange(len(stamps)))]


def _main_clock(clocks: Mapping[int, Clock]) -> Clock | None:
    """Return the clock that says most: one that tells time, has a unit, and stamps every line."""

    def rank(clock: Clock) -> tuple[bool, bool, bool, float]:
        known = clock.stamps[np.isfinite(clock.stamps)]
        runs = len(known) > 1 and known[-1] != known[0]
        return (
            runs,
            clock.tells_rate,
            clock.unit is not None,
            round(len(known) / len(clock.stamps), 2),
        )

    return max(clocks.values(), key=rank, default=None)


def _on_one_clock(columns: Columns, rates: Sequence[float]) -> Columns:
    """Interpolate the channels that have a slower clock or rate, and so end early, to the fastest.

    A clock belongs to the channels that follow it.
    """
    x, main = columns.numbers, _main_clock(columns.clocks)
    rows = np.arange(len(x))
    slower: list[str] = []
    for column, at in enumerate(columns.positions):
        if at in columns.clocks or not np.isnan(x[-1, column]):
            continue
        own = columns.clocks.get(max((n for n in columns.clocks if n < at), default=-1))
        if main and own and own is not main and own.unit == main.unit:
            times, wanted = own.stamps, main.stamps
        elif rates[at:] and rates[at]:
            times, wanted = rows / rates[at], rows / max(rates)
        else:
            continue
        known = np.isfinite(times) & np.isfinite(x[:, column])
        # A slower channel may instead have its values spread among blanks.
        if known.sum() < 2 or 2 * known.sum() <= np.flatnonzero(known)[-1] + 1:
            continue
        step = np.median(np.diff(times[known]))
        if step > (1 + TOLERANCE) * np.nanmedian(np.diff(wanted)):
            x = x if slower else x.copy()
            last = np.flatnonzero(known)[-1] + 1
            stamped = np.isfinite(times[:last])
            values = np.interp(wanted, times[:last][stamped], x[:last, column][stamped])
            x[:, column] = np.where(wanted <= times[last - 1] + 1.5 * step, values, np.nan)
            slower.append((columns.names or numbered(x.shape[1]))[column])
    note = f"Channels with a lower rate were interpolated to the highest: {some(slower)}."
    return replace(columns, numbers=x, notes=(note,) * bool(slower))
