"""Finds the recordings of a BIDS data set, and applies what their sidecar files say."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import mne
import numpy as np

from autobayes.data.trials import MISSING
from autobayes.errors import UserError, some
from autobayes.reading.channels import lacking
from autobayes.reading.columns import read_numbers
from autobayes.reading.forms import is_bids_root, sample_of, sheet_needed
from autobayes.reading.names import as_names, find_column
from autobayes.reading.samples import Loaded
from autobayes.reading.sheet import Sample
from autobayes.reading.tables import Table, plain, read_table

_DATATYPES = ["eeg", "ieeg", "meg", "emg", "nirs"]
_EXTENSIONS = [".edf", ".EDF", ".bdf", ".vhdr", ".set", ".fif", ".snirf", ".con", ".sqd", ".ds"]
# These can carry the stimulus or the time, and so the answer.
_NO_SIGNALS = ("trig", "misc", "sysclock", "audio", "pd", "adc", "dac")
_ENTITIES = {"session": "ses", "run": "run", "task": "task", "acquisition": "acq"}


def bids_samples(root: Path, nuisances: Sequence[str] = ()) -> list[Sample]:
    """Return a row per recording. Derivatives and empty-room recordings are none."""
    from mne_bids import find_matching_paths

    try:
        with warnings.catch_warnings(action="ignore"):
            found = find_matching_paths(
                root,
                datatypes=_DATATYPES,
                suffixes=_DATATYPES,
                extensions=_EXTENSIONS,
                ignore_json=True,
                ignore_nosub=True,
            )
    except (KeyError, ValueError, RuntimeError) as error:
        raise UserError(
            f"{root} has a file whose name is not valid BIDS ({error}). Rename it, or list the "
            "recordings in a sample sheet."
        ) from None
    paths = [p for p in found if p.subject != "emptyroom" and int(p.split or 1) == 1]
    paths.sort(key=lambda path: str(path.fpath))
    if not paths:
        raise UserError(
            f"{root} is a BIDS folder without recordings of {some(_DATATYPES)}. If they are "
            "elsewhere, list them in a sample sheet."
        )
    if len(kinds := sorted({path.datatype for path in paths})) > 1:
        cause = f"{root} holds {' and '.join(kinds)}, and a model reads one kind of recording."
        raise sheet_needed(root, [p.fpath for p in paths if p.datatype == kinds[0]], cause)
    further = _nuisances(root, paths, nuisances) if nuisances else {}
    return [
        replace(
            sample_of(path.fpath, root),
            nuisances={"subject": path.subject} | {name: of[n] for name, of in further.items()},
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
            found = {
                suffix: path.find_matching_sidecar(suffix, ".tsv", on_error="ignore")
                for suffix in ("events", "channels")
            }
    except (KeyError, ValueError):
        return {}  # Its name is not one that BIDS gives, so no sidecar can be meant for it.
    return {suffix: Path(table) for suffix, table in found.items() if table is not None}


def with_sidecars(
    loaded: Loaded, tables: dict[str, Path], label: str | None, insist: bool = True
) -> Loaded:
    """Take events, and which channels are signals, from the sidecars: in BIDS, those decide.

    ``label`` is the column that names the events. Unless we ``insist``, it may be absent.
    """
    if not isinstance(loaded.signal, mne.io.BaseRaw):
        return loaded
    if "channels" in tables:
        notes = _mark_channels(loaded.signal, tables["channels"])
        loaded = replace(loaded, notes=(*loaded.notes, *notes))
    if "events" in tables:
        table = read_table(tables["events"], ("onset",))
        if label is not None and insist:
            label = find_column(list(table.columns), label, table.path, "label")
        loaded = replace(loaded, events_outside=_annotate(loaded.signal, table, label))
    return loaded


def _nuisances(root: Path, paths: Sequence[Any], names: Sequence[str]) -> dict[str, list[str]]:
    """Return a value per recording, from its file's name or else from ``participants.tsv``."""
    offered = _participants(root, [path.subject for path in paths])
    for entity, short in _ENTITIES.items():
        values = [path.entities[entity] or MISSING for path in paths]
        if entity == "run":  # An index, so that 01 is 1.
            values = [str(int(value)) if value.isdecimal() else value for value in values]
        if any(values):
            offered[entity] = offered[short] = values
    return {name: offered[find_column(list(offered), name, root, "nuisances")] for name in names}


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


def _mark_channels(raw: mne.io.BaseRaw, path: Path) -> list[str]:
    table = read_table(path, ("name",))
    rows = list(zip(*map(table.texts, ("name", "type", "status")), strict=True))
    others = [name for name, kind, _ in rows if plain(kind) in _NO_SIGNALS]
    signals = lacking(raw.ch_names, others)
    # Triggers are what the readers leave out, unless `channels` names them.
    kinds = {name: "stim" for name in raw.ch_names if name not in signals}
    raw.set_channel_types(kinds, on_unit_change="ignore", verbose="error")
    bad = [name for name, _, status in rows if plain(status) == "bad" and name in signals]
    return [f"Channel {name} is marked as bad in at least one recording." for name in bad]


def _annotate(raw: mne.io.BaseRaw, table: Table, label: str | None) -> int:
    """Replace the annotations with the table's events, and count those outside the recording."""
    offered = (plain(label or ""), "trial_type", "value")
    label = next((name for name in offered if name in table.columns), "trial_type")
    names = as_names(table.texts(label))
    onsets = read_numbers(table, "onset")
    durations = np.nan_to_num(read_numbers(table, "duration"))
    if label != "trial_type":
        kinds = as_names(table.texts("trial_type"))
        names = np.where(np.char.startswith(np.char.upper(kinds), "BAD_"), kinds, names)
    inside = (onsets >= 0) & (onsets < raw.n_times / raw.info["sfreq"])
    marks = mne.Annotations(onsets[inside], durations[inside], names[inside])
    raw.set_annotations(marks, emit_warning=False, verbose="error")
    return int((~inside).sum())
