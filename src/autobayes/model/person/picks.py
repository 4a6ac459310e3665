"""Chooses the trials whose labels would teach the model of a person the most."""

import numpy as np

from autobayes.data.scaling import sample_rows

_MOST_CANDIDATES = 1000


def pick(z: np.ndarray, anchors: np.ndarray, count: int) -> np.ndarray:
    """Return ``count`` rows of ``z`` that cover the rest, as greedy k-medoids does.

    Each brings the trials nearest to a labelled one. ``anchors`` are the z that have labels.
    """
    from scipy.spatial.distance import cdist

    rows = sample_rows(np.arange(len(z)), max(_MOST_CANDIDATES, count))
    distances, picked = cdist(z[rows], z[rows]), list[int]()
    nearest = cdist(anchors, z[rows]).min(axis=0, initial=distances.max())
    for _ in range(count):
        left = np.minimum(nearest, distances).sum(axis=1)
        left[picked] = np.inf
        picked.append(left.argmin())
        nearest = np.minimum(nearest, distances[picked[-1]])
    return rows[picked]
