"""The jobs that turn raw files into stored trials."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.source import Part, load_source
from autobayes.data.trials import Trials, concatenate, levels_of
from autobayes.errors import UserError, some, unknown

logger = logging.getLogger(__name__)


def read_part(source_name: str, part: Part, settings: dict[str, Any], out: Path) -> None:
    """Read one part of a data set."""
    source = load_source(source_name)
    trials = source.read(part, source.settings.parse(settings))
    logger.info("%s: %d trials, dropped %s", part.name, len(trials), trials.provenance.dropped)
    trials.save(out)


def merge_parts(
    parts: list[Path], subjects: list[str] | None, n_subjects: int | None, out: Path
) -> None:
    """Join the parts, keep the chosen ``subjects``, and call fewer than ``n_subjects`` a subset."""
    trials = concatenate([Trials.load(part) for part in parts])
    if subjects is not None:
        present = levels_of(trials.subject)
        for subject in subjects:
            if subject not in present:
                raise unknown("subject", subject, present)
        trials = trials.take(np.isin(trials.subject, subjects))
    if not len(trials):
        raise UserError(f"No trial is left for {out}. Dropped: {dict(trials.provenance.dropped)}.")
    broken = ~np.isfinite(trials.x).reshape(len(trials), -1).all(axis=1)
    if broken.any():
        raise UserError(
            f"{broken.sum()} trials hold NaN or infinite values, in "
            f"{some(np.unique(trials.recording[broken]))}. Repair those recordings or remove them."
        )
    found = len(levels_of(trials.subject))
    if n_subjects is not None and found < n_subjects:
        scopes = (trials.provenance.scope, f"subset: {found} of {n_subjects} subjects")
        trials = trials.with_provenance(scope="; ".join(filter(None, scopes)))
    logger.info("%d trials of shape %s from %d subjects", len(trials), trials.x.shape[1:], found)
    for reason, count in trials.provenance.dropped.items():
        logger.info("Dropped %d %s", count, reason)
    trials.save(out)
