"""Filters and resamples signals, never across a break.

MNE takes most of a second to import, so it is imported only where it is used.
"""

from dataclasses import replace

import numpy as np

from autobayes.config.data import SignalSettings
from autobayes.data.trials import WARNING
from autobayes.errors import UserError, some
from autobayes.reading.preparation import without_hum
from autobayes.reading.recording import AT_ONCE, Recording

MISSING_VALUES = "trials with missing values"
GAPS = "Values are missing"
# The length of MNE's notch filter.
_NOTCH_SECONDS = 6.6


def highest_edge(settings: SignalSettings) -> float:
    """Return the highest frequency that ``band`` names, or 0."""
    return max(filter(None, settings.band or ()), default=0)


def filter_taps(sfreq: float, settings: SignalSettings) -> np.ndarray:
    """Return the impulse response of the filters that a continuous signal goes through."""
    taps = np.ones(1)
    if settings.band and 0 < highest_edge(settings) < sfreq / 2:
        from mne.filter import create_filter

        taps = create_filter(None, sfreq, *settings.band, verbose="error")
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
    ends = np.rint(borders[1:] * ((settings.sfreq or recording.rate) / recording.rate)).astype(int)
    prepared = np.empty((len(signal), ends[-1]), np.float32)
    for old, new in zip(
        np.hsplit(signal, borders[1:-1]), np.hsplit(prepared, ends[:-1]), strict=True
    ):
        if new.size:
            piece = _filtered(old, recording, settings)[:, : new.shape[1]]
            # Rounding may leave a piece one sample short or long.
            new[:, -1], new[:, : piece.shape[1]] = piece[:, -1], piece
    return prepared


def bridge_gaps(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate missing values, which a filter would spread, and return where they were."""
    signal = np.asarray(recording.x, float)[0]
    missing = ~np.isfinite(signal)
    signal = signal.copy() if missing.any() else signal
    for name, values, gaps in zip(recording.channels, signal, missing, strict=True):
        if gaps.all():
            raise UserError(
                f"channel {name} has no values. Repair it, or fit without it: "
                "list the others under `channels`."
            )
        if gaps.any():
            values[gaps] = np.interp(np.flatnonzero(gaps), np.flatnonzero(~gaps), values[~gaps])
    return signal, np.flatnonzero(np.diff(np.r_[0, missing.any(axis=0), 0])) / recording.rate


def filter_trials(recording: Recording, settings: SignalSettings) -> Recording:
    """Filter and resample each ready-cut trial on its own."""
    x, largest = recording.x, np.finfo(np.float32).max
    highest, lowest = (x.max(axis=2), x.min(axis=2)) if recording.is_signal else (x, x)
    # NaN fails the comparison, and so does a value that float32 would make infinite.
    gaps = ~((highest <= largest) & (lowest >= -largest))
    missing = gaps.any(axis=1)
    if missing.any():
        recording = recording.flagged(missing, MISSING_VALUES).noting(missing_note(recording, gaps))
    if not (settings.band or settings.notch) and settings.sfreq in (None, recording.sfreq):
        return recording
    seconds = len(filter_taps(recording.rate, SignalSettings(band=settings.band))) / recording.rate
    recording = recording.noting(
        f"{WARNING}the filter spans {seconds:.3g} s, and trials that came ready cut last "
        f"{recording.duration:.3g} s. So it distorts them, and does not keep to its band. Filter "
        "before cutting and leave out --band, or raise the band's lower edge.",
        when=seconds > recording.duration,
    )
    chunks = [
        _filtered(
            np.nan_to_num(chunk, posinf=0, neginf=0).astype(float), recording, settings
        ).astype(np.float32)
        for chunk in np.array_split(x, min(len(x), 1 + x.size // AT_ONCE))
    ]
    return replace(recording, x=np.concatenate(chunks), sfreq=settings.sfreq or recording.sfreq)


def missing_note(recording: Recording, gaps: np.ndarray) -> str:
    """Name the channels that lack values, by a mask with a column for each."""
    pairs = zip(recording.channels, gaps.sum(axis=0), strict=True)
    return f"{GAPS} in {recording.path.name}: {some(f'{name} ({n})' for name, n in pairs if n)}."


def _filtered(signal: np.ndarray, recording: Recording, settings: SignalSettings) -> np.ndarray:
    """Apply MNE's zero-phase FIR filters and resampling, padded as MNE pads them."""
    rate, edges = recording.rate, settings.band or ()
    pad = "reflect_limited" if recording.continuous else "edge"
    if notch := notch_frequencies(rate, settings):
        # A notch filter is longer than most trials, and would leave much of their hum.
        signal = (_notched if recording.continuous else without_hum)(signal, rate, notch)
    if highest_edge(settings) >= rate / 2:
        raise UserError(f"the file holds nothing above {rate / 2:g} Hz. Fit with a lower `band`.")
    if any(edges):
        from mne.filter import filter_data

        signal = filter_data(signal, rate, *edges, pad=pad, verbose="error")
    if settings.sfreq and not np.isclose(settings.sfreq, rate, 1e-6, 0):
        from mne.filter import resample

        signal = resample(signal, settings.sfreq, rate, npad="auto", pad=pad, verbose="error")
    return signal


def _notched(
    signal: np.ndarray, rate: float, notch: list[float], pad: str = "reflect_limited"
) -> np.ndarray:
    from mne.filter import notch_filter

    return notch_filter(signal, rate, notch, pad=pad, verbose="error")
