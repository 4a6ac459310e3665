"""One file's share of new data, brought into the shape that a model was fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from autobayes.config.data import SignalSettings
from autobayes.errors import UserError
from autobayes.reading.arrays import crop
from autobayes.reading.batch import Batch, filtered
from autobayes.reading.channels import lacking, numbered
from autobayes.reading.options import InputSpec
from autobayes.reading.sheet import MISSING_VALUES
from autobayes.reading.summary import band_text, trial_shape
from autobayes.reading.table import check_present


@dataclass(frozen=True)
class Piece:
    """Trials, and masks of the unusable ones by reason.

    Labels are as the file spells them, unless a sheet has ``classified`` them.
    """

    name: str
    x: np.ndarray
    onset: np.ndarray
    labels: np.ndarray
    subjects: np.ndarray
    flaws: Mapping[str, np.ndarray]
    notes: Sequence[str]
    classified: bool = False


def from_batch(batch: Batch, name: str, spec: InputSpec, step: float | None) -> Piece:
    """Match, filter and crop trials that came ready cut."""
    if step is not None:
        raise UserError(f"{batch.path} is cut into trials already, so a step does not apply.")
    if batch.x.ndim != len(spec.shape) + 1:
        raise _other_shape(batch, spec)
    chosen, notes = matching(batch.names, batch.path, spec)
    batch = replace(batch.pick(chosen), channels=spec.channels)
    notes += batch.remarks()
    if spec.kind == "signal":
        batch, more = _prepared(batch, spec)
        notes += more
    if batch.x.shape[1:] != spec.shape:
        raise _other_shape(batch, spec)
    return Piece(
        name=name,
        x=batch.x,
        onset=np.full(len(batch.x), np.nan),
        labels=batch.labels,
        subjects=batch.nuisances["subject"],
        flaws={MISSING_VALUES: ~batch.complete()},
        notes=notes,
    )


def matching(
    present: Sequence[str], path: Path, spec: InputSpec
) -> tuple[Sequence[str], list[str]]:
    """Return the channels to take, and a note if only their position could match them."""
    what = "columns" if spec.kind == "table" else "channels"
    unnamed = tuple(present) == numbered(len(present))
    if spec.channels is not None and not (unnamed and lacking(spec.channels, present)):
        check_present(spec.channels, present, path, what)
        return spec.channels, []
    if len(present) != spec.shape[0]:
        raise UserError(
            f"{path} has {len(present)} {what}, and the model takes {spec.shape[0]}. One of the "
            "two has no names to match them by, so give just those, in the order of training."
        )
    if unnamed and spec.channels is None:
        return present, []
    whose = "file" if unnamed else "model"
    return present, [f"The {whose} has no names for its {what}, so they were taken in order."]


def preparation(sfreq: float, path: Path, spec: InputSpec) -> tuple[SignalSettings, list[str]]:
    """Return how to filter and resample a signal at this rate, and notes that say so."""
    if spec.sfreq is None:
        return SignalSettings(), ["The model's sampling rate is not known, so none was matched."]
    notes = []
    if spec.band is not None:
        if max(edge or 0 for edge in spec.band) >= sfreq / 2:
            raise UserError(
                f"{path} is sampled at {sfreq:g} Hz, too slowly for the model's filter "
                f"({band_text(spec.band)}). Record faster, or fit with a lower `band`."
            )
        notes.append(f"Filtered to {band_text(spec.band)}, as in training.")
    if sfreq != spec.sfreq:
        notes.append(f"Resampled from {sfreq:g} to {spec.sfreq:g} Hz.")
    return SignalSettings(band=spec.band, sfreq=spec.sfreq), notes


def _prepared(batch: Batch, spec: InputSpec) -> tuple[Batch, list[str]]:
    notes = []
    if batch.sfreq is None and spec.recorded_sfreq is not None:
        batch = replace(batch, sfreq=spec.recorded_sfreq)
        notes.append(assumed_rate(spec.recorded_sfreq))
    if batch.sfreq is not None:
        settings, more = preparation(batch.sfreq, batch.path, spec)
        batch, notes = filtered(batch, settings), notes + more
    elif spec.sfreq is not None:
        band = f", filtered to {band_text(spec.band)}" if spec.band else ""
        return batch, [
            "The arrays tell no sampling rate, so nothing was filtered or resampled. They must "
            f"be at {spec.sfreq:g} Hz already{band}."
        ]
    timed = batch.tmin is not None and spec.sfreq is not None
    if spec.window is None or (not timed and batch.x.shape[2] <= spec.shape[1]):
        return batch, notes
    if not timed:
        notes.append("The arrays were taken to start at their events, and cropped as in training.")
    tmin = (batch.tmin or 0.0) if timed else 0.0
    try:
        x = crop(batch.x, spec.sfreq or 1.0, tmin, spec.window, batch.path)
    except UserError:
        end = tmin + batch.x.shape[2] / (spec.sfreq or 1.0)
        raise UserError(
            f"The trials in {batch.path} span {tmin:g} to {end:g}, and the model needs "
            f"{spec.window[0]:g} to {spec.window[1]:g} around each event. Cut them to cover that."
        ) from None
    return replace(batch, x=x), notes


def assumed_rate(sfreq: float) -> str:
    """Return the note about arrays that do not tell their rate."""
    return f"The arrays tell no sampling rate, and were taken to be at {sfreq:g} Hz as in training."


def _other_shape(batch: Batch, spec: InputSpec) -> UserError:
    found = " × ".join(map(str, batch.x.shape[1:]))
    return UserError(
        f"{batch.path} gives trials of {found} values, and the model takes {trial_shape(spec)}. "
        "Cut them as for training, with trials on the first axis."
    )
