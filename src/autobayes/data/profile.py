"""Finds from the training trials what kind of signal they are. No name of a class is read."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from autobayes.config.profile import UNSTATED, Profile
from autobayes.data.covariance import band_covariances, band_gains, whitening
from autobayes.data.mirror import mirrored_channels
from autobayes.data.scaling import WAVE_BINS, bin_means, chunks, sample_rows
from autobayes.data.sensors import on_scalp
from autobayes.data.trials import Trials

MOTOR_BAND = (8.0, 30.0)
_MOST_TRIALS = 2048
_FALSE_ALARMS = 0.01
_FEWEST_IN_A_RING = 6
_RING_CORRELATION = 0.2
_STANDARD_ERRORS = 3
_TINY = 1e-30


def find_profile(trials: Trials, rows: np.ndarray, stated: Profile = UNSTATED) -> Profile:
    """Return the profile of the trials ``rows``. What the config has ``stated`` stands."""
    stated.twins(trials.classes)
    trials = trials.unranged()
    if trials.kind != "signal":
        return UNSTATED
    if None not in stated.model_dump().values():
        return stated
    rows, n_times, sfreq = sample_rows(rows, _MOST_TRIALS), trials.x.shape[2], trials.sfreq or 0
    rhythms = sfreq > 2 * MOTOR_BAND[1] and 2 * n_times >= sfreq
    pieces = (_summary(np.asarray(trials.x[at])) for at in chunks(rows, trials.x[0].size))
    waves, level, variance, roughness = map(np.concatenate, zip(*pieces, strict=True))
    slow = (np.square(waves + level[:, None]).mean(axis=(0, 1)) + _TINY) / (
        np.mean(variance + level**2, axis=0) + _TINY
    )
    found = Profile(
        rhythms=rhythms,
        time_locked=_is_time_locked(waves, trials.y[rows]),
        # White noise keeps WAVE_BINS / n_times of its power in the means of its bins.
        slow_waves=n_times < 2 * WAVE_BINS or 2 * slow.mean() >= WAVE_BINS / n_times,
        ring=_forms_a_ring(roughness),
        mirror=tuple(_mirrored_classes(trials, rows, waves)) if rhythms else (),
    )
    return found.updated(stated.model_dump(exclude_none=True))


def _summary(x: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return (trials, bins, channels) waves, and each channel's mean, variance and line length."""
    level = x.mean(axis=2)
    centred = x - level[..., None]
    waves = bin_means(centred, WAVE_BINS).reshape(len(x), -1, x.shape[1])
    return waves, level, centred.var(axis=2), np.abs(np.diff(x)).sum(axis=2)


def _is_time_locked(waves: np.ndarray, y: np.ndarray) -> bool:
    """Tell whether the classes' mean waves stand out from noise at some place and time.

    It is a sign test on the whitened channels, which a few large artefacts cannot sway.
    """
    from scipy.special import chdtri

    waves = waves / (np.abs(waves).mean(axis=(0, 1)) + _TINY)
    spatial = np.tensordot(waves, waves, ((0, 1), (0, 1))).astype(np.float64)
    signs = np.sign(waves @ whitening(spatial, 0.01))
    # A skewed signal has more of one sign at all times.
    signs = (signs - signs.mean(axis=1, keepdims=True)).reshape(len(y), -1)
    marks = y == np.unique(y)[:, None]
    chi_squares = (1 / marks.sum(axis=1)) @ (marks @ signs) ** 2
    # Twice the degrees of freedom, since neighbouring windows are not independent.
    return bool(chi_squares.max() > chdtri(2 * len(marks), _FALSE_ALARMS / len(chi_squares)))


def _forms_a_ring(amplitudes: np.ndarray) -> bool:
    """Tell an armband: each channel's amplitude follows both its neighbours', the last the first's.

    It has to follow them more closely than it does the channels opposite.
    """
    if amplitudes.shape[1] < _FEWEST_IN_A_RING:
        return False
    sizes = np.log(amplitudes / (amplitudes.mean() or 1) + 1e-3)
    sizes -= sizes.mean(axis=1, keepdims=True)
    sizes = (sizes - sizes.mean(axis=0)) / (sizes.std(axis=0) + 1e-9)
    next_door, opposite = (
        (sizes * np.roll(sizes, step, axis=1)).mean(axis=0) for step in (1, sizes.shape[1] // 2)
    )
    return bool(next_door.min() > opposite.max() and next_door.mean() > _RING_CORRELATION)


def _mirrored_classes(
    trials: Trials, rows: np.ndarray, waves: np.ndarray
) -> Iterator[tuple[str, str]]:
    """Yield the pairs of classes that swap when the scalp is mirrored at its midline.

    They may show that in the motor rhythms' power, or in the slow waves.
    """
    twins = mirrored_channels(trials.channels)
    paired = [on_scalp(name) and twins[n] != n for n, name in enumerate(trials.channels)]
    if 2 * sum(paired) <= len(paired):
        return
    gains = band_gains(trials.x.shape[2], trials.sfreq or 1, [MOTOR_BAND])
    pieces = (np.asarray(trials.x[at]) for at in chunks(rows, trials.x[0].size))
    powers = np.concatenate([band_covariances(x, gains).diagonal(0, -1, -2) for x in pieces])
    y, subject, evidence = trials.y[rows], trials.subject[rows], {}
    for pair in combinations(np.unique(y), 2):
        people = np.intersect1d(*(subject[y == label] for label in pair))
        own = (subject == people[:, None]) & (y == np.array(pair)[:, None, None])
        shares = own / own.sum(axis=2, keepdims=True)
        kinds = (np.tensordot(shares, values, 1) for values in (np.log(powers + _TINY), waves))
        evidence[pair] = np.array([_swapping(a, b, twins) for a, b in kinds])
    # Among several pairs, one is more likely to pass by chance.
    least, taken = _STANDARD_ERRORS + np.log(len(evidence) or 1) / 2, set[int]()
    for (a, b), z in sorted(evidence.items(), key=lambda item: -item[1][:, 0].sum()):
        if taken.isdisjoint((a, b)) and z[:, 1].max() > least:
            yield trials.classes[a], trials.classes[b]
        taken |= {a, b}


def _swapping(a: np.ndarray, b: np.ndarray, twins: np.ndarray) -> tuple[float, float]:
    """Compare the asymmetry of two classes' (people, features, channels) means.

    Return how far the people agree on its difference, and the z score of that. The score is 0 if
    the classes are no mirror images all the same: where they also differ alike on both sides, or
    where just one is asymmetric, as "left" is beside "rest".
    """
    odd, even, shared = (v + s * v[..., twins] for v, s in ((a - b, -1), (a - b, 1), (a + b, -1)))
    agreement, z = _agreement(odd)
    if not z > max(0, 1.5 * _agreement(even)[1]):
        return agreement, 0
    # With one asymmetric class, what the two share is as large as what tells them apart.
    along = (shared.mean(axis=0) * odd.mean(axis=0)).sum() / np.square(odd.mean(axis=0)).sum()
    return agreement, z * (round(abs(along)) != 1)


def _agreement(patterns: np.ndarray) -> tuple[float, float]:
    """Return the summed cosines of people's patterns, and their z score (Chen and Qin 2010)."""
    products = np.tensordot(patterns, patterns, ((1, 2), (1, 2)))
    norms = np.sqrt(products.diagonal()) + _TINY
    cosines = np.triu(products / np.outer(norms, norms), 1)
    return cosines.sum(), cosines.sum() / (np.linalg.norm(cosines) + _TINY)
