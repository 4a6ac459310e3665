"""What the two Faces data sets share: the archives and files of Miller's ECoG library."""

from dataclasses import replace

import numpy as np
from pydantic import PositiveFloat

from autobayes.config.data import Band, EpochSettings, Window
from autobayes.data.trials import Trials
from autobayes.datasets.archives import published
from autobayes.datasets.source import Archive, Part, RemoteFile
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
_PICTURES_PER_CLASS = 50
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


def archive(file: RemoteFile, subjects: tuple[str, ...], task: str) -> Archive:
    """Describe an archive with a file ``<subject>_<task>.mat`` for each subject."""
    return Archive(
        file, subjects, rf".._{task}\.mat", f"ap_{task}.mat", lambda p: p.name[:2].lower()
    )


def read_subject(
    part: Part, settings: FacesSettings, n_channels: int, noisy: bool = False
) -> Trials:
    """Cut a trial where ``stim`` takes a value that has a class, and keeps it for long enough.

    ``stim`` is the number of the picture on the screen. With ``noisy`` pictures it is the trial's
    number from 1, a trial lasts a second, and ``tr_fh`` has 1 for each house and 2 for each face.
    """
    (path,) = part.files
    with published(path):
        content = read_mat(path)
        stim, sfreq = content["stim"].ravel(), float(np.ravel(content.get("srate", _SFREQ))[0])
        shown = content["tr_fh"].ravel() if noisy else np.repeat([1, 2], _PICTURES_PER_CLASS)
        if len(content["data"]) != len(stim) or (noisy and stim.max() > len(shown)):
            raise ValueError("`data` or `tr_fh` does not match `stim`")
        class_of = {str(code): CLASSES[int(kind) - 1] for code, kind in enumerate(shown, start=1)}
    blocks = Events.of_runs(stim.astype(int), sfreq)
    blocks = blocks.take(np.isin(blocks.name, list(class_of))).renamed(class_of)
    whole = blocks.duration >= _SHORTEST_SHARE * (1 if noisy else _PICTURE_SECONDS)

    recording = Recording.of_signal(path, content["data"].T, (), sfreq)
    recording = recording.pick(settings.channels or numbered(n_channels))
    signal = recording.x.astype(float)
    # Samples outside the runs are in no trial, so the gain tells nothing about test trials.
    rest = signal[..., stim == 0]
    gain = np.median(rest.std(axis=2)) if rest.shape[2] >= sfreq else 0
    where = "outside the runs" if gain else "over all its samples, where it has no rest"
    signal /= gain or np.median(signal.std(axis=2)) or 1
    recording = replace(recording, x=signal, events=blocks.take(whole))
    trials = cut_trials(recording, settings, CLASSES, subject=part.name)
    stray = {"stimulus blocks that are too short for a picture": int(sum(~whole))}
    return with_dropped(trials, stray, [_GAIN_NOTE.format(where)])
