"""What the two Faces data sets share: the archives and files of Miller's ECoG library."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat

from autobayes.config.data import Band, EpochSettings, Window
from autobayes.data.trials import Trials
from autobayes.datasets.source import Archive, Part, RemoteFile
from autobayes.errors import UserError
from autobayes.reading.channels import numbered
from autobayes.reading.cutting import cut_trials, with_dropped
from autobayes.reading.formats.matlab import read_mat
from autobayes.reading.recording import Events, Recording

URL = "https://stacks.stanford.edu/file/druid:zk881ps0522"
CLASSES = ("house", "face")
# The library asks every user to repeat this. The wording is footnotes 8 and 9 of AutoBayes.
ETHICS = (
    "Ethics statement of Miller et al., quoted from the AutoBayes paper: "
    '"All patients participated in a purely voluntary '
    "manner, after providing informed written consent, under experimental protocols approved by "
    "the Institutional Review Board of the University of Washington (#12193). All patient data "
    "was anonymized according to IRB protocol, in accordance with HIPAA mandate. These data "
    "originally appeared in the manuscript '{title}' published in {journal} in {year}\"."
)
_SFREQ = 1000.0
_PICTURE_SECONDS = 0.4
_LAST_HOUSE, _LAST_FACE = 50, 100
_SHORTEST_SHARE = 0.75
_GAIN_NOTE = (
    "Amplitudes in the Faces files differ about 1000-fold between subjects, so each recording is "
    "divided by its spread {}."
)


class FacesSettings(EpochSettings):
    """The 400 ms from a picture's onset. The band keeps ECoG's broadband response."""

    band: Band | None = (1.0, 200.0)
    window: Window = (0.0, _PICTURE_SECONDS)
    sfreq: PositiveFloat | None = _SFREQ


def published(archive: RemoteFile, subjects: Sequence[str], task: str) -> Archive:
    """Describe an archive with a file ``<subject>_<task>.mat`` for each subject."""
    example = f"{subjects[0]}_{task}.mat"
    return Archive(archive, subjects, rf".._{task}\.mat", example, lambda p: p.name[:2].lower())


def read_pictures(part: Part, n_channels: int, settings: FacesSettings) -> Trials:
    """Read a ``faceshouses`` file, whose ``stim`` is the number of the picture on the screen."""
    content = load_variables(part.files[0])
    picture = np.arange(_LAST_FACE + 1)
    class_of = np.where(picture == 0, -1, picture > _LAST_HOUSE)
    return cut_blocks(part, content, class_of, _PICTURE_SECONDS, n_channels, settings)


def load_variables(path: Path, *more: str) -> dict[str, np.ndarray]:
    """Read ``data``, ``stim`` and ``more`` from a file."""
    content = read_mat(path)
    if lacking := [name for name in ("data", "stim", *more) if name not in content]:
        raise UserError(f"{path} lacks the variable '{lacking[0]}'. Use the publisher's own file.")
    if content["data"].ndim != 2 or len(content["data"]) != content["stim"].size:
        raise UserError(
            f"{path}: `data` must have a row for each of the {content['stim'].size} values of "
            f"`stim`, but its shape is {content['data'].shape}. Use the publisher's own file."
        )
    return content


def cut_blocks(
    part: Part,
    content: dict[str, np.ndarray],
    class_of: np.ndarray,
    seconds: float,
    n_channels: int,
    settings: FacesSettings,
) -> Trials:
    """Cut a trial where ``stim`` takes a value that has a class and keeps it for ``seconds``."""
    path, data = part.files[0], content["data"]
    sfreq = float(content["srate"].item()) if "srate" in content else _SFREQ
    stim = content["stim"].ravel().astype(np.int64)
    first = np.flatnonzero(np.diff(stim, prepend=-1))
    codes = stim[first]
    labels = np.where(codes < len(class_of), class_of[codes.clip(0, len(class_of) - 1)], -1)
    whole = np.diff(first, append=len(stim)) >= _SHORTEST_SHARE * seconds * sfreq
    kept = (labels >= 0) & whole

    recording = Recording.of_signal(path, data.T, (), sfreq)
    recording = recording.pick(settings.channels or numbered(n_channels))
    signal = recording.x[0].astype(np.float64)
    # Samples outside the runs are in no trial, so the gain tells nothing about test trials.
    rested = (stim == 0).sum() >= sfreq
    gain = np.median((signal[:, stim == 0] if rested else signal).std(axis=1))
    if not gain > 0:
        rested, gain = False, np.median(signal.std(axis=1))
    events = Events.of(np.array(CLASSES)[labels[kept]], first[kept] / sfreq)
    recording = replace(recording, x=signal[None] / (gain or 1), events=events)
    trials = cut_trials(recording, settings, CLASSES, subject=part.name)
    stray = {
        "stimulus blocks that are too short for a picture": int((labels >= 0).sum() - kept.sum())
    }
    where = "outside the runs" if rested else "over all its samples, where it has no rest"
    return with_dropped(trials, stray, [_GAIN_NOTE.format(where)])
