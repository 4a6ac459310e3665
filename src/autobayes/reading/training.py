"""Reads the data that ``fit`` is given."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.trials import Trials, levels_of
from autobayes.errors import UserError, naming, some, unknown
from autobayes.reading import forms, limits
from autobayes.reading.channels import find_channels, lacking
from autobayes.reading.clocks import TOLERANCE
from autobayes.reading.columns import nuisance_columns
from autobayes.reading.cutting import no_trials, nothing_left, with_dropped
from autobayes.reading.formats.bids import bids_rows
from autobayes.reading.formats.features import read_features
from autobayes.reading.formats.mne_files import EPOCHS_ENDING
from autobayes.reading.joining import join, shared_channels
from autobayes.reading.labelled import FileTrials, labelled_trials, read_rows
from autobayes.reading.loading import load
from autobayes.reading.notation import holds_numbers
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.recording import Recording
from autobayes.reading.review import MANY_LEVELS, review_classes, review_nuisances
from autobayes.reading.sheet import COLUMNS, Row, read_sheet
from autobayes.reading.spec import spec_of
from autobayes.reading.summary import describe_training
from autobayes.reading.tables import (
    TABLE_SUFFIXES,
    TEXT_SUFFIXES,
    read_header,
    read_table,
)
from autobayes.reading.text import tidy_text

_FOR_SIGNALS: tuple[str, ...] = (
    "band",
    "sfreq",
    "window",
    "step",
    "recorded_sfreq",
    "variable",
    "axes",
)
_FOR_SIGNALS += ("rename", "reference", "notch", "baseline", "max_peak_to_peak")
_BIDS_SUBJECT = re.compile(r"(?:^|[/_])sub-([^\W_]+)")
# One word and at most one number. Anything more may be a run or a class of the same person.
_ONE_PERSON = re.compile(r"(?!run|ses|day|block|train|test)[^\W\d_]*([-_ ]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class TrainingInput:
    """Labelled trials, how to read more like them, and lines to print.

    The controls need two more things, row for row with ``trials``. ``as_read`` holds the signals
    before any option chose or prepared them, and is None where none did. ``columns`` holds what the
    files say of each trial beside its label, nuisances and features: as text, which is blank where
    a value is missing, or as numbers.
    """

    trials: Trials
    spec: InputSpec
    summary: list[str]
    as_read: Trials | None = None
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)


def read_training(path: Path, options: InputOptions) -> TrainingInput:
    """Read a table, an ``.npz`` file, a sample sheet, MNE epochs or a BIDS folder."""
    path = forms.checked(path)
    if path.is_dir():
        path = forms.sheet_in(path) or path
    form, files = _read(path, options)
    changes, notes = _in_common(files, options)
    if changes:
        options = options.model_copy(update=changes)
        del files
        first, *others = _read(path, options)[1]
        files = [replace(first, trials=with_dropped(first.trials, {}, notes)), *others]
    return training_input(files, path, form, options)


def training_input(
    files: Sequence[FileTrials], path: Path, form: str, options: InputOptions
) -> TrainingInput:
    """Join and check the files that were read from ``path``, which a summary calls ``form``."""
    renamed = {name for file in files for name in file.source.renamed}
    if absent := [name for name in options.rename or () if name not in renamed]:
        offered = dict.fromkeys(name for file in files for name in file.source.channels)
        raise UserError(f"{path}, for `rename`: {unknown('channel', absent[0], offered)}")
    trials = _reviewed(join([file.trials for file in files]), path, options)
    files = [file for file in files if len(file.trials)]
    spec = spec_of(trials, files, options)
    summary = describe_training(f"Read {path} as {form}.", trials, spec)
    columns = {
        name: np.concatenate([f.columns.get(name, np.full(len(f.trials), "")) for f in files])
        for name in dict.fromkeys(name for file in files for name in file.columns)
    }
    return TrainingInput(trials, spec, summary, _as_read(files, trials), columns)


def _as_read(files: Sequence[FileTrials], trials: Trials) -> Trials | None:
    """Join the unprepared signals, on the channels that all files have and at their lowest rate."""
    parts = [file.as_read for file in files if file.as_read]
    if not parts:
        return None
    slowest = min(parts, key=lambda part: part.x.shape[2])
    channels, n_times = list(slowest.channels), slowest.x.shape[2]
    for part in parts:
        channels = lacking(channels, lacking(channels, part.channels))
    arrays = [part.x[:, find_channels(channels, part.channels, "")] for part in parts]
    if any(x.shape[2] != n_times for x in arrays):
        from scipy.signal import resample

        arrays = [resample(x, n_times, axis=2) for x in arrays]
    x, sensors = np.concatenate(arrays, dtype=np.float32), dict(slowest.sensors)
    return replace(trials, x=x, channels=tuple(channels), sfreq=slowest.sfreq, sensors=sensors)


def _in_common(
    files: Sequence[FileTrials], options: InputOptions
) -> tuple[dict[str, Any], list[str]]:
    """Return the options under which differing files must be read again, and notes on them.

    An average and a rejection depend on the channels, so they must be those of the model.
    """
    parts = [file.trials for file in files if len(file.trials)]
    changes: dict[str, Any] = {}
    notes = []
    rates = sorted(part.sfreq for part in parts if part.sfreq)
    if rates and rates[0] < rates[-1] <= rates[0] * (1 + 2 * TOLERANCE):
        changes["sfreq"] = rates[len(rates) // 2]
        notes.append(f"Rates from {rates[0]:g} to {rates[-1]:g} Hz were resampled to their median.")
    if options.reference or options.max_peak_to_peak:
        channels, note = shared_channels(parts)
        if note:
            changes["channels"] = tuple(channels)
            notes.append(note)
    return changes, notes


def _read(path: Path, options: InputOptions) -> tuple[str, list[FileTrials]]:
    suffix = path.suffix.lower() if path.is_file() else ""
    if suffix == ".npz":
        form, files = "arrays", [_ready_cut(load(Row.of(path, path), options), options)]
    elif suffix in TABLE_SUFFIXES:
        expected = [*COLUMNS, options.label, options.subject, *options.nuisances]
        header = read_header(path, [name for name in expected if name])
        if (
            options.window
            and suffix in TEXT_SUFFIXES
            and header
            and not forms.may_be_sheet(header, options)
        ):
            form, files = "a table with a row per sample", [_per_sample(path, options)]
        else:
            limit = limits.SHEET if forms.is_plain_sheet(header, options) else limits.TABLE
            table = read_table(path, expected=expected, limit=limit)
            if not forms.is_sheet(table, options):
                # Its reader has chosen the columns.
                chosen = options.model_copy(update={"channels": None, "ignore": ()})
                features = read_features(table, options)
                return "a table with a row per trial", [_ready_cut(features, chosen)]
            form, files = "a sample sheet", sheet_files(path, options)
    elif forms.is_bids_root(path):
        form, files = "a BIDS data set", _bids(path, options)
    else:
        form, files = "MNE epochs", _epochs(path, options)
    # The channel that a misspelt name meant would stay.
    offered = list(dict.fromkeys(name for file in files for name in file.source.offered))
    if absent := lacking(options.ignore, offered):
        raise UserError(f"{path}, for `ignore`: {unknown('channel', absent[0], offered)}")
    return form, files


def _per_sample(path: Path, options: InputOptions) -> FileTrials:
    _refuse(options, ("variable",), f"{path} is a table")
    recording = load(Row.of(path, path), options)
    subjects = options.chosen_subjects(levels_of(recording.events.nuisances["subject"]))
    file = labelled_trials(recording, Row(str(path), "samples", path), options)
    return _noting_absent([file], subjects)[0]


def _ready_cut(recording: Recording, options: InputOptions) -> FileTrials:
    path = recording.path
    if recording.x.ndim == 2:
        _refuse(options, _FOR_SIGNALS, f"{path} has a row of features per trial")
    _refuse(options, ("step", "variable"), f"{path} is cut into trials already")
    if options.recorded_sfreq not in (None, recording.sfreq):
        raise UserError(
            f"{path} says that it is sampled at {recording.sfreq:g} Hz, and `recorded_sfreq` says "
            f"{options.recorded_sfreq:g}. Remove the one that is wrong."
        )
    subjects = options.chosen_subjects(levels_of(recording.events.nuisances["subject"]))
    file = labelled_trials(recording, Row(str(path), "trials", path), options)
    return _noting_absent([file], subjects)[0]


def sheet_files(path: Path, options: InputOptions) -> list[FileTrials]:
    """Return the trials of each row of a sample sheet, subject by subject."""
    sheet = read_sheet(path, options)
    files = read_rows(_by_subject(sheet.rows, options), options, sheet.label is not None)
    if options.step and not any(file.windows for file in files):
        raise UserError(
            f"{path}: no label or event lasts as long as `window`, so `step` does not apply. Give "
            "the events a `duration`, or remove `step`."
        )
    files = _noting_absent(files, options.chosen_subjects(row.subject for row in sheet.rows))
    columns: dict[str, Any] = {"subject_column": sheet.subject}
    columns |= {"label_column": sheet.label} if sheet.label else {}
    return [replace(file, source=replace(file.source, **columns)) for file in files]


def _bids(root: Path, options: InputOptions) -> list[FileTrials]:
    _refuse(options, ("subject",), f"{root} is a BIDS data set")
    subjects = options.subjects and tuple(name.removeprefix("sub-") for name in options.subjects)
    options = options.model_copy(update={"subjects": subjects})
    rows = _by_subject(bids_rows(root, options.nuisances), options)
    files = []
    for row in rows:
        recording = load(row, options)
        if len(recording.events):
            files.append(labelled_trials(recording, row, options))
        else:
            skipped = no_trials({"recordings without events": 1})
            files.append(FileTrials(skipped, replace(recording, x=np.empty(0)), {}))
    return _noting_absent(files, [row.subject for row in rows])


def _epochs(path: Path, options: InputOptions) -> list[FileTrials]:
    folder, paths = (path, forms.recordings_in(path)) if path.is_dir() else (path.parent, [path])
    epochs = [file for file in paths if EPOCHS_ENDING.search(file.name)]
    if not epochs:
        raise _not_enough(path, folder, paths)
    _refuse(options, ("step", "variable", "axes", "recorded_sfreq"), f"{path} holds MNE epochs")
    files = []
    for row in (Row.of(file, path) for file in epochs):
        recording = load(row, options)
        if recording.subject_column is None:
            if (subject := _subject_by_name(row.name)) is None:
                cause = "has no metadata column `subject`, and its name may not be a person's."
                raise forms.sheet_needed(folder, epochs, f"{row.file} {cause}")
            events = recording.events.with_nuisances({"subject": subject})
            recording = replace(recording, events=events).noting(
                "Subjects are named after their files: check that no person has two names."
            )
        files.append(labelled_trials(recording, row, options))
    columns = list(dict.fromkeys(name for file in files for name in file.source.metadata))
    nuisance_columns(columns, options, files[0].source.label_column, path)
    present = {name for file in files for name in levels_of(file.trials.subject)}
    if absent := [name for name in options.subjects or () if name not in present]:
        raise UserError(f"{path} has no usable trial of {some(absent)}. Check `subjects`.")
    return files


def _subject_by_name(name: str) -> str | None:
    name = tidy_text(name)
    if entity := _BIDS_SUBJECT.search(name):
        return entity[1]
    stem = EPOCHS_ENDING.sub("", name)
    return stem if stem and _ONE_PERSON.fullmatch(stem) else None


def _not_enough(path: Path, folder: Path, files: list[Path]) -> UserError:
    files = files or forms.files_in(folder, forms.ARRAY_SUFFIXES)
    if path.is_dir() and len(files) < 2:
        tables = forms.files_in(folder, (*TABLE_SUFFIXES, ".npz"))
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


def _by_subject(rows: Sequence[Row], options: InputOptions) -> list[Row]:
    """Return the chosen subjects' rows, in the order in which the workflow reads a sheet."""
    subjects = options.chosen_subjects(sorted({row.subject for row in rows}))
    return [row for subject in subjects for row in rows if row.subject == subject]


def _refuse(options: InputOptions, keys: Sequence[str], cause: str) -> None:
    for key in keys:
        if getattr(options, key):
            raise UserError(f"{cause}, so `{key}` does not apply. Remove it.")


def _noting_absent(files: list[FileTrials], subjects: Sequence[str]) -> list[FileTrials]:
    absent = set(subjects).difference(*(levels_of(file.trials.subject) for file in files))
    notes = [f"Subjects with no trial left: {some(sorted(absent))}."] if absent else []
    return [replace(files[0], trials=with_dropped(files[0].trials, {}, notes)), *files[1:]]


def _reviewed(trials: Trials, path: Path, options: InputOptions) -> Trials:
    if not len(trials):
        raise nothing_left(trials, str(path))
    if len(trials.classes) > max(MANY_LEVELS, len(trials) / 2):
        advice = " If it is a measurement, bin it into classes first, as pandas.qcut does."
        advice *= holds_numbers(trials.classes)
        raise UserError(
            f"{path} has {len(trials.classes):,} different labels in {len(trials):,} trials, such "
            f"as {some(trials.classes, 3)}. Name a column of classes with --label.{advice}"
        )
    with naming(path):
        return review_nuisances(review_classes(trials, options))
