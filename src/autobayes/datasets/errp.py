"""ErrP: EEG after the feedback of a P300 speller (Perrin et al. 2012), from a Kaggle contest."""

import re
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat

from autobayes.config.data import Band, EpochSettings, Window
from autobayes.data.trials import Trials, concatenate, levels_of
from autobayes.datasets.archives import find_files, on_disk, unpacked
from autobayes.datasets.source import Part, Source
from autobayes.errors import UserError
from autobayes.reading.cutting import cut_trials, with_dropped
from autobayes.reading.formats.delimited import read_columns
from autobayes.reading.recording import Events, Recording
from autobayes.reading.tables import Table, read_cells

CLASSES = ("error", "correct")
_TRAINING, _ORDER, _LATE = "trainlabels.csv", "samplesubmission.csv", "true_labels.csv"
_TUNING = ("S02", "S07", "S12", "S14", "S17", "S20", "S22", "S24")
_N_TRAINING, _N_RELEASED = 16, 26
_SFREQ = 200.0
_N_CHANNELS = 56
_VOLTS = 1e-6
_ID = re.compile(r"(S\d\d_Sess\d\d)_FB(\d+)", re.IGNORECASE)
_LOGIN = (
    "ErrP needs a Kaggle login, so it is not downloaded. Accept the rules at "
    "https://www.kaggle.com/c/inria-bci-challenge/data, and put that download, or its train.zip "
    "and TrainLabels.csv, in {}."
)
_NOTE = "Most ErrP feedback is correct, so judge by balanced accuracy and AUC."


class ErrpSettings(EpochSettings):
    """The paper's 1.25 s after the feedback. ``test_subjects`` adds the contest's other ten."""

    band: Band | None = (1.0, 40.0)
    window: Window = (0.0, 1.25)
    sfreq: PositiveFloat | None = _SFREQ
    test_subjects: bool = False


def locate(folder: Path, settings: ErrpSettings) -> list[Part]:
    """Return a part per labelled subject: the files of labels, then those of the sessions."""
    files = find_files(folder, r".*\.(csv|zip)")
    if _TRAINING not in files:
        raise UserError(_LOGIN.format(folder))
    groups = {"train.zip": [files[_TRAINING]]}
    if settings.test_subjects:
        if _ORDER not in files or _LATE not in files:
            raise UserError(
                "`data.errp.test_subjects` needs SampleSubmission.csv, and true_labels.csv, which "
                f"was released after the contest. Put them in {folder}."
            )
        groups["test.zip"] = [files[_ORDER], files[_LATE]]
    by_subject: dict[str, list[Path]] = {}
    for archive, label_files in groups.items():
        inner = files.get(archive)
        with unpacked(label_files) as readable:
            sessions = _read_labels(readable)
        for session in sessions:
            name = f"Data_{session}.csv"
            path = files.get(name.lower())
            if path is None and inner is not None and on_disk(inner) != inner:
                # Listing an archive inside another means unpacking gigabytes, so trust its layout.
                path = inner / name
            if path is not None:
                by_subject.setdefault(session[:3], [*label_files]).append(path)
    if not by_subject:
        raise UserError(f"No file such as Data_S02_Sess01.csv is there. {_LOGIN.format(folder)}")
    subjects = settings.chosen_subjects(sorted(by_subject))
    return [Part(subject, tuple(by_subject[subject]), (subject,)) for subject in subjects]


def read(part: Part, settings: ErrpSettings) -> Trials:
    """Read one subject's sessions."""
    signals = {p.stem[5:].lower(): p for p in part.files if p.name.lower().startswith("data_")}
    labels = _read_labels(tuple(path for path in part.files if path not in signals.values()))
    listed = [session for session in labels if session.startswith(part.name)]
    sessions = [
        _read_session(signals[session.lower()], session, labels[session], settings)
        for session in listed
        if session.lower() in signals
    ]
    absent = len(listed) - len(sessions)
    trials = with_dropped(
        concatenate(sessions), {"sessions whose file is missing": absent}, [_NOTE]
    )
    return trials.with_provenance(scope="some sessions missing" if absent else "")


def review(trials: Trials, settings: ErrpSettings) -> Trials:
    """Say so where the subjects are not just the paper's 16."""
    if not settings.test_subjects:
        return trials
    count = f"{len(levels_of(trials.subject))} of {_N_RELEASED} subjects"
    others = (s for s in trials.provenance.scope.split("; ") if s and not s.startswith("subset"))
    return trials.with_provenance(scope="; ".join([f"with the test subjects: {count}", *others]))


def _read_labels(files: tuple[Path, ...]) -> dict[str, list[str]]:
    """Return each session's classes in order. The first file has the ids, the last the labels."""
    (table, ids), (_, labels) = _below_header(files[0]), _below_header(files[-1])
    if len(ids) != len(labels):
        raise UserError(
            f"{files[-1]} has {len(labels)} labels for the {len(ids)} rows of {files[0]}. "
            "Fetch both again."
        )
    sessions: dict[str, dict[int, str]] = {}
    for n, (cells, label) in enumerate(zip(ids, labels, strict=True), start=-len(ids)):
        match = _ID.fullmatch(cells[0])
        if not match or int(match[2]) in sessions.setdefault(match[1].title(), {}):
            raise UserError(
                f"{table.place(n)}: '{cells[0]}' is listed twice, or is no id like "
                "S02_Sess01_FB001. Fetch the file again."
            )
        sessions[match[1].title()][int(match[2])] = CLASSES[int(label[-1][0])]
    return {name: [known[n] for n in sorted(known)] for name, known in sorted(sessions.items())}


def _below_header(path: Path) -> tuple[Table, list[list[str]]]:
    table, rows = read_cells(path), []
    for n, cells in enumerate(list(filter(None, row)) for row in table.cells):
        if re.fullmatch(r"[01]([.,]0*)?", cells[-1]):
            rows.append(cells)
        elif rows or _ID.fullmatch(cells[0]):
            raise UserError(f"{table.place(n)}: a label is 0 or 1, but this is '{cells[-1]}'.")
    if not rows:
        raise UserError(f"{path} holds no labels. Fetch it again.")
    return table, rows


def _read_session(path: Path, session: str, labels: list[str], settings: ErrpSettings) -> Trials:
    table, names = read_columns(path)
    if len(names) != _N_CHANNELS + 3 or names[-1].lower() != "feedbackevent":
        raise UserError(
            f"{path} must have a header and the columns Time, 56 channels, EOG and FeedBackEvent. "
            "Use the contest's own file."
        )
    onsets = np.flatnonzero(table[:, -1] == 1) / _SFREQ
    if len(onsets) != len(labels):
        raise UserError(
            f"{path} marks {len(onsets)} feedbacks, but {len(labels)} are labelled, so they cannot "
            "be matched. Fetch the file again."
        )
    # The files spell PO8 with a zero. EOG is there for those who ask for it.
    channels = ["PO8" if name == "P08" else name for name in names[1:-1]]
    channels = channels if settings.channels else channels[:_N_CHANNELS]
    signal = table[:, 1 : 1 + len(channels)].T * _VOLTS
    recording = Recording.of_signal(path, signal, channels, _SFREQ)
    recording = recording.annotated(Events.of(labels, onsets))
    return cut_trials(recording, settings, CLASSES, subject=session[:3], session=session[-1])


SOURCE = Source(
    title="ErrP",
    kind="signal",
    modality="EEG",
    credit="Perrin et al. (2012)",
    settings=ErrpSettings,
    locate=locate,
    read=read,
    review=review,
    n_subjects=_N_TRAINING,
    tuning_subjects=_TUNING,
)
