"""Turns one file into labelled trials, for ``fit`` and the workflow alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from autobayes.data.trials import WARNING, Trials
from autobayes.errors import UserError
from autobayes.reading.channels import find_channels, lacking, left_out_notes
from autobayes.reading.clocks import RateConflict
from autobayes.reading.cutting import (
    HALF_SAMPLE,
    as_trials,
    cut,
    no_trials,
    nothing_left,
    overlapping,
    sliding_windows,
)
from autobayes.reading.events import no_events
from autobayes.reading.joining import join
from autobayes.reading.loading import load, span_of, within_row
from autobayes.reading.options import InputOptions
from autobayes.reading.order import recording_names
from autobayes.reading.preparation import with_channels
from autobayes.reading.recording import Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import check_distinct, plain

_WINDOWS_NOTE = (
    "Several trials are windows of one labelled recording, so for subjects who were seen in "
    "training, recognising the recording can be enough."
)

_UNUSED_STEP = "`step` was not applied to recordings in which no event lasts as long as a window."
_LASTING = "Some events last for several windows, and give one trial each. --step cuts them all."
# A window of fewer samples was surely meant in seconds.
_FEWEST_SAMPLES = 10
_CHANGE_SIGNALS = ("ignore", "channels", "notch", "band", "sfreq", "reference", "baseline")


@dataclass(frozen=True)
class FileTrials:
    """A file's trials, and what new data must repeat of their making.

    ``source`` is the recording as it was read, less its numbers. ``classes`` maps its events to
    classes, and ``windows`` says that the trials are stretches with one label.
    """

    trials: Trials
    source: Recording
    classes: Mapping[str, str]
    windows: bool = False
    as_read: Trials | None = None
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)


def read_rows(rows: Sequence[Row], options: InputOptions, label_in_sheet: bool) -> list[FileTrials]:
    """Read rows of a sheet. Every subject must have a trial."""
    # These name columns of the sheet, not of its files.
    label = None if label_in_sheet else options.label
    options = options.model_copy(update={"label": label, "subject": None, "nuisances": ()})
    files = []
    conflicts: dict[Path, float] = {}
    for row in rows:
        try:
            files.append(labelled_trials(load(row, options), row, options))
        except RateConflict as conflict:
            conflicts |= conflict.rates
    if conflicts:
        raise RateConflict(options.recorded_sfreq or 0, conflicts)
    for subject in dict.fromkeys(row.subject for row in rows):
        own = [n for n, row in enumerate(rows) if row.subject == subject]
        trials = [files[n].trials for n in own]
        # Then the subject is named as absent, since artefacts are no slip in the options.
        if not any(len(each) or each.provenance.rejected for each in trials):
            raise nothing_left(join(trials), f"subject {subject} ({rows[own[0]].place})")
    return files


def labelled_trials(recording: Recording, row: Row, options: InputOptions) -> FileTrials:
    """Choose a recording's channels, classify its events, and cut it."""
    recording = _check_rate(recording, options)
    source = replace(recording, x=np.empty(0), times=None)
    whole = recording
    recording, window = select_channels(recording, options), options.window
    is_bare_array = not (recording.continuous or row.events or any(recording.events.name))
    if row.events and not len(recording.events):
        raise UserError(f"{row.place}: {row.events} has no events. Give it a label or events.")
    if not len(recording.events) or (row.subject and is_bare_array):
        raise no_events(source, row.place)
    classes = class_of(recording.events.name, row.classes or options.classes)
    if recording.per_sample and not (row.classes or options.classes):
        # A slip would cut a run in two, and might give no window of its own to be noticed by.
        check_distinct(classes, f"{recording.path}: the labels", " Or map each under `classes`.")
    recording, windows = _classified(recording, classes), False
    if recording.continuous:
        start, end = span_of(recording, row)
        window = window or ((0.0, end - start) if row.label else None)
        if window is None:
            raise UserError(
                f"{row.place}: set `window` to the seconds that a trial spans around its event, "
                "such as [0, 2]."
            )
        recording, windows = _windowed(recording, row, window, options.step)
        recording = within_row(recording, row, window)
    if options.subjects and not row.subject:
        chosen = np.isin(recording.events.nuisances["subject"], options.subjects)
        x = recording.x if recording.continuous else recording.x[chosen]
        whole = whole if whole.continuous else replace(whole, x=whole.x[chosen])
        order = {name: values[chosen] for name, values in recording.order.items()}
        recording = replace(recording, x=x, events=recording.events.take(chosen), order=order)
        if not chosen.any():
            return FileTrials(no_trials({}), source, classes)
    recording = cut(recording, window, options)
    trials = as_trials(recording, row.name)
    source = replace(source, peak_to_peak_limit=recording.peak_to_peak_limit)
    left_out = () if options.channels else tuple(source.excluded)
    trials = trials.with_provenance(left_out=left_out)
    if not row.subject:
        trials = replace(
            trials, recording=recording_names(recording, row.name)[recording.events.usable]
        )
    kept = recording.events.take(recording.events.usable)
    as_read = _as_read(whole, recording, trials, options)
    return FileTrials(trials, source, classes, windows, as_read, kept.columns)


def _as_read(
    whole: Recording, prepared: Recording, trials: Trials, options: InputOptions
) -> Trials | None:
    """Return the same trials from all of a recording's signals, with nothing done to them."""
    if whole.x.ndim != 3 or not any(getattr(options, name) for name in _CHANGE_SIGNALS):
        return None
    no_signals = lacking([*whole.excluded, *whole.triggers], trials.channels)
    whole, usable = whole.pick(lacking(whole.channels, no_signals)), prepared.events.usable
    n_times = min(round(prepared.duration * whole.rate), whole.x.shape[2])
    windows = np.lib.stride_tricks.sliding_window_view(whole.x, n_times, axis=2)
    if whole.continuous:
        rows, starts = 0, prepared.events.onset[usable]
    else:
        rows, starts = usable, options.window[0] - (whole.tmin or 0) if options.window else 0
    firsts = np.rint(starts * whole.rate).astype(int).clip(0, windows.shape[2] - 1)
    x = np.nan_to_num(windows[rows, :, firsts].astype(np.float32), copy=False, posinf=0, neginf=0)
    return replace(trials, x=x, channels=whole.channels, sfreq=whole.sfreq, sensors=whole.sensors)


def _windowed(
    recording: Recording, row: Row, window: tuple[float, float], step: float | None
) -> tuple[Recording, bool]:
    """Cut labels that last into windows, where a step or their kind asks for it."""
    events, slack = recording.events, HALF_SAMPLE / recording.rate
    longest = events.duration[events.usable].max(initial=0) + slack
    if not (row.label or recording.per_sample or (step and longest >= window[1] > 2 * slack)):
        if step:
            return recording.noting(_UNUSED_STEP), False
        return recording.noting(*[_LASTING] * bool(longest >= 2 * window[1] - window[0])), False
    lasting = events.take(events.usable & (events.duration > 3 * slack))
    # What has no class is dropped once, not once for each window.
    events = replace(events, duration=np.where(events.usable, events.duration, 0))
    windows = sliding_windows(replace(recording, events=events), window, step)
    start, end = windows.onset + window[0] + slack, windows.onset + window[1] - slack
    for name in np.unique(lasting.name):
        spans = lasting.take(lasting.name == name)
        mixed = overlapping(start, end, spans.onset, spans.onset + spans.duration)
        windows = windows.flagged(mixed & (windows.name != name), "windows under two labels")
    notes = [_WINDOWS_NOTE] * (len(windows) > len(events))
    return replace(recording, events=windows).noting(*notes), True


def select_channels(recording: Recording, options: InputOptions) -> Recording:
    """Keep the chosen channels, or all that are signals, and say why each other one goes."""
    channels, ignore = options.channels, options.ignore
    kept = lacking(recording.channels, ignore)
    reasons = {name: "under `ignore`" for name in recording.channels if name not in kept}
    if channels is None:
        reasons |= recording.excluded
        reasons |= dict.fromkeys(recording.triggers, "triggers and the like")
    kept = lacking(channels, ignore) if channels else [n for n in kept if n not in reasons]
    notes = left_out_notes("Channels", reasons)
    if not kept:
        raise UserError(
            f"{recording.path} has no signal left. {' '.join(notes)} Name those to use under "
            "`channels`."
        )
    own = [
        recording.channels[n] for n in find_channels(kept, recording.channels, str(recording.path))
    ]
    return with_channels(recording, own, options).noting(*notes)


def class_of(names: np.ndarray, classes: Mapping[str, str] | None) -> dict[str, str]:
    """Return the class of each name, which is blank where ``classes`` gives it none."""
    result = {name: name for name in dict.fromkeys(names.tolist())}
    if classes is not None:
        for name in result:
            alike = {classes[event] for event in classes if plain(event) == plain(name)}
            result[name] = classes.get(name) or (alike.pop() if len(alike) == 1 else "")
    return result


def _classified(recording: Recording, classes: Mapping[str, str]) -> Recording:
    """Name the events by their classes, and flag those without a class or a subject."""
    events, what = recording.events, "events" if recording.continuous else "trials"
    labels = np.array(list(map(classes.__getitem__, events.name.tolist())), dtype=str)
    unlisted = {name: f"{what} '{name}', which `classes` does not list" for name in classes}
    unlisted[""] = f"{what} without a label"
    flaws = np.full(len(labels), "", dtype=object)
    flaws[labels == ""] = [unlisted[name] for name in events.name[labels == ""].tolist()]
    events = events.flagged(labels == "", flaws)
    events = events.flagged(events.nuisances["subject"] == "", "trials without a subject")
    return replace(recording, events=replace(events, name=labels))


def _check_rate(recording: Recording, options: InputOptions) -> Recording:
    """Refuse options that count seconds or hertz, for a file without a rate."""
    if recording.sfreq is not None:
        return recording
    first, last = options.window or (0, _FEWEST_SAMPLES)
    times = (first, last, *filter(None, options.baseline or ()))
    in_samples = not any(time % 1 for time in times) and last - first >= _FEWEST_SAMPLES
    if options.band or options.sfreq or options.notch or not in_samples:
        raise UserError(
            f"{recording.path} does not tell its sampling rate. Set `recorded_sfreq` "
            "(--recorded-sfreq), or leave out `band`, `notch` and `sfreq` and give a `window` of "
            f"{_FEWEST_SAMPLES} samples or more."
        )
    note = (
        f"{WARNING}no sampling rate is known, so `window` counts samples, and a trial has "
        f"{last - first:g}. If you meant seconds, give the rate with --recorded-sfreq."
    )
    return recording.noting(*[note] * bool(options.window))
