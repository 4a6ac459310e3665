"""Simulated EMG, in which each person has gains of their own on every channel and gesture."""

import numpy as np

CLASSES = ("fist", "open", "rest")
_PATTERNS = 0.7 * np.array([[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 0]])


def person(seed, per_hold=10):
    """Return four rounds of holds, in time order."""
    rng = np.random.default_rng(seed)
    y = np.repeat(np.tile(np.arange(3), 4), per_hold)
    gains = _PATTERNS + rng.normal(0, 0.55, 4) + rng.normal(0, 0.12, (3, 4))
    return np.exp(gains[y])[..., None] * rng.normal(size=(len(y), 4, 40)), y
