"""Filters and resamples signals, never across a break."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from autobayes.config.data import SignalSettings
from autobayes.data.trials import WARNING
from autobayes.errors import UserError, some
from autobayes.reading.preparation import without_hum
from autobayes.reading.recording import Recording

MISSING_VALUES = "trials with missing values"
GAPS = "Values are missing"
# MNE filters in float64, which would triple the memory that a whole array takes.
_TRIALS_AT_ONCE = 256
# The length of MNE's notch filter.
_NOTCH_SECONDS = 6.6


def filter_taps(sfreq: float, settings: SignalSettings) -> np.ndarray:
    """Return the impulse response of the filters that a continuous signal goes through."""
    taps, edges = np.ones(1), settings.band or (None, None)
    if any(edges) and max(edge or 0 for edge in edges) < sfreq / 2:
        from mne.filter import create_filter

        taps = create_filter(None, sfreq, *edges, verbose="error")
    if notch := notch_frequencies(sfreq, settings):
        impulse = np.pad(np.ones(1), round(_NOTCH_SECONDS / 2 * sfreq) + 1)
        taps = np.convolve(taps, _notched(impulse, sfreq, notch, "constant"))
    return taps


def notch_frequencies(sfreq: float, settings: SignalSettings) -> list[float]:
    """Return those of ``notch`` that a signal at this rate can hold."""
    return sorted({hertz for hertz in settings.notch or () if 1.01 * hertz + 1 < sfreq / 2})


def filter_stretches(
    signal: np.ndarray, borders: np.ndarray, recording: Recording, settings: SignalSettings
) -> np.ndarray:
    """Filter and resample each stretch between breaks on its own."""
    ratio = (settings.sfreq or recording.rate) / recording.rate
    new_borders = np.round(borders * ratio).astype(int)
    prepared = np.empty((len(signal), new_borders[-1]), dtype=np.float32)
    for old, (first, last) in zip(pairwise(borders), pairwise(new_borders), strict=True):
        if last > first:
            piece = _resample(
                _filter(signal[:, slice(*old)], recording, settings), recording, settings
            )
            # Rounding may leave a piece one sample short or long.
            short = max(0, last - first - piece.shape[1])
            piece = np.pad(piece, ((0, 0), (0, short)), "edge") if short else piece
            prepared[:, first:last] = piece[:, : last - first]
    return prepared


def bridge_gaps(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate missing values, which a filter would spread, and return where they were."""
    signal = np.asarray(recording.x, np.float64)[0]
    missing = ~np.isfinite(signal)
    signal = signal.copy() if missing.any() else signal
    for channel in np.flatnonzero(missing.any(axis=1)):
        known = np.flatnonzero(~missing[channel])
        if not len(known):
            raise UserError(
                f"{recording.path}: channel {recording.channels[channel]} has no values. Repair "
                "it, or fit without it: list the others under `channels`."
            )
        signal[channel] = np.interp(np.arange(signal.shape[1]), known, signal[channel, known])
    borders = np.flatnonzero(np.diff(missing.any(axis=0), prepend=False, append=False))
    return signal, borders.reshape(-1, 2) / recording.rate


def filter_trials(recording: Recording, settings: SignalSettings) -> Recording:
    """Filter and resample each ready-cut trial on its own."""
    x = recording.x
    highest, lowest = (x.max(axis=2), x.min(axis=2)) if x.ndim == 3 else (x, x)
    largest = np.finfo(np.float32).max
    # NaN fails the comparison, and so does a value that float32 would make infinite.
    gaps = ~((highest <= largest) & (lowest >= -largest))
    missing = np.asarray(gaps.any(axis=1))
    if missing.any():
        counts = zip(recording.channels, gaps.sum(axis=0), strict=True)
        where = some((f"{name} ({count})" for name, count in counts if count), 8)
        recording = recording.noting(f"{GAPS} in {recording.path.name}: {where}.")
    recording = replace(recording, events=recording.events.flagged(missing, MISSING_VALUES))
    if not (settings.band or settings.notch) and settings.sfreq in (None, recording.sfreq):
        return recording
    n_taps = len(filter_taps(recording.rate, SignalSettings(band=settings.band)))
    if (seconds := n_taps / recording.rate) > recording.duration:
        recording = recording.noting(
            f"{WARNING}the filter spans {seconds:.3g} s, and trials that came ready cut last "
            f"{recording.duration:.3g} s. So it distorts them, and does not keep to its band. "
            "Filter before cutting and leave out --band, or raise the band's lower edge."
        )
    chunks = []
    for first in range(0, len(x), _TRIALS_AT_ONCE):
        rows = slice(first, first + _TRIALS_AT_ONCE)
        chunk = np.where(missing[rows, None, None], 0, x[rows]).astype(np.float64)
        chunk = _resample(_filter(chunk, recording, settings), recording, settings)
        chunks.append(chunk.astype(np.float32))
    return replace(recording, x=np.concatenate(chunks), sfreq=settings.sfreq or recording.sfreq)


def _filter(signal: np.ndarray, recording: Recording, settings: SignalSettings) -> np.ndarray:
    """Apply MNE's zero-phase FIR filter, padded as MNE pads recordings and epochs."""
    if notch := notch_frequencies(recording.rate, settings):
        # A notch filter is longer than most trials, and would leave much of their hum.
        remove = _notched if recording.continuous else without_hum
        signal = remove(signal, recording.rate, notch)
    if settings.band is None or not any(settings.band):
        return signal
    from mne.filter import filter_data

    nyquist = recording.rate / 2
    if max(edge or 0 for edge in settings.band) >= nyquist:
        raise UserError(
            f"{recording.path} holds nothing above {nyquist:g} Hz. Fit with a lower `band`."
        )
    pad = "reflect_limited" if recording.continuous else "edge"
    return filter_data(signal, recording.rate, *settings.band, pad=pad, verbose="error")


def _notched(
    signal: np.ndarray, rate: float, notch: list[float], pad: str = "reflect_limited"
) -> np.ndarray:
    from mne.filter import notch_filter

    return notch_filter(signal, rate, notch, pad=pad, verbose="error")


def _resample(signal: np.ndarray, recording: Recording, settings: SignalSettings) -> np.ndarray:
    if settings.sfreq is None or np.isclose(settings.sfreq, recording.rate, rtol=1e-6, atol=0):
        return signal
    from mne.filter import resample

    pad = "auto" if recording.continuous else "edge"
    return resample(signal, settings.sfreq, recording.rate, npad="auto", pad=pad, verbose="error")
