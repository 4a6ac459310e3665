"""Turns one row of a sample sheet into trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import mne
import numpy as np

from autobayes.config.data import EpochSettings, ReadingSettings
from autobayes.data.trials import Trials, encode
from autobayes.errors import UserError, some
from autobayes.reading.arrays import ARRAY_SUFFIXES, TEXT_SUFFIXES, crop, read_array
from autobayes.reading.channels import find_channels, flat_note, is_signal, numbered
from autobayes.reading.epoching import as_raw, cut_trials, no_trials, prepare, with_dropped
from autobayes.reading.limits import LARGEST_ARRAY_BYTES, check_file_size
from autobayes.reading.recordings import (
    bad_spans,
    is_epochs_file,
    open_epochs,
    open_raw,
    own_events,
)
from autobayes.reading.sheet import MISSING_VALUES, Sample, classify, read_events

_HALF_SAMPLE = 0.5
_WINDOWS_NOTE = (
    "Several trials are windows of one labelled recording, so for subjects who were seen in "
    "training, recognising the recording can be enough."
)


@dataclass(frozen=True)
class Loaded:
    """A row's file in memory. An array whose rate is not known stands at 1 Hz."""

    signal: mne.io.BaseRaw | mne.BaseEpochs
    is_array: bool = False
    notes: Sequence[str] = ()
    events_outside: int = 0


def read_sample(sample: Sample, settings: ReadingSettings) -> Trials:
    """Read, filter and cut a row's file. Without a sampling rate, times count samples."""
    check_sample(sample, settings)
    return cut_sample(load_sample(sample, settings), sample, settings)


def check_sample(sample: Sample, settings: ReadingSettings) -> None:
    """Refuse an array that the row and the settings say too little about."""
    if sample.file.suffix.lower() not in ARRAY_SUFFIXES:
        return
    if sample.label is None and sample.events is None:
        raise UserError(
            f"{sample.place}: an array has no events of its own. Give it a label or events."
        )
    if settings.recorded_sfreq is None:
        _check_without_rate(sample, settings)


def load_sample(sample: Sample, settings: ReadingSettings) -> Loaded:
    """Read a row's file as it is."""
    check_file_size(sample.file, LARGEST_ARRAY_BYTES, "too large for one recording. Split it.")
    if sample.file.suffix.lower() not in ARRAY_SUFFIXES:
        if is_epochs_file(sample.file):
            return Loaded(open_epochs(sample.file))
        opened = open_raw(sample.file)
        return Loaded(opened.raw, events_outside=opened.events_outside)
    array, channels, notes = _read_signal(sample, settings)
    sfreq = settings.recorded_sfreq or 1.0
    if array.ndim == 2:
        return Loaded(as_raw(array, channels, sfreq), True, notes)
    info = mne.create_info(channels, sfreq, "eeg")
    return Loaded(mne.EpochsArray(array, info, verbose="error"), True, notes)


def cut_sample(loaded: Loaded, sample: Sample, settings: ReadingSettings) -> Trials:
    """Filter and cut what ``load_sample`` read, which is changed in place."""
    cut = _from_raw if isinstance(loaded.signal, mne.io.BaseRaw) else _from_epochs
    trials = cut(loaded.signal, sample, settings)
    if loaded.is_array and settings.recorded_sfreq is None:
        trials = replace(trials, sfreq=None)
    outside = {"events outside their recording": loaded.events_outside}
    return with_dropped(trials, outside, loaded.notes)


def _check_without_rate(sample: Sample, settings: ReadingSettings) -> None:
    first, last = settings.window or (0.0, 2.0)
    in_samples = first % 1 == 0 and last % 1 == 0 and last - first > 1
    if settings.band or settings.sfreq or not in_samples:
        raise UserError(
            f"{sample.file} does not tell its sampling rate. Set `recorded_sfreq`, or leave out "
            "`band` and `sfreq` and give `window` in samples."
        )


def _read_signal(
    sample: Sample, settings: ReadingSettings
) -> tuple[np.ndarray, list[str], list[str]]:
    """Return an array with channels and time as its last axes, its channels, and notes."""
    array, names = read_array(sample.file, settings.variable)
    array = _in_order(array[:, None] if array.ndim == 1 else array, sample, settings)
    if not names:
        return array, list(numbered(array.shape[-2])), []
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"{sample.file} has two columns named '{twice[0]}'. Rename one.")
    if settings.channels is not None:
        chosen = find_channels(settings.channels, names, str(sample.file))
        return array[chosen], [names[n] for n in chosen], []
    kept = [n for n, name in enumerate(names) if is_signal(name)]
    if not kept:
        raise UserError(
            f"{sample.file} seems to have no signal. Name its columns under `channels`."
        )
    others = [name or "the unnamed first one" for name in names if not is_signal(name)]
    notes = [f"Columns that are not signals were left out: {some(others)}."] if others else []
    return array[kept], [names[n] for n in kept], notes


def _in_order(array: np.ndarray, sample: Sample, settings: ReadingSettings) -> np.ndarray:
    usual = ("time", "channel") if array.ndim == 2 else ("trial", "channel", "time")
    is_text = sample.file.suffix.lower() in TEXT_SUFFIXES
    axes = settings.axes or usual
    size = dict(zip(axes, array.shape, strict=False))
    if len(axes) != array.ndim or (not settings.axes and size["channel"] > size["time"]):
        raise UserError(
            f"{sample.file} has shape {array.shape}, which does not look like {' × '.join(axes)}. "
            "Give the order of its axes under `axes`, such as [channel, time]."
        )
    if is_text and axes != usual:
        raise UserError(f"{sample.file} is text, so its columns are the channels. Remove `axes`.")
    return array.transpose([axes.index(a) for a in ("trial", "channel", "time") if a in axes])


def span_of(raw: mne.io.BaseRaw, sample: Sample) -> tuple[float, float]:
    """Return the seconds of its recording that a row covers."""
    sfreq = raw.info["sfreq"]
    start, end = sample.start or 0.0, sample.end or raw.n_times / sfreq
    if (max(start, end) * sfreq - raw.n_times) > _HALF_SAMPLE or start >= end:
        raise UserError(
            f"{sample.place}: {sample.name} ends at {raw.n_times / sfreq:g} s, before the row's "
            "start or end."
        )
    return start, end


def sliding_onsets(
    raw: mne.io.BaseRaw, sample: Sample, window: tuple[float, float], step: float
) -> np.ndarray:
    """Return onsets ``step`` apart. Even too short a row has one, so that it can be counted."""
    start, end = span_of(raw, sample)
    slack = _HALF_SAMPLE / raw.info["sfreq"]
    if step < slack:
        raise UserError(f"{sample.file}: a `step` of {step:g} is under one sample. Lengthen it.")
    return start + step * np.arange(max(1, int((end - start - window[1] + slack) // step) + 1))


def flaws(
    raw: mne.io.BaseRaw, sample: Sample, onsets: np.ndarray, window: tuple[float, float]
) -> dict[str, np.ndarray]:
    """Mask the windows that cannot be used, by reason. Gaps in ``raw`` are bridged in place."""
    slack = _HALF_SAMPLE / raw.info["sfreq"]
    first, last = onsets + window[0] + slack, onsets + window[1] - slack
    # Past the file's own borders, whoever cuts does the counting.
    outside = (first < (sample.start or -np.inf)) | (last > (sample.end or np.inf))
    return {
        "events outside their row's start and end": outside,
        "trials in a stretch that is annotated as bad": _overlapping(first, last, bad_spans(raw)),
        MISSING_VALUES: _overlapping(first, last, _bridge_gaps(raw, sample)),
    }


def _from_raw(raw: mne.io.BaseRaw, sample: Sample, settings: ReadingSettings) -> Trials:
    onsets, names, window = _events(raw, sample, settings)
    labels, dropped = classify(names, sample.classes or settings.classes)
    notes = pick_signals(raw, sample, settings.channels)
    if sample.label is not None and len(onsets) > 1:
        notes.append(_WINDOWS_NOTE)
    kept = labels != ""
    for reason, affected in flaws(raw, sample, onsets, window).items():
        dropped[reason] = int((kept & affected).sum())
        kept &= ~affected
    trials = cut_trials(
        raw,
        onsets[kept],
        labels[kept],
        classes=sorted(set(labels[kept].tolist())),
        nuisances=sample.nuisances,
        recording=sample.name,
        settings=EpochSettings(
            band=settings.band, sfreq=settings.sfreq, channels=settings.channels, window=window
        ),
    )
    return with_dropped(trials, dropped, notes)


def _events(
    raw: mne.io.BaseRaw, sample: Sample, settings: ReadingSettings
) -> tuple[np.ndarray, list[str], tuple[float, float]]:
    """Return onsets in order, their names, and the window to cut at each."""
    start, end = span_of(raw, sample)
    if sample.label is not None:
        window = settings.window or (0.0, end - start)
        onsets = sliding_onsets(raw, sample, window, settings.step or window[1] - window[0])
        return onsets, [sample.label] * len(onsets), window
    times, names = (
        read_events(sample.events, True) if sample.events else own_events(raw, sample.file)
    )
    if not names:
        raise UserError(
            f"{sample.place}: {sample.events or sample.file} has no events. Give the row a label, "
            "or a file of events."
        )
    if settings.window is None:
        raise UserError(
            f"{sample.place}: set `window` to the seconds that a trial spans around its event, "
            "such as [0, 2]."
        )
    order = np.argsort(times, kind="stable")
    return np.asarray(times)[order], [names[n] for n in order], settings.window


def _from_epochs(epochs: mne.BaseEpochs, sample: Sample, settings: ReadingSettings) -> Trials:
    """Take trials that are cut already. They are laid end to end, as their times are not known."""
    if sample.start is not None or sample.end is not None:
        raise UserError(f"{sample.place}: {sample.name} is cut into trials. Remove start and end.")
    labels, dropped = classify(epoch_names(epochs, sample), sample.classes or settings.classes)
    notes = pick_signals(epochs, sample, settings.channels)
    complete = np.isfinite(epochs.get_data(copy=False)).all(axis=(1, 2))
    dropped[MISSING_VALUES] = int((~complete & (labels != "")).sum())
    kept = np.flatnonzero(complete & (labels != ""))
    if not len(kept):
        return no_trials(dropped)
    epochs = epochs[kept]
    prepare(epochs, sample.name, settings)
    x, sfreq = epochs.get_data(copy=False), float(epochs.info["sfreq"])
    seconds = x.shape[2] / sfreq
    if settings.window is not None:
        x = crop(x, sfreq, epochs.tmin, settings.window, sample.file)
    classes = tuple(sorted(set(labels[kept].tolist())))
    trials = Trials(
        kind="signal",
        x=x.astype(np.float32),
        y=encode(labels[kept], classes),
        classes=classes,
        nuisances={name: np.full(len(x), value) for name, value in sample.nuisances.items()},
        recording=np.full(len(x), sample.name),
        start=kept * seconds,
        end=(kept + 1) * seconds,
        reserved=np.zeros(len(x), dtype=bool),
        channels=settings.channels or tuple(epochs.ch_names),
        sfreq=sfreq,
    )
    return with_dropped(trials, dropped, notes)


def epoch_names(epochs: mne.BaseEpochs, sample: Sample) -> list[str]:
    """Return the label or event of each trial that is cut already."""
    if sample.label is not None:
        return [sample.label] * len(epochs)
    if sample.events is None:
        name_of = {code: name for name, code in epochs.event_id.items()}
        return [name_of[code] for code in epochs.events[:, 2]]
    _, names = read_events(sample.events, False)
    if len(names) != len(epochs):
        raise UserError(
            f"{sample.events} has {len(names)} labels for the {len(epochs)} trials in "
            f"{sample.file}. Give a row per trial, with n/a where it has no label."
        )
    return names


def pick_signals(
    signal: mne.io.BaseRaw | mne.BaseEpochs, sample: Sample, channels: Sequence[str] | None
) -> list[str]:
    """Keep the chosen channels, or all but triggers, which give the class away. Note flat ones."""
    if channels is not None:
        signal.pick(find_channels(channels, signal.ch_names, str(sample.file)))
    elif kept := [n for n, kind in enumerate(signal.get_channel_types()) if kind != "stim"]:
        signal.pick(kept)
    else:
        raise UserError(f"{sample.file} holds only triggers. Name its signals under `channels`.")
    values = np.moveaxis(signal.get_data(), -2, 0)
    flat = [name for name, row in zip(signal.ch_names, values, strict=True) if np.ptp(row) == 0]
    return [flat_note(name) for name in flat]


def _bridge_gaps(raw: mne.io.BaseRaw, sample: Sample) -> list[tuple[float, float]]:
    """Interpolate missing values, which a filter would spread, and return where they were."""
    signal = raw.get_data()
    missing = ~np.isfinite(signal)
    for channel in np.flatnonzero(missing.any(axis=1)):
        known = np.flatnonzero(~missing[channel])
        if not len(known):
            raise UserError(
                f"{sample.file}: channel {raw.ch_names[channel]} has no values. Repair it, or "
                "fit without it: list the others under `channels`."
            )
        raw[int(channel)] = np.interp(np.arange(raw.n_times), known, signal[channel, known])
    borders = np.flatnonzero(np.diff(missing.any(axis=0), prepend=False, append=False))
    return [(first, last) for first, last in borders.reshape(-1, 2) / raw.info["sfreq"]]


def _overlapping(
    first: np.ndarray, last: np.ndarray, spans: Sequence[tuple[float, float]]
) -> np.ndarray:
    touched = np.zeros(len(first), dtype=bool)
    for start, end in spans:
        touched |= (first < end) & (last > start)
    return touched
