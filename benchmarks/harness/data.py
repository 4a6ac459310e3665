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
    "msrc12": ((6_230, 600), 12, 30, None),
}


def load(dataset: str) -> tuple[Trials, str]:
    """Return a data set's trials, and the words that say which data they are."""
    source, raw = load_source(dataset), os.environ.get("AUTOBAYES_RAW_DIR")
    if raw and Path(raw, dataset).is_dir():
        trials = read_dataset(source, Path(raw, dataset), source.settings())
        return trials, describe(source.title, trials)
    print(f"AUTOBAYES_RAW_DIR has no {dataset}/, so the data are generated and scores say little.")
    return generated(dataset), f"generated, in the shape of {source.title}"


def describe(title: str, trials: Trials) -> str:
    """Name real trials."""
    return "; ".join(filter(None, (title, f"{len(trials)} trials", trials.provenance.scope)))


def generated(dataset: str) -> Trials:
    """Return noise around a mean for each class and each subject."""
    shape, n_classes, n_subjects, sfreq = _SIZES[dataset]
    rng = np.random.default_rng(0)
    y, subject = rng.integers(n_classes, size=shape[0]), rng.integers(n_subjects, size=shape[0])
    x = rng.standard_normal(shape, dtype=np.float32)
    # The distance between classes is then the same for any number of features.
    strength = np.float32(3 / np.sqrt(x[0].size))
    for codes, count in ((y, n_classes), (subject, n_subjects)):
        x += strength * rng.standard_normal((count, *shape[1:]), dtype=np.float32)[codes]
    trials = Trials.from_arrays(x, y, tuple(map(str, range(n_classes))), subject.astype(str))
    return replace(trials, sfreq=sfreq, channels=tuple(map(str, range(shape[1]))))
