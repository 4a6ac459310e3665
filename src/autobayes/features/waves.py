"""What kind of signal the training trials are, by which methods are chosen."""

from functools import lru_cache

import numpy as np

from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.trials import Trials
from autobayes.features.riemann import inverse_root, shrunk

WAVE_BINS = 15
NO_RHYTHMS = "needs trials of half a second or more, at a known rate above 60 Hz"
NOT_TIME_LOCKED = "needs waves that come at the same time in each trial, and there are none"
_SHORTEST_FOR_RHYTHMS, _SLOWEST_FOR_RHYTHMS = 0.5, 60
_HIGHEST_RHYTHM = 50
_FOR_A_SPECTRUM = 64
_MOST_AVERAGED = 768
# Without an evoked response, a mean wave has the power of its noise, give or take a third.
_EVOKED = 2.0
_FALSE_ALARMS = 0.01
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
    means = x.reshape(-1, x.shape[2]) @ _bins(x.shape[2], min(int(n_bins), x.shape[2]))
    return means.reshape(*x.shape[:2], -1).mT.reshape(len(x), -1)


@lru_cache(maxsize=16)
def _bins(n_times: int, n_bins: int) -> np.ndarray:
    """Return the (times, bins) matrix that averages. The first bins take the samples left over."""
    sizes = n_times // n_bins + (np.arange(n_bins) < n_times % n_bins)
    return np.repeat(np.diag(1 / sizes), sizes, axis=0).astype(np.float32)


def resolves_rhythms(trials: Trials) -> bool:
    """Tell whether trials are long and fast enough to tell the EEG's bands up to 30 Hz apart."""
    sfreq = trials.sfreq or 0
    return sfreq > _SLOWEST_FOR_RHYTHMS and trials.x.shape[2] >= _SHORTEST_FOR_RHYTHMS * sfreq


def is_time_locked(trials: Trials, rows: np.ndarray) -> bool:
    """Tell evoked responses: the classes' mean waves vary in time more than those of noise.

    They may do so all over, or stand out at one place and time once the channels are whitened.
    """
    rows = sample_rows(rows, _MOST_AVERAGED)
    pieces = (np.asarray(trials.x[at]) for at in chunks(rows, trials.x[0].size))
    waves = np.concatenate([bin_means(x - x[..., :1], WAVE_BINS) for x in pieces])
    waves = waves.reshape(len(rows), -1, trials.x.shape[1])
    waves -= waves.mean(axis=1, keepdims=True)
    labels, y, sizes = np.unique(trials.y[rows], return_inverse=True, return_counts=True)

    def chi_squares(values: np.ndarray) -> np.ndarray:
        # Signs are not swayed by a few trials with large artefacts.
        sums = np.eye(len(labels), dtype=np.float32)[y].T @ np.sign(values).reshape(len(y), -1)
        return (1 / sizes) @ sums**2

    if chi_squares(waves).mean() > _EVOKED * len(labels):
        return True
    waves /= np.abs(waves).mean(axis=(0, 1)) + 1e-30
    spatial = np.tensordot(waves, waves, ((0, 1), (0, 1))).astype(np.float64)
    focal = chi_squares(waves @ inverse_root(shrunk(spatial, 0.01)))
    # The tail bound of Laurent and Massart (2000), for all places and times together.
    tail = np.log(len(focal) / _FALSE_ALARMS)
    return bool(focal.max() > len(labels) + 2 * np.sqrt(len(labels) * tail) + 2 * tail)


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


def holds_rhythms_alone(trials: Trials, rows: np.ndarray) -> bool:
    """Tell EEG that was filtered to its rhythms. EMG has no slow waves either, but lies higher."""
    if trials.kind != "signal" or not resolves_rhythms(trials):
        return False
    sample = np.asarray(trials.x[sample_rows(rows, _FOR_A_SPECTRUM)])
    sample = sample / (sample.std(axis=(0, 2), keepdims=True) + 1e-30)
    highest = upper_edge(sample) * (trials.sfreq or 0) / 2
    return lacks_slow_waves(sample) and highest <= _HIGHEST_RHYTHM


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
