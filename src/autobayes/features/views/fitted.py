"""The views that are estimated in each fold, without labels: ``tangent`` and ``evoked``.

Their features have one unit, and each carries a little of the class. So their heads weigh whole
groups of them, such as a band, where the other heads weigh each feature.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from autobayes.data.mirror import has_mirror_image, mirrored_channels
from autobayes.data.scaling import Scaler
from autobayes.data.trials import Trials
from autobayes.features import riemann
from autobayes.features.fitted import principal_components, sampled, unit_scaler
from autobayes.features.maps import Features
from autobayes.features.waves import (
    NO_RHYTHMS,
    NOT_TIME_LOCKED,
    is_time_locked,
    resolves_rhythms,
)

# Slow waves, lower alpha, upper alpha with the motor rhythm, beta and gamma.
_BANDS = ((1.0, 8.0), (8.0, 10.0), (10.0, 14.0), (14.0, 30.0), (30.0, 70.0))
_MOST_COMPONENTS = 24
_REFERENCE_SHRINKAGE = 0.003
# Peaks come at other times in other people, so waves are smoothed far. `lda` has the fine detail.
_KERNEL_SECONDS = 0.085
_FEWEST_KERNELS, _MOST_KERNELS = 6, 24
_KERNEL_SPACING = 1.5
_MOST_WAVE_COMPONENTS = 32


@dataclass(frozen=True, eq=False)
class FittedView:
    """``groups`` numbers each feature's group.

    Where left and right are classes, ``mirror`` has the sign by which each feature changes in a
    trial's mirror image.
    """

    features: Features
    groups: np.ndarray
    mirror: np.ndarray | None


def unsuited_fitted_views(trials: Trials) -> dict[str, str]:
    """Say why each of these views stands down, where ``fit_view`` gives none."""
    return {
        "tangent": NO_RHYTHMS if trials.x.shape[1] > 1 else "needs two channels",
        "evoked": NOT_TIME_LOCKED if trials.sfreq else "needs the sampling rate",
    }


def fit_view(name: str, trials: Trials, train: np.ndarray) -> FittedView | None:
    """Estimate a view from the rows ``train``, or return None if it does not suit them."""
    return _FITTERS[name](trials, train) if trials.kind == "signal" and trials.sfreq else None


def _tangent(trials: Trials, train: np.ndarray) -> FittedView | None:
    """Map each band's covariance to the tangent space at that band's Riemannian mean."""
    if not resolves_rhythms(trials) or trials.x.shape[1] == 1:
        return None
    sfreq = trials.sfreq or 1
    bands = [band for band in _BANDS if band[0] < 0.45 * sfreq]
    gains = riemann.band_gains(trials.x.shape[2], sfreq, bands)
    scaler, x = _sample(trials, train)
    rhythms = riemann.band_covariances(x, gains[1:4].max(axis=0, keepdims=True))[:, 0]
    mixing = principal_components(rhythms, _MOST_COMPONENTS)
    matrices = riemann.shrunk(riemann.band_covariances(mixing @ x, gains), _REFERENCE_SHRINKAGE)
    white = riemann.inverse_root(riemann.riemannian_mean(matrices))
    features = Features("filter_bank", scaler, {"mixing": mixing, "gains": gains, "white": white})
    signs = _mirror_signs(trials, mixing)
    of_band = np.append(np.outer(signs, signs)[np.triu_indices(len(signs))], 1)
    groups = np.repeat(np.arange(len(bands)), len(of_band))
    return _with_mirror(trials, features, groups, np.tile(of_band, len(bands)))


def _evoked(trials: Trials, train: np.ndarray) -> FittedView | None:
    """Smooth each channel with Gaussian kernels, and scale down trials with large waves."""
    if not is_time_locked(trials, train):
        return None
    scaler, x = _sample(trials, train)
    kernels = _gaussians(x.shape[2], _KERNEL_SECONDS * (trials.sfreq or 1))
    # In a recording with no high-pass filter, the trials' offsets would drown their waves.
    if x.mean(axis=2).var(axis=0).mean() > x.var(axis=2).mean():
        kernels -= kernels.mean(axis=0)
    mixing = principal_components(riemann.covariances(x @ kernels), _MOST_WAVE_COMPONENTS)
    features = Features("smoothed", scaler, {"mixing": mixing, "kernels": kernels})
    signs = np.tile(_mirror_signs(trials, mixing), kernels.shape[1])
    return _with_mirror(trials, features, np.zeros(len(signs), dtype=int), signs)


def _gaussians(n_times: int, deviation: float) -> np.ndarray:
    """Return (times, kernels), which cover the trial evenly. Each sums to 1."""
    wanted = max(_FEWEST_KERNELS, round(n_times / (_KERNEL_SPACING * deviation)))
    count = min(wanted, _MOST_KERNELS, n_times)
    step = n_times / count
    distances = np.arange(n_times)[:, None] + 0.5 - (np.arange(count) + 0.5) * step
    kernels = np.exp(-0.5 * (distances * _KERNEL_SPACING / step) ** 2)
    return (kernels / kernels.sum(axis=0)).astype(np.float32)


def _sample(trials: Trials, train: np.ndarray) -> tuple[Scaler, np.ndarray]:
    """Return a scaler, and some scaled trials with any mirror images.

    What is estimated from both is the same on either side of the head, so a principal component
    of the channels keeps or changes its sign in the mirror.
    """
    scaler, rows = unit_scaler(trials, train), sampled(trials, train)
    if not has_mirror_image(trials):
        return scaler, scaler(np.asarray(trials.x[rows]))
    twins = mirrored_channels(trials.channels)
    scaler = Scaler(*((each + each[:, twins]) / 2 for each in (scaler.mean, scaler.deviation)))
    x = scaler(np.asarray(trials.x[rows[::2]]))
    return scaler, np.concatenate([x, x[:, twins]])


def _mirror_signs(trials: Trials, mixing: np.ndarray) -> np.ndarray:
    twins = mirrored_channels(trials.channels) if trials.channels else slice(None)
    return np.sign((mixing * mixing[:, twins]).sum(axis=1))


def _with_mirror(
    trials: Trials, features: Features, groups: np.ndarray, signs: np.ndarray
) -> FittedView:
    if not has_mirror_image(trials):
        return FittedView(features, groups, None)
    # Where left and right are the only classes, what is alike on both sides tells nothing.
    if len(trials.classes) == 2 and len(columns := np.flatnonzero(signs < 0)):
        features = replace(features, arguments={**features.arguments, "columns": columns})
        groups, signs = groups[columns], signs[columns]
    return FittedView(features, groups, signs.astype(np.float32))


_FITTERS: dict[str, Callable[[Trials, np.ndarray], FittedView | None]] = {
    "tangent": _tangent,
    "evoked": _evoked,
}
