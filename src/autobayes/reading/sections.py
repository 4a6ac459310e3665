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
    margin += n_times * (n_chans * n_times <= AT_ONCE)
    # A section must start at a time that has a sample at both rates.
    period = Fraction((settings.sfreq or rate) / rate).limit_denominator(10_000).denominator
    starts, ends = ((events.onset + time) * rate for time in window)
    # Neither a section's signal nor its trials may be large.
    sizes = np.c_[
        starts / max(AT_ONCE / n_chans / 4, margin), (ends - starts).cumsum() * n_chans / AT_ONCE
    ]
    changes = np.flatnonzero(np.diff(sizes // 1, axis=0).any(axis=1)) + 1
    for rows in np.split(np.arange(len(events)), changes):
        first = int(np.clip(starts[rows].min() - margin, 0, n_times - 1)) // period * period
        last = int(np.clip(ends[rows].max() + margin, first + 1, n_times))
        own = events.take(rows)
        section = replace(
            recording,
            x=recording.x[:, :, first:last],
            events=replace(own, onset=own.onset - first / rate),
            bad=tuple(np.subtract(recording.bad, first / rate)),
            breaks=tuple(np.subtract(recording.breaks, first)),
        )
        piece = cut(section, window, settings)
        yield replace(piece, events=replace(piece.events, onset=own.onset))
        recording = replace(recording, dropped=Counter())
