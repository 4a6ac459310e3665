"""Fixed features for the baselines, as plain arrays. They are estimated on ``train`` alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from autobayes.data.scaling import Scaler, chunks, sample_rows
from autobayes.data.trials import Trials
from autobayes.features.alignment import whitening
from autobayes.features.waves import WAVE_BINS, bin_means, sample_trials

_COVARIANCE_SHRINKAGE = 0.01
_MOST_REFERENCE_TRIALS = 256
_MOST_SCALED_TRIALS = 1024
# The cost of LDA and of the tangent space grows with the cube of the channels.
_MOST_CHANNELS = 32
_XDAWN_FILTERS = 8
_XDAWN_BINS = 64
_HARMONICS = (1, 2)


@dataclass(frozen=True, eq=False)
class Features:
    """Standardises trials, mixes their channels by any ``mixing``, and applies the map ``name``."""

    name: str
    scaler: Scaler
    arguments: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __call__(self, x: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Map trials, or their ``rows``, a chunk at a time."""
        rows = np.arange(len(x)) if rows is None else rows
        return np.concatenate([self._map(np.asarray(x[at])) for at in chunks(rows, x[0].size)])

    def _map(self, x: np.ndarray) -> np.ndarray:
        x, arguments = self.scaler(x), dict(self.arguments)
        if "mixing" in arguments:
            x = arguments.pop("mixing") @ x
        return _MAPS[self.name](x, **arguments)


def plain_features(trials: Trials, train: np.ndarray) -> Features:
    """Use standardised columns or pixels, or a signal's bin means and log variances."""
    scaler = Scaler.fit(trials, train)
    if trials.kind != "signal":
        return Features("flat", scaler)
    seen = Features("summary", scaler)(trials.x, train)
    return Features(
        "summary", scaler, {"mean": seen.mean(axis=0), "scale": seen.std(axis=0) + 1e-6}
    )


def binned_features(trials: Trials, train: np.ndarray, n_bins: int) -> Features:
    """Use each channel's means in time bins."""
    return _on_few_channels("bins", trials, train, n_bins=np.array(n_bins))


def tangent_features(
    trials: Trials, train: np.ndarray, band: tuple[float, float] | None
) -> Features:
    """Use covariances in their tangent space. ``band`` counts in Nyquist frequencies."""
    from scipy.signal import butter

    filtering = {"sections": butter(4, band, "bandpass", output="sos")} if band else {}
    return _in_tangent_space(
        _on_few_channels("covariances", trials, train, **filtering), trials, train
    )


def xdawn_features(trials: Trials, train: np.ndarray) -> Features:
    """Use the covariances of xDAWN's sources with each class's evoked response (Barachant 2014)."""
    plain = _on_few_channels("binned", trials, train, n_bins=np.array(_XDAWN_BINS))
    x, y = plain(trials.x, train), trials.y[train]
    white = whitening(np.tensordot(x, x, ((0, 2), (0, 2))) / x[:, 0].size, _COVARIANCE_SHRINKAGE)
    evoked = [x[y == label].mean(axis=0) for label in np.unique(y)]
    n_filters = max(1, _XDAWN_FILTERS // len(evoked))
    filters = [np.linalg.svd(white @ mean)[0].T[:n_filters] @ white for mean in evoked]
    arguments = {
        "filters": np.vstack(filters).astype(np.float32),
        "evoked": np.vstack([each @ mean for each, mean in zip(filters, evoked, strict=True)]),
    }
    covariances = replace(plain, name="covariances", arguments={**plain.arguments, **arguments})
    return _in_tangent_space(covariances, trials, train)


def hudgins_features(trials: Trials, train: np.ndarray) -> Features:
    """Use the four time-domain features of Hudgins et al. (1993), the two sizes as logarithms."""
    return Features("hudgins", _scaler(trials, train))


def cca_features(trials: Trials, train: np.ndarray, frequencies: Sequence[float]) -> Features:
    """Use the canonical correlation with each frequency and its harmonic (Lin et al. 2007)."""
    cycles = np.outer(frequencies, _HARMONICS)[:, None] / (trials.sfreq or 1)
    phase = 2 * np.pi * cycles * np.arange(trials.x.shape[2])[:, None]
    references = np.linalg.qr(np.concatenate([np.sin(phase), np.cos(phase)], axis=2))[0]
    return _on_few_channels("cca", trials, train, references=references.astype(np.float32))


def _scaler(trials: Trials, train: np.ndarray) -> Scaler:
    return Scaler.fit(trials, sample_rows(train, _MOST_SCALED_TRIALS))


def _on_few_channels(
    name: str, trials: Trials, train: np.ndarray, **arguments: np.ndarray
) -> Features:
    """Replace many channels with their leading principal components."""
    scaler = _scaler(trials, train)
    if trials.x.shape[1] > _MOST_CHANNELS:
        x = scaler(sample_trials(trials, train))
        components = np.linalg.eigh(np.tensordot(x, x, ((0, 2), (0, 2))))[1]
        arguments["mixing"] = components.T[-_MOST_CHANNELS:]
    return Features(name, scaler, arguments)


def _in_tangent_space(covariances: Features, trials: Trials, train: np.ndarray) -> Features:
    """Take the tangent space at the Riemannian mean."""
    from pyriemann.tangentspace import TangentSpace

    sample = covariances(trials.x, train[:: max(1, len(train) // _MOST_REFERENCE_TRIALS)])
    reference = {"reference": TangentSpace().fit(sample).reference_}
    return replace(covariances, name="tangent", arguments={**covariances.arguments, **reference})


def _binned(x: np.ndarray, n_bins: np.ndarray) -> np.ndarray:
    return bin_means(x, n_bins).reshape(len(x), -1, x.shape[1]).mT


def _hudgins(x: np.ndarray) -> np.ndarray:
    slope = np.diff(x, prepend=x[..., :1])
    sizes = [np.log(np.abs(each).mean(axis=2) + 1e-3) for each in (x, slope)]
    crossings = [(each[..., 1:] * each[..., :-1] < 0).sum(axis=2) for each in (x, slope)]
    return np.hstack([*sizes, *(count / x.shape[2] for count in crossings)])


def _cca(x: np.ndarray, references: np.ndarray) -> np.ndarray:
    signals = np.linalg.qr((x - x.mean(axis=2, keepdims=True)).mT)[0]
    return np.linalg.svd(references.mT @ signals[:, None], compute_uv=False)[..., 0]


def _summary(
    x: np.ndarray, mean: np.ndarray | float = 0, scale: np.ndarray | float = 1
) -> np.ndarray:
    return (np.hstack([bin_means(x, WAVE_BINS), np.log(x.var(axis=2) + 1e-6)]) - mean) / scale


def _covariances(
    x: np.ndarray, sections: np.ndarray | None = None, **xdawn: np.ndarray
) -> np.ndarray:
    if xdawn:
        sources = xdawn["filters"] @ _binned(x, xdawn["n_bins"])
        x = np.concatenate([np.broadcast_to(xdawn["evoked"], sources.shape), sources], axis=1)
    if sections is not None:
        from scipy.signal import sosfiltfilt

        x = sosfiltfilt(sections, x, padlen=min(27, x.shape[2] - 1))
    centred = x - x.mean(axis=2, keepdims=True, dtype=np.float64)
    sample = centred @ centred.transpose(0, 2, 1) / x.shape[2]
    # Shrinkage keeps them positive definite with flat channels or an average reference.
    scale = np.trace(sample, axis1=1, axis2=2)[:, None, None] / x.shape[1] + 1e-12
    return sample + _COVARIANCE_SHRINKAGE * scale * np.eye(x.shape[1])


def _tangent(x: np.ndarray, reference: np.ndarray, **arguments: np.ndarray) -> np.ndarray:
    from pyriemann.geometry.tangentspace import tangent_space

    return tangent_space(_covariances(x, **arguments), reference).astype(np.float32)


_MAPS: dict[str, Callable[..., np.ndarray]] = {
    "signal": lambda x: x,
    "flat": lambda x: x.reshape(len(x), -1),
    "bins": bin_means,
    "binned": _binned,
    "hudgins": _hudgins,
    "cca": _cca,
    "summary": _summary,
    "covariances": _covariances,
    "tangent": _tangent,
}
