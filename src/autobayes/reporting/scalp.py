"""Heads seen from above, in plain NumPy: MNE's plotting would cost more than all other figures.

A place is a complex number. The nose points up, and the outline through the ears has radius 1.
"""

import numpy as np

from autobayes.data.trials import Trials

# In metres. The head frame starts between the ears, which lie behind the middle of the head.
_CENTRE = (0, 0.02, 0)
_NOSE = 0.14
_PIXELS = 48
# Colour fades between these distances from the nearest sensor.
_REACH = (0.3, 0.45)


def places(trials: Trials) -> dict[str, complex]:
    """Return where the EEG channels or else the magnetometers lie, by the files or by name.

    A place keeps its angle from the top of the head.
    """
    kind = "eeg" if "eeg" in trials.channel_types else "mag"
    x, y, z = (trials.channel_places() - _CENTRE).T
    flat = np.arctan2(np.hypot(x, y), z) / (np.pi / 2) * np.exp(1j * np.arctan2(y, x))
    channels = zip(trials.channels, trials.channel_types, flat, strict=True)
    return {name: at for name, own, at in channels if own == kind and np.isfinite(at)}


def maps(at: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate (maps, sensors) values over a square, whose first row is at the nose.

    Return the (maps, pixels, pixels) images, and an opacity that is 0 where no sensor is near.
    """
    line = np.linspace(-1, 1, _PIXELS)
    grid = line - 1j * line[:, None]
    distances = np.abs(grid[..., None] - at)
    # A spline of distances with a constant passes through every value, and does not overshoot.
    system = np.pad(np.abs(at[:, None] - at), (0, 1), constant_values=1)
    system[-1, -1] = 0
    weights = np.linalg.lstsq(system, np.pad(values.T, ((0, 1), (0, 0))))[0]
    images = np.moveaxis(distances @ weights[:-1] + weights[-1], -1, 0)
    near = np.interp(distances.min(axis=-1), _REACH, (1, 0))
    inside = np.interp(np.abs(grid), (1 - 2 / _PIXELS, 1), (1, 0))
    return images, near * inside


def outline() -> np.ndarray:
    """Return one line around the head and its nose, which ends in NaN."""
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, _PIXELS))
    return np.array([*circle, np.nan, 1j - _NOSE, 1j + 1j * _NOSE, 1j + _NOSE, np.nan])
