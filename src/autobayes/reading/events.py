"""A continuous recording's events: from a file of them, a marker, or a label on each sample."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from autobayes.errors import UserError, some
from autobayes.reading.columns import column_named, is_obvious, label_column
from autobayes.reading.formats.mne_files import read_annotations
from autobayes.reading.formats.wfdb_files import is_wfdb, read_wfdb_annotations
from autobayes.reading.markers import MARKER
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import EVENTS_OUTSIDE, Events, Recording
from autobayes.reading.tables import TABLE_SUFFIXES, Table, read_table
from autobayes.reading.text import as_names, name_key
from autobayes.reading.triggers import codes_of, joined, marker_sources, one_source, steps_of

_ANNOTATION_SUFFIXES = (".edf", ".bdf", ".gdf", ".fif", ".vmrk", ".set")
# Codes that fill less of a recording than this mark moments, and do not last.
_PULSES = 0.05


def read_events(path: Path, recording: Recording, options: InputOptions) -> Events:
    """Read a table of events, or a file of annotations. In new data, onsets need no labels."""
    timed = recording.continuous
    if timed and path.suffix.lower() in _ANNOTATION_SUFFIXES:
        return read_annotations(path, recording.path)
    if is_wfdb(recording.path) and path.suffix.lower() not in TABLE_SUFFIXES:
        return read_wfdb_annotations(path, recording.rate)
    table = read_table(path, ["onset"] if timed else [])
    column = events_column(table, options.label, ("label", "trial_type", "value"))
    if column is None and (options.required or not timed):
        raise UserError(f"{path} needs a header with the column label. Add it.")
    if not timed:
        return Events.of(as_names(table.texts(column)))
    onsets = table.numbers("onset")
    if np.isnan(onsets).any():
        place = table.place(int(np.isnan(onsets).argmax()))
        raise UserError(f"{place} has no onset. Give it in seconds.")
    return Events.of(
        as_names(table.texts(column)), onsets, np.nan_to_num(table.numbers("duration"))
    )


def events_column(table: Table, name: str | None, usual: Collection[str]) -> str | None:
    """Return the column ``name``, or else the first of the ``usual`` ones that names any event."""
    present = [column for column in usual if column in table.columns]
    filled = [column for column in present if any(as_names(table.texts(column)))]
    return column_named(list(table.columns), name) or next(iter(filled + present), None)


def with_own_events(
    recording: Recording, options: InputOptions, classes: Collection[str]
) -> Recording:
    """Take the events of the source that ``label`` names, or else of the one that has them.

    That is a label on every sample, else the annotations or a stream of markers, else a marker
    channel. The channel wins where the annotations lack the ``classes``.
    """
    source = _named_source(recording, options)
    if source in recording.triggers:
        events = steps_of(recording, source, classes)
        return replace(recording, label_column=source).annotated(events, classes)
    if source and source not in recording.streams:
        return _with_runs(replace(recording, label_column=source), source, classes)
    if recording.streams:
        recording = _with_stream(recording, source, classes)
    sources = {} if source else marker_sources(recording, classes)
    if not sources:
        return recording
    annotations, codes = recording.events, joined(sources.values())
    wanted = set(map(name_key, classes))
    annotated, coded = (wanted & set(map(name_key, set(e.name))) for e in (annotations, codes))
    if not annotated and (coded or len(annotations) < min(2, len(codes))):
        channels, codes = one_source(recording, sources, classes)
        note = f"The events are the codes of {some(channels)}."
        if len(annotations):
            note += f" The annotations {some(sorted(set(annotations.name)), 5)} are not used."
        return recording.noting(note).annotated(codes, classes)
    if extra := coded - annotated:
        codes = one_source(recording, sources, extra)[1]
        # A code at an annotation's time is that event again.
        listed = annotations.onset[[name_key(name) in wanted for name in annotations.name]]
        apart = np.abs(codes.onset[:, None] - listed).min(axis=1) > 2 / recording.rate
        codes = codes.take(np.isin(codes.name, list(extra)) & apart)
        return recording.annotated(joined([annotations, codes]), classes)
    return recording.noting(
        f"The events are the annotations. To use the codes of {some(sources)} "
        f"({some(sorted(set(codes.name)), 8)}), list them in --classes."
    )


def no_events(recording: Recording, place: str) -> UserError:
    """Build the error for a recording without events, which points to where they may be."""
    path = recording.path
    markers = [name for name, kind in recording.excluded.items() if kind == MARKER]
    hint = "Give it a label or events."
    if offered := [*recording.vectors, *markers]:
        hint = f"If one of these labels its samples, name it with --label: {some(offered)}."
    hypnograms = [f.name for f in path.parent.glob("*") if "hypno" in f.name.lower() and f != path]
    if hypnograms:
        nearest = max(
            sorted(hypnograms), key=lambda name: SequenceMatcher(a=name, b=path.name).ratio()
        )
        hint = f"If {nearest} holds them, name it in the sheet's column `events`."
    where = str(path) if place == str(path) else f"{place}: {path}"
    return UserError(f"{where} has no events. {hint}")


def _named_source(recording: Recording, options: InputOptions) -> str | None:
    """Return the stream, column or channel that ``label`` names, or a column plainly of labels."""
    offered = [*recording.streams, *recording.vectors, *recording.channels]
    # In BIDS, `label` has named a column of the events table.
    if recording.label_column:
        return column_named(offered, options.label)
    if named := label_column(offered, options, recording.path):
        return named
    obvious = [n for n in recording.vectors if is_obvious(n, "label") and n.lower() != "y"]
    if len(obvious) > 1 and options.required:
        raise UserError(
            f"{recording.path}: the label could be {' or '.join(obvious)}. Name one with --label."
        )
    return obvious[0] if len(obvious) == 1 and not len(recording.events) else None


def _with_stream(recording: Recording, name: str | None, classes: Collection[str]) -> Recording:
    streams = {name: recording.streams[name]} if name else recording.streams
    names, events = one_source(recording, streams, classes)
    if len(recording.streams) > 1 and len(names) == 1:
        recording = replace(recording, label_column=names[0])
    outside = np.isnan(events.onset)
    dropped = recording.dropped + Counter({EVENTS_OUTSIDE: int(outside.sum())})
    return replace(recording, dropped=dropped).annotated(events.take(~outside), classes)


def _with_runs(recording: Recording, column: str, classes: Collection[str]) -> Recording:
    """Make an event of each run of one label. A run also ends at a break."""
    if column in recording.vectors:
        values = recording.vectors[column]
    else:
        values = codes_of(recording, column)
        recording = replace(recording, excluded={**recording.excluded, column: "the label"})
    distinct, codes = np.unique(values, return_inverse=True)
    runs = Events.of_runs(codes, recording.rate, recording.segments()[:-1])
    runs = replace(runs, name=as_names(distinct)[runs.name.astype(int)])
    idle = np.isin(runs.name, ("", "0"))
    lasting = bool(runs.duration[~idle].sum() > _PULSES * recording.duration)
    runs = runs.take(runs.name != "" if lasting else ~idle)
    return replace(recording.annotated(runs, classes), per_sample=lasting)
