"""Finds the recordings of a BIDS data set, and applies what their sidecar files say."""

import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.sensors import Sensor
from autobayes.data.trials import MISSING
from autobayes.errors import UserError, some
from autobayes.reading.channels import lacking
from autobayes.reading.columns import find_column, label_column
from autobayes.reading.events import events_column
from autobayes.reading.forms import is_bids_root, is_maintenance, sheet_needed
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import EVENTS_OUTSIDE, Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.tables import read_table
from autobayes.reading.text import as_names, parsing, plain

_DATATYPES = ["eeg", "ieeg", "meg", "emg", "nirs"]
_EXTENSIONS = [".edf", ".bdf", ".vhdr", ".set", ".fif", ".snirf", ".con", ".sqd", ".ds"]
# These can carry the stimulus or the time, and so the answer.
_NO_SIGNALS = ("trig", "misc", "sysclock", "audio", "pd", "adc", "dac")
_TYPES = {kind: kind for kind in ("eeg", "eog", "ecg", "emg", "ecog", "seeg", "dbs", "resp", "gsr")}
_TYPES |= {"heog": "eog", "veog": "eog"}
_ENTITIES = {"session": "ses", "run": "run", "task": "task", "acquisition": "acq"}


def bids_rows(root: Path, nuisances: Sequence[str] = ()) -> list[Row]:
    """Return a row per recording. Derivatives and empty-room recordings are none."""
    from mne_bids import find_matching_paths

    kinds = {
        "datatypes": _DATATYPES,
        "suffixes": _DATATYPES,
        "extensions": [*_EXTENSIONS, *map(str.upper, _EXTENSIONS)],
    }
    fix = "Give its files the names that BIDS asks for, or list the recordings in a sample sheet."
    with parsing(root, "a BIDS data set", fix), warnings.catch_warnings(action="ignore"):
        paths = find_matching_paths(root, **kinds, ignore_json=True, ignore_nosub=True)
    paths = [p for p in paths if p.subject != "emptyroom" and int(p.split or 1) == 1]
    paths = [path for path in paths if not is_maintenance(path.fpath)]
    paths.sort(key=lambda path: str(path.fpath))
    if not paths:
        raise UserError(
            f"{root} is a BIDS folder without recordings of {some(_DATATYPES)}. If they are "
            "elsewhere, list them in a sample sheet."
        )
    if len(types := sorted({path.datatype for path in paths})) > 1:
        cause = f"{root} holds {' and '.join(types)}, and a model reads one kind of recording."
        raise sheet_needed(root, [p.fpath for p in paths if p.datatype == types[0]], cause)
    columns = {"subject": [path.subject for path in paths]}
    offered = _described(root, paths)
    columns |= {n: offered[find_column(list(offered), n, root, "nuisances")] for n in nuisances}
    others = {
        name: values
        for name, values in offered.items()
        if name not in ("ses", "acq") and not any(values is used for used in columns.values())
    }
    return [
        replace(
            Row.of(path.fpath, root, {name: values[n] for name, values in columns.items()}),
            columns={name: values[n] for name, values in others.items()},
        )
        for n, path in enumerate(paths)
    ]


def sidecars(file: Path) -> dict[str, Path]:
    """Return the ``events`` and ``channels`` tables of a recording in a BIDS data set."""
    file = file.absolute()
    root = next(filter(is_bids_root, file.parents[2:4]), None)
    if root is None or not file.name.startswith("sub-"):
        return {}
    from mne_bids import get_bids_path_from_fname

    try:
        with warnings.catch_warnings(action="ignore"):
            path = get_bids_path_from_fname(file, check=False, verbose="error").update(root=root)
            tables = {
                suffix: path.find_matching_sidecar(suffix, ".tsv", on_error="ignore")
                for suffix in ("events", "channels")
            }
    except (KeyError, ValueError):
        return {}  # Its name is not one that BIDS gives, so no sidecar can be meant for it.
    return {suffix: Path(table) for suffix, table in tables.items() if table is not None}


def with_sidecars(
    recording: Recording, options: InputOptions, classes: Collection[str]
) -> Recording:
    """Take events, and which channels are signals, from the sidecars: in BIDS, those decide."""
    tables = sidecars(recording.path)
    if "channels" in tables:
        recording = _with_channels(recording, tables["channels"])
    if "events" in tables:
        recording = _with_events(recording, tables["events"], options, classes)
    return recording


def _described(root: Path, paths: Sequence[Any]) -> dict[str, list[str]]:
    """Return a value per recording, from its file's name or else from ``participants.tsv``."""
    offered = _participants(root, [path.subject for path in paths])
    for entity, short in _ENTITIES.items():
        values = [path.entities[entity] or MISSING for path in paths]
        if entity == "run":  # An index, so that 01 is 1.
            values = [str(int(value)) if value.isdecimal() else value for value in values]
        if any(values):
            offered[entity] = offered[short] = values
    return offered


def _participants(root: Path, subjects: Sequence[str]) -> dict[str, list[str]]:
    """Return each column of ``participants.tsv``, with a value for each of ``subjects``."""
    if not (root / "participants.tsv").is_file():
        return {}
    table = read_table(root / "participants.tsv", ("participant_id",))
    rows: dict[str, int] = {}
    for row, name in enumerate(table.texts("participant_id")):
        if rows.setdefault(name.removeprefix("sub-"), row) != row:
            raise UserError(f"{table.place(row)} lists {name} again. Keep one row.")
    return {
        column: as_names(cells[rows[s]] if s in rows else None for s in subjects).tolist()
        for column, cells in table.columns.items()
        if column != "participant_id"
    }


def _with_channels(recording: Recording, path: Path) -> Recording:
    table = read_table(path, ("name",))
    rows = list(zip(*map(table.texts, ("name", "type", "status")), strict=True))
    signals = lacking(recording.channels, [n for n, kind, _ in rows if plain(kind) in _NO_SIGNALS])
    triggers = [n for n in recording.channels if n in recording.triggers or n not in signals]
    bad = [name for name, _, status in rows if plain(status) == "bad" and name in signals]
    notes = (f"Channel {name} is marked as bad in at least one recording." for name in bad)
    sensors = dict(recording.sensors)
    for name, kind, _ in rows:
        if name in recording.channels and plain(kind) in _TYPES:
            sensors[name] = replace(sensors.get(name, Sensor()), type=_TYPES[plain(kind)])
    return replace(recording, triggers=tuple(triggers), sensors=sensors).noting(*notes)


def _with_events(
    recording: Recording, path: Path, options: InputOptions, classes: Collection[str]
) -> Recording:
    table = read_table(path, ("onset",))
    named = label_column(table.names, options, path)
    column = events_column(table, named, ("trial_type", "value"))
    names = as_names(table.texts(column))
    kinds = as_names(table.texts("trial_type"))
    names = np.where(
        np.char.startswith(np.char.upper(kinds), "BAD") | (kinds == "boundary"), kinds, names
    )
    events = Events.of(names, table.numbers("onset"), np.nan_to_num(table.numbers("duration")))
    within = (events.onset >= 0) & (events.onset < recording.duration)
    dropped = Counter({EVENTS_OUTSIDE: int((~within).sum())})
    recording = replace(recording, bad=(), dropped=dropped, label_column=options.label)
    return recording.annotated(events.take(within), classes)
