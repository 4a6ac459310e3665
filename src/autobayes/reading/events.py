"""A continuous recording's events: from a file of them, a marker, or a label on each sample."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.errors import UserError, some
from autobayes.reading.channels import lacking
from autobayes.reading.clocks import SECONDS, placed
from autobayes.reading.columns import column_named, is_obvious, label_column, role_column
from autobayes.reading.dialect import COMMENT, OPENING_SIZE
from autobayes.reading.formats.mne_files import read_annotations
from autobayes.reading.formats.wfdb_files import is_wfdb, read_wfdb_annotations
from autobayes.reading.measured import with_measurement
from autobayes.reading.notation import HALF_DAY, as_seconds
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Events, Recording
from autobayes.reading.roles import MARKER, TRIGGER, UNIX_TIME, unit_of
from autobayes.reading.tables import TABLE_SUFFIXES, Table, read_table
from autobayes.reading.text import NA, as_names, read_text, suffix_of
from autobayes.reading.triggers import codes_of, joined, marker_sources, one_source, steps_of

_ANNOTATION_SUFFIXES = (".edf", ".bdf", ".gdf", ".fif", ".vmrk", ".set")
_LABELS = ("label", "trial_type", "value", "description", "stage")
_WAYS_TO_LABEL = "Give it a label or events, or name the channel that holds its label with --label."
_SLEEP_EPOCH = 30
# Codes that fill less of a recording than this mark moments, and do not last.
_PULSES = 0.05
_FEWEST_INSIDE = 0.1


def read_events(
    path: Path, recording: Recording, options: InputOptions, classes: Collection[str]
) -> Events:
    """Read a table of events, or a file of annotations. In new data, onsets need no labels."""
    suffix = suffix_of(path)
    if is_wfdb(recording.path) and suffix not in TABLE_SUFFIXES:
        return read_wfdb_annotations(path, recording, classes)
    if suffix in _ANNOTATION_SUFFIXES or read_text(
        path, OPENING_SIZE * (suffix == ".txt")
    ).startswith("# MNE-Ann"):
        return placed(recording, read_annotations(path, recording))
    table = read_table(path, expected=("onset", options.label, *_LABELS))
    named, onset, duration = (
        column_named(table.names, options.label),
        _timing(table, "onset"),
        _timing(table, "duration"),
    )
    has_labels = named or table.columns.keys() & _LABELS
    names = event_names(table, named, *_LABELS)
    if recording.continuous and not onset:
        # Without a header, or under one name, the first column can only be the stages.
        return _stages(
            table, names if has_labels or table.names[1:] else table.texts(0), recording, options
        )
    if not has_labels and (options.required or not recording.continuous):
        raise UserError(f"{path} needs a header with the column label. Add it.")
    if not (recording.continuous and onset):
        return Events.of(names)
    onsets, unit = _onsets(table, onset, recording)
    durations = np.nan_to_num(table.numbers(duration)) * SECONDS[unit_of(duration or "") or unit]
    return placed(recording, Events.of(names, onsets, durations).take(_own_rows(table, recording)))


def _own_rows(table: Table, recording: Recording) -> np.ndarray | slice:
    """Select a file's rows, where the column ``recording`` names it among others."""
    column = column_named(table.names, "recording")
    names = table.texts(column) if column else np.array([], str)
    own = np.strings.endswith(
        f"/{recording.path.absolute().as_posix()}", np.strings.add("/", names)
    )
    return own if own.any() else np.s_[:]


def event_names(table: Table, column: str | None, *usual: str) -> np.ndarray:
    """Return a column or, without one, the first of the ``usual`` ones that names any event."""
    columns = [table.texts(name) for name in ([column] if column else usual)]
    return next((names for names in columns if set(names) - {"", NA}), columns[0])


def with_own_events(
    recording: Recording, options: InputOptions, classes: Collection[str]
) -> Recording:
    """Take the events of the source that ``label`` names, or else of the one that has them.

    That is a label on every sample, else the annotations or a stream of markers, else a marker
    channel. The channel wins where the annotations lack the ``classes``.
    """
    if source := _named_source(recording, options):
        recording = replace(recording, label_column=source)
        if source in recording.of_kind(TRIGGER) and options.target != "continuous":
            return replace(recording, events=steps_of(recording, source, classes))
        if source in recording.streams:
            return replace(recording, events=recording.streams[source])
        measured = not classes and with_measurement(recording, source, options)
        return measured or _with_runs(recording, source, classes)
    if recording.streams:
        names, events = one_source(recording, recording.streams, classes)
        label = names[0] if len(recording.streams) > 1 == len(names) else None
        recording = replace(recording, events=events, label_column=label)
    if not (sources := marker_sources(recording, classes)):
        return recording
    marks, codes = recording.events, joined(sources.values())
    lacked = [name for name in classes if codes.among([name]).any() > marks.among([name]).any()]
    marks = marks.take(marks.among(classes))
    if not (lacked or (not marks and len(recording.events) < min(2, len(codes)))):
        return recording.noting(
            f"The events are the annotations. To use the codes of {some(sources)} "
            f"({some(np.unique(codes.name))}), list them in --classes.",
            when=sources.keys() & recording.excluded,
        )
    channels, codes = one_source(recording, sources, lacked or classes)
    # A code at the time of a listed annotation is that event again.
    codes = codes.take(~(abs(codes.onset[:, None] - marks.onset) <= 2 / recording.rate).any(axis=1))
    excluded = {**dict.fromkeys(channels, MARKER), **recording.excluded}
    return replace(recording, events=joined([marks, codes]), excluded=excluded).noting(
        f"The events are the codes of {some(channels)}, and no annotations but those in `classes`."
    )


def no_events(recording: Recording, table: Path | None) -> UserError:
    """Build the error for a recording without events, which points to where they may be."""
    kinds, hint = {**recording.evidence, **recording.excluded}, _WAYS_TO_LABEL
    if offered := [*recording.vectors, *(name for name in kinds if kinds[name] == MARKER)]:
        hint = f"If one of these labels its samples, name it with --label: {some(offered)}."
    if recording.label_column:
        hint += f" If '{recording.label_column}' is a measurement, add --target continuous."
    for hypnogram in recording.path.parent.glob("*[Hh]ypno*"):
        hint = f"If {hypnogram.name} or the like holds them, list it under `events`."
    return UserError(f"{table or 'the file'} has no events. {hint}")


def _timing(table: Table, word: str) -> str | None:
    """Return the column ``onset`` or ``duration``, whose name may end in a unit."""
    named = (n for n in table.columns if re.fullmatch(rf"{word}[ _(\[]+\w+\W?", n) and unit_of(n))
    return word if word in table.columns else next(named, None)


def _onsets(table: Table, column: str, recording: Recording) -> tuple[np.ndarray, str]:
    """Return seconds from the first sample, and the unit in which they were written.

    Onsets count from the first sample, or are the recording's own times: whichever puts more of
    them inside it.
    """
    clock, start, unit = recording.clock, recording.start, unit_of(column)
    values = dates = as_seconds(table.series(column))
    values = table.numbers(column) if values is None else values
    if np.isnan(values).any():
        raise UserError(f"{table.place(np.isnan(values).argmax())} has no onset. Give it one.")
    readings = [(values * SECONDS[unit or "s"], unit or "s")]
    end = recording.seconds[-1] + recording.slack
    if start is not None and len(values) and not (clock and clock.is_shifted):
        unit = unit or (dates is None and clock and clock.unit) or "s"
        own = values * SECONDS[unit] - start
        # Where either side has only the time of day, an afternoon may be written as a morning.
        if dates is not None and min(start, values[0]) < UNIX_TIME:
            own += own[0] % HALF_DAY - own[0]
        # Seconds that were taken for a smaller unit would all fit, in the recording's first moment.
        readings += [(own, unit)] * bool(own.max() > end / 100)
    inside = [sum((onsets > -recording.slack) & (onsets <= end)) for onsets, _ in readings]
    if max(inside) < _FEWEST_INSIDE * len(values):
        raise UserError(
            f"{table.path}: the onsets, such as {table.texts(column)[-1]}, lie outside the "
            f"{end:.0f} s of the recording. Give them in seconds from its first sample, or name "
            "their unit in the header, as in `onset (ms)`."
        )
    return readings[np.argmax(inside)]


def _stages(table: Table, cells: np.ndarray, recording: Recording, options: InputOptions) -> Events:
    """Read a hypnogram: a stage on each line, for 30 s or for the length of the ``window``."""
    names = [cell for cell in cells if not COMMENT.match(cell)]
    for length in (_SLEEP_EPOCH, *np.diff(options.window or ())):
        if abs(recording.duration / length - len(names)) <= 1:
            return Events.of(names, length * np.arange(len(names)), length)
    raise UserError(
        f"{table.path} needs a header with the column onset. Or it may hold a stage on each line, "
        f"but {len(names):,} stages of 30 s do not fill the recording's {recording.duration:g} s."
    )


def _named_source(recording: Recording, options: InputOptions) -> str | None:
    """Return the stream, column or channel that ``label`` names, or a column plainly of labels."""
    offered = [*recording.streams, *recording.vectors, *recording.channels]
    # In BIDS, `label` has named a column of the events table.
    if recording.label_column:
        return column_named(offered, options.label)
    columns = [
        name for name in recording.vectors if is_obvious(name, "label") and not recording.events
    ]
    columns = lacking(columns, options.nuisances)
    return label_column(offered, options) or role_column(columns, "label", options)


def _with_runs(recording: Recording, column: str, classes: Collection[str]) -> Recording:
    """Make an event of each run of one label. A run also ends at a break."""
    if (values := recording.vectors.get(column)) is None:
        values = codes_of(recording, column)
        recording = replace(recording, excluded={**recording.excluded, column: "the label"})
    values = as_names(values) if values.dtype.kind == "f" else values
    borders, rate = recording.segments(), recording.rate
    is_before = recording.clock.stamps < 0 if recording.clock else borders < 0
    zeros = np.flatnonzero(is_before[:-1] > is_before[1:]) + 1
    # Where the clock passes zero inside every stretch, those are epochs, and zero is their event.
    if len(zeros) == len(borders) - 1 > 1:
        return replace(
            recording, events=Events.of(values[zeros], zeros / rate, (borders[1:] - zeros) / rate)
        )
    runs = Events.of_runs(values, rate, borders[:-1])
    idle = np.isin(runs.name, ("", "0", NA * (NA not in classes)))
    lasting = runs.duration[~idle].sum() > _PULSES * recording.duration
    return replace(
        recording, events=runs.take(runs.name != "" if lasting else ~idle), per_sample=lasting
    )
