"""Runs every control that a study allows, on a decoder's answers in memory or as a job."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from autobayes import store
from autobayes.data.design import Design
from autobayes.data.recorded import Recorded
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.adjusting import Audit
from autobayes.evaluation.controls.artefacts import eye_control, mains_control
from autobayes.evaluation.controls.channels import channel_controls
from autobayes.evaluation.controls.identity import recording_control, subject_control
from autobayes.evaluation.controls.nuisances import nuisance_controls
from autobayes.evaluation.controls.time import time_control
from autobayes.evaluation.ranges import in_ranges
from autobayes.evaluation.records import FORMAT_VERSION, columns_of
from autobayes.evaluation.verdict import CONTROLS_FILE, Checks
from autobayes.features.drift import Drift, drift_and_clock
from autobayes.files import write_csv
from autobayes.model.fold import Fold


def run_controls(cases: Cases, answers: np.ndarray, recorded: Recorded | None = None) -> Checks:
    """Hold a decoder's ``answers`` against each control. ``recorded`` is what it was not shown."""
    trials, recorded = cases.trials, recorded or Recorded()
    audit, design, signals = Audit(cases, answers), Design.of(trials), recorded.signals or trials
    drift, clock = Drift(), None
    if design.one_bout or design.fixed_order:
        drift, clock = drift_and_clock(signals)
    controls = [*nuisance_controls(audit, recorded.columns)]
    if signals.kind == "signal":
        controls += [*eye_control(audit, signals), *mains_control(audit, signals)]
    if not design.between_people:
        controls += [*time_control(audit, design, drift, clock), *subject_control(audit)]
    # A marker that was left out is no concern, so these see just what the decoder saw.
    controls += [*recording_control(audit), *channel_controls(audit)]
    notes, score = tuple(audit.notes), audit.score.score
    return Checks(tuple(controls), audit.unchecked, notes, drift, score, cases.chance)


def write_controls(
    trials: Trials,
    folds: list[Fold],
    out: Path,
    labels: Mapping[str, str] | None = None,
    recorded: Path | None = None,
) -> None:
    """Store the ensemble's controls in the folder ``out``, and write ``controls.csv`` there.

    ``labels`` stand in every row. ``recorded`` is the file of a stored ``Recorded``.
    """
    trials, folds = in_ranges(trials, folds)
    cases = Cases.of(trials, [fold.split for fold in folds])
    answers = cases.pick(fold.posteriors("ensemble").task for fold in folds)
    checks = run_controls(cases, answers, store.load(recorded) if recorded else None)
    store.save(checks, out / CONTROLS_FILE)
    ensemble = cases.score(answers).score.columns("ensemble") | {"chance": cases.chance}
    rows = [
        {"control": control.name, "confound": int(control.confound)}
        | control.alone.columns("alone")
        | columns_of(control.balanced, "balanced")
        | ensemble
        | vars(checks.drift if control.name == "time" else Drift())
        | {**(labels or {}), "format_version": FORMAT_VERSION, "partial": int(control.partial)}
        for control in checks.controls
    ]
    write_csv(out / "controls.csv", rows or [{"control": "", "confound": ""}])
