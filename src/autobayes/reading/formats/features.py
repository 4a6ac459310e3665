"""A table with a row of features per trial."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autobayes.errors import UserError
from autobayes.reading.channels import (
    check_present,
    find_channels,
    is_signal,
    lacking,
    left_out_notes,
)
from autobayes.reading.columns import (
    column_named,
    find_column,
    is_obvious,
    nuisance_columns,
    role_column,
)
from autobayes.reading.markers import CLOCK, MARKER, kind_by_name
from autobayes.reading.notation import holds_numbers
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.order import ORDER_COLUMNS, with_order
from autobayes.reading.recording import Events, Recording
from autobayes.reading.tables import Table
from autobayes.reading.text import as_names, plain

_BOOKKEEPING = re.compile(
    r"unnamed: \d+(\.\d+)?|(.*[ _.-])?(id|idx|time[ _]?stamp)|date([ _]?time)?|(start|end)[ _]time"
    r"|(row|trial|epoch|window|segment|sample|frame|session|run|block|recording|repetition|fold|order"
    r"|file|onset|start|end|no|nr)([ _.]?(no|nr|num|number|id|index))?\.?"
)
_SAMPLES_IN_A_RUN = 20
_FEWEST_STEPS = 8
_FEWEST_RISES = 20
_FEWEST_SUMMED = 3
_ROWS_AT_ONCE = 2048
_ROWS_TRIED = 500
_EVEN_SHARE = 0.9


def read_features(table: Table, options: InputOptions) -> Recording:
    """Read training trials: find the labels, the subjects and the measurements."""
    path, roles = table.path, (options.label, options.subject)
    has_role = any(
        is_obvious(n, "label") or is_obvious(n, "subject") or n in roles for n in table.names
    )
    if len(table.lines) and not has_role and holds_numbers(table.names):
        raise UserError(f"{path} has no header: its first line holds values. Add a line of names.")
    recording, others = _with_roles(table, options, options.ignore)
    if recording.label_column == recording.subject_column:
        raise UserError(
            f"{path}: '{recording.label_column}' cannot be both label and subject. Name two "
            "columns."
        )
    offered = lacking(lacking(table.names, options.ignore), options.channels or ())
    order = {
        name: table.numbers(name) if name != "recording" else np.array(table.texts(name))
        for name in ORDER_COLUMNS
        if column_named(offered, name)
        not in (None, recording.label_column, recording.subject_column)
        if name == "recording" or (table.is_numeric(name) and any(table.texts(name)))
    }
    features, notes = _choose_features(table, others, recording.events, options)
    ignored = lacking(table.names, lacking(table.names, options.ignore))
    unused = {
        name: table.numbers(name) if plain(name) in table.parsed else as_names(table.texts(name))
        for name in (*lacking(others, list(features)), *ignored)
        if name in ignored or not (options.channels and table.is_numeric(name))
    }
    recording = replace(recording, events=recording.events.with_columns(unused))
    return with_order(_with_features(recording, features).noting(*notes), order)


def read_known_features(table: Table, spec: InputSpec) -> Recording:
    """Read new trials: the columns that a model was fitted on, and labels if there are any."""
    recording, others = _with_roles(table, spec.options, spec.channels or ())
    recording = _with_features(recording, _known_features(table, others, spec))
    events = recording.events
    if _ends_in_totals(recording.x, events):
        totals = np.arange(len(events)) == len(events) - 1
        subjects = np.where(totals, "", events.nuisances["subject"])
        events = events.flagged(totals, "row of totals").with_nuisances({"subject": subjects})
    return replace(recording, events=events)


def _with_roles(
    table: Table, options: InputOptions, taken: Sequence[str]
) -> tuple[Recording, list[str]]:
    """Return the rows' labels and nuisances, as yet without numbers, and the other columns."""
    path, offered = table.path, lacking(table.names, taken)
    if not len(table.lines):
        raise UserError(f"{path} has no rows under its header. Add one per trial.")
    label = role_column(offered, "label", options, path, "column")
    subject = role_column(offered, "subject", options, path, "column")
    nuisances = {"subject": subject} | nuisance_columns(table.names, options, label, path)
    values = {name: as_names(table.texts(column)) for name, column in nuisances.items()}
    events = Events.of(as_names(table.texts(label))).with_nuisances(values)
    recording = Recording(path, np.empty(0), (), events, label_column=label, subject_column=subject)
    return recording, [name for name in offered if name not in (label, *nuisances.values())]


def _with_features(recording: Recording, features: dict[str, np.ndarray]) -> Recording:
    x = np.empty((len(recording.events), len(features)), dtype=np.float32)
    # Columns become rows several times faster in blocks that fit the processor's cache.
    for rows in (slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(x), _ROWS_AT_ONCE)):
        with np.errstate(over="ignore"):
            x[rows] = np.array([values[rows] for values in features.values()]).T
    return replace(recording, x=x, channels=tuple(features))


def _choose_features(
    table: Table, columns: Sequence[str], events: Events, options: InputOptions
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Return the columns to learn from, and notes on why each other one is left out."""
    ignored = [find_column(table.names, name, table.path, "ignore") for name in options.ignore]
    features, reasons = {}, dict.fromkeys(ignored, "under `ignore`")
    for n in find_channels(options.channels or (), columns, str(table.path)):
        features[columns[n]] = table.numbers(columns[n])
    subjects = np.unique(events.nuisances["subject"], return_inverse=True)[1]
    for name in [name for name in columns if name not in features]:
        if options.channels:
            reasons[name] = "not under `channels`"
        elif not table.is_numeric(name):
            reasons[name] = "text"
        elif (
            not is_signal(name)
            or kind_by_name(name) in (CLOCK, MARKER)
            or _BOOKKEEPING.fullmatch(plain(name))
            or is_obvious(name, "subject")
        ):
            reasons[name] = "named like an id, a time or a label, which would leak"
        elif reason := _why_useless(values := table.numbers(name), events.name, subjects):
            reasons[name] = reason
        else:
            features[name] = values
    reasons |= {f"column {n}": "no name" for n, name in enumerate(table.header, 1) if not name}
    notes = left_out_notes("Columns", reasons)
    run = len(events) / (1 + (events.name[1:] != events.name[:-1]).sum())
    if run >= _SAMPLES_IN_A_RUN and any(kind_by_name(name) == CLOCK for name in table.names):
        notes.append(
            "Each row was taken for a trial. If the rows are the samples of a signal, cut them "
            "into windows with --window and --recorded-sfreq."
        )
    if not features:
        raise UserError(
            f"{table.path} has no column of measurements. {' '.join(notes)} Name those to use "
            "under `channels`."
        )
    return features, notes


def _known_features(table: Table, others: Sequence[str], spec: InputSpec) -> dict[str, np.ndarray]:
    """Return the columns that a model was fitted on. If it knows no names, return all others."""
    path = table.path
    if spec.channels is not None:
        check_present(spec.channels, table.names, path, "columns")
        picks = find_channels(spec.channels, table.names, str(path))
        return {table.names[n]: table.numbers(table.names[n]) for n in picks}
    names = lacking(others, spec.nuisances)
    if not names:
        raise UserError(f"{path} has no column of measurements. Add the model's {spec.shape[0]}.")
    # A first line of values would be lost as a header.
    counts = any(names == [str(n + first) for n in range(len(names))] for first in (0, 1))
    if all(holds_numbers([name]) for name in names) and not counts:
        raise UserError(f"{path} starts with numbers. Put a line of column names above them.")
    return {name: table.numbers(name) for name in names}


def _ends_in_totals(x: np.ndarray, events: Events) -> bool:
    """Tell a last row that has no label, and is the sum of those above in each of its columns."""
    if events.name[-1]:
        return False
    above, last = np.nan_to_num(x[:-1].astype(np.float64), posinf=0, neginf=0), x[-1]
    # In one column, or among rows of zeros, a real trial could be such a sum by chance.
    telling = len(last) > 1 and above.any(axis=1).sum() >= _FEWEST_SUMMED and last.any()
    return bool(telling and np.allclose(above.sum(axis=0), last, 1e-4, 0))


def _why_useless(values: np.ndarray, labels: np.ndarray, subjects: np.ndarray) -> str | None:
    """Say why a column of numbers is no measurement, if it is none."""
    known = ~np.isnan(values)
    if 2 * known.sum() < len(values):
        return "mostly empty"
    if not known.all():
        values, labels, subjects = values[known], labels[known], subjects[known]
    if values.min() == values.max():
        return "constant"
    if _counts_rows(values, subjects):
        return "counts rows or time, which would leak"
    if _restates(values, labels):
        return "the label in another form"
    return None


def _counts_rows(values: np.ndarray, subjects: np.ndarray) -> bool:
    may_be_shuffled = len(values) >= _FEWEST_RISES and np.ptp(values) == len(values) - 1
    if may_be_shuffled and (np.diff(np.sort(values)) == 1).all():
        return True
    # Nine steps in ten must be alike, or all must rise. One subject's rows may rule that out.
    tried = np.diff(values[subjects == subjects[0]])
    if len(tried) > _ROWS_TRIED and 0.3 < (tried > 0).mean() < 0.7:
        return False
    order = np.argsort(subjects, kind="stable")
    steps = np.diff(values[order])[subjects[order][1:] == subjects[order][:-1]]
    if len(steps) < _FEWEST_STEPS:
        return False
    usual = np.median(steps)
    even = usual != 0 and np.isclose(steps, usual, rtol=1e-3, atol=0).mean() >= _EVEN_SHARE
    return bool(even or (len(steps) >= _FEWEST_RISES and (steps > 0).all()))


def _restates(values: np.ndarray, labels: np.ndarray) -> bool:
    for rows in (slice(_ROWS_TRIED), slice(None)):
        labelled = labels[rows] != ""
        pairs = set(
            zip(values[rows][labelled].tolist(), labels[rows][labelled].tolist(), strict=True)
        )
        if not len(pairs) == len({value for value, _ in pairs}) == len({name for _, name in pairs}):
            return False
    return 0 < 2 * len(pairs) <= labelled.sum()
