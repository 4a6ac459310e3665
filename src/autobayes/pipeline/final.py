"""The stage that makes the final model, from one more fold that has no test side."""

from dataclasses import astuple, replace
from pathlib import Path

from autobayes.data.trials import Trials
from autobayes.evaluation.adaptation import with_findings
from autobayes.evaluation.verdict import Verdict
from autobayes.model.assembly import final_model
from autobayes.model.fold import Fold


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

    ``measured`` is empty, or the folder of the protocol whose status and gains the model keeps.
    """
    model = final_model(trials, fold, gap, seed, *map(Trials.load, unaligned))
    for folder in measured:
        promised = astuple(Verdict.load(folder).score)
        model = replace(with_findings(model, folder), promised=promised)
    model.save(out.parent)
