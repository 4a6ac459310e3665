"""Runs every control that a study allows: for ``controls.csv``, or for an estimator's warnings."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from autobayes.data.design import Design
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.balance import Control
from autobayes.evaluation.controls.channels import channel_control
from autobayes.evaluation.controls.eyes import eye_control
from autobayes.evaluation.controls.nuisances import nuisance_controls
from autobayes.evaluation.controls.recording import recording_control
from autobayes.evaluation.controls.time import time_control
from autobayes.evaluation.records import Record
from autobayes.evaluation.statistics import Proportion
from autobayes.evaluation.verdict import CONTROLS_FILE, advice, what_it_sees
from autobayes.features.drift import Drift
from autobayes.files import write_csv
from autobayes.model.fold import Fold

FORMAT_VERSION = 1
_INNER_FOLDS = 4


def run_controls(cases: Cases, decoder: np.ndarray) -> tuple[list[Control], Drift | None]:
    """Return the controls of a decoder's answers, and the signs of drift where they matter."""
    design, drift = Design.of(cases.trials), None
    controls = [*nuisance_controls(cases, decoder), *eye_control(cases, decoder)]
    if not design.between_people:
        control, drift = time_control(cases, decoder, design)
        controls.append(control)
    return [*controls, *recording_control(cases, decoder), *channel_control(cases, decoder)], drift


def write_controls(
    trials: Trials, folds: list[Fold], out: Path, labels: Mapping[str, str] | None = None
) -> None:
    """Write ``controls.csv`` into the folder ``out``. ``labels`` stand in every row."""
    cases = Cases.tested(trials, [fold.split for fold in folds])
    decoder = cases.answers(fold.posteriors("ensemble").task[fold.split.test] for fold in folds)
    whole = cases.balanced_accuracy(decoder)
    controls, drift = run_controls(cases, decoder)
    # A score at chance has no lead to explain.
    above = whole.interval()[0] > cases.chance
    rows: list[Record] = [
        {"control": control.name, "confound": int(control.confound and above)}
        | control.alone.columns("alone")
        | _columns(control.balanced, "balanced")
        | whole.columns("ensemble")
        | {"chance": cases.chance}
        | (vars(drift) if drift and control.name == "time" else vars(Drift(None, None)))
        | {**(labels or {}), "format_version": FORMAT_VERSION}
        for control in controls
    ]
    write_csv(out / CONTROLS_FILE, rows or [{"control": "", "confound": ""}])


def inner_warnings(trials: Trials, split: Split, posteriors: Posteriors) -> list[str]:
    """Return what an estimator should warn of, from its ensemble's out-of-fold ``posteriors``."""
    held_out = posteriors.held_out(split)
    folds = [split.validation, *split.inner_folds(trials, _INNER_FOLDS)]
    rows = [kept for fold in folds if len(kept := np.intersect1d(fold, held_out))]
    if not rows or len(np.unique(trials.y[np.concatenate(rows)])) < 2:
        return []
    cases = Cases(trials, [split] * len(rows), rows)
    decoder = cases.answers(posteriors.task[kept] for kept in rows)
    whole = cases.balanced_accuracy(decoder)
    low, high = whole.interval()
    score = f"{whole.value:.1%} balanced accuracy on its inner folds"
    if low <= cases.chance:
        return [
            f"The decoder cannot be told from chance: it has {score}, with a 95% interval of "
            f"{low:.1%} to {high:.1%}, and chance is {cases.chance:.1%}."
        ]
    return [
        f"The decoder is confounded by {what_it_sees(control.name, trials.kind)}, which alone "
        f"gives {control.alone.value:.1%}. Of its {score}, "
        + (f"{control.balanced.value:.1%}" if control.balanced else "nothing that can be measured")
        + f" is left, and chance is {cases.chance:.1%}. "
        + advice(control.name, control.balanced is not None, command_line=False)
        for control in run_controls(cases, decoder)[0]
        if control.confound
    ]


def _columns(score: Proportion | None, name: str) -> Record:
    return score.columns(name) if score else dict.fromkeys([name, f"{name}_low", f"{name}_high"])
