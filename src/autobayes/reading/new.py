"""Reads new data as a model's training data was read."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from autobayes.errors import UserError, some
from autobayes.reading import forms
from autobayes.reading.arrays import ARRAY_SUFFIXES, read_array
from autobayes.reading.batch import Batch, why_none_left
from autobayes.reading.channels import numbered
from autobayes.reading.limits import LARGEST_ARRAY_BYTES, check_file_size
from autobayes.reading.npz import new_arrays
from autobayes.reading.options import InputSpec
from autobayes.reading.piece import Piece, from_batch
from autobayes.reading.reading import amplitude_of
from autobayes.reading.sheet import Sample, name_key
from autobayes.reading.summary import counts, flat_and_other, trial_shape
from autobayes.reading.table import new_rows, total_row

# People differ by less than this, and units by a thousand or more.
_ODD_AMPLITUDE_RATIO = 100


@dataclass(frozen=True)
class NewInput:
    """One entry per trial, in the input's order, and lines to print.

    ``x`` is zero where a trial is not ``usable``. ``file`` is relative to the folder or sheet
    that was given. ``onset`` is the time of the event, or of a sliding window's start, and NaN
    for trials that came ready cut. ``label`` is one of the model's classes, or blank, or else a
    label that the model does not know, as the file spells it.
    """

    x: np.ndarray
    file: np.ndarray
    onset: np.ndarray
    label: np.ndarray
    subject: np.ndarray
    usable: np.ndarray
    summary: list[str]


def read_new(path: Path, spec: InputSpec, step: float | None = None) -> NewInput:
    """Read any form that ``fit`` reads, one recording, or a folder of them."""
    if step is not None and not 0 < step < math.inf:
        raise UserError(
            f"The step is the time from one window to the next, so it cannot be {step}."
        )
    path = forms.checked(path)
    pieces = [_read(sample, spec, step) for sample in _samples(path, spec)]
    unusable: Counter[str] = Counter()
    usable = np.concatenate([_usable(piece, unusable) for piece in pieces])
    notes = [note for piece in pieces for note in piece.notes]
    if not usable.any():
        raise UserError(
            f"{path} has no usable trial, only {why_none_left(+unusable, notes)} The model needs "
            f"whole trials of {trial_shape(spec)}."
        )
    with np.errstate(over="ignore"):
        x = np.concatenate([piece.x for piece in pieces], dtype=np.float32)
    x[~usable] = 0
    new = NewInput(
        x=x,
        file=np.concatenate([np.full(len(piece.x), piece.name) for piece in pieces]),
        onset=np.concatenate([piece.onset for piece in pieces]),
        label=np.concatenate([_classes(piece, spec) for piece in pieces]),
        subject=np.concatenate([piece.subjects for piece in pieces]),
        usable=usable,
        summary=[],
    )
    notes += _label_notes(pieces, new, spec) + _amplitude_notes(new, spec)
    return replace(new, summary=_summary(path, new, spec, +unusable, notes))


def _samples(path: Path, spec: InputSpec) -> list[Sample]:
    if spec.kind == "signal":
        sheet = forms.sheet_in(path) if path.is_dir() else path if forms.names_files(path) else None
        if sheet is not None:
            return forms.new_sheet(sheet, spec)
        if forms.is_bids_root(path):
            from autobayes.reading.bids import bids_samples

            return bids_samples(path)
    if not path.is_dir() or path.suffix.lower() in (".ds", ".mff"):
        return [forms.sample_of(path, path)]
    if spec.kind == "table":
        files = forms.files_in(path, (*forms.TABLE_SUFFIXES, ".npz"))
    else:
        # Beside recordings, tables and arrays are likely to be notes on them.
        files = forms.recordings_in(path) or forms.files_in(path, (*ARRAY_SUFFIXES, ".npz"))
    if not files:
        what = "tables" if spec.kind == "table" else "recordings"
        raise UserError(f"{path} holds no {what} of a known kind. Give the path of a file.")
    return [forms.sample_of(file, path) for file in files]


def _read(sample: Sample, spec: InputSpec, step: float | None) -> Piece:
    path, suffix = sample.file, sample.file.suffix.lower()
    if suffix == ".npz":
        return from_batch(_as_listed(new_arrays(path, spec), sample), sample.name, spec, step)
    if spec.kind == "signal" and suffix != ".xlsx":
        from autobayes.reading.continuous import read_piece

        return read_piece(sample, spec, step)
    if spec.kind == "table" and suffix in forms.TABLE_SUFFIXES:
        return _table_piece(new_rows(path, spec), sample.name, spec, step)
    if spec.kind == "table" and suffix == ".npy":
        check_file_size(path, LARGEST_ARRAY_BYTES, "too large to read. Split it.")
        x = np.atleast_2d(read_array(path, None)[0])
        blank = np.full(len(x), "")
        return from_batch(Batch(path, x, blank, {"subject": blank}), sample.name, spec, step)
    needs = "a table or an .npz file" if spec.kind == "table" else "recordings or a sample sheet"
    raise UserError(
        f"{path} does not suit a model that takes {trial_shape(spec)}. Give it {needs}."
    )


def _table_piece(batch: Batch, name: str, spec: InputSpec, step: float | None) -> Piece:
    piece, total = from_batch(batch, name, spec, step), total_row(batch)
    flaws = {"row of totals": total, **piece.flaws}
    return replace(piece, flaws=flaws, subjects=np.where(total, "", piece.subjects))


def _as_listed(batch: Batch, sample: Sample) -> Batch:
    """Apply what a sheet says of an ``.npz`` file."""
    if sample.events or sample.classes or sample.start or sample.end:
        raise UserError(f"{sample.place}: an .npz file takes only a label and a subject here.")
    if sample.label:
        batch = replace(batch, labels=np.full(len(batch.x), sample.label))
    if sample.subject:
        batch = replace(batch, nuisances={"subject": np.full(len(batch.x), sample.subject)})
    return batch


def _usable(piece: Piece, unusable: Counter[str]) -> np.ndarray:
    """Mask the trials without a flaw, and count each other one under its first."""
    usable = np.ones(len(piece.x), dtype=bool)
    for reason, affected in piece.flaws.items():
        unusable[reason] += int((usable & affected).sum())
        usable &= ~affected
    return usable


def _classes(piece: Piece, spec: InputSpec) -> np.ndarray:
    meaning = {name: name for name in spec.classes} | ({} if piece.classified else spec.events)
    found = {}
    for label in set(piece.labels.tolist()):
        alike = {meaning[name] for name in meaning if name_key(name) == name_key(label)}
        found[label] = meaning.get(label, alike.pop() if len(alike) == 1 else label)
    return np.array([found[label] for label in piece.labels.tolist()], dtype=str)


def _label_notes(pieces: Sequence[Piece], new: NewInput, spec: InputSpec) -> list[str]:
    notes = []
    spelt = np.concatenate([piece.labels for piece in pieces])
    if unclear := sorted(set(spelt[new.label == ""].tolist()) - {""}):
        notes.append(
            f"The events {some(unclear)} stood for different classes in different training files, "
            "so they give no label. The column `classes` of a sample sheet can say which is meant."
        )
    if foreign := Counter(name for name in new.label.tolist() if name not in ("", *spec.classes)):
        notes.append(f"Labels that the model does not know: {counts(foreign)}.")
    return notes


def _amplitude_notes(new: NewInput, spec: InputSpec) -> list[str]:
    if spec.amplitude is None or (found := amplitude_of(new.x[new.usable])) is None:
        return []
    ratio = max(found / spec.amplitude, spec.amplitude / found)
    if ratio < _ODD_AMPLITUDE_RATIO:
        return []
    return [
        f"Warning: the signals are about {float(f'{ratio:.1g}'):,.0f} times "
        f"{'larger' if found > spec.amplitude else 'smaller'} than in training. If their unit "
        "differs, convert them, or the predictions mean nothing."
    ]


def _summary(
    path: Path, new: NewInput, spec: InputSpec, unusable: Counter[str], notes: Sequence[str]
) -> list[str]:
    n_files = len(set(new.file.tolist()))
    source = f"{n_files} files by way of {path}" if n_files > 1 else path
    lines = [f"Read {len(new.x):,} trials of {trial_shape(spec)} from {source}."]
    if labelled := Counter(sorted(name for name in new.label.tolist() if name in spec.classes)):
        lines.append(f"Labelled: {counts(labelled)}.")
    lines += [f"Not usable: {count:,} {reason}." for reason, count in unusable.items()]
    flat, others = flat_and_other(notes, spec.channels or numbered(spec.shape[0]))
    return [*lines, *filter(None, [flat]), *others]
