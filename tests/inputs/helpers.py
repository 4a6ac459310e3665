"""Small inputs whose trials are known."""

import mne
import numpy as np
from sources.publishers import write_edf

from autobayes.reading.new import read_new
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.training import read_training

CHANNELS = ["C3..", "Cz..", "C4.."]
SIGNAL = np.random.default_rng(0).normal(0, 50, (3, 1000)).round(2)
EVENTS = [(0.5, 0, "T0"), (2, 0, "T1"), (4, 0, "T0"), (5, 0, "T2"), (7, 0, "T1")]
CUT = np.array([SIGNAL[:, first : first + 100] for first in (200, 500, 700)]) * 1e-6
HANDS = {"window": [0, 1], "classes": {"T1": "left", "T2": "right"}}


def train(path, **options):
    return read_training(path, InputOptions.parse(options))


def new(path, fitted, step=None):
    """Read new data by way of the spec's stored form."""
    return read_new(path, InputSpec.parse(fitted.spec.model_dump(mode="json")), step)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def told(result):
    return "\n".join(result.summary)


def edf(path, signal=SIGNAL, channels=CHANNELS, sfreq=100, events=EVENTS, **details):
    return write_edf(path, signal, channels, sfreq, events, **details)


def study(folder, **details):
    """Write two subjects' recordings and their sheet."""
    for name in ("a", "b"):
        edf(folder / f"séance {name}.edf", **details)
    save(folder / "samples.csv", "file,subject\nséance a.edf,007\nséance b.edf,=b\n")
    return folder


def as_raw(signal=SIGNAL * 1e-6, channels=CHANNELS, kinds="eeg", events=EVENTS, first_samp=0):
    info = mne.create_info(channels, 100, kinds)
    raw = mne.io.RawArray(signal.copy(), info, first_samp, verbose="error")
    return raw.set_annotations(mne.Annotations(*zip(*events, strict=True))) if events else raw


def write_epochs(path, tmin=0.0, seconds=1.0, metadata=None):
    first = [round((onset + tmin) * 100) for onset in (2, 5, 7)]
    x = np.array([SIGNAL[:, n : n + round(seconds * 100)] for n in first]) * 1e-6
    events = np.array([[200, 0, 1], [500, 0, 2], [700, 0, 1]])
    info = mne.create_info(CHANNELS, 100, "eeg")
    names = {"T1": 1, "T2": 2}
    epochs = mne.EpochsArray(x, info, events, tmin, names, metadata=metadata, verbose="error")
    path.parent.mkdir(parents=True, exist_ok=True)
    epochs.save(path, verbose="error")
    return path


def assert_cut(x, repeats=1):
    np.testing.assert_allclose(x, np.tile(CUT, (repeats, 1, 1)), atol=2e-8)
