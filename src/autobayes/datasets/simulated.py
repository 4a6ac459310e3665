"""Simulated EEG with a known shift between subjects. It needs no download.

Each class weakens a 10 Hz rhythm at one place on the scalp and adds a slow wave there. Each subject
has their own mixing of the channels, gains and rhythm frequency, which ``shift`` scales. Each
session, the same for all subjects, adds a mixing and a rhythm of its own, by ``session_shift``.

With a continuous ``target``, each trial is an effort of the left hand in percent, which is exactly
0 in a third of them. The more of it, the weaker the rhythm and the larger the wave.
"""

from pathlib import Path

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from autobayes.config.base import Count, Size
from autobayes.config.data import Band, EpochSettings, TargetKind
from autobayes.data.trials import Trials, concatenate
from autobayes.datasets.source import Part, Source
from autobayes.features.measurement import as_measurement
from autobayes.reading.cutting import cut_trials
from autobayes.reading.recording import Events, Recording

CHANNELS = ("F3", "F4", "C3", "Cz", "C4", "P3", "Pz", "P4")
CLASSES = ("left", "right", "feet")
_SITES = ("C4", "C3", "Cz")
_SFREQ = 128.0
_CUE_SECONDS = 1.0
_SECONDS_PER_TRIAL = 2.0


class SimulatedSettings(EpochSettings):
    """The size of the simulation, and how it is cut."""

    band: Band | None = (1.0, 30.0)
    sfreq: PositiveFloat | None = 64.0
    n_subjects: Size = 8
    trials_per_class: Size = 24
    shift: NonNegativeFloat = 1.0
    n_sessions: Count = 1
    session_shift: NonNegativeFloat = 1.0
    seed: NonNegativeInt = 0
    target: TargetKind = "classes"


def simulate(subject: int, settings: SimulatedSettings) -> Recording:
    """Return one subject's continuous recording, in volts, with a cue per trial."""
    rng = np.random.default_rng([settings.seed, subject])
    labels = rng.permutation(np.repeat(np.arange(len(CLASSES)), settings.trials_per_class))
    onsets = _SECONDS_PER_TRIAL * (1 + np.arange(len(labels)))
    time = np.arange(round((onsets[-1] + 2 * _SECONDS_PER_TRIAL) * _SFREQ)) / _SFREQ
    n_chans = len(CHANNELS)

    frequency = 10 + settings.shift * rng.uniform(-1.5, 1.5)
    phase = rng.normal(0, 0.15, (n_chans, len(time))).cumsum(axis=1)
    sources = np.sin(2 * np.pi * frequency * time + phase)
    names, strengths = np.array(CLASSES)[labels], np.ones(len(labels))
    if settings.target == "continuous":
        effort = rng.integers(1, 101, len(labels)) * (labels > 0)
        names, strengths, labels = effort, effort / 50, 0 * labels
    for onset, label, strength in zip(onsets, labels, strengths, strict=True):
        cue = (time >= onset) & (time < onset + _CUE_SECONDS)
        site = CHANNELS.index(_SITES[label])
        sources[site, cue] *= 0.5**strength
        sources[site, cue] += 0.4 * strength * np.sin(2 * np.pi * 2 * (time[cue] - onset))
    sources += rng.normal(0, 1.2, sources.shape)
    events = Events.of(names, onsets)
    if settings.n_sessions > 1:
        _shift_sessions(sources, time, settings)
        events = events.with_nuisances({"session": (1 + _session(onsets, settings)).astype(str)})

    mixing = np.eye(n_chans) + 0.25 * settings.shift * rng.normal(size=(n_chans, n_chans))
    gains = np.exp(0.3 * settings.shift * rng.normal(size=(n_chans, 1)))
    signal = (1e-5 * gains * (mixing @ sources)).astype(np.float32)
    recording = Recording.of_signal(Path(f"sim{subject + 1:02d}_raw.fif"), signal, CHANNELS, _SFREQ)
    return recording.annotated(events)


def _session(time: np.ndarray, settings: SimulatedSettings) -> np.ndarray:
    n_trials = len(CLASSES) * settings.trials_per_class
    trial = ((time + _CUE_SECONDS / 2) // _SECONDS_PER_TRIAL - 1).clip(0, n_trials - 1)
    return (trial * settings.n_sessions // n_trials).astype(int)


def _shift_sessions(sources: np.ndarray, time: np.ndarray, settings: SimulatedSettings) -> None:
    rng, n_chans = np.random.default_rng([settings.seed, 0, 1]), len(CHANNELS)
    for session in range(settings.n_sessions):
        during = _session(time, settings) == session
        hum = rng.normal(size=(n_chans, 1)) * np.sin(2 * np.pi * rng.uniform(15, 25) * time[during])
        mixed = rng.normal(size=(n_chans, n_chans)) @ sources[:, during]
        sources[:, during] += settings.session_shift * (0.15 * mixed + 0.5 * hum)


def locate(folder: Path, settings: SimulatedSettings) -> list[Part]:
    """Return the one part, which has no raw files."""
    return [Part("all", (), tuple(f"sim{n + 1:02d}" for n in range(settings.n_subjects)))]


def read(part: Part, settings: SimulatedSettings) -> Trials:
    """Filter and cut each recording as a real one."""
    classes = CLASSES if settings.target == "classes" else ()
    recordings = [
        cut_trials(simulate(number, settings), settings, classes, subject=subject)
        for number, subject in enumerate(part.subjects)
    ]
    trials = concatenate(recordings).with_provenance(scope="simulated")
    return trials if classes else as_measurement(trials)


SOURCE = Source(
    title="Simulated",
    kind="signal",
    modality="EEG",
    credit="This project",
    settings=SimulatedSettings,
    locate=locate,
    read=read,
    methods=("autobayes", "hbnn"),
)
