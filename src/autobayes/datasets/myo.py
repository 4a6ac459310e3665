"""Myo: forearm EMG of seven gestures, from an armband (Côté-Allard et al. 2019).

A session is four rounds, and a round holds each gesture for 5 s, in a file of its own.
"""

from pathlib import Path

import numpy as np

from autobayes.config.data import SlidingSettings, Window
from autobayes.data.trials import Trials
from autobayes.datasets.archives import published
from autobayes.datasets.source import Archive, Part, RemoteFile, gathered
from autobayes.reading.cutting import cut_trials
from autobayes.reading.recording import Events, Recording

CLASSES = (
    "neutral", "radial_deviation", "wrist_flexion", "ulnar_deviation", "wrist_extension",
    "hand_close", "hand_open",
)  # fmt: skip
CHANNELS = tuple(f"emg{n}" for n in "12345678")
# Both halves give the same names to different people. The publisher's pre-training Female7, 8 and 9
# are copies of the other half's Female0, and are not listed.
_PEOPLE = {"eval_Female": 2, "eval_Male": 16, "pre_Female": 7, "pre_Male": 12}
SUBJECTS = tuple(sorted(f"{group}{n}" for group, count in _PEOPLE.items() for n in range(count)))
_COMMIT = "4de3efef85356fbf565d96a150f386d99165cfee"
ARCHIVE = RemoteFile(
    "MyoArmbandDataset.zip",
    f"https://github.com/UlysseCoteAllard/MyoArmbandDataset/archive/{_COMMIT}.zip",
)
_SESSIONS = ("training0", "test0", "test1")
_HOLDS_PER_SESSION = 28
_SFREQ = 200.0


class MyoSettings(SlidingSettings):
    """The paper's 52 samples. ``later_sessions`` adds the two more that 18 people recorded.

    Unset, they are read if the protocol ``cross_session`` is run.
    """

    window: Window = (0.0, 0.26)
    later_sessions: bool | None = None


def _subject(path: Path) -> str:
    *_, half, person = path.parents[1].parts
    return f"{'eval' if half.lower().startswith('eval') else 'pre'}_{person.capitalize()}"


def _files(later_sessions: bool | None = None) -> Archive:
    sessions = "|".join(_SESSIONS) if later_sessions else _SESSIONS[0]
    pattern = rf"(Evaluation|PreTraining)Dataset/\w+/({sessions})/classe_\d+\.dat"
    example = "EvaluationDataset/Male0/training0/classe_0.dat"
    return Archive(ARCHIVE, SUBJECTS, pattern, example, _subject, one_part=True)


def read(part: Part, settings: MyoSettings) -> Trials:
    """Read every subject's holds, in the order in which they were recorded."""
    holds = sorted(
        (_subject(p), _SESSIONS.index(p.parent.name.lower()), int(p.stem.split("_")[1]), p)
        for p in part.files
    )
    n_absent = _HOLDS_PER_SESSION * len({hold[:2] for hold in holds}) - len(holds)
    trials = gathered([_read_hold(*hold, settings) for hold in holds], n_absent, "holds")
    scopes = "with the later sessions" * bool(settings.later_sessions), trials.provenance.scope
    return trials.with_provenance(scope="; ".join(filter(None, scopes)))


def _read_hold(
    subject: str, session: int, number: int, path: Path, settings: MyoSettings
) -> Trials:
    with published(path):
        signal = np.array(np.memmap(path, "<i2", "r")).reshape(-1, len(CHANNELS)).T
    repetition, gesture = divmod(number, len(CLASSES))
    recording = Recording.of_signal(path, signal, CHANNELS, _SFREQ)
    recording = recording.annotated(Events.of([CLASSES[gesture]], 0, recording.duration))
    nuisances = {"subject": subject, "session": str(session + 1), "round": str(repetition + 1)}
    name = f"{subject}/{path.parent.name}/{path.name}"
    return cut_trials(recording, settings, CLASSES, name, **nuisances)


SOURCE = _files().source(
    title="Myo",
    modality="EMG",
    credit="Côté-Allard et al. (2019)",
    settings=MyoSettings,
    locate=lambda folder, settings: _files(settings.later_sessions).locate(folder, settings),
    read=read,
    protocols=("cross_subject",),
)
