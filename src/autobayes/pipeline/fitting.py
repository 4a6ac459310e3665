"""The stage that fits one member on one fold."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.splits import Split, read_split
from autobayes.data.trials import Trials
from autobayes.files import write_json
from autobayes.learners.protocol import Fit
from autobayes.pipeline.member import Runtime

FORMAT_VERSION = 1


def fit_member(
    module: str,
    name: str,
    options: Mapping[str, Any],
    trials: Trials,
    split: Split,
    seed: int,
    runtime: Runtime,
) -> dict[str, Fit]:
    """Return a ``Fit`` for each of a member's rows. ``module`` is that of its kind.

    Probabilities are rounded as they are stored, so that later stages get the same numbers from
    memory as from files.
    """
    fits = import_module(module).fit(name, trials, split, seed, runtime, **options)
    for row, fit in fits.items():
        task = fit.posteriors.task.astype(np.float32)
        fits[row] = replace(fit, posteriors=replace(fit.posteriors, task=task))
    return dict(fits)


def save_member(name: str, fits: Mapping[str, Fit], folder: Path) -> None:
    """Store each row in a folder of its own. A member with other rows than itself lists them."""
    for row, fit in fits.items():
        for earlier in (folder / row).glob("weights.*"):
            earlier.unlink()
        fit.save(folder / row)
    if list(fits) != [name]:
        write_json(folder / f"{name}.json", {"rows": list(fits)}, FORMAT_VERSION)


def write_member(
    module: str,
    name: str,
    options: dict[str, Any],
    trials: Trials,
    fold: int,
    seed: int,
    runtime: Runtime,
    out: Path,
) -> None:
    """Fit a member on a stored split, and store it in the fold's folder ``out``."""
    split = read_split(runtime.splits, fold)
    save_member(name, fit_member(module, name, options, trials, split, seed, runtime), out)
