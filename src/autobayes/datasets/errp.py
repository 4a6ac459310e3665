"""ErrP: EEG after the feedback of a P300 speller (Perrin et al. 2012), from a Kaggle contest."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat

from autobayes.config.data import Band, EpochSettings, Window
from autobayes.data.trials import Trials, levels_of
from autobayes.datasets.archives import find_files, on_disk, published, unpacked
from autobayes.datasets.source import Part, Source, gathered
from autobayes.errors import UserError
from autobayes.reading.cutting import cut_trials
from autobayes.reading.formats.delimited import read_columns
from autobayes.reading.recording import Events, Recording
from autobayes.reading.text import read_text

CLASSES = ("error", "correct")
_SFREQ = 200.0
_N_CHANNELS = 56
_VOLTS = 1e-6
_ID = re.compile(r"(S\d\d)_Sess(\d\d)_FB(\d{3})", re.IGNORECASE)
# A label follows its id, or has a line of its own.
_LABEL = re.compile(r"(?:^|FB\d+)\W*?([01])(?:[.,]0*)?\W*?$", re.IGNORECASE | re.MULTILINE)
# Each archive of sessions, with the files of its ids and of its labels.
_TRAINING = {"train.zip": ("trainlabels.csv", "trainlabels.csv")}
_TEST = {"test.zip": ("samplesubmission.csv", "true_labels.csv")}
_LOGIN = (
    "ErrP needs a Kaggle login, so it is not downloaded. Accept the rules at "
    "https://www.kaggle.com/c/inria-bci-challenge/data, and put that download, or its train.zip "
    "and TrainLabels.csv, in that folder. `data.errp.test_subjects` also needs test.zip, "
    "SampleSubmission.csv, and true_labels.csv, which was released after the contest."
)


class ErrpSettings(EpochSettings):
    """The paper's 1.25 s after the feedback. ``test_subjects`` adds the contest's other ten."""

    band: Band | None = (1.0, 40.0)
    window: Window = (0.0, 1.25)
    sfreq: PositiveFloat | None = _SFREQ
    test_subjects: bool = False


def locate(folder: Path, settings: ErrpSettings) -> list[Part]:
    """Return a part per labelled subject: the files of ids and labels, then the sessions'."""
    files = find_files(folder, r".*\.(csv|zip)")
    by_subject: dict[str, list[Path]] = {}
    for archive, names in (_TRAINING | (_TEST if settings.test_subjects else {})).items():
        if lacking := set(names) - set(files):
            raise UserError(f"{folder} lacks {min(lacking)}. {_LOGIN}")
        lists, inner = [files[name] for name in names], files.get(archive)
        # Listing an archive inside another means unpacking gigabytes, so trust its layout.
        inner = inner if inner and on_disk(inner) != inner else None
        with unpacked(lists) as readable:
            for subject, session in _read_labels(*readable):
                name = f"Data_{subject}_Sess{session}.csv"
                if path := files.get(name.lower(), inner and inner / name):
                    by_subject.setdefault(subject, [*lists]).append(path)
    if not by_subject:
        raise UserError(f"{folder} holds no file such as Data_S02_Sess01.csv. {_LOGIN}")
    subjects = settings.chosen_subjects(sorted(by_subject))
    return [Part(subject, tuple(by_subject[subject]), (subject,)) for subject in subjects]


def read(part: Part, settings: ErrpSettings) -> Trials:
    """Read one subject's sessions."""
    labels, sessions = _read_labels(*part.files[:2]), []
    for path in part.files[2:]:
        recording = _read_session(path, labels[part.name, path.stem[-2:]], settings)
        sessions.append(
            cut_trials(recording, settings, CLASSES, subject=part.name, session=path.stem[-1])
        )
    n_listed = sum(subject == part.name for subject, _ in labels)
    return gathered(sessions, n_listed - len(sessions), "sessions")


def review(trials: Trials, settings: ErrpSettings) -> Trials:
    """Say so where the subjects are not just the paper's 16."""
    if not settings.test_subjects:
        return trials
    count = f"with the test subjects: {len(levels_of(trials.subject))} of 26 subjects"
    others = re.findall("some sessions missing", trials.provenance.scope)
    return trials.with_provenance(scope="; ".join([count, *others]))


def _read_labels(id_file: Path, label_file: Path) -> dict[tuple[str, str], list[str]]:
    """Return the classes of each subject and session, in order."""
    ids, labels = _ID.findall(read_text(id_file).upper()), _LABEL.findall(read_text(label_file))
    if not len(labels) == len(ids) == len(set(ids)):
        raise UserError(
            f"{label_file} must have a label, 0 or 1, for each id in {id_file.name}, and no id may "
            "be there twice. Fetch them again."
        )
    sessions = defaultdict(list)
    for (subject, session, _), label in sorted(zip(ids, labels, strict=True)):
        sessions[subject, session].append(CLASSES[int(label)])
    return sessions


def _read_session(path: Path, labels: list[str], settings: ErrpSettings) -> Recording:
    table, names = read_columns(path)
    with published(path):
        if [name.lower() for name in names[_N_CHANNELS + 1 :]] != ["eog", "feedbackevent"]:
            raise ValueError("its columns are not Time, 56 channels, EOG and FeedBackEvent")
        onsets = np.flatnonzero(table[:, -1] == 1) / _SFREQ
        if len(onsets) != len(labels):
            raise ValueError(f"it marks {len(onsets)} feedbacks, but {len(labels)} are labelled")
    # EOG is there for those who ask for it. The files spell PO8 with a zero.
    kept = slice(1, -1 if settings.channels else -2)
    channels = [name.replace("P08", "PO8") for name in names[kept]]
    recording = Recording.of_signal(path, table[:, kept].T * _VOLTS, channels, _SFREQ)
    return recording.annotated(Events.of(labels, onsets))


SOURCE = Source(
    title="ErrP",
    kind="signal",
    modality="EEG",
    credit="Perrin et al. (2012)",
    settings=ErrpSettings,
    locate=locate,
    read=read,
    review=review,
    n_subjects=16,
    tuning_subjects=("S02", "S07", "S12", "S14", "S17", "S20", "S22", "S24"),
    notes=("Most ErrP feedback is correct, so judge by balanced accuracy and AUC.",),
)
