"""Cuts a long recording a section at a time, so that memory does not grow with its length."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from autobayes.config.data import SignalSettings
from autobayes.reading.cutting import cut
from autobayes.reading.filtering import filter_taps
from autobayes.reading.preparation import baseline_lead
from autobayes.reading.recording import AT_ONCE, Recording

# Resampling rings at a section's ends for about this many samples.
_RINGING = 512


def cut_in_sections(
    recording: Recording, window: tuple[float, float], settings: SignalSettings
) -> Iterator[Recording]:
    """Yield the trials in order, each with its event's onset. A short recording is one section.

    The filter cannot reach across a section's margins, so the trials are those of the whole.
    MNE's resampling may shift either by part of a sample.
    """
    events, (_, n_chans, n_times), rate = recording.events, recording.x.shape, recording.rate
    margin = len(filter_taps(rate, settings)) + baseline_lead(window[0], rate, settings) + _RINGING
    # A section must start at a time that has a sample at both rates.
    period = Fraction((settings.sfreq or rate) / rate).limit_denominator(10_000).denominator
    starts, length = (events.onset + window[0]) * rate, round((window[1] - window[0]) * rate)
    is_short = n_chans * n_times <= AT_ONCE
    by_time = np.zeros(len(events)) if is_short else starts // max(AT_ONCE // 4 // n_chans, margin)
    by_count = np.arange(len(events)) // max(1, AT_ONCE // (n_chans * max(length, 1)))
    changes = np.flatnonzero((np.diff(by_time) != 0) | (np.diff(by_count) != 0)) + 1
    for number, rows in enumerate(np.split(np.arange(len(events)), changes)):
        first = int(np.clip(starts[rows].min() - margin, 0, n_times - 1)) // period * period
        last = int(np.clip(starts[rows].max() + length + margin, first + 1, n_times))
        first, last = (0, n_times) if is_short else (first, last)
        own, shift = events.take(rows), first / rate
        section = replace(
            recording,
            x=recording.x[:, :, first:last],
            events=replace(own, onset=own.onset - shift),
            bad=tuple(np.subtract(recording.bad, shift)),
            breaks=tuple(np.subtract(recording.breaks, shift)),
            dropped=Counter() if number else recording.dropped,
        )
        piece = cut(section, window, settings)
        yield replace(piece, events=replace(piece.events, onset=own.onset))
