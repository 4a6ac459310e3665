"""What a model can tell of its input: whether it was filtered, and whether it has been seen."""

import numpy as np

from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.reading.options import InputSpec

# An odd number with well mixed bits, whose powers weigh a trial's values.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_TRIALS_FOR_A_SPECTRUM = 64
# A filter lets some power through as far as this factor past its edge. More than this share of the
# power further out is plainly unfiltered.
_TRANSITION, _UNFILTERED = 1.5, 0.1


def fingerprints(x: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash of each float32 trial's values."""
    powers = np.full(x[0].size, _MULTIPLIER).cumprod()
    pieces = (x[rows].reshape(len(rows), -1) for rows in chunks(np.arange(len(x)), len(powers)))
    return np.concatenate(
        [np.ascontiguousarray(piece).view(np.uint32) @ powers for piece in pieces]
    )


def own_fingerprints(trials: Trials, rows: np.ndarray) -> np.ndarray:
    """Return those that belong to one person. Rows of a few discrete values recur by chance."""
    hashes, person = fingerprints(trials.x)[rows], trials.subject[rows]
    distinct, first, codes = np.unique(hashes, return_index=True, return_inverse=True)
    return np.delete(distinct, codes[person != person[first][codes]])


def check_filtered(x: np.ndarray, spec: InputSpec) -> None:
    """Refuse (trials, channels, times) with much of their power outside the model's band."""
    if not (spec.band and spec.sfreq and len(x)):
        return
    x, (low, high) = x[sample_rows(np.arange(len(x)), _TRIALS_FOR_A_SPECTRUM)], spec.band
    centred = x - x.mean(axis=2, keepdims=True, dtype=np.float64)
    power = np.abs(np.fft.rfft(centred * np.hanning(x.shape[2]))) ** 2
    # The taper smears a frequency over two bins on either side.
    bins, per_hertz = np.arange(power.shape[2]), x.shape[2] / spec.sfreq
    outside = bins + 2 <= (low or 0) * per_hertz / _TRANSITION
    outside |= bins - 2 >= (high or np.inf) * per_hertz * _TRANSITION
    if np.mean(power @ outside > _UNFILTERED * power.sum(axis=2)) * 2 > 1:
        raise UserError(
            "X was not filtered as in training: much of its power lies outside the model's band, "
            f"{spec.band} Hz. Pass `model.prepare(X)` in its place, or pass mne.Epochs."
        )
