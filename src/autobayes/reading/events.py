"""A continuous recording's events: from a file of them, a marker, or a label on each sample."""

import re
from collections.abc import Collection
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from autobayes.errors import UserError, some
from autobayes.reading.clocks import SECONDS, placed
from autobayes.reading.columns import column_named, is_obvious, label_column
from autobayes.reading.dialect import COMMENT, OPENING_SIZE
from autobayes.reading.formats.mne_files import read_annotations
from autobayes.reading.formats.wfdb_files import is_wfdb, read_wfdb_annotations
from autobayes.reading.notation import HALF_DAY, as_seconds
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Events, Recording
from autobayes.reading.roles import MARKER, TRIGGER, UNIX_TIME, unit_of
from autobayes.reading.tables import TABLE_SUFFIXES, Table, read_table
from autobayes.reading.text import NA, as_names, read_text, suffix_of
from autobayes.reading.triggers import codes_of, joined, marker_sources, one_source, steps_of

_ANNOTATION_SUFFIXES = (".edf", ".bdf", ".gdf", ".fif", ".vmrk", ".set")
_LABELS = ("label", "trial_type", "value", "description", "stage")
_SLEEP_EPOCH = 30
# Codes that fill less of a recording than this mark moments, and do not last.
_PULSES = 0.05
_FEWEST_INSIDE = 0.1


def read_events(
    path: Path, recording: Recording, options: InputOptions, classes: Collection[str]
) -> Events:
    """Read a table of events, or a file of annotations. In new data, onsets need no labels."""
    suffix, is_timed = suffix_of(path), recording.continuous
    if is_wfdb(recording.path) and suffix not in TABLE_SUFFIXES:
        return read_wfdb_annotations(path, recording, classes)
    is_mnes = suffix == ".txt" and read_text(path, OPENING_SIZE).startswith("# MNE-Annotations")
    if is_timed and (is_mnes or suffix in _ANNOTATION_SUFFIXES):
        return placed(recording, read_annotations(path, recording), path)
    table = read_table(path, expected=("onset", "duration", options.label, *_LABELS))
    columns = [name for name in (options.label, *_LABELS) if column_named(table.names, name)]
    onset, duration = (_timing(table, name) for name in ("onset", "duration"))
    if is_timed and not onset:
        return _stages(table, columns, recording, options)
    if not columns and (options.required or not is_timed):
        raise UserError(f"{path} needs a header with the column label. Add it.")
    names = event_names(table, column_named(table.names, options.label), *_LABELS)
    if not (is_timed and onset):
        return Events.of(names)
    onsets, unit = _onsets(table, onset, recording)
    durations = np.nan_to_num(table.numbers(duration)) * SECONDS[unit_of(duration or "") or unit]
    return placed(recording, Events.of(names, onsets, durations), path)


def event_names(table: Table, column: str | None, *usual: str) -> np.ndarray:
    """Return a column or, without one, the first of the ``usual`` ones that names any event."""
    columns = [as_names(table.texts(name).tolist()) for name in ([column] if column else usual)]
    return next((names for names in columns if set(names) - {"", NA}), columns[0])


def with_own_events(
    recording: Recording, options: InputOptions, classes: Collection[str]
) -> Recording:
    """Take the events of the source that ``label`` names, or else of the one that has them.

    That is a label on every sample, else the annotations or a stream of markers, else a marker
    channel. The channel wins where the annotations lack the ``classes``.
    """
    source = _named_source(recording, options)
    if source and source not in recording.streams:
        recording = replace(recording, label_column=source)
        if source in recording.of_kind(TRIGGER):
            return recording.annotated(steps_of(recording, source, classes), classes)
        return _with_runs(recording, source, classes)
    if streams := {n: e for n, e in recording.streams.items() if source in (None, n)}:
        names, events = one_source(recording, streams, classes)
        if len(recording.streams) > 1 == len(names):
            recording = replace(recording, label_column=names[0])
        recording = recording.annotated(events, classes)
    sources = {} if source else marker_sources(recording, classes)
    if not sources:
        return recording
    annotations, codes = recording.events, joined(sources.values())
    annotated, coded = (
        {name for name in classes if e.among([name]).any()} for e in (annotations, codes)
    )
    if not annotated and (coded or len(annotations) < min(2, len(codes))):
        channels, codes = one_source(recording, sources, classes)
        recording = recording.noting(f"The events are the codes of {some(channels)}.").noting(
            f"The annotations {some(np.unique(annotations.name))} are not used.", when=annotations
        )
        excluded = {**dict.fromkeys(channels, MARKER), **recording.excluded}
        return replace(recording, excluded=excluded).annotated(codes, classes)
    if extra := coded - annotated:
        codes = one_source(recording, sources, extra)[1]
        # A code at an annotation's time is that event again.
        distances = abs(codes.onset[:, None] - annotations.onset[annotations.among(classes)])
        codes = codes.take(codes.among(extra) & (distances.min(axis=1) > 2 / recording.rate))
        return recording.annotated(joined([annotations, codes]), classes)
    return recording.noting(
        f"The events are the annotations. To use the codes of {some(sources)} "
        f"({some(np.unique(codes.name))}), list them in --classes.",
        when=sources.keys() & recording.excluded.keys(),
    )


def no_events(recording: Recording, place: str) -> UserError:
    """Build the error for a recording without events, which points to where they may be."""
    path, hint = recording.path, "Give it a label or events."
    kinds = {**recording.evidence, **recording.excluded}
    if offered := [*recording.vectors, *(name for name in kinds if kinds[name] == MARKER)]:
        hint = f"If one of these labels its samples, name it with --label: {some(offered)}."
    hypnograms = [f.name for f in path.parent.glob("*") if "hypno" in f.name.lower() and f != path]
    for nearest in get_close_matches(path.name, hypnograms, 1, 0):
        hint = f"If {nearest} holds them, name it in the sheet's column `events`."
    return UserError(f"{': '.join(dict.fromkeys((place, str(path))))} has no events. {hint}")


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
    if start is not None and len(values) and not (clock and clock.is_shifted):
        unit = unit or (dates is None and clock and clock.unit) or "s"
        own = values * SECONDS[unit] - start
        readings.append((own, unit))
        # Where either side has only the time of day, an afternoon may be written as a morning.
        if dates is not None and min(start, values[0]) < UNIX_TIME:
            readings.append((own - own[0] + own[0] % HALF_DAY, unit))
    end = recording.duration if recording.times is None else recording.times[-1]
    inside = [((onsets >= -recording.slack) & (onsets <= end)).sum() for onsets, _ in readings]
    if max(inside) < _FEWEST_INSIDE * len(values):
        raise UserError(
            f"{table.path}: the onsets, such as {table.texts(column)[-1]}, lie outside the {end:g} "
            f"s of {recording.path}. Give them in seconds from its first sample, or name their "
            "unit in the header, as in `onset (ms)`."
        )
    return readings[np.argmax(inside)]


def _stages(table: Table, columns: list, recording: Recording, options: InputOptions) -> Events:
    """Read a hypnogram: a stage on each line, for 30 s or for the length of the ``window``."""
    cells = table.texts(columns[0] if columns else 0).tolist()
    names = as_names(cell for cell in cells if not COMMENT.match(cell))
    for length in (_SLEEP_EPOCH, *np.diff(options.window or ())):
        if (columns or len(table.names) <= 1) and abs(
            recording.duration / length - len(names)
        ) <= 1:
            return Events.of(names, length * np.arange(len(names)), length)
    raise UserError(
        f"{table.path} needs a header with the column onset. Or it may hold a stage on each line, "
        f"but {len(names):,} stages of {_SLEEP_EPOCH} s do not fill the {recording.duration:g} s "
        f"of {recording.path}."
    )


def _named_source(recording: Recording, options: InputOptions) -> str | None:
    """Return the stream, column or channel that ``label`` names, or a column plainly of labels."""
    offered = [*recording.streams, *recording.vectors, *recording.channels]
    # In BIDS, `label` has named a column of the events table.
    if recording.label_column:
        return column_named(offered, options.label)
    if named := label_column(offered, options, recording.path):
        return named
    taken = recording.nuisance_columns.values()
    obvious = [
        name for name in recording.vectors if is_obvious(name, "label") and name not in taken
    ]
    if len(obvious) > 1 and options.required:
        raise UserError(
            f"{recording.path}: the label could be {' or '.join(obvious)}. Name one with --label."
        )
    return obvious[0] if len(obvious) == 1 and not recording.events else None


def _with_runs(recording: Recording, column: str, classes: Collection[str]) -> Recording:
    """Make an event of each run of one label. A run also ends at a break."""
    if column in recording.vectors:
        values = recording.vectors[column]
    else:
        values = codes_of(recording, column)
        recording = replace(recording, excluded={**recording.excluded, column: "the label"})
    borders, rate = recording.segments(), recording.rate
    stamps = recording.clock.stamps if recording.clock else np.zeros(1)
    zeros = np.flatnonzero((stamps[:-1] < 0) & (stamps[1:] >= 0)) + 1
    # Where the clock passes zero in every stretch, those are epochs, and zero is their event.
    if len(zeros) == len(borders) - 1 > 1:
        lengths = (borders[1:] - zeros) / rate
        return recording.annotated(
            Events.of(as_names(values[zeros]), zeros / rate, lengths), classes
        )
    values = np.where(np.isnan(values), np.inf, values) if values.dtype.kind == "f" else values
    runs = Events.of_runs(values, rate, borders[:-1])
    names = as_names(values[np.rint(runs.onset * rate).astype(int)])
    runs = replace(runs, name=np.where(names == "inf", "", names))
    idle = np.isin(runs.name, ("", "0", NA)) & ~(runs.among(classes) & (runs.name == NA))
    lasting = bool(runs.duration[~idle].sum() > _PULSES * recording.duration)
    runs = runs.take(runs.name != "" if lasting else ~idle)
    return replace(recording.annotated(runs, classes), per_sample=lasting)
