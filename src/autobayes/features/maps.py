"""Fixed features for the baselines, as plain arrays. They are estimated on ``train`` alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from autobayes.data.scaling import Scaler, chunks
from autobayes.data.trials import Trials

_TIME_BINS = 15
_COVARIANCE_SHRINKAGE = 0.01
_MOST_REFERENCE_TRIALS = 256


@dataclass(frozen=True, eq=False)
class Features:
    """Standardises trials, then applies the map ``name`` with ``arguments``."""

    name: str
    scaler: Scaler
    arguments: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Map trials, a chunk at a time."""
        pieces = (self.scaler(np.asarray(x[rows])) for rows in chunks(np.arange(len(x)), x[0].size))
        return np.concatenate([_MAPS[self.name](piece, **self.arguments) for piece in pieces])


def plain_features(trials: Trials, train: np.ndarray) -> Features:
    """Use standardised columns or pixels, or a signal's bin means and log variances."""
    scaler = Scaler.fit(trials, train)
    if trials.kind != "signal":
        return Features("flat", scaler)
    seen = Features("summary", scaler)(trials.x)[train]
    return Features(
        "summary", scaler, {"mean": seen.mean(axis=0), "scale": seen.std(axis=0) + 1e-6}
    )


def binned_features(trials: Trials, train: np.ndarray, n_bins: int) -> Features:
    """Use each channel's means in time bins."""
    return Features("bins", Scaler.fit(trials, train), {"n_bins": np.array(n_bins)})


def tangent_features(
    trials: Trials, train: np.ndarray, band: tuple[float, float] | None
) -> Features:
    """Use covariances, in the tangent space at their Riemannian mean."""
    from pyriemann.tangentspace import TangentSpace
    from scipy.signal import butter

    filtering = (
        {"sections": butter(4, band, "bandpass", fs=trials.sfreq, output="sos")} if band else {}
    )
    plain = Features("covariances", Scaler.fit(trials, train), filtering)
    sample = trials.x[train[:: max(1, len(train) // _MOST_REFERENCE_TRIALS)]]
    reference = TangentSpace().fit(plain(sample)).reference_
    return replace(plain, name="tangent", arguments={**filtering, "reference": reference})


def bin_means(x: np.ndarray, n_bins: np.ndarray | int) -> np.ndarray:
    """Return each channel's mean in the first time bin, then in the second, and so on."""
    pieces = np.array_split(x, min(int(n_bins), x.shape[2]), axis=2)
    return np.hstack([piece.mean(axis=2) for piece in pieces])


def _summary(
    x: np.ndarray, mean: np.ndarray | float = 0, scale: np.ndarray | float = 1
) -> np.ndarray:
    return (np.hstack([bin_means(x, _TIME_BINS), np.log(x.var(axis=2) + 1e-6)]) - mean) / scale


def _covariances(x: np.ndarray, sections: np.ndarray | None = None) -> np.ndarray:
    if sections is not None:
        from scipy.signal import sosfiltfilt

        x = sosfiltfilt(sections, x, padlen=min(27, x.shape[2] - 1))
    centred = x - x.mean(axis=2, keepdims=True, dtype=np.float64)
    sample = centred @ centred.transpose(0, 2, 1) / x.shape[2]
    # Shrinkage keeps them positive definite with flat channels or an average reference.
    scale = np.trace(sample, axis1=1, axis2=2)[:, None, None] / x.shape[1] + 1e-12
    return sample + _COVARIANCE_SHRINKAGE * scale * np.eye(x.shape[1])


def _tangent(
    x: np.ndarray, reference: np.ndarray, sections: np.ndarray | None = None
) -> np.ndarray:
    from pyriemann.geometry.tangentspace import tangent_space

    return tangent_space(_covariances(x, sections), reference).astype(np.float32)


_MAPS: dict[str, Callable[..., np.ndarray]] = {
    "signal": lambda x: x,
    "flat": lambda x: x.reshape(len(x), -1),
    "bins": bin_means,
    "summary": _summary,
    "covariances": _covariances,
    "tangent": _tangent,
}
