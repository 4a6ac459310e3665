"""Reads MNE's epochs files, and finds whose trials they hold."""

import re
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np

from autobayes.data.trials import MISSING
from autobayes.reading.batch import Batch
from autobayes.reading.forms import sheet_needed
from autobayes.reading.names import as_names, find_column, obvious_column, optional_column
from autobayes.reading.nuisances import nuisance_columns
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.samples import epoch_names
from autobayes.reading.sheet import Sample
from autobayes.reading.tables import plain, tidy_text

_BIDS_SUBJECT = re.compile(r"(?:^|[/_])sub-([^\W_]+)")
# One word and at most one number. Anything more may be a run or a class of the same person.
_ONE_PERSON = re.compile(r"(?!run|ses|day|block|train|test)[^\W\d_]*([-_ ]?\d+)?", re.IGNORECASE)


def training_epochs(
    epochs: mne.BaseEpochs, sample: Sample, options: InputOptions, folder: Path, files: list[Path]
) -> Batch:
    """Take labels and subjects from the metadata, or else from the events and the file's name."""
    path, columns = sample.file, metadata_columns(epochs)
    label = options.label and find_column(columns, options.label, path, "label")
    subject = options.subject and find_column(columns, options.subject, path, "subject")
    subject = subject or obvious_column(columns, "subject", path)
    # One file may lack a column that the others have.
    present = [name for name in options.nuisances if name in map(plain, columns)]
    extra = nuisance_columns(columns, present, label, path)
    notes = []
    if subject is None:
        name = _subject_by_name(sample.name)
        if name is None:
            cause = f"{path} has no metadata column `subject`, and its name may not be a person's."
            raise sheet_needed(folder, files, cause)
        sample = replace(sample, nuisances={"subject": name})
        notes.append("Subjects are named after their files: check that no person has two names.")
    batch = _batch(epochs, sample, label, subject)
    nuisances = {
        name: _values(epochs, extra[name]) if name in extra else np.full(len(epochs), MISSING)
        for name in options.nuisances
    }
    return replace(batch, nuisances={**batch.nuisances, **nuisances}, notes=notes)


def new_epochs(epochs: mne.BaseEpochs, sample: Sample, spec: InputSpec) -> Batch:
    """Take labels and subjects from the row of a sheet, or else as in training."""
    columns = metadata_columns(epochs)
    own = sample.label is None and sample.events is None
    label = next((name for name in columns if own and plain(name) == plain(spec.label or "")), None)
    subject = None if sample.subject else optional_column(columns, "subject", spec.subject)
    return _batch(epochs, sample, label, subject)


def _batch(epochs: mne.BaseEpochs, sample: Sample, label: str | None, subject: str | None) -> Batch:
    subjects = _values(epochs, subject) if subject else np.full(len(epochs), sample.subject)
    return Batch(
        path=sample.file,
        x=epochs.get_data(copy=False),
        labels=_values(epochs, label) if label else as_names(epoch_names(epochs, sample)),
        nuisances={"subject": subjects},
        channels=tuple(epochs.ch_names),
        sfreq=float(epochs.info["sfreq"]),
        tmin=float(epochs.tmin),
        label_column=label,
        subject_column=subject,
    )


def metadata_columns(epochs: mne.BaseEpochs) -> list[str]:
    """Return the names of the columns that describe each trial."""
    return [] if epochs.metadata is None else [str(name) for name in epochs.metadata.columns]


def _values(epochs: mne.BaseEpochs, column: str) -> np.ndarray:
    return as_names(epochs.metadata.iloc[:, metadata_columns(epochs).index(column)])


def _subject_by_name(name: str) -> str | None:
    name = tidy_text(name)
    if entity := _BIDS_SUBJECT.search(name):
        return entity[1]
    stem = re.sub(r"[-_]epo\.fif(\.gz)?$", "", name, flags=re.IGNORECASE)
    return stem if stem and _ONE_PERSON.fullmatch(stem) else None
