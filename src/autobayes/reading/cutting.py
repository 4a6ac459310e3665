"""Cuts recordings into trials, for published sets, ``fit`` and new data alike."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from autobayes.config.data import EpochSettings, SignalSettings, SlidingSettings
from autobayes.data.trials import Provenance, Trials, encode
from autobayes.errors import UserError, naming, some
from autobayes.reading import limits
from autobayes.reading.channels import flat_note
from autobayes.reading.filtering import (
    GAPS,
    MISSING_VALUES,
    bridge_gaps,
    filter_stretches,
    filter_trials,
    missing_note,
    notch_frequencies,
)
from autobayes.reading.order import apart_at_breaks, times_of
from autobayes.reading.preparation import (
    REJECTED,
    TOO_LARGE,
    baseline_lead,
    describe_limit,
    describe_preparation,
    prepare,
    with_channels,
)
from autobayes.reading.recording import Events, Recording, counted

_Window = tuple[float, float]


def cut_trials(
    recording: Recording,
    settings: EpochSettings,
    classes: Sequence[str],
    name: str | None = None,
    /,
    **nuisances: str,
) -> Trials:
    """Return the trials of a published recording whose events are named by their classes."""
    with naming(recording.path):
        recording = with_channels(recording, settings.channels or recording.channels, settings)
        recording = replace(recording, events=recording.events.with_nuisances(nuisances))
        if isinstance(settings, SlidingSettings):
            windows = sliding_windows(recording, settings.window, settings.step)
            recording = replace(recording, events=windows)
        return as_trials(
            cut(recording, settings.window, settings), name or recording.path.name, classes
        )


def cut(recording: Recording, window: _Window | None, settings: SignalSettings) -> Recording:
    """Filter, resample, cut and prepare.

    Every event keeps its row, and gets a flaw if it is of no use.
    """
    if recording.is_signal:
        highest, lowest = (extreme.reduce(recording.x, (0, 2)) for extreme in (np.fmax, np.fmin))
        flat = np.compress(highest == lowest, recording.channels)
        unheld = set(settings.notch or ()) - set(notch_frequencies(recording.rate, settings))
        told = describe_preparation(settings, recording.continuous)
        recording = (
            replace(recording, preparation=told)
            .noting(*map(flat_note, flat))
            .noting(
                f"At {recording.rate:g} Hz a signal cannot hold {some(unheld)} Hz, so no notch "
                "was put there.",
                when=unheld,
            )
        )
    if recording.continuous:
        return _cut_at_events(recording, window or (0.0, recording.duration), settings)
    recording = filter_trials(recording, settings)
    if window:
        return _crop(recording, window, settings)
    return prepare(recording, recording.tmin or 0.0, 0, settings)


def sliding_windows(recording: Recording, window: _Window, step: float | None) -> Events:
    """Repeat each event every ``step``, or every window's length, for as long as it lasts."""
    events, slack = recording.events, recording.slack
    step = step or window[1] - window[0]
    if step < slack:
        raise UserError(f"a `step` of {step:g} is under one sample. Lengthen it.")
    # A last label may run far past the end.
    durations = np.minimum(events.duration, recording.duration - events.onset).clip(0)
    counts = ((durations - window[1] + slack) // step + 1).clip(1).astype(int)
    windows = replace(events, duration=durations).take(np.arange(len(events)).repeat(counts))
    offset = step * counted(counts)
    outside = (offset + window[0] < -slack) | (offset + window[1] > windows.duration + slack)
    # An event with no duration marks one trial, as ever.
    outside &= windows.duration > 3 * slack
    windows = replace(windows, onset=windows.onset + offset)
    if recording.measure:
        names = recording.measure(windows.onset + window[0], window[1] - window[0])
        windows = replace(windows, name=names)
    return windows.flagged(outside, "windows that reach past their label")


def overlapping(
    start: np.ndarray, end: np.ndarray, firsts: np.ndarray, lasts: np.ndarray
) -> np.ndarray:
    """Mask the spans from ``start`` to ``end`` that overlap any from ``firsts`` to ``lasts``."""
    return np.sort(firsts).searchsorted(end) > np.sort(lasts).searchsorted(start, "right")


def as_trials(recording: Recording, name: str, classes: Sequence[str] = ()) -> Trials:
    """Keep the usable trials of a cut recording, and count the others."""
    events, usable = recording.events, recording.events.usable
    kept, (start, end) = events.take(usable), times_of(recording)[:, usable]
    classes = tuple(classes or np.unique(kept.name).tolist())
    limit = describe_limit(recording.peak_to_peak_limit)
    return Trials(
        kind="signal" if recording.is_signal else "table",
        x=np.ascontiguousarray(recording.x if usable.all() else recording.x[usable], np.float32),
        y=encode(kept.name, classes),
        classes=classes,
        nuisances=kept.nuisances,
        recording=np.full(len(kept), name),
        start=start,
        end=end,
        reserved=np.zeros(len(kept), dtype=bool),
        channels=recording.channels,
        sfreq=recording.sfreq,
        provenance=Provenance(
            notes=recording.notes,
            dropped=dict(Counter(events.flaw[~usable]) + recording.dropped),
            preparation=f"{recording.preparation} {limit}".strip(),
            rejected=dict(Counter(events.name[events.flaw == REJECTED].tolist())),
        ),
        sensors=recording.sensors,
        onset=apart_at_breaks(kept),
    )


def with_dropped(trials: Trials, counts: Mapping[str, int], notes: Sequence[str] = ()) -> Trials:
    """Add to the counts of what was left out, and to the notes. A count of zero is not kept."""
    dropped = dict(Counter(trials.provenance.dropped) + Counter(counts))
    return trials.with_provenance(dropped=dropped, notes=(*trials.provenance.notes, *notes))


def no_trials(dropped: Mapping[str, int]) -> Trials:
    """Return an empty part, which only tells what was left out."""
    return with_dropped(Trials.from_arrays(np.zeros((0, 1, 1), dtype=np.float32)), dropped)


def why_none_left(dropped: Mapping[str, int], notes: Sequence[str]) -> str:
    """Say why trials were dropped and, from the notes, where values are missing."""
    reasons = some(f"{count} {reason}" for reason, count in dropped.items())
    return " ".join(
        [f"{reasons or 'nothing'}.", *(n for n in notes if n.startswith((GAPS, TOO_LARGE)))]
    )


def nothing_left(trials: Trials, whose: str) -> UserError:
    """Build the error that says why every trial was dropped."""
    why = why_none_left(trials.provenance.dropped, trials.provenance.notes)
    return UserError(
        f"No trial of {whose} is left. Dropped: {why} Check the labels, `classes`, `window` and "
        "`ignore`."
    )


def _cut_at_events(recording: Recording, window: _Window, settings: SignalSettings) -> Recording:
    """The whole signal is filtered first. Each ``onset`` becomes that of the trial's window."""
    events, rate, borders = recording.events, settings.sfreq or recording.rate, recording.segments()
    lead, n_times = baseline_lead(window[0], rate, settings), round((window[1] - window[0]) * rate)
    if not n_times:
        raise UserError(f"`window` holds no sample at {rate:g} Hz. Lengthen it.")
    signal, gaps = bridge_gaps(recording)
    onsets = events.onset + window[0]
    start, end = onsets - lead / rate + recording.slack, events.onset + window[1] - recording.slack
    spoilt = {
        "trials in a stretch that is annotated as bad": recording.bad,
        "trials that span a break": borders[1:-1].repeat(2) / recording.rate,
        MISSING_VALUES: gaps,
    }
    for flaw, spans in spoilt.items():
        events = events.flagged(overlapping(start, end, *np.reshape(spans, (-1, 2)).T), flaw)
    if len(gaps) and not events.usable.any():
        recording = recording.noting(missing_note(recording, np.isnan(recording.x[0]).T))
    signal = filter_stretches(signal, borders, recording, settings)
    firsts, n_times = np.rint(onsets * rate).astype(int) - lead, lead + n_times
    outside = (firsts < 0) | (firsts + n_times > signal.shape[1])
    order = {"breaks_before": np.sort(recording.breaks).searchsorted(start * recording.rate)}
    events = replace(events, onset=onsets, order=order).flagged(
        outside, "trials that reach past their recording"
    )
    rows = np.flatnonzero(events.usable)
    limits.TRIALS.check("cut into trials, the file", len(rows) * n_times * signal[:, 0].nbytes)
    x = np.zeros((len(events), len(signal), n_times), np.float32)
    for row in rows:
        x[row] = signal[:, firsts[row] :][:, :n_times]
    recording = replace(
        recording, x=x, events=events, sfreq=settings.sfreq or recording.sfreq, continuous=False
    )
    return prepare(recording, window[0], lead, settings)


def _crop(recording: Recording, window: _Window, settings: SignalSettings) -> Recording:
    tmin = recording.tmin or 0.0
    first = round((window[0] - tmin) * recording.rate)
    last = first + round((window[1] - window[0]) * recording.rate)
    if not 0 <= first < last <= recording.x.shape[2]:
        raise UserError(
            f"the trials span {tmin:g} to {tmin + recording.duration:g}, and "
            f"the model needs {window[0]:g} to {window[1]:g} around each event. Cut them to cover "
            "that, or fit with a `window` inside them."
        )
    lead = min(first, baseline_lead(window[0], recording.rate, settings))
    cropped = replace(recording, x=recording.x[:, :, first - lead : last])
    return prepare(cropped, window[0], lead, settings)
