"""Feature maps as they are stored and applied: a name, and plain arrays. ``fitted`` estimates them.

Stored models name their map, so a name keeps its meaning for good.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from autobayes.data.scaling import Scaler, chunks
from autobayes.data.trials import Trials
from autobayes.features import riemann
from autobayes.features.views.channels import time_mean
from autobayes.features.waves import WAVE_BINS, bin_means
from autobayes.files import with_prefix

# Small enough for a chunk's intermediate arrays to stay in the processor's cache.
_CHUNK_VALUES = 2**17
_SMALLEST_POWER = 1e-6
_FIXED_SHRINKAGE = 0.01


@dataclass(frozen=True, eq=False)
class Features:
    """Standardises trials, and applies the map ``name`` with ``arguments``.

    Two of those serve any map: ``mixing`` first mixes the channels, and ``columns`` last selects.
    """

    name: str
    scaler: Scaler
    arguments: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __call__(self, x: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Map trials, or their ``rows``, a chunk at a time."""
        x, rows = np.asarray(x), np.arange(len(x)) if rows is None else rows
        return np.concatenate([self._map(x[at]) for at in chunks(rows, x[0].size, _CHUNK_VALUES)])

    def _map(self, x: np.ndarray) -> np.ndarray:
        x, arguments = self.scaler(x), dict(self.arguments)
        if "mixing" in arguments:
            x = arguments.pop("mixing") @ x
        columns = arguments.pop("columns", slice(None))
        return _MAPS[self.name](x, **arguments)[:, columns]

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the name and the fitted state as named arrays."""
        groups = {"scaler": vars(self.scaler), "argument": self.arguments}
        named = {f"{group}:{k}": v for group, members in groups.items() for k, v in members.items()}
        return {"features": np.array(self.name), **named}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Features":
        """Rebuild from ``to_arrays``."""
        scaler = Scaler(arrays["scaler:mean"], arrays["scaler:deviation"])
        return cls(str(arrays["features"]), scaler, with_prefix(arrays, "argument:"))


def plain_features(trials: Trials, train: np.ndarray) -> Features:
    """Use standardised columns or pixels, or a signal's bin means and log variances."""
    scaler = Scaler.fit(trials, train)
    if trials.kind != "signal":
        return Features("flat", scaler)
    seen = Features("summary", scaler)(trials.x, train)
    return Features(
        "summary", scaler, {"mean": seen.mean(axis=0), "scale": seen.std(axis=0) + 1e-6}
    )


def _hudgins(x: np.ndarray) -> np.ndarray:
    slope = np.diff(x, prepend=x[..., :1])
    sizes = [np.log(time_mean(np.abs(each)) + 1e-3) for each in (x, slope)]
    crossed = [(each[..., 1:] * each[..., :-1] < 0).astype(np.float32) for each in (x, slope)]
    return np.hstack([*sizes, *(np.einsum("nct->nc", each) / x.shape[2] for each in crossed)])


def _cca(x: np.ndarray, references: np.ndarray) -> np.ndarray:
    signals = np.linalg.qr((x - x.mean(axis=2, keepdims=True)).mT)[0]
    return np.linalg.svd(references.mT @ signals[:, None], compute_uv=False)[..., 0]


def _summary(
    x: np.ndarray, mean: np.ndarray | float = 0, scale: np.ndarray | float = 1
) -> np.ndarray:
    return (np.hstack([bin_means(x, WAVE_BINS), np.log(x.var(axis=2) + 1e-6)]) - mean) / scale


def _oas_covariances(
    x: np.ndarray, gains: np.ndarray | None = None, prototypes: np.ndarray | None = None
) -> np.ndarray:
    """Estimate in the one band of ``gains``, or else with any ``prototypes`` as more channels."""
    if prototypes is not None:
        x = np.concatenate([np.broadcast_to(prototypes, (len(x), *prototypes.shape)), x], axis=1)
    sample = riemann.covariances(x) if gains is None else riemann.band_covariances(x, gains)[:, 0]
    return riemann.oas(sample, x.shape[2])


def _oas_tangent(x: np.ndarray, white: np.ndarray, **arguments: np.ndarray) -> np.ndarray:
    return riemann.tangent_vectors(_oas_covariances(x, **arguments), white)


def _filter_bank(x: np.ndarray, gains: np.ndarray, white: np.ndarray) -> np.ndarray:
    """Return for each band the shape of its covariance in the tangent space, and its log power.

    The logarithm of the shape A is taken as 2 (A - I) / (A + I), its first Padé approximant. That
    needs no eigenvalues, and stays bounded where a narrow band has fewer samples than channels.
    """
    matrices = white @ riemann.band_covariances(x, gains) @ white
    power, identity = riemann.mean_variance(matrices) + _SMALLEST_POWER, np.eye(x.shape[1])
    logs = -4 * np.linalg.inv(matrices / power[..., None, None] + identity)
    logs -= riemann.mean_variance(logs)[..., None, None] * identity
    columns = [riemann.upper_triangles(logs), np.log(power, dtype=np.float32)[..., None]]
    return np.concatenate(columns, axis=2).reshape(len(x), -1)


def _smoothed(x: np.ndarray, kernels: np.ndarray) -> np.ndarray:
    """Return all channels under each kernel in turn. A trial with a blink is scaled down."""
    waves = (x @ kernels).mT.reshape(len(x), -1)
    return waves / (time_mean(waves * waves)[:, None] + _SMALLEST_POWER) ** 0.25


def _fixed_shrinkage_tangent(
    x: np.ndarray, reference: np.ndarray, sections: np.ndarray | None = None, **xdawn: np.ndarray
) -> np.ndarray:
    """Apply the tangent spaces that models of formats 1 and 2 hold."""
    if xdawn:
        binned = bin_means(x, xdawn["n_bins"]).reshape(len(x), -1, x.shape[1]).mT
        sources = xdawn["filters"] @ binned
        x = np.concatenate([np.broadcast_to(xdawn["evoked"], sources.shape), sources], axis=1)
    if sections is not None:
        from scipy.signal import sosfiltfilt

        x = sosfiltfilt(sections, x, padlen=min(27, x.shape[2] - 1))
    sample = riemann.covariances(x.astype(np.float64))
    scale = riemann.mean_variance(sample)[:, None, None] + 1e-12
    matrices = sample + _FIXED_SHRINKAGE * scale * np.eye(x.shape[1])
    return riemann.tangent_vectors(matrices, riemann.inverse_root(reference))


_MAPS: dict[str, Callable[..., np.ndarray]] = {
    "signal": lambda x: x,
    "flat": lambda x: x.reshape(len(x), -1),
    "bins": bin_means,
    "hudgins": _hudgins,
    "cca": _cca,
    "summary": _summary,
    "oas_covariances": _oas_covariances,
    "oas_tangent": _oas_tangent,
    "filter_bank": _filter_bank,
    "smoothed": _smoothed,
    "tangent": _fixed_shrinkage_tangent,
}
