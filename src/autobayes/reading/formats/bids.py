"""Finds the recordings of a BIDS data set, and applies what their sidecar files say."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.data.sensors import Sensor
from autobayes.errors import UserError, naming
from autobayes.reading.columns import column_named, label_column, nuisance_columns
from autobayes.reading.events import event_names
from autobayes.reading.forms import is_bids_root, sheet_needed
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Events, Recording
from autobayes.reading.roles import NO_DATA, TRIGGER
from autobayes.reading.sheet import Row
from autobayes.reading.tables import read_table
from autobayes.reading.text import plain

# A MEG system's own files are named like recordings, and MNE reads all splits from the first.
_RECORDING = re.compile(
    r"(eeg|ieeg|meg|emg|nirs)/sub-(?!emptyroom_|.*_(acq-(crosstalk|calibration)|split-(?!0*1_)\d+)_)"
    r".*_\1\.(?i:edf|bdf|vhdr|set|fif|snirf|con|sqd|ds)"
)
# These can carry the stimulus or the time, and so the answer.
_NO_SIGNALS = dict.fromkeys(("misc", "sysclock", "audio", "pd", "adc", "dac"), NO_DATA)
_NO_SIGNALS["trig"] = TRIGGER
_TYPES = re.compile("[hv]?(eeg|eog|ecg|emg|ecog|seeg|dbs|resp|gsr)")
_LONG_NAMES = {"ses": "session", "acq": "acquisition"}


def bids_rows(root: Path, options: InputOptions) -> list[Row]:
    """Return a row per recording, in the order of time. Derivatives and empty rooms are none.

    ``label`` and ``nuisances`` may name an entity of the files' names, such as ``task``, or a
    column of ``participants.tsv``. A column of the events tables comes first.
    """
    found = (*root.glob("sub-*/*/*"), *root.glob("sub-*/ses-*/*/*"))
    files = _in_time(
        [file for file in found if _RECORDING.fullmatch(f"{file.parent.name}/{file.name}")]
    )
    if not files:
        raise UserError(
            f"{root} is a BIDS folder without EEG, iEEG, MEG, EMG or NIRS. If they are "
            "elsewhere, list them in a sample sheet."
        )
    if len(types := sorted({file.parent.name for file in files})) > 1:
        cause = f"{root} holds {' and '.join(types)}, and a model reads one kind of recording."
        raise sheet_needed(root, [file for file in files if file.parent.name == types[0]], cause)
    people = _by_key(root / "participants.tsv", "participant_id")
    described = [
        people.get(entities["sub"], {}) | {_LONG_NAMES.get(k, k): v for k, v in entities.items()}
        for entities in map(_entities, files)
    ]
    offered = [*dict.fromkeys(name for each in described for name in each)]
    label, *named = (
        _LONG_NAMES.get(name or "", name) for name in (options.label, *options.nuisances)
    )
    events = sidecars(files[0]).get("events")
    in_events = events and column_named(read_table(events).names, options.label)
    label = None if in_events else column_named(offered, label)
    with naming(root):
        roles = nuisance_columns(offered, options.but(subject="sub", nuisances=named), label)
    roles = dict(zip(("subject", *options.nuisances), roles.values(), strict=False))
    return [
        replace(
            Row.of(file, root),
            label=cells.get(label, "") if label else None,
            label_column=label,
            nuisances=roles,
            cells={name: cells.get(name, "") for name in offered if name != label},
        )
        for file, cells in zip(files, described, strict=True)
    ]


def sidecars(file: Path) -> dict[str, Path]:
    """Return the ``events`` and ``channels`` tables of a recording in a BIDS data set.

    By BIDS's inheritance principle, the nearest one holds that has no entity which the recording
    lacks.
    """
    file = file.absolute()
    root = next(filter(is_bids_root, file.parents[2:4]), None)
    if root is None or not file.name.startswith("sub-"):
        return {}
    return {
        kind: table
        for folder in file.parents[file.parents.index(root) :: -1]
        for kind in ("events", "channels")
        for table in sorted(folder.glob(f"*{kind}.tsv"), key=lambda path: len(path.name))
        if re.fullmatch(rf"(\w+-[^_]+_)*{kind}", table.stem)
        if _entities(table).items() <= _entities(file).items()
    }


def with_sidecars(recording: Recording, options: InputOptions) -> Recording:
    """Take events, and which channels are signals, from the sidecars: in BIDS, those decide."""
    tables = sidecars(recording.path)
    if "channels" in tables:
        recording = _with_channels(recording, tables["channels"])
    if "events" not in tables:
        return recording
    table = read_table(tables["events"], ["onset"])
    kinds = event_names(table, "trial_type")
    names = event_names(table, label_column(table.names, options), "trial_type", "value")
    names = np.where([bool(re.match("(?i:bad)|boundary$", kind)) for kind in kinds], kinds, names)
    # An onset may be negative, and a stretch that began before the recording still lasts.
    onsets = np.where(table.numbers("onset") < recording.duration, table.numbers("onset"), np.nan)
    events = Events.of(names, onsets, np.nan_to_num(table.numbers("duration")))
    # The file's own marks of breaks still hold.
    breaks = recording.annotated(recording.events).breaks
    return replace(
        recording, events=events, breaks=breaks, dropped=Counter(), label_column=options.label
    )


def _entities(file: Path) -> dict[str, str]:
    """Return the pairs in a file's name. A run is an index, so that 01 is 1."""
    return dict(re.findall(r"([a-z]+)-([^_]+)_", re.sub(r"run-0+(?=\d)", "run-", file.name)))


def _by_key(path: Path, key: str) -> dict[str, dict[str, str]]:
    """Return the rows of a table that may be absent, by their value in one column."""
    if not path.is_file():
        return {}
    table, rows = read_table(path, [key]), {}
    for n, cells in enumerate(table.records(table.columns)):
        if (name := cells.pop(key).removeprefix("sub-")) in rows:
            raise UserError(f"{table.place(n)} lists sub-{name} again. Keep one row.")
        rows[name] = cells
    return rows


def _in_time(files: list[Path]) -> list[Path]:
    """Sort by name, with numbers as numbers, and each person's by ``scans.tsv`` if it dates all."""
    files = sorted(files, key=lambda file: re.sub(r"\d+", lambda n: f"{n[0]:0>20}", str(file)))
    dates = {
        folder / name: row.get("acq_time")
        for folder in {file.parents[1] for file in files}
        for table in folder.glob("sub-*_scans.tsv")
        for name, row in _by_key(table, "filename").items()
    }
    undated = {_entities(file)["sub"] for file in files if not dates.get(file)}
    return sorted(files, key=lambda f: (sub := _entities(f)["sub"], sub in undated or dates[f]))


def _with_channels(recording: Recording, path: Path) -> Recording:
    excluded, sensors, bad = dict(recording.excluded), dict(recording.sensors), []
    for row in read_table(path, ["name"]).records(["name", "type", "status"]):
        if name := column_named(recording.channels, row["name"]):
            if kind := _NO_SIGNALS.get(plain(row["type"])):
                excluded[name] = kind
            elif known := _TYPES.fullmatch(plain(row["type"])):
                sensors[name] = replace(sensors.get(name, Sensor()), type=known[1])
            bad += [name] * (plain(row["status"]) == "bad")
    return replace(recording, excluded=excluded, sensors=sensors, bad_channels=tuple(bad))
