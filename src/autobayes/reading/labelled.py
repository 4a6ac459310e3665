"""Turns files into labelled trials, for ``fit``, the estimators and the workflow alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from autobayes.data.trials import WARNING, Trials
from autobayes.errors import UserError, naming
from autobayes.reading.channels import find_channels, lacking, left_out_notes
from autobayes.reading.clocks import TOLERANCE
from autobayes.reading.cutting import (
    as_trials,
    cut,
    nothing_left,
    overlapping,
    sliding_windows,
    with_dropped,
)
from autobayes.reading.events import no_events
from autobayes.reading.joining import join, shared_channels
from autobayes.reading.loading import load, span_of, within_row
from autobayes.reading.measured import MEASURED
from autobayes.reading.notation import SAMPLED
from autobayes.reading.options import InputOptions
from autobayes.reading.order import places_of, recording_names
from autobayes.reading.preparation import less, with_channels
from autobayes.reading.recording import Recording, matching
from autobayes.reading.roles import of_study
from autobayes.reading.sheet import Row
from autobayes.reading.text import check_distinct

# A window of fewer samples was surely meant in seconds.
_FEWEST_SAMPLES = 10
# Values that are this many times their spread keep only three digits of it in float32.
_LARGEST_OFFSET = 1e4
_CHANGE_SIGNALS = ("ignore", "channels", "notch", "band", "sfreq", "reference", "baseline")


@dataclass(frozen=True)
class FileTrials:
    """A file's trials, and what new data must repeat of their making.

    ``source`` is the recording as it was read, less its numbers. ``classes`` maps its events to
    classes, and ``windows`` says that the trials are stretches with one label. ``offsets`` were
    taken off features. ``as_read`` and ``columns`` are for the controls. For those and
    ``places``, see ``TrainingInput``.
    """

    trials: Trials
    source: Recording
    classes: Mapping[str, str] = field(default_factory=dict)
    windows: bool = False
    offsets: Mapping[str, float] = field(default_factory=dict)
    as_read: Trials | None = None
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    places: Mapping[str, np.ndarray] = field(default_factory=dict)


def read_alike(
    read: Callable[[InputOptions], list[FileTrials]], options: InputOptions, is_whole: bool = True
) -> tuple[list[FileTrials], InputOptions]:
    """Read a study's files and, if they differ, again with what is decided for them all.

    Return them with the options that were used. Channels and rates are only decided for a study
    that ``is_whole``.
    """
    files, notes = read(options), []
    options = options.but(roles=of_study([file.source for file in files]))
    differ = any(
        bool(kind) != (name in file.source.excluded)
        for file in files
        for name, kind in options.roles.items()
        if name in file.source.channels
    )
    if any(measured := [bool(file.source.measure) for file in files]):
        # A file in which the measurement stood still has passed for one of classes.
        options, differ = options.but(target="continuous"), differ or not all(measured)
    files = read(options) if differ else files
    parts = [file.trials for file in files if file.trials]
    rates = sorted(part.sfreq for part in parts if part.sfreq)
    if is_whole and rates and rates[0] < rates[-1] <= rates[0] * (1 + 2 * TOLERANCE):
        options = options.but(sfreq=rates[len(rates) // 2])
        notes.append(f"Rates from {rates[0]:g} to {rates[-1]:g} Hz were resampled to their median.")
    channels, note = shared_channels(parts)
    # An average and a rejection depend on the channels, so those must be the model's.
    if is_whole and note and (options.reference or options.max_peak_to_peak):
        options = options.but(channels=tuple(channels))
        notes.append(note)
    if notes:
        del files, parts
        files = read(options)
        files[0] = replace(files[0], trials=with_dropped(files[0].trials, {}, notes))
    return files, options


def read_rows(rows: Sequence[Row], options: InputOptions) -> list[FileTrials]:
    """Read rows of a sheet. Every subject must have a trial."""
    # These name columns of the sheet, not of its files.
    options = options.but(
        label=None if rows[0].label_column else options.label, subject=None, nuisances=()
    )
    files = []
    for subject, own in groupby(rows, lambda row: row.subject):
        read = [labelled_trials(load(row, options), row, options) for row in own]
        # Then the subject is named as absent, since artefacts are no slip in the options.
        if not any(file.trials or file.trials.provenance.rejected for file in read):
            raise nothing_left(join([file.trials for file in read]), f"subject {subject}")
        files += read
    return files


def labelled_trials(recording: Recording, row: Row, options: InputOptions) -> FileTrials:
    """Choose a recording's channels, classify its events, and cut it."""
    with naming(recording.path):
        whole, window, windows = _check_rate(recording, options), options.window, False
        if not whole.events or (
            row.subject and not (whole.continuous or row.events or any(whole.events.name))
        ):
            raise no_events(whole, row.events)
        classes = class_of(whole.events.name, row.wanted(options))
        if whole.per_sample and not row.wanted(options):
            # A slip would cut a run in two, and might give no window of its own to be noticed by.
            check_distinct(classes, "the labels", " Or map each under `classes`.")
        recording = _classified(select_channels(whole, options), classes, options)
        if recording.continuous:
            start, end = span_of(recording, row)
            if not window and row.label is None:
                raise UserError(
                    "set `window` to the seconds that a trial spans around its event, "
                    "such as [0, 2]."
                )
            window = window or (0.0, end - start)
            recording, windows = _windowed(recording, row, window, options.step)
            recording = within_row(recording, row, window)
        # A sheet's files are read one by one, and would each get other offsets.
        offsets = {} if recording.is_signal or row.subject else _offsets(recording)
        recording = cut(less(recording, offsets), window, options)
        kept = recording.events.take(recording.events.usable)
        trials = as_trials(recording, row.name)
        trials = trials.with_provenance(left_out=() if options.channels else tuple(whole.excluded))
        if not row.subject:
            trials = replace(trials, recording=recording_names(kept, row.name))
        source = replace(
            whole,
            x=np.empty(0),
            times=None,
            vectors=dict.fromkeys(whole.vectors, np.empty(0)),
            label_column=row.label_column or whole.label_column,
            peak_to_peak_limit=recording.peak_to_peak_limit,
        )
        as_read = _as_read(whole, recording, trials, options)
        # A study in one file does not name its recordings after it, so that it may be renamed.
        file = row.name if row.subject or row.file.name in row.name else row.file.name
        usable, places = recording.events.usable, places_of(recording.events, file)
        places = {name: values[usable] for name, values in places.items()}
        return FileTrials(trials, source, classes, windows, offsets, as_read, kept.columns, places)


def select_channels(recording: Recording, options: InputOptions) -> Recording:
    """Keep the chosen channels, or all that are signals, and say why each other one goes."""
    kept = lacking(recording.channels, options.ignore)
    reasons = {name: "under `ignore`" for name in recording.channels if name not in kept}
    if options.channels:
        wanted = lacking(options.channels, [*options.ignore, *recording.of_kind(MEASURED)])
        picks = find_channels(wanted, recording.channels)
        kept = [recording.channels[n] for n in picks]
    else:
        reasons |= recording.excluded
        kept = [name for name in kept if name not in reasons]
    notes = left_out_notes("Channels", reasons)
    if not kept:
        raise UserError(
            f"the file has no signal left. {' '.join(notes)} Name those to use under `channels`."
        )
    bad = [name for name in recording.bad_channels if name in kept]
    notes += [f"Channel {name} is marked as bad in at least one recording." for name in bad]
    return with_channels(recording, kept, options).noting(*notes)


def class_of(names: np.ndarray, classes: Mapping[str, str] | None) -> dict[str, str]:
    """Return the class of each name, which is blank where ``classes`` gives it none, or several."""
    result = {}
    for name in dict.fromkeys(names.tolist()):
        meant = {classes[listed] for listed in matching(name, classes)} if classes else {name}
        result[name] = meant.pop() if len(meant) == 1 else ""
    return result


def _classified(
    recording: Recording, classes: Mapping[str, str], options: InputOptions
) -> Recording:
    """Name the events by their classes, and flag those without a class or a chosen subject."""
    events, what = recording.events, "events" if recording.continuous else "trials"
    subjects = events.nuisances["subject"]
    if options.subjects:
        events = events.flagged(~np.isin(subjects, options.subjects), f"{what} of other subjects")
    for name in (name for name in classes if not classes[name]):
        flaw = f"'{name}', which `classes` does not list" if name else "without a label"
        events = events.flagged(events.name == name, f"{what} {flaw}")
    if recording.nuisance_columns:
        events = events.flagged(subjects == "", "trials without a subject")
    return replace(recording, events=events.renamed(classes))


def _windowed(
    recording: Recording, row: Row, window: tuple[float, float], step: float | None
) -> tuple[Recording, bool]:
    """Cut labels that last into windows, where a step or their kind asks for it."""
    events, slack = recording.events, recording.slack
    # What has no class is dropped once, not once for each window.
    events = replace(events, duration=events.duration * events.usable)
    longest = events.duration.max() + slack
    if not (row.label or recording.per_sample or (step and longest >= window[1] > 2 * slack)):
        note = (
            "Some events last for several windows, and give one trial each. --step cuts them all."
        )
        if step:
            note = (
                "`step` was not applied to recordings in which no event lasts as long as a window."
            )
        return recording.noting(note, when=step or longest >= 2 * window[1] - window[0]), False
    lasting = events.take(events.duration > 3 * slack)
    windows = sliding_windows(replace(recording, events=events), window, step)
    if recording.measure:
        windows = windows.flagged(windows.name == "", "trials without a label")
        return replace(recording, events=windows), True
    start, end = windows.onset + window[0] + slack, windows.onset + window[1] - slack
    for name in np.unique(lasting.name):
        spans = lasting.take(lasting.name == name)
        mixed = overlapping(start, end, spans.onset, spans.onset + spans.duration)
        windows = windows.flagged(mixed & (windows.name != name), "windows under two labels")
    note = (
        "Several trials are windows of one labelled recording, so for subjects who were seen in "
        "training, recognising the recording can be enough."
    )
    return replace(recording, events=windows).noting(note, when=len(windows) > len(events)), True


def _offsets(recording: Recording) -> dict[str, float]:
    """Return the median of each feature whose spread float32 would lose beside it."""
    x = np.nan_to_num(recording.x[:: len(recording.x) // SAMPLED + 1], posinf=0, neginf=0)
    medians = np.median(x, axis=0)
    columns = zip(
        recording.channels, medians.tolist(), np.median(abs(x - medians), axis=0), strict=True
    )
    return {name: at for name, at, spread in columns if abs(at) > _LARGEST_OFFSET * spread > 0}


def _as_read(
    whole: Recording, prepared: Recording, trials: Trials, options: InputOptions
) -> Trials | None:
    """Return the same trials from all of a recording's signals, with nothing done to them."""
    if not (whole.is_signal and any(getattr(options, name) for name in _CHANGE_SIGNALS)):
        return None
    whole = whole.pick(lacking(whole.channels, lacking(list(whole.excluded), trials.channels)))
    n_times = min(round(prepared.duration * whole.rate), whole.x.shape[2])
    windows = np.lib.stride_tricks.sliding_window_view(whole.x, n_times, axis=2)
    rows: Any = prepared.events.usable
    starts: Any = options.window[0] - (whole.tmin or 0) if options.window else 0
    if whole.continuous:
        rows, starts = 0, prepared.events.onset[rows]
    firsts = np.rint(starts * whole.rate).astype(int).clip(0, windows.shape[2] - 1)
    x = np.nan_to_num(windows[rows, :, firsts].astype(np.float32), copy=False, posinf=0, neginf=0)
    return replace(trials, x=x, channels=whole.channels, sfreq=whole.sfreq, sensors=whole.sensors)


def _check_rate(recording: Recording, options: InputOptions) -> Recording:
    """Refuse options that count seconds or hertz, for a file without a rate."""
    if recording.sfreq:
        return recording
    first, last = options.window or (0, _FEWEST_SAMPLES)
    has_fractions = any(time and time % 1 for time in (first, last, *(options.baseline or ())))
    if (
        options.band
        or options.sfreq
        or options.notch
        or has_fractions
        or last - first < _FEWEST_SAMPLES
    ):
        raise UserError(
            f"the file does not tell its sampling rate. Set `recorded_sfreq` "
            "(--recorded-sfreq), or leave out `band`, `notch` and `sfreq` and give a `window` of "
            f"{_FEWEST_SAMPLES} samples or more."
        )
    return recording.noting(
        f"{WARNING}no sampling rate is known, so `window` counts samples, and a trial has "
        f"{last - first:g}. If you meant seconds, give the rate with --recorded-sfreq.",
        when=options.window,
    )
