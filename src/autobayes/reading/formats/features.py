"""A table with a row of features per trial."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autobayes.errors import UserError
from autobayes.reading.channels import (
    UNUSED,
    check_present,
    find_channels,
    lacking,
    left_out_notes,
    sharing,
)
from autobayes.reading.columns import find_column, is_obvious, nuisance_columns, role_column
from autobayes.reading.notation import NEARLY_ALL, SAMPLED, is_like_number
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.recording import Recording
from autobayes.reading.roles import CLOCK, MARKER, kind_by_name
from autobayes.reading.tables import Table
from autobayes.reading.text import plain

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
    ignored = [find_column(table.names, name, "ignore") for name in options.ignore]
    recording, others = _with_roles(table, options, ignored)
    chosen = [others[n] for n in find_channels(options.channels or (), others)]
    labels = recording.events.name
    people = np.unique(recording.events.nuisances["subject"], return_inverse=True)[1]
    reasons = {n: _why_no_feature(table, n, labels, people) for n in others if n not in chosen}
    features = chosen or [name for name in reasons if not reasons[name]]
    reasons |= dict.fromkeys(ignored, "under `ignore`")
    unused = [name for name in reasons if reasons[name]]
    reasons = {n: reasons[n] or "not under `channels`" for n in reasons if n not in features}
    notes = left_out_notes(
        "Columns", reasons | {"": "no name"} if not table.layout.names[0] else reasons
    )
    if not features:
        raise UserError(
            f"the file has no column of measurements. {' '.join(notes)} Name those to use "
            "under `channels`."
        )
    is_runs = len(labels) >= _LONG_RUN * (1 + (labels[1:] != labels[:-1]).sum())
    return _with_features(recording.noting(*notes), table, features, unused).noting(
        "Each row was taken for a trial. If the rows are the samples of a signal, cut them into "
        "windows with --window and --recorded-sfreq.",
        when=is_runs and CLOCK in map(kind_by_name, table.names),
    )


def read_known_features(table: Table, spec: InputSpec) -> Recording:
    """Read new trials: the columns that a model was fitted on, and labels if there are any."""
    check_present(spec.channels or (), table.names, "columns")
    recording, others = _with_roles(table, spec.options, spec.channels or ())
    names = [table.names[n] for n in find_channels(spec.channels or (), table.names)]
    # A model that knows no names takes all the other columns.
    if not (names := names or lacking(others, spec.nuisances)):
        raise UserError("there is no column of measurements. Add the model's.")
    unused = lacking(others, names)
    reasons = dict.fromkeys(lacking(unused, spec.nuisances), UNUSED)
    recording = recording.noting(*left_out_notes("Columns", reasons))
    recording = _with_features(recording, table, names, unused)
    above, last = np.nan_to_num(recording.x[:-1], posinf=0, neginf=0), recording.x[-1]
    # In one column, or among rows of zeros, a real trial could be the others' sum by chance.
    telling = len(last) > 1 and above.any(axis=1).sum() > 2 and last.any()
    events = recording.events
    if telling and not events.name[-1] and np.allclose(above.sum(axis=0), last, 1e-4, 0):
        events.flaw[-1], events.nuisances["subject"][-1] = "row of totals", ""
    return recording


def _with_roles(
    table: Table, options: InputOptions, taken: Sequence[str]
) -> tuple[Recording, list[str]]:
    """Return the rows' labels and nuisances, as yet without numbers, and the other columns."""
    offered = lacking(table.names, taken)
    if not table.names or (all(map(is_like_number, table.names)) and table.names[0] not in "01"):
        raise UserError("the file has no header: its first line holds values. Add one of names.")
    if not len(table):
        raise UserError("the file has no rows under its header. Add one per trial.")
    label = role_column(offered, "label", options, "column")
    nuisances = nuisance_columns(
        sharing(table.names, [*offered, *options.nuisances]), options, label, "column"
    )
    columns = {name: table.texts(name) for name in (label, *nuisances.values()) if name}
    recording = Recording.of_trials(
        table.path, np.empty((len(table), 0)), dialect=table.layout.spelt()
    )
    return recording.with_columns(columns, label, nuisances), [
        n for n in offered if n not in columns
    ]


def _with_features(
    recording: Recording, table: Table, names: Sequence[str], unused: Sequence[str]
) -> Recording:
    columns = {n: table.numbers(n) if table.is_parsed(n) else table.texts(n) for n in unused}
    x, events = (
        np.array([*map(table.numbers, names)]).T,
        recording.events.with_columns(columns, None, {}),
    )
    return replace(recording, x=x, channels=tuple(names), events=events)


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
