"""Reads the data that ``fit`` is given."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.trials import Trials, levels_of
from autobayes.errors import UserError, naming, some, unknown
from autobayes.reading import forms, limits
from autobayes.reading.channels import join, lacking, numbered
from autobayes.reading.columns import nuisance_columns
from autobayes.reading.cutting import no_trials, nothing_left, with_dropped
from autobayes.reading.formats.bids import bids_rows
from autobayes.reading.formats.features import read_features
from autobayes.reading.formats.mne_files import EPOCHS_ENDING
from autobayes.reading.labelled import FileTrials, labelled_trials, read_subject
from autobayes.reading.loading import load
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.recording import Recording
from autobayes.reading.review import MANY_LEVELS, review_classes, review_nuisances
from autobayes.reading.sheet import COLUMNS, Row, read_sheet
from autobayes.reading.summary import amplitude_of, describe_training
from autobayes.reading.tables import TABLE_SUFFIXES, TEXT_SUFFIXES, read_header, read_table
from autobayes.reading.text import tidy_text

_FOR_SIGNALS = ("band", "sfreq", "window", "step", "recorded_sfreq", "variable", "axes")
_BIDS_SUBJECT = re.compile(r"(?:^|[/_])sub-([^\W_]+)")
# One word and at most one number. Anything more may be a run or a class of the same person.
_ONE_PERSON = re.compile(r"(?!run|ses|day|block|train|test)[^\W\d_]*([-_ ]?\d+)?", re.IGNORECASE)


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
    form, files = _read(path, options)
    trials = _reviewed(join([file.trials for file in files]), path, options)
    spec = _spec(trials, [file for file in files if len(file.trials)], options)
    return TrainingInput(trials, spec, describe_training(f"Read {path} as {form}.", trials, spec))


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
            form, files = "a sample sheet", _sheet(path, options)
    elif forms.is_bids_root(path):
        form, files = "a BIDS data set", _bids(path, options)
    else:
        form, files = "MNE epochs", _epochs(path, options)
    # The channel that a misspelt name meant would stay.
    offered = list(
        dict.fromkeys(
            name for file in files for name in (*file.source.channels, *file.source.vectors)
        )
    )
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


def _sheet(path: Path, options: InputOptions) -> list[FileTrials]:
    sheet, files = read_sheet(path, options), []
    for rows in _by_subject(sheet.rows, options):
        files += read_subject(rows, options, sheet.label is not None)
    if options.step and not any(file.windows for file in files):
        raise UserError(
            f"{path}: no label or event lasts as long as `window`, so `step` does not apply. Give "
            "the events a `duration`, or remove `step`."
        )
    columns: dict[str, Any] = {"subject_column": sheet.subject}
    columns |= {"label_column": sheet.label} if sheet.label else {}
    return [replace(file, source=replace(file.source, **columns)) for file in files]


def _bids(root: Path, options: InputOptions) -> list[FileTrials]:
    _refuse(options, ("subject",), f"{root} is a BIDS data set")
    subjects = options.subjects and tuple(name.removeprefix("sub-") for name in options.subjects)
    options = options.model_copy(update={"subjects": subjects})
    rows = [
        row for rows in _by_subject(bids_rows(root, options.nuisances), options) for row in rows
    ]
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


def _by_subject(rows: Sequence[Row], options: InputOptions) -> list[list[Row]]:
    """Return the chosen subjects' rows, in the order in which the workflow reads a sheet."""
    subjects = options.chosen_subjects(sorted({row.subject for row in rows}))
    return [[row for row in rows if row.subject == subject] for subject in subjects]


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
        raise UserError(
            f"{path} has {len(trials.classes):,} different labels in {len(trials):,} trials, such "
            f"as {some(trials.classes, 3)}. Name a column of classes with --label."
        )
    with naming(path):
        return review_nuisances(review_classes(trials, options))


def _spec(trials: Trials, files: Sequence[FileTrials], options: InputOptions) -> InputSpec:
    """Describe how the joined ``trials`` were read."""
    events: dict[str, str] = {}
    for name, label in (pair for file in files for pair in file.classes.items() if pair[1]):
        events[name] = label if events.get(name, label) == label else ""
    named = trials.channels != numbered(trials.x.shape[1]) or options.channels or options.ignore
    named = named or trials.provenance.left_out
    first = files[0].source
    spec: dict[str, Any] = {
        "kind": trials.kind,
        "shape": trials.x.shape[1:],
        "classes": trials.classes,
        "channels": trials.channels if named else None,
        "label": first.label_column or options.label,
        "subject": first.subject_column or options.subject,
        "events": dict(sorted(events.items())),
        "nuisances": tuple(trials.nuisances)[1:],
    }
    if trials.kind == "signal":
        length = trials.x.shape[2] / (trials.sfreq or 1.0)
        array_sfreq = first.sfreq if first.path.suffix.lower() == ".npz" else None
        spec |= {
            "sfreq": trials.sfreq,
            "band": options.band if options.band and any(options.band) else None,
            "window": options.window or _epochs_window(files, length, trials.sfreq or 1.0),
            "step": (options.step or length) if all(file.windows for file in files) else None,
            "recorded_sfreq": options.recorded_sfreq or array_sfreq,
            "variable": options.variable,
            "axes": options.axes,
            "amplitude": amplitude_of(trials.x),
        }
    return InputSpec.parse(spec)


def _epochs_window(
    files: Sequence[FileTrials], length: float, sfreq: float
) -> tuple[float, float] | None:
    starts = sorted((f.source.tmin, f.source.path) for f in files if f.source.tmin is not None)
    if not starts:
        return None
    (earliest, one), (latest, other) = starts[0], starts[-1]
    if latest - earliest > 1 / sfreq:
        raise UserError(
            f"The trials in {one} start at {earliest:g} s, and those in {other} at {latest:g} s. "
            "Set a `window` that both cover."
        )
    return earliest, earliest + length
