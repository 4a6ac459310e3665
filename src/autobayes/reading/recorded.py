"""Reads recordings and epochs files for training, and notes how they were cut."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import mne

from autobayes.errors import UserError, some
from autobayes.reading.batch import as_trials
from autobayes.reading.bids import sidecars, with_sidecars
from autobayes.reading.channels import lacking
from autobayes.reading.epoching import no_trials, with_dropped
from autobayes.reading.epochs import metadata_columns, training_epochs
from autobayes.reading.options import InputOptions
from autobayes.reading.reading import Reading, classes_of
from autobayes.reading.recordings import own_events
from autobayes.reading.samples import (
    Loaded,
    check_sample,
    cut_sample,
    epoch_names,
    load_sample,
    pick_signals,
)
from autobayes.reading.sheet import Sample, read_events


def read_recording(sample: Sample, options: InputOptions, from_sheet: bool) -> Reading:
    """Read a sheet's row or a BIDS recording. In BIDS, one without events is passed over."""
    check_sample(sample, options)
    loaded = load_sample(sample, options)
    loaded = with_sidecars(loaded, sidecars(sample.file), None if from_sheet else options.label)
    names = _event_names(loaded, sample)
    if not names and not from_sheet:
        return Reading(no_trials({"recordings without events": 1}), sample.file)
    offered = tuple(loaded.signal.ch_names)
    notes = _leave_out(loaded.signal, sample, options)
    is_epochs = isinstance(loaded.signal, mne.BaseEpochs) and not loaded.is_array
    tmin = float(loaded.signal.tmin) if is_epochs else None
    return Reading(
        trials=with_dropped(cut_sample(loaded, sample, options), {}, notes),
        file=sample.file,
        events=classes_of(names, sample.classes or options.classes),
        tmin=tmin,
        offered=offered,
        windows=sample.label is not None and isinstance(loaded.signal, mne.io.BaseRaw),
    )


def read_epochs(sample: Sample, options: InputOptions, folder: Path, files: list[Path]) -> Reading:
    """Read an epochs file that no sheet describes."""
    epochs = load_sample(sample, options).signal
    offered = tuple(epochs.ch_names)
    notes = _leave_out(epochs, sample, options)
    pick_signals(epochs, sample, options.channels)
    batch = training_epochs(epochs, sample, options, folder, files)
    batch = replace(batch, channels=options.channels or batch.channels)
    trials = with_dropped(as_trials(batch, options, sample.name), {}, notes)
    reading = Reading.of(batch, trials, options)
    return replace(reading, offered=offered, metadata=metadata_columns(epochs))


def _event_names(loaded: Loaded, sample: Sample) -> Sequence[str]:
    if isinstance(loaded.signal, mne.BaseEpochs):
        return epoch_names(loaded.signal, sample)
    if sample.label is not None:
        return [sample.label]
    if sample.events is not None:
        return read_events(sample.events, True)[1]
    return own_events(loaded.signal, sample.file)[1]


def _leave_out(
    signal: mne.io.BaseRaw | mne.BaseEpochs, sample: Sample, options: InputOptions
) -> list[str]:
    """Drop the ignored channels. Triggers go later, since they may hold the events."""
    if options.channels is not None:
        if options.ignore:
            raise UserError("`channels` and `ignore` both choose among the channels. Keep one.")
        return []
    kinds = dict(zip(signal.ch_names, signal.get_channel_types(), strict=True))
    triggers = [name for name, kind in kinds.items() if kind == "stim"]
    kept = lacking(signal.ch_names, options.ignore)
    if not kept:
        raise UserError(f"{sample.file}: `ignore` lists every channel. Keep some.")
    ignored = [name for name in signal.ch_names if name not in kept and name not in triggers]
    signal.drop_channels(ignored)
    reasons = {"triggers and the like": triggers, "under `ignore`": ignored}
    return [f"Channels left out ({why}): {some(names)}." for why, names in reasons.items() if names]
