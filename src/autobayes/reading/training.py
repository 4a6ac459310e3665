"""Reads the data that ``fit`` is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autobayes.data.trials import Trials, levels_of
from autobayes.datasets.sheet import review
from autobayes.datasets.source import chosen_subjects
from autobayes.errors import UserError, some, unknown
from autobayes.reading import forms
from autobayes.reading.arrays import ARRAY_SUFFIXES
from autobayes.reading.batch import Batch, as_trials, why_none_left
from autobayes.reading.channels import find_channels, join, lacking
from autobayes.reading.names import find_column
from autobayes.reading.npz import training_arrays
from autobayes.reading.nuisances import review_nuisances
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.reading import Reading, spec_of
from autobayes.reading.sheet import COLUMNS, Sample
from autobayes.reading.summary import describe_training
from autobayes.reading.table import open_table, training_rows
from autobayes.reading.tables import Table

_FOR_SIGNALS = ("band", "sfreq", "window", "step", "recorded_sfreq", "variable", "axes")
_MANY_CLASSES = 20


@dataclass(frozen=True)
class TrainingInput:
    """Labelled trials, how to read more like them, and lines to print."""

    trials: Trials
    spec: InputSpec
    summary: list[str]


def read_training(path: Path, options: InputOptions) -> TrainingInput:
    """Read a table, an ``.npz`` file, a sample sheet, MNE epochs or a BIDS folder."""
    path = forms.checked(path)
    if path.is_dir():
        path = forms.sheet_in(path) or path
    form, readings = _read(path, options)
    trials = _reviewed(join([reading.trials for reading in readings]), path, options)
    spec = spec_of(trials, readings, options)
    return TrainingInput(trials, spec, describe_training(f"Read {path} as {form}.", trials, spec))


def _read(path: Path, options: InputOptions) -> tuple[str, list[Reading]]:
    suffix = path.suffix.lower() if path.is_file() else ""
    if suffix == ".npz":
        return "arrays", [_ready_cut(_chosen(training_arrays(path, options), options), options)]
    if suffix in forms.TABLE_SUFFIXES:
        table = open_table(path, [*COLUMNS, options.label, options.subject, *options.nuisances])
        if forms.is_sheet(table, options):
            return "a sample sheet", _sheet(table, options)
        return "a table with a row per trial", [_ready_cut(training_rows(table, options), options)]
    if forms.is_bids_root(path):
        return "a BIDS data set", _bids(path, options)
    return "MNE epochs", _epochs(path, options)


def _ready_cut(batch: Batch, options: InputOptions) -> Reading:
    if batch.x.ndim == 2:
        _refuse(options, _FOR_SIGNALS, f"{batch.path} has a row of features per trial")
    _refuse(options, ("step", "variable"), f"{batch.path} is cut into trials already")
    chosen_subjects(options, levels_of(batch.nuisances["subject"]))
    trials = as_trials(batch, options, "trials")
    everyone = options.subjects or levels_of(batch.nuisances["subject"])
    return Reading.of(batch, _noting_absent(trials, everyone), options)


def _chosen(batch: Batch, options: InputOptions) -> Batch:
    """Apply ``channels`` and ``ignore`` to an array."""
    find_channels(options.ignore, batch.names, str(batch.path))
    kept = lacking(options.channels or batch.names, options.ignore)
    if not kept:
        raise UserError(f"{batch.path}: `ignore` lists every channel. Keep some.")
    if not (options.channels or options.ignore):
        return batch
    others = lacking(batch.names, kept)
    notes = [f"Channels left out (by `channels` or `ignore`): {some(others)}."] if others else []
    return replace(batch.pick(kept), notes=notes)


def _sheet(table: Table, options: InputOptions) -> list[Reading]:
    samples, label, subject = forms.training_sheet(table, options)
    samples = _in_order(samples, options)
    readings = _recordings(samples, options, from_sheet=True)
    for name in dict.fromkeys(sample.subject for sample in samples):
        own = [r.trials for r, s in zip(readings, samples, strict=True) if s.subject == name]
        if not any(map(len, own)):
            raise _nothing_left(join(own), f"subject {name} in {table.path}")
    if all(sample.label is None for sample in samples):
        label = None
    return [replace(r, label=label, subject=subject) for r in readings]


def _bids(root: Path, options: InputOptions) -> list[Reading]:
    from autobayes.reading.bids import bids_samples

    _refuse(options, ("subject", "step"), f"{root} is a BIDS data set")
    subjects = options.subjects and tuple(name.removeprefix("sub-") for name in options.subjects)
    samples = bids_samples(root, options.nuisances)
    samples = _in_order(samples, options.model_copy(update={"subjects": subjects}))
    readings = _recordings(samples, options, from_sheet=False)
    present = {name for reading in readings for name in levels_of(reading.trials.subject)}
    everyone = [s.subject for s in samples if s.subject not in present]
    return [
        replace(readings[0], trials=_noting_absent(readings[0].trials, everyone)),
        *readings[1:],
    ]


def _recordings(samples: list[Sample], options: InputOptions, from_sheet: bool) -> list[Reading]:
    from autobayes.reading.recorded import read_recording

    readings = [read_recording(sample, options, from_sheet) for sample in samples]
    _check_ignored(readings, options)
    return readings


def _epochs(path: Path, options: InputOptions) -> list[Reading]:
    from autobayes.reading.recordings import is_epochs_file

    folder, files = (path, forms.recordings_in(path)) if path.is_dir() else (path.parent, [path])
    epochs = [file for file in files if is_epochs_file(file)]
    if not epochs:
        raise _not_enough(path, folder, files)
    from autobayes.reading.recorded import read_epochs

    _refuse(options, ("step", "variable", "axes", "recorded_sfreq"), f"{path} holds MNE epochs")
    readings = [read_epochs(forms.sample_of(f, path), options, folder, epochs) for f in epochs]
    _check_ignored(readings, options)
    columns = list(dict.fromkeys(name for reading in readings for name in reading.metadata))
    for name in options.nuisances:
        find_column(columns, name, path, "nuisances")
    found = {name for reading in readings for name in levels_of(reading.trials.subject)}
    if absent := [name for name in options.subjects or () if name not in found]:
        raise UserError(f"{path} has no usable trial of {some(absent)}. Check `subjects`.")
    return readings


def _not_enough(path: Path, folder: Path, files: list[Path]) -> UserError:
    files = files or forms.files_in(folder, ARRAY_SUFFIXES)
    if path.is_dir() and len(files) < 2:
        tables = forms.files_in(folder, (*forms.TABLE_SUFFIXES, ".npz"))
        if tables or not files:
            hint = f" To read {tables[0]}, give its own path." if tables else ""
            return UserError(
                f"{path} holds no sample sheet, recordings, MNE epochs (*-epo.fif) or BIDS data "
                f"set.{hint}"
            )
    cause = (
        f"{path} has no sample sheet to say whose recordings these are."
        if path.is_dir()
        else f"{path} is no table, .npz or epochs file, and a recording needs a sample sheet."
    )
    return forms.sheet_needed(folder, files, cause)


def _in_order(samples: Sequence[Sample], options: InputOptions) -> list[Sample]:
    """Return the chosen subjects' rows, in the order in which the workflow reads a sheet."""
    subjects = chosen_subjects(options, sorted({sample.subject for sample in samples}))
    return sorted((s for s in samples if s.subject in subjects), key=lambda s: s.subject)


def _refuse(options: InputOptions, keys: Sequence[str], cause: str) -> None:
    for key in keys:
        if getattr(options, key):
            raise UserError(f"{cause}, so `{key}` does not apply. Remove it.")


def _check_ignored(readings: Sequence[Reading], options: InputOptions) -> None:
    """Refuse a name under ``ignore`` that no file has: the channel that was meant would stay."""
    offered = list(dict.fromkeys(name for reading in readings for name in reading.offered))
    if absent := lacking(options.ignore, offered):
        raise UserError(f"For `ignore`: {unknown('channel', absent[0], offered)}")


def _noting_absent(trials: Trials, subjects: Sequence[str]) -> Trials:
    absent = sorted(set(subjects) - set(levels_of(trials.subject)))
    notes = [f"Subjects with no trial left: {some(absent)}."] if absent else []
    return trials.with_provenance(notes=(*trials.provenance.notes, *notes))


def _nothing_left(trials: Trials, whose: str) -> UserError:
    told = trials.provenance
    return UserError(
        f"No trial of {whose} is left. Dropped: {why_none_left(told.dropped, told.notes)} Check "
        "the labels, `classes`, `window` and `ignore`."
    )


def _reviewed(trials: Trials, path: Path, options: InputOptions) -> Trials:
    if not len(trials):
        raise _nothing_left(trials, str(path))
    if len(trials.classes) > max(_MANY_CLASSES, len(trials) / 2):
        raise UserError(
            f"{path} has {len(trials.classes):,} different labels in {len(trials):,} trials, such "
            f"as {some(trials.classes, 3)}. Name a column of classes with --label."
        )
    try:
        trials = review(trials, options)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return review_nuisances(trials, path)
