"""Made the fixtures of format 3, all from simulated signals. It runs only on commit 6ffd1f5."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from autobayes import AutoBayesClassifier, HBNNClassifier, load
from autobayes.cli import main
from autobayes.data.trials import Trials
from autobayes.model.person.methods import METHODS

HERE = Path(__file__).parent
SCALP = ["FC3", "FC4", "C5", "C3", "Cz", "C4", "C6", "CP3", "CP4", "Pz"]
TINY = {"epochs": 8, "width": 8, "latent_size": 4, "mixed_precision": False}


def eeg(seed, channels=SCALP, n_trials=32):
    """Each class damps the mu rhythm on one side, and evokes a wave there."""
    rng, time = np.random.default_rng(seed), np.arange(64) / 100
    y = rng.permutation(np.arange(n_trials) % 2)
    side = np.array([0 if name[-1] == "z" else int(name[-1]) % 2 * 2 - 1 for name in channels])
    effect = np.outer(2 * y - 1, side)[..., None]
    mu = np.sin(2 * np.pi * (11 * time + rng.random((n_trials, len(channels), 1))))
    noise = rng.normal(size=mu.shape)
    x = (1 - 0.12 * effect) * mu + noise + 0.2 * noise.cumsum(axis=2)
    x += (1.5 + 0.2 * effect) * np.exp(-(((time - 0.3) / 0.06) ** 2))
    return np.exp(rng.normal(0, 0.2, (len(channels), 1))) * x, np.array(["left", "right"])[y]


def emg(seed, per_hold=20):
    """A ring of six electrodes, on which each gesture is strongest at one place."""
    rng, angles = np.random.default_rng(seed), np.arange(6) * np.pi / 3
    y = np.repeat(np.tile(np.arange(3), 4), per_hold)
    place = 2.0 * y + rng.normal(0, 0.5) + rng.normal(0, 0.6, len(y))
    gains = 0.6 * np.cos(angles - place[:, None]) + rng.normal(0, 0.15, 6)
    x = np.exp(gains)[..., None] * rng.normal(size=(len(y), 6, 24))
    return x, np.array(["fist", "open", "pinch"])[y]


def run(*words):
    assert main([str(word) for word in words]) == 0


def fitted(name, estimator, people, new):
    """Store a model, new trials, and what the model and each of its members make of those."""
    x, y = map(np.concatenate, zip(*people, strict=True))
    groups = np.repeat(np.arange(len(people)), len(y) // len(people))
    model, folder = estimator.fit(x, y, groups=groups).model_, HERE / name
    model.save(folder)
    x = new[0].astype(np.float16).astype(np.float32)
    np.savez_compressed(folder / "trials.npz", x=x, y=new[1])
    trials = Trials.from_arrays(x, sfreq=model.spec.sfreq)
    members = {row: each.predict_proba(trials) for row, each in model.ensemble.members.items()}
    np.savez_compressed(folder / "members.npz", **members)
    run("predict", folder, folder / "trials.npz", "--out", folder / "expected.csv")
    return folder


def calibrated(folder, method, person):
    """Store just the files in which a calibrated model differs from the one in `folder`."""
    x, y = person
    out = folder / method
    labels = None if method in ("centring", "recentring") else y
    load(folder).calibrate(x, labels, method=method).save(out)
    run("predict", out, folder / "trials.npz", "--out", out / "expected.csv")
    for file in (folder / "model").iterdir():
        if file.read_bytes() == (out / "model" / file.name).read_bytes():
            (out / "model" / file.name).unlink()


def study():
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(6), 24)
    y = np.tile(np.arange(2), len(subject) // 2)
    x = rng.normal(size=(len(y), 4)) + 1.5 * y[:, None] + rng.normal(0, 0.4, (6, 4))[subject]
    with tempfile.TemporaryDirectory() as scratch:
        source, out = Path(scratch, "trials.npz"), Path(scratch, "study")
        np.savez_compressed(source, x=x.round(2), y=np.array(["low", "high"])[y], subject=subject)
        run("fit", source, "--out", out, "--quick", "--cores", 1)
        run("predict", out, source, "--out", out / "expected.csv")
        shutil.copy(source, out)
        shutil.copytree(out, HERE / "study_v3")


if __name__ == "__main__":
    common = {"sfreq": 100.0, "random_state": 0}
    quick = AutoBayesClassifier(quick=True, channels=SCALP, **common)
    folder = fitted(
        "eeg_v3", quick, [eeg(n) for n in range(8)], [a[:16] for a in eeg(8, n_trials=48)]
    )
    calibrated(folder, "recentring", [a[16:] for a in eeg(8, n_trials=48)])

    few = ["C3", "Cz", "C4"]
    graphs = AutoBayesClassifier(
        ["A", "Ez-var"],
        views=["stats"],
        frequencies=[11, 15],
        training=TINY,
        channels=few,
        **common,
    )
    fitted("graph_v3", graphs, [eeg(n, few, 16) for n in range(5)], eeg(8, few, 16))
    network = HBNNClassifier((4,), epochs=5, random_state=0)
    fitted("hbnn_v3", network, [emg(n, 2) for n in range(4)], emg(9, 2))

    ring = AutoBayesClassifier(
        ["A"], views=["stats", "covariance"], baselines=["hudgins"], training=TINY, **common
    )
    x, y = emg(9, 8)
    folder = fitted("emg_v3", ring, [emg(n) for n in range(9)], (x[72:], y[72:]))
    for method in METHODS:
        calibrated(folder, method, (x[:72], y[:72]))
    study()
