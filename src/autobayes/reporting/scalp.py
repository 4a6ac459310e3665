"""Heads seen from above, in plain NumPy: importing MNE would cost more than all other figures.

A place is a complex number. The nose points up, and the outline through the ears has radius 1.
"""

import re

import numpy as np

from autobayes.data.sensors import standard_name
from autobayes.data.trials import Trials

# The 10-05 system's rows, from Fp to I, at steps of a twentieth of the way from nasion to inion.
_ROWS = "Fp AFp AF AFF F FFC/FFT FC/FT FCC/FTT C/T CCP/TTP CP/TP CPP/TPP P PPO PO POO O OI I"
_STEPS = {row: 8 - n for n, rows in enumerate(_ROWS.split()) for row in rows.split("/")}
_NAME = re.compile(rf"({'|'.join(_STEPS)})(?:z|(\d+)(h?))")
# The ring through Fpz, T7, Oz and T8.
_RING = 0.8
_PIXELS = 48
# Colour fades between these distances from the nearest sensor.
_REACH = (0.3, 0.45)


def places(trials: Trials) -> dict[str, complex]:
    """Return where the EEG channels or else the magnetometers lie, by the files or by name."""
    kind = "eeg" if "eeg" in trials.channel_types else "mag"
    names = [n for n, t in zip(trials.channels, trials.channel_types, strict=True) if t == kind]
    named = {name: at for name in names if (at := _by_name(standard_name(name))) is not None}
    stated = {
        name: _flattened(*sensor.place)
        for name, sensor in trials.sensors.items()
        if name in names and sensor.place
    }
    # Names are the safer guide, since files disagree on where the centre of the head is.
    return named if 2 * len(named) > len(stated) else stated


def _by_name(name: str) -> complex | None:
    if (match := _NAME.fullmatch(name)) is None:
        return None
    step, number = _STEPS[match[1]], int(match[2] or 0)
    column, side = (number + 1) // 2 - 0.5 * bool(match[3]), -1 if number % 2 else 1
    if abs(step) >= 8:
        # Fp1, O1 and I1 lie on rings around the head.
        return complex(0.1j * step * np.exp(-1j * np.sign(step) * side * column * np.pi / 10))
    # A row curves from the midline to its fourth column, on the ring, and runs on outwards.
    middle, edge, share = 0.1 * step, _RING * np.exp(1j * step * np.pi / 20), column / 4
    inner = complex(share * edge.real, middle + share**2 * (edge.imag - middle))
    at = share * edge if share > 1 else inner
    return complex(side * at.real, at.imag)


def _flattened(x: float, y: float, z: float) -> complex:
    """Project a place of MNE's head frame, keeping its angle from the top of the head."""
    return complex(np.arctan2(np.hypot(x, y), z) / (np.pi / 2) * np.exp(1j * np.arctan2(y, x)))


def maps(at: np.ndarray, values: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate (maps, sensors) values over a square, whose first row is at the nose.

    Return the (maps, pixels, pixels) images, and an opacity that is 0 where no sensor is near.
    """
    line = np.linspace(-radius, radius, _PIXELS)
    grid = line - 1j * line[:, None]
    distances = np.abs(grid[..., None] - at)
    # A spline of distances with a constant passes through every value, and does not overshoot.
    system = np.pad(np.abs(at[:, None] - at), (0, 1), constant_values=1)
    system[-1, -1] = 0
    weights = np.linalg.lstsq(system, np.pad(values.T, ((0, 1), (0, 0))))[0]
    images = np.moveaxis(distances @ weights[:-1] + weights[-1], -1, 0)
    near = np.interp(distances.min(axis=-1), _REACH, (1, 0))
    inside = np.interp(np.abs(grid), (radius - 2 * radius / _PIXELS, radius), (1, 0))
    return images, near * inside


def outline() -> np.ndarray:
    """Return one line around the head and its nose, which ends in NaN."""
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 49))
    return np.array([*circle, np.nan, -0.14 + 0.99j, 1.15j, 0.14 + 0.99j, np.nan])
