"""Small data and workflow runs for tests."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from autobayes.config.presets import default_recipe
from autobayes.config.split import SplitSettings
from autobayes.data.protocols import make_splits
from autobayes.data.trials import Trials
from autobayes.files import file_hash

REPOSITORY = Path(__file__).parents[1]
SHAPES = {"table": (6,), "signal": (3, 32), "image": (12, 12)}


def make_trials(kind="table", n_subjects=4, per_class=12, n_classes=3, shift=1.0, seed=0):
    """Trials whose class and subject each add a pattern to noise. A subject is one recording."""
    rng = np.random.default_rng(seed)
    shape = SHAPES[kind]
    per_subject = per_class * n_classes
    y = np.tile(np.arange(n_classes), n_subjects * per_class)
    s = np.repeat(np.arange(n_subjects), per_subject)
    x = 1.5 * rng.normal(size=(n_classes, *shape))[y] + rng.normal(size=(len(y), *shape))
    x += shift * rng.normal(size=(n_subjects, *shape))[s]
    subject = np.array([f"p{n}" for n in s])
    start = 20.0 * np.tile(np.arange(per_subject), n_subjects)
    return Trials(
        kind=kind,
        x=x.astype(np.float32),
        y=y,
        classes=tuple(f"c{n}" for n in range(n_classes)),
        nuisances={"subject": subject},
        recording=subject,
        start=start,
        end=start + 1,
        reserved=np.zeros(len(y), dtype=bool),
        channels=() if kind == "image" else tuple(f"ch{n}" for n in range(shape[0])),
        sfreq=32.0 if kind == "signal" else None,
    )


def snakemake(folder, *arguments, config=None, check=True):
    """Run the workflow in `folder`. The result's `stdout` holds both streams."""
    command = [sys.executable, "-m", "snakemake", *arguments, "--cores", "2"]
    command += ["--snakefile", str(REPOSITORY / "Snakefile")]
    if config is not None:
        (folder / "test-config.json").write_text(json.dumps(config, default=str))
        command += ["--configfile", "test-config.json"]
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert not check or done.returncode == 0, done.stdout
    return done


def tiny_recipe(preset="fast", kind="table", **changes):
    small = {"epochs": 2, "batch_size": 32, "width": 8, "latent_size": 4, "mixed_precision": False}
    return default_recipe(preset, kind).updated(small | changes)


def random_split(trials, seed=0):
    return make_splits(trials, "paper", SplitSettings(), seed)[0]


def contents(folder):
    """Each file's hash, or None for those that hold times, a log's name or the raw files' stamp."""
    varying = ("timings.json", "raw.json", ".made_by")
    files = (
        f for f in folder.rglob("*") if f.is_file() and not {"logs", ".snakemake"} & {*f.parts}
    )
    return {
        file.relative_to(folder).as_posix(): None
        if file.name.endswith(varying)
        else file_hash(file)
        for file in files
    }
