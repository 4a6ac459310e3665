"""A continuous recording's events: from a file of them, a marker, or a label on each sample."""

from collections.abc import Collection
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from autobayes.errors import UserError, some
from autobayes.reading.columns import column_named, find_column, is_obvious
from autobayes.reading.formats.mne_files import read_annotations
from autobayes.reading.markers import MARKER, kind_by_name
from autobayes.reading.options import HowToRead, InputOptions
from autobayes.reading.recording import Events, Recording
from autobayes.reading.tables import read_table
from autobayes.reading.text import as_names, name_key

# Where one of these sums up the trigger lines, MNE reads it alone.
_SUM_CHANNELS = ("STI101", "STI 014")
_ANNOTATION_SUFFIXES = (".edf", ".bdf", ".gdf", ".fif", ".vmrk", ".set")
# Above these, BioSemi's Status holds the amplifier's state.
_TRIGGER_BITS = 0xFFFF
# Codes that fill less of a recording than this mark moments, and do not last.
_PULSES = 0.05


def read_events(path: Path, recording: Recording, settings: HowToRead) -> Events:
    """Read a table of events, or a file of annotations. In new data, onsets need no labels."""
    timed = recording.continuous
    if timed and path.suffix.lower() in _ANNOTATION_SUFFIXES:
        return read_annotations(path, recording.path)
    table = read_table(path, ["onset"] if timed else [])
    column = label_column(table.columns, settings.label, ("label", "trial_type", "value"))
    if column is None and (isinstance(settings, InputOptions) or not timed):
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


def label_column(
    columns: dict[str, list[str]], name: str | None, usual: Collection[str]
) -> str | None:
    """Return the column ``name``, or else the first of the ``usual`` ones that names any event."""
    present = [column for column in usual if column in columns]
    filled = [column for column in present if any(as_names(columns[column]))]
    return column_named(list(columns), name) or next(iter(filled + present), None)


def with_own_events(
    recording: Recording, settings: HowToRead, classes: Collection[str]
) -> Recording:
    """Take a label per sample or a marker's codes, where annotations lack the ``classes``."""
    if column := _label_vector(recording, settings):
        return _with_runs(replace(recording, label_column=column), column, classes)
    annotations, (codes, channels) = recording.events, _marker_events(recording, classes)
    if not len(codes):
        return recording
    wanted = set(map(name_key, classes))
    listed = [bool(wanted & set(map(name_key, each.name))) for each in (annotations, codes)]
    if not listed[0] and (listed[1] or len(annotations) < min(2, len(codes))):
        note = f"The events are the codes of {some(channels)}."
        note += f" The annotations {some(sorted(set(annotations.name)), 5)} are not used." * bool(
            len(annotations)
        )
        return recording.noting(note).annotated(codes, classes)
    if extra := (wanted & set(map(name_key, codes.name))) - set(map(name_key, annotations.name)):
        # A code at an annotation's time is that event again.
        gaps = np.abs(
            codes.onset[:, None]
            - annotations.onset[[name_key(n) in wanted for n in annotations.name]]
        )
        codes = codes.take(
            np.isin(codes.name, list(extra)) & (gaps.min(axis=1) > 2 / recording.rate)
        )
        both = (
            np.r_[getattr(annotations, k), getattr(codes, k)] for k in ("name", "onset", "duration")
        )
        return recording.annotated(Events.of(*both), classes)
    return recording.noting(
        f"The events are the annotations. To use the codes of {some(channels)} "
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


def _label_vector(recording: Recording, settings: HowToRead) -> str | None:
    offered = [*recording.vectors, *recording.channels]
    if settings.label and isinstance(settings, InputOptions) and not recording.label_column:
        return find_column(offered, settings.label, recording.path, "label")
    if named := column_named(offered, settings.label):
        return named
    obvious = [n for n in recording.vectors if is_obvious(n, "label") and n.lower() != "y"]
    if len(obvious) > 1 and isinstance(settings, InputOptions):
        raise UserError(
            f"{recording.path}: the label could be {' or '.join(obvious)}. Name one with --label."
        )
    return obvious[0] if len(obvious) == 1 and not len(recording.events) else None


def _with_runs(recording: Recording, column: str, classes: Collection[str]) -> Recording:
    """Make an event of each run of one label. A run also ends at a break."""
    if column in recording.vectors:
        values = recording.vectors[column]
    else:
        values = _codes(recording, column)
        recording = replace(recording, excluded={**recording.excluded, column: "the label"})
    distinct, codes = np.unique(values, return_inverse=True)
    runs = Events.of_runs(codes, recording.rate, recording.segments()[:-1])
    runs = replace(runs, name=as_names(distinct)[runs.name.astype(int)])
    idle = np.isin(runs.name, ("", "0"))
    lasting = bool(runs.duration[~idle].sum() > _PULSES * recording.duration)
    runs = runs.take(runs.name != "" if lasting else ~idle)
    return replace(recording.annotated(runs, classes), per_sample=lasting)


def _marker_events(recording: Recording, classes: Collection[str]) -> tuple[Events, list[str]]:
    """Return an event wherever a marker steps to a code, as ``mne.find_events`` does."""
    markers = [name for name, kind in recording.excluded.items() if kind == MARKER]
    named = [name for name in markers if kind_by_name(name) == MARKER]
    channels = [name for name in _SUM_CHANNELS if name in recording.triggers][:1]
    # Without a name to tell, one channel of codes may be the marker, and several need --label.
    channels = channels or [*recording.triggers] or named or markers[: len(markers) == 1]
    steps: dict[tuple[float, str], float] = {}
    for name in channels:
        codes = np.abs(_codes(recording, name))
        wanted_raw = set(map(name_key, classes)) & set(map(str, np.unique(codes[codes > 0xFF])))
        if recording.path.suffix.lower() == ".bdf" and not wanted_raw:
            codes &= _TRIGGER_BITS
            codes &= ~np.bitwise_and.reduce(codes)
        runs = Events.of_runs(codes, recording.rate)
        # A trigger that is high from the start was set before it. A column's first code is its own.
        runs = runs.take((runs.name != "0") & ((runs.onset > 0) | (name not in recording.triggers)))
        steps |= dict(
            zip(
                zip(runs.onset.tolist(), runs.name.tolist(), strict=True),
                runs.duration,
                strict=True,
            )
        )
    return Events.of(
        [code for _, code in steps], [time for time, _ in steps], [*steps.values()]
    ), channels


def _codes(recording: Recording, channel: str) -> np.ndarray:
    """Return whole numbers. A file may have called them microvolts, which were then converted."""
    values = np.nan_to_num(np.asarray(recording.pick([channel]).x)[0, 0])
    largest = np.abs(values).max()
    return np.rint(values * (1e6 if 0 < largest < 0.1 else 1)).astype(np.int64)
