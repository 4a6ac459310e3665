"""Reads the data that ``fit`` is given."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from autobayes.data.trials import Trials, levels_of
from autobayes.errors import UserError, naming, some, unknown
from autobayes.reading import forms, limits
from autobayes.reading.channels import find_channels, lacking, sharing
from autobayes.reading.cutting import no_trials, nothing_left, with_dropped
from autobayes.reading.formats.bids import bids_rows
from autobayes.reading.formats.features import read_features
from autobayes.reading.formats.mne_files import EPOCHS_ENDING
from autobayes.reading.joining import join, stacked
from autobayes.reading.labelled import FileTrials, labelled_trials, read_alike, read_rows
from autobayes.reading.loading import described, load
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.review import review_classes, review_nuisances
from autobayes.reading.sheet import COLUMNS, Row, read_sheet
from autobayes.reading.spec import spec_of
from autobayes.reading.summary import describe_training
from autobayes.reading.tables import TABLE_SUFFIXES, TEXT_SUFFIXES, Table, read_header, read_table
from autobayes.reading.text import suffix_of, tidy_text

# The options that mean nothing to a form of input.
_OF_NO_USE = {
    "a table with a row per trial": "band sfreq window step recorded_sfreq variable axes rename "
    "reference notch baseline max_peak_to_peak",
    "a table with a row per sample": "variable",
    "arrays": "step variable",
    "MNE epochs": "step variable axes recorded_sfreq",
    "a BIDS data set": "subject",
}
# One word and at most one number. Anything more may be a run or a class of the same person.
_ONE_PERSON = re.compile(r"(?i)(?!run|ses|day|block|train|test)[^\W\d_]*([-_ ]?\d+)?")


@dataclass(frozen=True)
class TrainingInput:
    """Labelled trials, how to read more like them, and lines to print.

    The controls need two more things, row for row with ``trials``. ``as_read`` holds the signals
    before any option chose or prepared them, and is None where none did. ``columns`` holds what the
    files say of each trial beside its label, nuisances and features: as text, which is blank where
    a value is missing, or as numbers. ``places`` says where each trial lies in its file.
    """

    trials: Trials
    spec: InputSpec
    summary: list[str]
    as_read: Trials | None = None
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    places: Mapping[str, np.ndarray] = field(default_factory=dict)


def read_training(path: Path, options: InputOptions) -> TrainingInput:
    """Read a table, an ``.npz`` file, a sample sheet, MNE epochs or a BIDS folder."""
    path = forms.checked(path)
    path = (path.is_dir() and forms.sheet_in(path)) or path
    suffix, form, read = suffix_of(path) * path.is_file(), "MNE epochs", _epochs
    if suffix == ".npz":
        form, read = "arrays", _one_file
    elif suffix in TABLE_SUFFIXES:
        expected = [*COLUMNS, options.label, options.subject, *options.nuisances]
        may_be_sheet = forms.may_be_sheet(read_header(path, COLUMNS), options)
        form, read = "a table with a row per sample", _one_file
        if may_be_sheet or not (options.window and suffix in TEXT_SUFFIXES):
            # A dialect is that of the data, and not that of a sheet.
            dialect = None if may_be_sheet else options.dialect
            table = read_table(path, (), expected, limits.TABLE, (), dialect)
            form, read = "a sample sheet", sheet_files
            if not forms.is_sheet(table, options):
                form, read = "a table with a row per trial", partial(_features, table)
    elif forms.is_bids_root(path):
        form, read = "a BIDS data set", _bids
        options = options.but(
            subjects=tuple(n.removeprefix("sub-") for n in options.subjects or ()) or None
        )
    elif not any(EPOCHS_ENDING.search(file.name) for file in forms.recordings_in(path)):
        raise forms.not_enough(path)
    _refuse(options, path, form)
    files, options = read_alike(partial(read, path), options)
    return training_input(files, path, form, options)


def training_input(
    files: Sequence[FileTrials], path: Path, form: str, options: InputOptions
) -> TrainingInput:
    """Join and check the files that were read from ``path``, which a summary calls ``form``."""
    sources = [file.source for file in files]
    offered = [
        name
        for source in sources
        for name in (*source.channels, *source.vectors, *source.events.columns)
    ]
    offered = [*dict.fromkeys(offered + [s.clock.name for s in sources if s.clock])]
    renamed = [name for source in sources for name in source.renamed]
    # The channel that a misspelt name meant would stay.
    for option, present in (("ignore", offered), ("rename", renamed)):
        if absent := lacking(list(getattr(options, option) or ()), present):
            raise UserError(f"{path}, for `{option}`: {unknown('channel', absent[0], offered)}")
    subjects = {name for s in sources for name in levels_of(s.events.nuisances["subject"])}
    chosen = options.chosen_subjects(sorted(subjects))
    trials = join([file.trials for file in files])
    if not trials:
        raise nothing_left(trials, str(path))
    if absent := sorted(set(chosen).difference(trials.subject.tolist())):
        trials = with_dropped(trials, {}, [f"Subjects with no trial left: {some(absent)}."])
    with naming(path):
        trials = review_nuisances(review_classes(trials, options))
    files = [file for file in files if file.trials]
    spec = spec_of(trials, files, options)
    sizes = [len(file.trials) for file in files]
    columns, places = (
        stacked([getattr(file, key) for file in files], sizes) for key in ("columns", "places")
    )
    summary = describe_training(f"Read {path} as {form}.", trials, spec, sources)
    return TrainingInput(trials, spec, summary, _as_read(files, trials), columns, places)


def sheet_files(path: Path, options: InputOptions) -> list[FileTrials]:
    """Return the trials of each row of a sample sheet, subject by subject."""
    rows = _by_subject(read_sheet(path, options), options)
    files = read_rows(rows, options)
    if options.step and not any(file.windows for file in files):
        raise UserError(
            f"{path}: no label or event lasts as long as `window`, so `step` does not apply. Give "
            "the events a `duration`, or remove `step`."
        )
    roles = rows[0].nuisances
    return [replace(file, source=replace(file.source, nuisance_columns=roles)) for file in files]


def _as_read(files: Sequence[FileTrials], trials: Trials) -> Trials | None:
    """Join the unprepared signals, on the channels that all files have and at their lowest rate."""
    parts = [file.as_read for file in files if file.as_read]
    if not parts:
        return None
    slowest = min(parts, key=lambda part: part.x.shape[2])
    channels, n_times = sharing(slowest.channels, *(p.channels for p in parts)), slowest.x.shape[2]
    arrays = [part.x[:, find_channels(channels, part.channels)] for part in parts]
    if any(x.shape[2] != n_times for x in arrays):
        from scipy.signal import resample

        arrays = [resample(x, n_times, axis=2) for x in arrays]
    x = np.concatenate(arrays, dtype=np.float32)
    return replace(
        trials, x=x, channels=tuple(channels), sfreq=slowest.sfreq, sensors=slowest.sensors
    )


def _bids(path: Path, options: InputOptions) -> list[FileTrials]:
    files = []
    for row in _by_subject(bids_rows(path, options), options):
        own = options.but(label=None) if row.label_column else options
        if (recording := load(row, own)).events:
            files.append(labelled_trials(recording, row, own))
        else:
            skipped = no_trials({"recordings without events": 1})
            files.append(FileTrials(skipped, replace(recording, x=np.empty(0))))
    return files


def _epochs(path: Path, options: InputOptions) -> list[FileTrials]:
    epochs = [file for file in forms.recordings_in(path) if EPOCHS_ENDING.search(file.name)]
    files = []
    for row in (Row.of(file, path) for file in epochs):
        recording = load(row, options)
        if not recording.nuisance_columns["subject"]:
            stem = EPOCHS_ENDING.sub("", tidy_text(row.name))
            entity = re.search(r"(?:^|[/_])sub-([^\W_]+)", stem)
            if not (entity or (stem and _ONE_PERSON.fullmatch(stem))):
                cause = "has no metadata column `subject`, and its name may not be a person's."
                raise forms.sheet_needed(path, epochs, f"{row.file} {cause}")
            events = recording.events.with_nuisances({"subject": entity[1] if entity else stem})
            recording = replace(recording, events=events).noting(
                "Subjects are named after their files: check that no person has two names."
            )
        files.append(labelled_trials(recording, row, options))
    return files


def _by_subject(rows: Sequence[Row], options: InputOptions) -> list[Row]:
    """Return the chosen subjects' rows, in the order in which the workflow reads a sheet."""
    subjects = options.chosen_subjects(sorted({row.subject for row in rows}))
    return [row for subject in subjects for row in rows if row.subject == subject]


def _features(table: Table, path: Path, options: InputOptions) -> list[FileTrials]:
    with naming(path):
        row = Row(str(path), "trials", path)
        recording = described(read_features(table, options), row, options)
        # Its reader has chosen the columns.
        return [labelled_trials(recording, row, options.but(channels=None, ignore=()))]


def _one_file(path: Path, options: InputOptions) -> list[FileTrials]:
    recording = load(Row.of(path, path), options)
    if not recording.is_signal:
        _refuse(options, path, "a table with a row per trial")
    if not recording.continuous and options.recorded_sfreq not in (None, recording.sfreq):
        raise UserError(
            f"{path} and `recorded_sfreq` give two rates. Remove the one that is wrong."
        )
    row = Row(str(path), "samples" if recording.continuous else "trials", path)
    return [labelled_trials(recording, row, options)]


def _refuse(options: InputOptions, path: Path, form: str) -> None:
    for key in _OF_NO_USE.get(form, "").split():
        if getattr(options, key):
            raise UserError(f"{path} is read as {form}, so `{key}` does not apply. Remove it.")
