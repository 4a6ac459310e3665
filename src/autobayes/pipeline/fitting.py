"""The stage that fits one member on one fold."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.splits import Split, read_split
from autobayes.data.target import Target
from autobayes.data.trials import Trials
from autobayes.files import write_json
from autobayes.learners.personal import fit_as_split
from autobayes.learners.protocol import Fit
from autobayes.pipeline.member import Runtime
from autobayes.store import FORMAT_VERSION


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
    # One person's fit must not go on from another's checkpoint.
    runtime = replace(runtime, folder=None) if split.separate else runtime

    def fit_rows(own: Trials, sides: Split) -> Mapping[str, Fit]:
        return import_module(module).fit(name, own, sides, seed, runtime, **options)

    fits = fit_as_split(fit_rows, Target.of(trials, split.known).binned(trials), split)
    for row, fit in fits.items():
        task = fit.posteriors.task.astype(np.float32)
        fits[row] = replace(fit, posteriors=replace(fit.posteriors, task=task))
    return fits


def write_member(
    module: str,
    name: str,
    options: dict[str, Any],
    trials: Trials,
    fold: int,
    seed: int,
    runtime: Runtime,
    out: Path,
    code: str = "",
) -> None:
    """Fit a member on a stored split, and store each row in a folder of its own in ``out``.

    A member with other rows than itself lists them last.
    """
    split, runtime = read_split(runtime.splits, fold), replace(runtime, code=code)
    fits = fit_member(module, name, options, trials, split, seed, runtime)
    for row, fit in fits.items():
        fit.save(out / row)
    if list(fits) != [name]:
        write_json(out / f"{name}.json", {"rows": list(fits)}, FORMAT_VERSION)
