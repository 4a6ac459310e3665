"""The stage that makes the final model, from one more fold that has no test side."""

from dataclasses import astuple, replace
from pathlib import Path

from autobayes import store
from autobayes.data.trials import Trials
from autobayes.evaluation.adaptation import with_findings
from autobayes.evaluation.verdict import Verdict
from autobayes.model.assembly import final_model
from autobayes.model.context.fitting import fit_context
from autobayes.model.fold import Fold


def write_model(
    trials: Trials,
    fold: Fold,
    gap: float,
    seed: int,
    unaligned: list[Path],
    measured: list[Path],
    contexts: list[Path],
    out: Path,
) -> None:
    """Store the final model in the folder ``out``.

    ``measured`` is empty, or the folder of the protocol whose status and gains the model keeps.
    ``contexts`` is empty, or the file of what context gave in the protocol that the model follows.
    """
    model = final_model(trials, fold, gap, seed, *map(Trials.load, unaligned))
    for folder in measured:
        promised = astuple(Verdict.load(folder).score)
        model = replace(with_findings(model, folder), promised=promised)
    if any(store.load(file).verdict for file in contexts):
        context = fit_context(trials, fold.split, fold.posteriors("ensemble"), seed)
        model = replace(model, context=context if context and context.stackers else None)
    model.save(out.parent)
