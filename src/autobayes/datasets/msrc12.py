"""MSRC-12: Kinect skeletons of 30 people who perform 12 gestures (Fothergill et al., 2012).

A sequence is a ``.csv`` of frames and a ``.tagstream`` that marks one action point per gesture.
"""

import logging
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from autobayes.config.data import DataSettings
from autobayes.data.trials import Trials
from autobayes.datasets.archives import published
from autobayes.datasets.source import Archive, Part, RemoteFile, rows_of
from autobayes.errors import UserError
from autobayes.reading.cutting import with_dropped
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

_TAG = re.compile(r"\s*(\d+)\s*;\s*G0?([1-9]|1[012])\s.*", re.IGNORECASE)
_TICKS_PER_SECOND = 49_875_000
_LONGEST_WAIT = 0.5
_CHANNELS = tuple(
    f"frame{frame}_joint{joint}_{axis}"
    for frame, joint, axis in product(range(len(FRAME_TIMES)), range(N_JOINTS), "xyz")
)

logger = logging.getLogger(__name__)


def read(part: Part, settings: DataSettings) -> Trials:
    """Cut one subject's gestures, as 10 frames × 20 joints × (x, y, z) in metres."""
    # One tagstream's name differs from its csv's in letter case.
    sequences: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in part.files:
        sequences[path.stem.lower()][path.suffix.lower()] = path
    gestures, notes, dropped = [], [], Counter[str]()
    for _, files in sorted(sequences.items()):
        tags = _read_tags(files[".tagstream"]) if ".tagstream" in files else []
        if len(files) < 2:
            (present,) = files.values()
            lacking = "csv" if tags else "tagstream"
            notes.append(f"{present.name} has no {lacking} beside it, so its sequence is left out.")
            logger.warning(notes[-1])
            dropped["gestures in a tagstream with no csv"] += len(tags)
            continue
        began, times, joints = _read_frames(files[".csv"], max(tags)[0])
        for point, label in tags:
            if (times <= point).any() and np.abs(times - point).min() <= _LONGEST_WAIT:
                x = cut_gesture(times, joints, point)
                gestures.append((x, label, files[".csv"].stem, point - began))
            else:
                dropped["gestures with no skeleton at the action point"] += 1
    if not gestures:
        raise UserError(
            f"{part.files[0].parent} has no usable gesture of subject {part.name}: each sequence "
            "needs a .csv with a skeleton in it, and its .tagstream. Unpack "
            "MicrosoftGestureDataset.zip again, or list the others under `data.msrc12.subjects`."
        )
    x, y, recordings, points = zip(*gestures, strict=True)
    start, end = np.add.outer(FRAME_TIMES[[0, -1]], points)
    trials = rows_of(x, y, GESTURES, part.name, recordings, start, end)
    return with_dropped(replace(trials, channels=_CHANNELS), dropped, notes)


def cut_gesture(times: np.ndarray, joints: np.ndarray, point: float) -> np.ndarray:
    """Interpolate the frames around an action point, less the hip centre's mean position."""
    poses = np.apply_along_axis(partial(np.interp, point + FRAME_TIMES, times), 0, joints)
    return (poses - poses[:, 0].mean(axis=0)).ravel()


def _read_tags(path: Path) -> list[tuple[float, int]]:
    """Return each action point in seconds, with its class."""
    with published(path):
        lines = filter(str.strip, read_text(path).lower().replace("xqpctick;tag", "").splitlines())
        tags = list(map(_TAG.fullmatch, lines))
        if not tags or None in tags:
            raise ValueError("it must mark gestures, as in '139167732109;G10 Change weapon'")
    return [(int(tag[1]) / _TICKS_PER_SECOND, int(tag[2]) - 1) for tag in tags if tag]


def _read_frames(path: Path, last_point: float) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the first frame's second, and the seconds and joints of those with a skeleton."""
    with published(path):
        table = np.asarray_chkfinite(np.loadtxt(read_text(path).splitlines(), ndmin=2))
        times = table[:, 0] / 1e6
        # Each joint's fourth value is how well it was tracked.
        joints = table[:, 1:].reshape(len(table), N_JOINTS, -1)[..., :-1]
        if (np.diff(times) < 0).any() or times[-1] < last_point:
            raise ValueError("its times run backwards, or end before its last gesture")
    tracked = joints.any(axis=(1, 2))
    return times[0], times[tracked], joints[tracked]


SOURCE = Archive(
    ARCHIVE,
    SUBJECTS,
    r"p\d+_\d+_\d+a?_p\d+\.(csv|tagstream)",
    "P1_1_10_p06.csv",
    lambda path: path.stem.lower().rpartition("_")[2],
).source(
    title="MSRC-12",
    kind="table",
    modality="Kinect skeletons",
    credit="Fothergill, Mentis, Kohli and Nowozin, CHI 2012",
    settings=DataSettings,
    read=read,
    methods=("hbnn",),
)
