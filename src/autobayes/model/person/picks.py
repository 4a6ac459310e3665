"""Chooses the trials whose labels would teach the model of a person the most."""

import numpy as np

from autobayes.data.scaling import sample_rows

_MOST_CANDIDATES = 1000
# What a trial counts for where EM and the blend agree. Full disagreement adds 1.
_AGREED = 0.25


def pick(
    z: np.ndarray, clusters: np.ndarray, posterior: np.ndarray, anchors: np.ndarray, count: int
) -> np.ndarray:
    """Return ``count`` rows: the most typical trial of each cluster, and then a greedy cover.

    ``clusters`` are EM's responsibilities and ``posterior`` the model's. Where they disagree a
    trial needs a label near it the more. ``anchors`` are the z that have labels already.
    """
    rows = sample_rows(np.arange(len(z)), max(_MOST_CANDIDATES, count))
    z, clusters = z[rows], clusters[rows]
    need = _AGREED + 1 - (clusters * posterior[rows]).sum(axis=1)
    distances = _distances(z, z)
    nearest = np.min(_distances(anchors, z), axis=0, initial=distances.max())
    cluster = clusters.argmax(axis=1)
    waiting = [] if len(anchors) else sorted(set(cluster), key=lambda c: -need[cluster == c].sum())
    picked: list[int] = []
    for _ in range(count):
        if waiting:
            members = cluster == waiting.pop(0)
            worth = np.where(members, -distances[:, members].sum(axis=1), -np.inf)
        else:
            worth = np.maximum(nearest - distances, 0) @ need
        worth[picked] = -np.inf
        picked.append(int(worth.argmax()))
        nearest = np.minimum(nearest, distances[picked[-1]])
    return rows[picked]


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return squared distances."""
    return ((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T).clip(min=0)
