"""A table with a row of features per trial."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autobayes.errors import UserError
from autobayes.reading.channels import check_present, find_channels, lacking, left_out_notes
from autobayes.reading.columns import find_column, is_obvious, nuisance_columns, role_column
from autobayes.reading.notation import NEARLY_ALL, SAMPLED, is_like_number
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.order import ORDER_COLUMNS, with_order
from autobayes.reading.recording import Recording
from autobayes.reading.roles import CLOCK, MARKER, kind_by_name
from autobayes.reading.tables import Table
from autobayes.reading.text import as_names, plain

_BOOKKEEPING = re.compile(
    r"unnamed: \d+(\.\d+)?|(.*[ _.-])?(id|idx|time[ _]?stamp)|date([ _]?time)?|(start|end)[ _]time"
    r"|(row|trial|epoch|window|segment|sample|frame|session|run|block|recording|repetition|fold|order"
    r"|file|onset|start|end|no|nr)([ _.]?(no|nr|num|number|id|index))?\.?"
    r"|#|(t|times?|time[ _]?stamps?|seconds|samples?|index)( ?[(\[]\w+[)\]]|[_ /](s|sec|ms|us))?"
)
_FEWEST_STEPS = 8
# So many rows in a row hardly rise, or share a label, by chance.
_LONG_RUN = 20


def read_features(table: Table, options: InputOptions) -> Recording:
    """Read training trials: find the labels, the subjects and the measurements."""
    path = table.path
    ignored = [find_column(table.names, name, path, "ignore") for name in options.ignore]
    recording, others = _with_roles(table, options, ignored)
    picks = find_channels(options.channels or (), others, path)
    features = {others[n]: table.numbers(others[n]) for n in picks}
    labels, subjects = recording.events.name, recording.events.nuisances["subject"]
    people = np.unique(subjects, return_inverse=True)[1]
    reasons = dict.fromkeys(ignored, "under `ignore`")
    unused = list(ignored)
    for name in [name for name in others if name not in features]:
        reason = _why_no_feature(table, name, labels, people)
        unused += [name] * bool(reason)
        if reason or options.channels:
            reasons[name] = reason or "not under `channels`"
        else:
            features[name] = table.numbers(name)
    reasons |= {
        f"column {n}": "no name"
        for n, name in enumerate(table.layout.names[: max(table.columns.values())], 1)
        if not name
    }
    notes = left_out_notes("Columns", reasons)
    if not features:
        raise UserError(
            f"{path} has no column of measurements. {' '.join(notes)} Name those to use under "
            "`channels`."
        )
    columns = {
        name: table.numbers(name) if table.series(name).dtype.kind in "iuf" else _names(table, name)
        for name in unused
    }
    order = {
        name: table.texts(name) if name == "recording" else table.numbers(name)
        for name in ORDER_COLUMNS
        if name
        in map(
            plain,
            lacking(
                table.names,
                [
                    *ignored,
                    *features,
                    recording.label_column or "",
                    recording.nuisance_columns["subject"] or "",
                ],
            ),
        )
        if name == "recording" or (table.is_numeric(name) and table.series(name).count())
    }
    is_runs = len(labels) >= _LONG_RUN * (1 + (labels[1:] != labels[:-1]).sum())
    recording = replace(recording, events=recording.events.with_columns(columns, None, {}))
    recording = recording.noting(*notes).noting(
        "Each row was taken for a trial. If the rows are the samples of a signal, cut them into "
        "windows with --window and --recorded-sfreq.",
        when=is_runs and CLOCK in map(kind_by_name, table.names),
    )
    return with_order(_with_features(recording, features), order)


def read_known_features(table: Table, spec: InputSpec) -> Recording:
    """Read new trials: the columns that a model was fitted on, and labels if there are any."""
    path = table.path
    if spec.channels:
        check_present(spec.channels, table.names, path, "columns")
    recording, others = _with_roles(table, spec.options, spec.channels or ())
    # A model that knows no names takes all the other columns.
    names = lacking(others, spec.nuisances)
    if spec.channels:
        names = [table.names[n] for n in find_channels(spec.channels, table.names, path)]
    if not names:
        raise UserError(f"{path} has no column of measurements. Add the model's {spec.shape[0]}.")
    recording = _with_features(recording, {name: table.numbers(name) for name in names})
    above, last = np.nan_to_num(recording.x[:-1], posinf=0, neginf=0), recording.x[-1]
    # In one column, or among rows of zeros, a real trial could be the others' sum by chance.
    telling = len(last) > 1 and above.any(axis=1).sum() > 2 and last.any()
    events = recording.events
    if telling and not events.name[-1] and np.allclose(above.sum(axis=0), last, 1e-4, 0):
        events.flaw[-1], events.nuisances["subject"][-1] = "row of totals", ""
    return recording


def _names(table: Table, column: str) -> np.ndarray:
    cells, codes = table.distinct(column)
    return as_names(cells)[codes]


def _with_roles(
    table: Table, options: InputOptions, taken: Sequence[str]
) -> tuple[Recording, list[str]]:
    """Return the rows' labels and nuisances, as yet without numbers, and the other columns."""
    path, offered = table.path, lacking(table.names, taken)
    if not table.names or (all(map(is_like_number, table.names)) and table.names[0] not in "01"):
        raise UserError(f"{path} has no header: its first line holds values. Add one of names.")
    if not len(table):
        raise UserError(f"{path} has no rows under its header. Add one per trial.")
    label = role_column(offered, "label", options, path, "column")
    named = lacking(table.names, lacking(table.names, [*offered, *options.nuisances]))
    nuisances = nuisance_columns(named, options, label, path, "column")
    columns = {name: _names(table, name) for name in (label, *nuisances.values()) if name}
    recording = Recording.of_trials(path, np.empty((len(table), 0)))
    recording = replace(recording, dialect=table.layout.spelt())
    return recording.with_columns(columns, label, nuisances), [
        n for n in offered if n not in columns
    ]


def _with_features(recording: Recording, features: dict[str, np.ndarray]) -> Recording:
    return replace(recording, x=np.array(list(features.values())).T, channels=tuple(features))


def _why_no_feature(table: Table, name: str, labels: np.ndarray, people: np.ndarray) -> str:
    """Say why a column is no measurement, if it is none."""
    if not table.is_numeric(name):
        return "text"
    is_timing = kind_by_name(name) in (CLOCK, MARKER)
    if is_timing or _BOOKKEEPING.fullmatch(plain(name)) or is_obvious(name, "subject"):
        return "named like an id, a time or a label, which would leak"
    values = table.numbers(name)
    if 2 * (known := np.isfinite(values)).sum() < len(values):
        return "mostly empty"
    if not known.all():
        values, labels, people = values[known], labels[known], people[known]
    if not (span := np.ptp(values)):
        return "constant"
    is_shuffled = _LONG_RUN <= len(values) == span + 1 and (np.diff(np.sort(values)) == 1).all()
    # The first rows rule out most columns quickly.
    tried = (slice(SAMPLED), slice(None))
    if is_shuffled or all(_counts_rows(values[rows], people[rows]) for rows in tried):
        return "counts rows or time, which would leak"
    if all(_restates(values[rows], labels[rows]) for rows in tried):
        return "the label in another form"
    return ""


def _counts_rows(values: np.ndarray, people: np.ndarray) -> bool:
    """Tell values that always rise within a person, or nearly always by the same step."""
    order = np.argsort(people, kind="stable")
    steps = np.diff(values[order])[np.diff(people[order]) == 0]
    if len(steps) < _FEWEST_STEPS:
        return False
    usual = np.median(steps)
    is_even = usual and np.isclose(steps, usual, 1e-3, 0).mean() >= NEARLY_ALL
    return bool(is_even or (len(steps) >= _LONG_RUN and (steps > 0).all()))


def _restates(values: np.ndarray, labels: np.ndarray) -> bool:
    values, labels = values[labels != ""], labels[labels != ""]
    n_pairs = len(set(zip(values, labels, strict=True)))
    return len(set(values)) == len(set(labels)) == n_pairs <= len(labels) / 2
