"""The stage that makes the final model, from one more fold that has no test side."""

import shutil
from dataclasses import replace
from pathlib import Path

from autobayes.data.trials import Trials
from autobayes.model.assembly import assemble
from autobayes.model.core import Model
from autobayes.model.fold import Fold


def final_model(trials: Trials, fold: Fold, aligned: bool, seed: int) -> Model:
    """Return the model that predicts for new people. ``aligned`` says what ``trials`` are."""
    return replace(assemble(fold, trials, seed), aligned=aligned)


def write_model(trials: Trials, fold: Fold, aligned: bool, seed: int, out: Path) -> None:
    """Store the final model in the folder ``out``, which is the workflow's own.

    Whatever an earlier or a killed job left there goes first, since ``Model.save`` would take it
    for the user's.
    """
    model = final_model(trials, fold, aligned, seed)
    shutil.rmtree(out, ignore_errors=True)
    model.save(out.parent)
