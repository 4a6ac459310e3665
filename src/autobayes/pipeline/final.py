"""The stage that makes the final model, from one more fold that has no test side."""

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
    """Store the final model in the folder ``out``.

    ``measured`` is empty, or the folder of the protocol whose gains ``calibrate`` quotes.
    """
    model = final_model(trials, fold, gap, seed, *map(Trials.load, unaligned))
    for folder in measured:
        model = with_measured_gains(model, folder / "adaptation.csv", folder / "verdict.json")
    model.save(out.parent)
