"""Turns one row of a sample sheet into trials."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import mne
import numpy as np

from autobayes.config.data import EpochSettings, SheetSettings
from autobayes.data.arrays import ARRAY_SUFFIXES, TEXT_SUFFIXES, read_array
from autobayes.data.channels import find_channels
from autobayes.data.epoching import as_raw, cut_trials, no_trials, prepare, with_dropped
from autobayes.data.recordings import bad_spans, is_epochs_file, open_epochs, open_raw, own_events
from autobayes.data.sheet import Sample, read_events
from autobayes.data.tables import plain
from autobayes.data.trials import Trials, encode
from autobayes.errors import UserError, some

# A clock or a counter would tell a network where in the recording a trial lies.
_NO_SIGNAL = re.compile(
    r"|#|(t|times?|time[ _]?stamps?|seconds|samples?|index)( ?[(\[]\w+[)\]]|[_ /](s|sec|ms|us))?"
)
_ANSWERS = ("label", "class", "event", "events", "marker", "trigger", "stim", "target")
_HALF_SAMPLE = 0.5
_WINDOWS_NOTE = (
    "Several trials are windows of one labelled recording, so for subjects who were seen in "
    "training, recognising the recording can be enough."
)


def read_sample(sample: Sample, settings: SheetSettings) -> Trials:
    """Read, filter and cut a row's file. Without a sampling rate, times count samples."""
    if sample.file.suffix.lower() not in ARRAY_SUFFIXES:
        if is_epochs_file(sample.file):
            return _from_epochs(open_epochs(sample.file), sample, settings)
        opened = open_raw(sample.file)
        trials = _from_raw(opened.raw, sample, settings)
        return with_dropped(trials, {"events outside their recording": opened.events_outside})
    if sample.label is None and sample.events is None:
        raise UserError(
            f"{sample.place}: an array has no events of its own. Give it a label or events."
        )
    if settings.recorded_sfreq is None:
        _check_without_rate(sample, settings)
    array, channels, notes = _read_signal(sample, settings)
    sfreq = settings.recorded_sfreq or 1.0
    if array.ndim == 2:
        trials = _from_raw(as_raw(array, channels, sfreq), sample, settings)
    else:
        epochs = mne.EpochsArray(array, mne.create_info(channels, sfreq, "eeg"), verbose="error")
        trials = _from_epochs(epochs, sample, settings)
    return with_dropped(
        trials if settings.recorded_sfreq else replace(trials, sfreq=None), {}, notes
    )


def _check_without_rate(sample: Sample, settings: SheetSettings) -> None:
    first, last = settings.window or (0.0, 2.0)
    in_samples = first % 1 == 0 and last % 1 == 0 and last - first > 1
    if settings.band or settings.sfreq or not in_samples:
        raise UserError(
            f"{sample.file} does not tell its sampling rate. Set `recorded_sfreq`, or leave out "
            "`band` and `sfreq` and give `window` in samples."
        )


def _read_signal(
    sample: Sample, settings: SheetSettings
) -> tuple[np.ndarray, list[str], list[str]]:
    """Return an array with channels and time as its last axes, its channels, and notes."""
    array, names = read_array(sample.file, settings.variable)
    array = _in_order(array[:, None] if array.ndim == 1 else array, sample, settings)
    if not names:
        return array, [str(n + 1) for n in range(array.shape[-2])], []
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"{sample.file} has two columns named '{twice[0]}'. Rename one.")
    if settings.channels is not None:
        chosen = find_channels(settings.channels, names, str(sample.file))
        return array[chosen], [names[n] for n in chosen], []
    kept = [n for n, name in enumerate(names) if _is_signal(name)]
    if not kept:
        raise UserError(
            f"{sample.file} seems to have no signal. Name its columns under `channels`."
        )
    others = [name or "the unnamed first one" for name in names if not _is_signal(name)]
    notes = [f"Columns that are not signals were left out: {some(others)}."] if others else []
    return array[kept], [names[n] for n in kept], notes


def _is_signal(column: str) -> bool:
    name = plain(column)
    return name not in _ANSWERS and not _NO_SIGNAL.fullmatch(name)


def _in_order(array: np.ndarray, sample: Sample, settings: SheetSettings) -> np.ndarray:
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


def _from_raw(raw: mne.io.BaseRaw, sample: Sample, settings: SheetSettings) -> Trials:
    sfreq = raw.info["sfreq"]
    start, end = sample.start or 0.0, sample.end or raw.n_times / sfreq
    if (max(start, end) * sfreq - raw.n_times) > _HALF_SAMPLE or start >= end:
        raise UserError(
            f"{sample.place}: {sample.name} ends at {raw.n_times / sfreq:g} s, before the row's "
            "start or end."
        )
    onsets, names, window = _events(raw, sample, settings, start, end)
    labels, dropped = _classify(names, sample, settings)
    slack = _HALF_SAMPLE / sfreq
    first, last = onsets + window[0] + slack, onsets + window[1] - slack
    # Past the file's own borders, `cut_trials` does the counting.
    outside = (first < (sample.start or -np.inf)) | (last > (sample.end or np.inf))
    marked_bad = _overlapping(first, last, bad_spans(raw))
    notes = _pick_signals(raw, sample, settings)
    if sample.label is not None and len(onsets) > 1:
        notes.append(_WINDOWS_NOTE)
    reasons = {
        "events outside their row's start and end": outside,
        "trials in a stretch that is annotated as bad": marked_bad,
        "trials with missing values": _overlapping(first, last, _bridge_gaps(raw, sample)),
    }
    kept = labels != ""
    for reason, affected in reasons.items():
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
    raw: mne.io.BaseRaw, sample: Sample, settings: SheetSettings, start: float, end: float
) -> tuple[np.ndarray, list[str], tuple[float, float]]:
    """Return onsets in order, their names, and the window to cut at each."""
    if sample.label is not None:
        window = settings.window or (0.0, end - start)
        step = settings.step or window[1] - window[0]
        room = end - start - window[1] + _HALF_SAMPLE / raw.info["sfreq"]
        # One window even in too short a file, so that it is counted as dropped.
        onsets = start + step * np.arange(max(1, int(room // step) + 1))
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


def _from_epochs(epochs: mne.BaseEpochs, sample: Sample, settings: SheetSettings) -> Trials:
    """Take trials that are cut already. They are laid end to end, as their times are not known."""
    if sample.start is not None or sample.end is not None:
        raise UserError(f"{sample.place}: {sample.name} is cut into trials. Remove start and end.")
    labels, dropped = _classify(_epoch_names(epochs, sample), sample, settings)
    notes = _pick_signals(epochs, sample, settings)
    complete = np.isfinite(epochs.get_data(copy=False)).all(axis=(1, 2))
    dropped["trials with missing values"] = int((~complete & (labels != "")).sum())
    kept = np.flatnonzero(complete & (labels != ""))
    if not len(kept):
        return no_trials(dropped)
    epochs = epochs[kept]
    prepare(epochs, sample.name, settings)
    x, sfreq = epochs.get_data(copy=False), float(epochs.info["sfreq"])
    seconds = x.shape[2] / sfreq
    if settings.window is not None:
        first = round((settings.window[0] - epochs.tmin) * sfreq)
        last = first + round((settings.window[1] - settings.window[0]) * sfreq)
        if not 0 <= first < last <= x.shape[2]:
            raise UserError(
                f"The trials in {sample.file} span {epochs.tmin:g} to {epochs.tmin + seconds:g} s. "
                "Set a `window` inside that, or none."
            )
        x = x[:, :, first:last]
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


def _epoch_names(epochs: mne.BaseEpochs, sample: Sample) -> list[str]:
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


def _classify(
    names: Sequence[str], sample: Sample, settings: SheetSettings
) -> tuple[np.ndarray, Counter[str]]:
    """Return each event's class, blank where it has none, and the count of those."""
    classes = sample.classes or settings.classes
    class_of = {name: name for name in names}
    if classes is not None:
        for name in class_of:
            alike = {classes[event] for event in classes if plain(event) == plain(name)}
            class_of[name] = classes.get(name) or (alike.pop() if len(alike) == 1 else "")
    dropped = Counter(
        f"events '{name}', which `classes` does not list" if name else "events without a label"
        for name in names
        if not class_of[name]
    )
    return np.array([class_of[name] for name in names], dtype=str), dropped


def _pick_signals(
    signal: mne.io.BaseRaw | mne.BaseEpochs, sample: Sample, settings: SheetSettings
) -> list[str]:
    """Keep the chosen channels, or all but triggers, which give the class away. Note flat ones."""
    if settings.channels is not None:
        signal.pick(find_channels(settings.channels, signal.ch_names, str(sample.file)))
    elif kept := [n for n, kind in enumerate(signal.get_channel_types()) if kind != "stim"]:
        signal.pick(kept)
    else:
        raise UserError(f"{sample.file} holds only triggers. Name its signals under `channels`.")
    values = np.moveaxis(signal.get_data(), -2, 0)
    flat = [name for name, row in zip(signal.ch_names, values, strict=True) if np.ptp(row) == 0]
    return [f"Channel {name} is flat in at least one recording, and was kept." for name in flat]


def _bridge_gaps(raw: mne.io.BaseRaw, sample: Sample) -> list[tuple[float, float]]:
    """Interpolate missing values, which a filter would spread, and return where they were."""
    signal = raw.get_data()
    missing = ~np.isfinite(signal)
    for channel in np.flatnonzero(missing.any(axis=1)):
        known = np.flatnonzero(~missing[channel])
        if not len(known):
            raise UserError(
                f"{sample.file}: channel {raw.ch_names[channel]} has no values. List the others "
                "under `channels`."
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
