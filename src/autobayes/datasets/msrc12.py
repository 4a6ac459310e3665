"""MSRC-12: Kinect skeletons of 30 people who perform 12 gestures (Fothergill et al., 2012).

A sequence is a ``.csv`` of frames and a ``.tagstream`` that marks one action point per gesture.
"""

import logging
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from autobayes.config.data import DataSettings
from autobayes.data.trials import Provenance, Trials
from autobayes.datasets.source import Archive, Part, RemoteFile, Source
from autobayes.errors import UserError
from autobayes.reading.text import read_text

GESTURES = (
    "lift arms", "duck", "push right", "goggles", "wind it up", "shoot",
    "bow", "throw", "had enough", "change weapon", "beat both", "kick",
)  # fmt: skip
SUBJECTS = tuple(f"p{number:02}" for number in range(1, 31))
# No checksum is published.
ARCHIVE = RemoteFile(
    "MicrosoftGestureDataset.zip",
    "https://download.microsoft.com/download/A/D/F/ADFCE572-617F-4FD0-A822-AF6F05CBE61F/"
    "MicrosoftGestureDataset.zip",
)
N_JOINTS = 20
# Seconds from the action point. The release has no marks of a gesture's start and end.
FRAME_TIMES = np.linspace(-1.5, 1.2, 10)

_FILES = Archive(
    ARCHIVE,
    SUBJECTS,
    r"p\d+_\d+_\d+a?_p\d+\.(csv|tagstream)",
    "P1_1_10_p06.csv",
    lambda path: path.stem.lower().rpartition("_")[2],
)
_TAG = re.compile(r"(?P<tick>\d+)\s*;\s*G(?P<gesture>\d+)\s.*", re.IGNORECASE)
_TICKS_PER_SECOND = 49_875_000
_COLUMNS = 1 + 4 * N_JOINTS
_LONGEST_WAIT = 0.5
_REFETCH = "Unpack it again from MicrosoftGestureDataset.zip."

logger = logging.getLogger(__name__)


def read(part: Part, settings: DataSettings) -> Trials:
    """Cut one subject's gestures, as 10 frames × 20 joints × (x, y, z) in metres."""
    gestures, labels, recordings, points = [], [], [], []
    dropped: Counter[str] = Counter()
    notes = []
    for files in _sequences(part):
        frames, tagstream = files.get(".csv"), files.get(".tagstream")
        if frames is None or tagstream is None:
            (present,) = files.values()
            lacking = "tagstream" if frames else "csv"
            notes.append(f"{present.name} has no {lacking} beside it, so its sequence is left out.")
            logger.warning("%s %s", notes[-1], _REFETCH)
            if tagstream:
                dropped["gestures in a tagstream with no csv"] += len(_read_tags(tagstream))
            continue
        tags = _read_tags(tagstream)
        times, joints = _read_frames(frames, max(point for point, _ in tags))
        tracked = joints.any(axis=(1, 2))
        kept = [(point, label) for point, label in tags if _is_tracked(point, times[tracked])]
        if lost := len(tags) - len(kept):
            logger.info("%s: dropped %d gestures with no skeleton tracked", frames.name, lost)
            dropped["gestures with no skeleton at the action point"] += lost
        for point, label in kept:
            gestures.append(cut_gesture(times[tracked], joints[tracked], point))
            labels.append(label)
            recordings.append(frames.stem)
            points.append(point - times[0])
    if not gestures:
        raise UserError(
            f"{part.files[0].parent} has no usable gesture of subject {part.name}: each sequence "
            "needs a .csv with a skeleton in it, and its .tagstream. Unpack "
            "MicrosoftGestureDataset.zip again, or list the others under `data.msrc12.subjects`."
        )
    return Trials(
        kind="table",
        x=np.array(gestures, dtype=np.float32),
        y=np.array(labels, dtype=np.int64),
        classes=GESTURES,
        nuisances={"subject": np.full(len(labels), part.name)},
        recording=np.array(recordings),
        start=np.array(points) + FRAME_TIMES[0],
        end=np.array(points) + FRAME_TIMES[-1],
        reserved=np.zeros(len(labels), dtype=bool),
        channels=tuple(
            f"frame{frame}_joint{joint}_{axis}"
            for frame in range(len(FRAME_TIMES))
            for joint in range(N_JOINTS)
            for axis in "xyz"
        ),
        provenance=Provenance(notes=tuple(notes), dropped=dict(dropped)),
    )


def cut_gesture(times: np.ndarray, joints: np.ndarray, point: float) -> np.ndarray:
    """Interpolate the frames around an action point, less the hip centre's mean position."""
    series = joints.reshape(len(joints), -1).T
    frames = np.array([np.interp(point + FRAME_TIMES, times, values) for values in series])
    poses = frames.T.reshape(len(FRAME_TIMES), N_JOINTS, 3)
    return (poses - poses[:, 0].mean(axis=0)).ravel()


def _sequences(part: Part) -> list[dict[str, Path]]:
    """Pair files blind to letter case, since one tagstream's name differs from its csv's in it."""
    sequences: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in part.files:
        sequences[path.stem.lower()][path.suffix.lower()] = path
    return [sequences[name] for name in sorted(sequences)]


def _is_tracked(point: float, times: np.ndarray) -> bool:
    return len(times) > 0 and point >= times[0] and np.abs(times - point).min() <= _LONGEST_WAIT


def _lines(path: Path) -> list[tuple[int, str]]:
    lines = enumerate(read_text(path).splitlines(), start=1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def _read_tags(path: Path) -> list[tuple[float, int]]:
    """Return each action point in seconds, with its class."""
    tags = []
    for number, line in _lines(path):
        if line.lower().startswith("xqpctick"):
            continue
        match = _TAG.fullmatch(line)
        if not match or not 1 <= int(match["gesture"]) <= len(GESTURES):
            raise UserError(
                f"{path} is cut off or damaged: line {number} is {line[:40]!r}, and not a tick and "
                f"a gesture, as in '139167732109;G10 Change weapon'. {_REFETCH}"
            )
        tags.append((int(match["tick"]) / _TICKS_PER_SECOND, int(match["gesture"]) - 1))
    if not tags:
        raise UserError(f"{path} marks no gesture. {_REFETCH}")
    return tags


def _read_frames(path: Path, last_point: float) -> tuple[np.ndarray, np.ndarray]:
    """Return times in seconds, and joints as (frames, 20, 3), all zero where nobody was tracked."""
    rows = []
    for number, line in _lines(path):
        values = line.split()
        if len(values) != _COLUMNS:
            raise UserError(
                f"{path} is cut off or damaged: line {number} has {len(values)} values between "
                f"spaces, not {_COLUMNS}. {_REFETCH}"
            )
        try:
            rows.append(np.asarray_chkfinite(values, dtype=np.float64))
        except ValueError as error:
            raise UserError(f"{path} is damaged at line {number} ({error}). {_REFETCH}") from None
    table = np.array(rows).reshape(-1, _COLUMNS)
    times = table[:, 0] / 1e6
    if (np.diff(times) < 0).any():
        raise UserError(f"{path} is damaged: its times run backwards. {_REFETCH}")
    if not rows or times[-1] < last_point:
        raise UserError(
            f"{path} is cut off: it ends before the last gesture in its tagstream. {_REFETCH}"
        )
    return times, table[:, 1:].reshape(-1, N_JOINTS, 4)[..., :3]


SOURCE = Source(
    title="MSRC-12",
    kind="table",
    modality="Kinect skeletons",
    credit="Fothergill, Mentis, Kohli and Nowozin, CHI 2012",
    settings=DataSettings,
    locate=_FILES.locate,
    read=read,
    download=_FILES.download,
    n_subjects=len(SUBJECTS),
    methods=("hbnn",),
    tuning_subjects=SUBJECTS[::2],
)
