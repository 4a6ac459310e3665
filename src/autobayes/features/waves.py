"""What kind of signal the training trials are, told without their labels."""

import numpy as np

from autobayes.data.trials import Trials

WAVE_BINS = 15
_SAMPLED_VALUES = 2**22
_OCCUPIED = 0.95


def sample_trials(trials: Trials, rows: np.ndarray) -> np.ndarray:
    """Return some of ``rows``, at equal steps."""
    return np.asarray(trials.x[rows[:: 1 + len(rows) * trials.x[0].size // _SAMPLED_VALUES]])


def bin_means(x: np.ndarray, n_bins: np.ndarray | int) -> np.ndarray:
    """Return each channel's mean in the first time bin, then in the second, and so on."""
    pieces = np.array_split(x, min(int(n_bins), x.shape[2]), axis=2)
    return np.hstack([piece.mean(axis=2) for piece in pieces])


def lacks_slow_waves(sample: np.ndarray) -> bool:
    """Tell whether the means in time bins keep under half the power that white noise's would."""
    if sample.ndim != 3 or sample.shape[2] < 2 * WAVE_BINS:
        return False
    kept = np.square(bin_means(sample, WAVE_BINS)).mean()
    return bool(kept < 0.5 * WAVE_BINS / sample.shape[2] * np.square(sample).mean())


def upper_edge(sample: np.ndarray) -> float:
    """Return where the signal's band ends, as a share of the Nyquist frequency.

    The slope's spectrum is used, since slow waves hold nearly all of the power of the EEG itself.
    """
    slope = np.diff(sample, prepend=sample[..., :1])
    power = (np.abs(np.fft.rfft(slope * np.hanning(slope.shape[2]))) ** 2).sum(axis=(0, 1)).cumsum()
    return max(1, int(np.searchsorted(power, _OCCUPIED * power[-1]))) / len(power)
