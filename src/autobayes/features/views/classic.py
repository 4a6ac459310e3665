"""The field's classic features, on which the baselines are fitted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from autobayes.config.profile import Profile
from autobayes.data import covariance
from autobayes.data.scaling import WAVE_BINS, Scaler, bin_means, chunks
from autobayes.data.trials import Trials
from autobayes.errors import NotApplicable
from autobayes.features.views.channels import principal_components, scaled_sample, time_mean
from autobayes.features.views.fitted import NOT_TIME_LOCKED

# The cost of a linear model grows with the cube of its features.
_MOST_FEATURES = 2048
_MOST_CHANNELS = 64
_XDAWN_FILTERS = 8
_FLOOR = 1e-6


def fit_scaler(trials: Trials, rows: np.ndarray, profile: Profile) -> dict[str, Any]:
    """Standardise each column or channel, or an image as a whole."""
    return {"scaler": Scaler.fit(trials, rows)}


def flat(x: np.ndarray) -> np.ndarray:
    """Return all of a trial's values."""
    return x.reshape(len(x), -1)


def summary(
    x: np.ndarray, mean: np.ndarray | float = 0, scale: np.ndarray | float = 1
) -> np.ndarray:
    """Return each channel's means in time bins and its log variance, standardised."""
    return (np.hstack([bin_means(x, WAVE_BINS), np.log(x.var(axis=2) + _FLOOR)]) - mean) / scale


def fit_summary(trials: Trials, rows: np.ndarray, profile: Profile) -> dict[str, Any]:
    """Estimate the summary's means and scales."""
    scaler, x = scaled_sample(trials, rows)
    seen = summary(x)
    return {"scaler": scaler, "arguments": {"mean": seen.mean(0), "scale": seen.std(0) + _FLOOR}}


def fit_bins(trials: Trials, rows: np.ndarray, profile: Profile, n_bins: int) -> dict[str, Any]:
    """Use each channel's means in time bins."""
    fields, _ = _on_few_channels(trials, rows, max(1, _MOST_FEATURES // n_bins))
    return fields | {"arguments": {"n_bins": n_bins}}


def hudgins(x: np.ndarray) -> np.ndarray:
    """Return the four time-domain features of Hudgins et al. (1993), two of them as logarithms."""
    slope = np.diff(x, prepend=x[..., :1])
    sizes = [np.log(time_mean(np.abs(each)) + 1e-3) for each in (x, slope)]
    crossed = [(each[..., 1:] * each[..., :-1] < 0).sum(2, np.float32) for each in (x, slope)]
    return np.hstack([*sizes, *(each / x.shape[2] for each in crossed)])


def cca(x: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Return the largest canonical correlation with each stimulus (Lin et al. 2007)."""
    signals = np.linalg.qr((x - x.mean(axis=2, keepdims=True)).mT)[0]
    return np.linalg.svd(references.mT @ signals[:, None], compute_uv=False)[..., 0]


def fit_cca(
    trials: Trials, rows: np.ndarray, profile: Profile, frequencies: Sequence[float]
) -> dict[str, Any]:
    """Make the references: each of ``frequencies``, and its second harmonic."""
    if not trials.sfreq or max(frequencies) >= trials.sfreq / 2:
        raise NotApplicable(f"needs a sampling rate above {2 * max(frequencies):g} Hz")
    cycles = np.outer(frequencies, (1, 2))[:, None] / trials.sfreq
    phase = 2 * np.pi * cycles * np.arange(trials.x.shape[2])[:, None]
    waves = np.linalg.qr(np.concatenate([np.sin(phase), np.cos(phase)], axis=2))[0]
    fields, _ = _on_few_channels(trials, rows, _MOST_CHANNELS // 2)
    return fields | {"arguments": {"references": waves.astype(np.float32)}}


def oas_tangent(x: np.ndarray, white: np.ndarray, **arguments: np.ndarray) -> np.ndarray:
    """Return OAS covariances in the tangent space (Barachant et al. 2012)."""
    return covariance.tangent_vectors(_oas(x, **arguments), white)


def fit_oas_tangent(
    trials: Trials, rows: np.ndarray, profile: Profile, band: covariance.Band | None
) -> dict[str, Any]:
    """Use the covariances in ``band``, or in all frequencies."""
    fields, x = _on_few_channels(trials, rows, _MOST_CHANNELS)
    gains = {"gains": covariance.band_gains(x.shape[2], trials.sfreq or 1, [band])} if band else {}
    return fields | _at_the_mean(x, gains)


def fit_xdawn(trials: Trials, rows: np.ndarray, profile: Profile) -> dict[str, Any]:
    """Use the covariances of xDAWN's sources with each class's evoked response (Barachant 2014)."""
    labels, y = np.unique(trials.y[rows], return_inverse=True)
    if not profile.time_locked:
        raise NotApplicable(NOT_TIME_LOCKED)
    # Each class adds two rows to the covariances.
    if len(labels) > 2 * _XDAWN_FILTERS:
        raise NotApplicable(f"takes up to {2 * _XDAWN_FILTERS} classes")
    scaler, sample = scaled_sample(trials, rows)
    shares, evoked, total = np.eye(len(labels))[y] / np.bincount(y), 0, 0
    for at in chunks(np.arange(len(rows)), sample[0].size):
        x = scaler(np.asarray(trials.x[rows[at]]))
        evoked += np.tensordot(shares[at].T.astype(np.float32), x, 1)
        total += covariance.covariances(x).sum(axis=0)
    white = covariance.inverse_root(covariance.shrunk(np.asarray(total), _FLOOR))
    n_filters = max(1, min(len(white) // 2, _XDAWN_FILTERS // len(labels)))
    signals = white @ covariance.covariances(np.asarray(evoked)) @ white
    filters = np.array([covariance.principal_axes(s, n_filters)[1].T for s in signals]) @ white
    filters = (filters / np.linalg.norm(filters, axis=2, keepdims=True)).astype(np.float32)
    mixing, prototypes = np.concatenate(filters), np.concatenate(filters @ evoked)
    arguments = _at_the_mean(mixing @ sample, {"prototypes": prototypes})
    return {"scaler": scaler, "mixing": mixing} | arguments


def _oas(
    x: np.ndarray, gains: np.ndarray | None = None, prototypes: np.ndarray | None = None
) -> np.ndarray:
    """Estimate in the one band of ``gains``, or else with any ``prototypes`` as more channels."""
    if prototypes is not None:
        x = np.concatenate([np.broadcast_to(prototypes, (len(x), *prototypes.shape)), x], axis=1)
    if gains is None:
        return covariance.oas(covariance.covariances(x), x.shape[2])
    return covariance.oas(covariance.band_covariances(x, gains)[:, 0], x.shape[2])


def _at_the_mean(x: np.ndarray, arguments: dict[str, np.ndarray]) -> dict[str, Any]:
    mean = covariance.riemannian_mean(_oas(x, **arguments))
    return {"arguments": arguments | {"white": covariance.inverse_root(mean)}}


def _on_few_channels(
    trials: Trials, rows: np.ndarray, most: int
) -> tuple[dict[str, Any], np.ndarray]:
    """Replace more than ``most`` channels with principal components. Also return a sample so."""
    scaler, x = scaled_sample(trials, rows)
    if x.shape[1] <= most:
        return {"scaler": scaler}, x
    mixing = principal_components(covariance.covariances(x), most)
    return {"scaler": scaler, "mixing": mixing}, mixing @ x
