"""What kind of signal the training trials are, told without their labels."""

import numpy as np

from autobayes.data.trials import Trials

WAVE_BINS = 15
_SAMPLED_VALUES = 2**22
_OCCUPIED = 0.95
_FEWEST_IN_A_RING = 6
_FEWEST_FOR_A_RING = 100
_RING_CORRELATION = 0.2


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


def forms_a_ring(trials: Trials, rows: np.ndarray) -> bool:
    """Tell an armband: each channel's amplitude follows both its neighbours', the last the first's.

    It has to follow them more closely than it does the channels opposite.
    """
    if trials.x.shape[1] < _FEWEST_IN_A_RING or len(rows) < _FEWEST_FOR_A_RING:
        return False
    sample = sample_trials(trials, rows)
    sizes = np.abs(np.diff(sample, prepend=sample[..., :1])).mean(axis=2)
    sizes = np.log(sizes / (sizes.mean() or 1) + 1e-3)
    sizes -= sizes.mean(axis=1, keepdims=True)
    sizes = (sizes - sizes.mean(axis=0)) / (sizes.std(axis=0) + 1e-9)
    next_door, opposite = (
        (sizes * np.roll(sizes, step, axis=1)).mean(axis=0) for step in (1, sizes.shape[1] // 2)
    )
    return bool(next_door.min() > opposite.max() and next_door.mean() > _RING_CORRELATION)
