"""Heads seen from above, in plain NumPy: importing MNE would cost more than all other figures.

A place is a complex number. The nose points up, and the outline through the ears has radius 1.
"""

import re

import numpy as np

from autobayes.data.sensors import standard_name
from autobayes.data.trials import Trials

# The 10-05 system's rows, from Fp to I, at steps of a twentieth of the way from nasion to inion.
_ROWS = "Fp AFp AF AFF F FFC/FFT FC/FT FCC/FTT C/T CCP/TTP CP/TP CPP/TPP P PPO PO POO O OI I"
# That step is a tenth of the radius. The ring through Fpz, T7, Oz and T8 lies eight steps out.
_TENTH, _RING = 0.1, 8
_STEPS = {row: _RING - n for n, rows in enumerate(_ROWS.split()) for row in rows.split("/")}
_NAME = re.compile(rf"({'|'.join(_STEPS)})(?:z|(\d+)(h?))")
_NOSE = 0.14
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
    column, side = (number + 1) // 2 - bool(match[3]) / 2, -1 if number % 2 else 1
    if abs(step) >= _RING:
        # Fp1, O1 and I1 lie on rings around the head.
        at = 1j * step * np.exp(-1j * np.sign(step) * column * np.pi * _TENTH)
    else:
        # A row curves from the midline to its fourth column, on the ring, and runs on outwards.
        edge, share = _RING * np.exp(1j * step * np.pi * _TENTH / 2), 2 * column / _RING
        inner = complex(share * edge.real, step + share**2 * (edge.imag - step))
        at = share * edge if share > 1 else inner
    return _TENTH * complex(side * at.real, at.imag)


def _flattened(x: float, y: float, z: float) -> complex:
    """Project a place of MNE's head frame, keeping its angle from the top of the head."""
    return complex(np.arctan2(np.hypot(x, y), z) / (np.pi / 2) * np.exp(1j * np.arctan2(y, x)))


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
