"""The heads' views that are estimated in each fold, without labels: ``tangent`` and ``evoked``."""

from typing import Any

import numpy as np

from autobayes.config.profile import Profile
from autobayes.data import covariance
from autobayes.data.profile import MOTOR_BAND
from autobayes.data.trials import Trials
from autobayes.errors import NotApplicable
from autobayes.features.views.channels import principal_components, scaled_sample, time_mean

NOT_TIME_LOCKED = "needs waves that come at the same time in each trial, and there are none"
# Slow waves, lower alpha, upper alpha with the motor rhythm, beta and gamma.
_BANDS = ((1.0, 8.0), (8.0, 10.0), (10.0, 14.0), (14.0, 30.0), (30.0, 70.0))
_MOST_COMPONENTS = 24
_REFERENCE_SHRINKAGE = 0.003
_SMALLEST_POWER = 1e-6
# Peaks come at other times in other people, so waves are smoothed far. `lda` has the fine detail.
_KERNEL_SECONDS = 0.085
_FEWEST_KERNELS = 6
_KERNEL_SPACING = 1.5


def filter_bank(x: np.ndarray, gains: np.ndarray, white: np.ndarray) -> np.ndarray:
    """Return for each band the shape of its covariance in the tangent space, and its log power.

    The logarithm of the shape A is taken as 2 (A - I) / (A + I), its first Padé approximant. That
    needs no eigenvalues, and stays bounded where a narrow band has fewer samples than channels.
    """
    matrices = white @ covariance.band_covariances(x, gains) @ white
    power, identity = covariance.mean_variance(matrices) + _SMALLEST_POWER, np.eye(x.shape[1])
    logs = -4 * np.linalg.inv(matrices / power[..., None, None] + identity)
    logs -= covariance.mean_variance(logs)[..., None, None] * identity
    columns = [covariance.upper_triangles(logs), np.log(power, dtype=np.float32)[..., None]]
    return np.concatenate(columns, axis=2).reshape(len(x), -1)


def fit_filter_bank(trials: Trials, rows: np.ndarray, profile: Profile) -> dict[str, Any]:
    """Take each band's tangent space at that band's Riemannian mean."""
    if not (profile.rhythms and trials.sfreq):
        raise NotApplicable("needs trials of half a second or more, at a known rate above 60 Hz")
    if trials.x.shape[1] == 1:
        raise NotApplicable("needs 2 channels")
    bands = [MOTOR_BAND, *(band for band in _BANDS if band[0] < 0.45 * trials.sfreq)]
    motor, gains = np.split(covariance.band_gains(trials.x.shape[2], trials.sfreq, bands), [1])
    scaler, x = scaled_sample(trials, rows)
    mixing = principal_components(covariance.band_covariances(x, motor)[:, 0], _MOST_COMPONENTS)
    matrices = covariance.band_covariances(mixing @ x, gains)
    mean = covariance.riemannian_mean(covariance.shrunk(matrices, _REFERENCE_SHRINKAGE))
    arguments = {"gains": gains, "white": covariance.inverse_root(mean)}
    return {"arguments": arguments, "scaler": scaler, "mixing": mixing, "n_groups": len(gains)}


def smoothed(x: np.ndarray, kernels: np.ndarray) -> np.ndarray:
    """Return all channels under each kernel in turn. A trial with a blink is scaled down."""
    waves = (x @ kernels).mT.reshape(len(x), -1)
    return waves / (time_mean(waves * waves)[:, None] + _SMALLEST_POWER) ** 0.25


def fit_smoothed(trials: Trials, rows: np.ndarray, profile: Profile) -> dict[str, Any]:
    """Cover the trial evenly with Gaussian kernels, each of which sums to 1."""
    if not (profile.time_locked and trials.sfreq):
        raise NotApplicable(NOT_TIME_LOCKED if trials.sfreq else "needs the sampling rate")
    (scaler, x), n_times = scaled_sample(trials, rows), trials.x.shape[2]
    wanted = round(n_times / (_KERNEL_SPACING * _KERNEL_SECONDS * trials.sfreq))
    count = min(max(_FEWEST_KERNELS, wanted), _MOST_COMPONENTS, n_times)
    distances = (np.arange(n_times)[:, None] + 0.5) * count / n_times - np.arange(count) - 0.5
    kernels = np.exp(-np.square(distances * _KERNEL_SPACING) / 2, dtype=np.float32)
    kernels /= kernels.sum(axis=0)
    # In a recording with no high-pass filter, the trials' offsets would drown their waves.
    if x.mean(axis=2).var(axis=0).mean() > x.var(axis=2).mean():
        kernels -= kernels.mean(axis=0)
    mixing = principal_components(covariance.covariances(x @ kernels), _MOST_COMPONENTS)
    return {"arguments": {"kernels": kernels}, "scaler": scaler, "mixing": mixing, "n_groups": 1}
