"""Real trials where ``AUTOBAYES_RAW_DIR`` has them, and otherwise generated ones of their shape."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.data.trials import Trials
from autobayes.datasets.preprocess import read_dataset
from autobayes.datasets.source import load_source

# The shape of x, the numbers of classes and subjects, and the sampling rate.
_SIZES: dict[str, tuple[tuple[int, ...], int, int, float | None]] = {
    "stress": ((24_000, 7), 4, 20, None),
    "mi": ((1_080, 64, 480), 4, 12, 160.0),
    "myo": ((19_584, 8, 52), 7, 37, 200.0),
    "emg_gestures": ((6_136, 8, 200), 6, 33, 1000.0),
    "hapt": ((5_409, 6, 128), 6, 30, 50.0),
    "ssvep_exo": ((864, 8, 256), 4, 12, 128.0),
    "msrc12": ((6_230, 600), 12, 30, None),
}


def raw_folder(dataset: str) -> Path:
    """Return where a data set's raw files would be."""
    return Path(os.environ.get("AUTOBAYES_RAW_DIR", "data/raw"), dataset)


def load(dataset: str) -> tuple[Trials, str]:
    """Return a data set's trials, and the words that say which data they are."""
    source = load_source(dataset)
    if raw_folder(dataset).is_dir():
        trials = read_dataset(source, raw_folder(dataset), source.settings())
        return trials, describe(source.title, trials)
    print(f"AUTOBAYES_RAW_DIR has no {dataset}/, so the data are generated and scores say little.")
    return generated(dataset), f"generated, in the shape of {source.title}"


def describe(title: str, trials: Trials) -> str:
    """Name real trials."""
    return "; ".join(filter(None, (title, f"{len(trials)} trials", trials.provenance.scope)))


def as_npz(trials: Trials, path: Path) -> Path:
    """Save trials as a user would for ``fit``."""
    y, sfreq = np.array(trials.classes)[trials.y], trials.sfreq or 1
    np.savez(path, x=trials.x, y=y, subject=trials.subject, sfreq=sfreq)
    return path


def generated(dataset: str, n_trials: int | None = None, n_people: int = 0) -> Trials:
    """Return noise around a mean for each class and each subject."""
    shape, n_classes, n_subjects, sfreq = _SIZES[dataset]
    n_subjects = n_people or n_subjects
    shape, rng = (n_trials or shape[0], *shape[1:]), np.random.default_rng(0)
    y, subject = rng.integers(n_classes, size=shape[0]), rng.integers(n_subjects, size=shape[0])
    x = rng.standard_normal(shape, dtype=np.float32)
    # The distance between classes is then the same for any number of features.
    strength = np.float32(3 / np.sqrt(x[0].size))
    for codes, count in ((y, n_classes), (subject, n_subjects)):
        x += strength * rng.standard_normal((count, *shape[1:]), dtype=np.float32)[codes]
    trials = Trials.from_arrays(x, y, tuple(map(str, range(n_classes))), subject.astype(str))
    return replace(trials, sfreq=sfreq, channels=tuple(map(str, range(shape[1]))))
