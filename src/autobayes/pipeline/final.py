"""The stage that makes the final model, from one more fold that has no test side."""

import shutil
from dataclasses import replace
from pathlib import Path

from autobayes.data.trials import Trials
from autobayes.evaluation.adaptation import with_measured_gains
from autobayes.model.assembly import assemble
from autobayes.model.core import Model
from autobayes.model.fold import Fold
from autobayes.model.monitor.fitting import monitored


def final_model(
    trials: Trials, fold: Fold, gap: float, seed: int, unaligned: Trials | None = None
) -> Model:
    """Return the model that predicts for new people.

    Where ``trials`` are aligned, ``unaligned`` are the same as they were read.
    """
    model = replace(assemble(fold, trials, seed, gap), aligned=unaligned is not None)
    return monitored(model, trials if unaligned is None else unaligned, fold.split.known)


def write_model(
    trials: Trials,
    fold: Fold,
    gap: float,
    seed: int,
    unaligned: list[Path],
    measured: list[Path],
    out: Path,
) -> None:
    """Store the final model in the folder ``out``, which is the workflow's own.

    ``measured`` is empty, or ``adaptation.csv`` and verdict, which ``calibrate`` quotes.
    What an earlier or a killed job left in ``out`` goes first, since ``Model.save`` would take it
    for the user's.
    """
    model = final_model(trials, fold, gap, seed, *map(Trials.load, unaligned))
    if measured:
        model = with_measured_gains(model, *measured)
    shutil.rmtree(out, ignore_errors=True)
    model.save(out.parent)
