"""The jobs that turn raw files into stored trials."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.config.data import DataSettings
from autobayes.data.trials import Trials, levels_of
from autobayes.datasets.archives import unpacked
from autobayes.datasets.source import Part, Source, load_source
from autobayes.errors import UserError, some
from autobayes.reading.cutting import nothing_left
from autobayes.reading.joining import join

logger = logging.getLogger(__name__)


def read_part(
    source_name: str, folder: Path, part: str, settings: dict[str, Any], out: Path
) -> None:
    """Read one part of a data set.

    Its files are looked up here, since they may not have been there when the job was planned.
    """
    source = load_source(source_name)
    parsed = source.settings.parse(settings)
    parts = {each.name: each for each in source.locate(folder, parsed)}
    if part not in parts:
        raise UserError(
            f"{folder} holds no files of {part}. Set download=false to use just the files that "
            "are there."
        )
    _read(source, parts[part], parsed).save(out)


def merge_parts(source_name: str, parts: list[Path], settings: dict[str, Any], out: Path) -> None:
    """Join a data set's stored parts."""
    source = load_source(source_name)
    stored = [Trials.load(part) for part in parts]
    trials = _merge(source, stored, source.settings.parse(settings), out / "x.npy")
    logger.info("Trials of shape %s, dropped %s", trials.x.shape, trials.provenance.dropped)
    trials.save_index(out)


def read_dataset(source: Source, folder: Path, settings: DataSettings) -> Trials:
    """Do in this process what the two jobs do."""
    parts = [_read(source, part, settings) for part in source.locate(folder, settings)]
    return _merge(source, parts, settings)


def _read(source: Source, part: Part, settings: DataSettings) -> Trials:
    with unpacked(part.files) as files:
        trials = source.read(replace(part, files=files), settings)
    broken = ~np.isfinite(trials.x).all(axis=tuple(range(1, trials.x.ndim)))
    if broken.any():
        raise UserError(
            f"{broken.sum()} trials hold NaN or infinite values, in "
            f"{some(np.unique(trials.recording[broken]))}. Repair those recordings or remove them."
        )
    return trials.take(np.isin(trials.subject, settings.subjects)) if settings.subjects else trials


def _merge(
    source: Source, parts: Sequence[Trials], settings: DataSettings, into: Path | None = None
) -> Trials:
    trials = join(parts, into)
    if not len(trials):
        raise nothing_left(trials, source.title)
    n_found = len(settings.chosen_subjects(levels_of(trials.subject)))
    scopes = [part.provenance.scope for part in parts]
    if n_found < (source.n_subjects or 0):
        scopes.insert(0, f"subset: {n_found} of {source.n_subjects} subjects")
    scope, notes = "; ".join(filter(None, dict.fromkeys(scopes))), trials.provenance.notes
    trials = trials.with_provenance(scope=scope, notes=source.notes + notes)
    return source.review(trials, settings) if source.review else trials
