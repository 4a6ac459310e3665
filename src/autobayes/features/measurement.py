"""Tells a label that is a measurement, such as a force or an age, from numbered classes."""

from dataclasses import replace

import numpy as np

from autobayes.data.bouts import codes_of
from autobayes.data.design import group_means
from autobayes.data.scaling import sample_rows
from autobayes.data.trials import Trials
from autobayes.errors import UserError, some
from autobayes.features.drift import slow_features
from autobayes.features.views.channels import centre, evenly

# Grades on a scale of up to ten are fair classes.
MOST_GRADES = 11
_RANGES = ("low", "middle", "high")
_MOST_TRIALS, _MOST_CHANNELS = 4000, 8
# Classes that an experiment prescribes are met by this share of its people, several times each.
_SHARED = 0.75
_DEGREE, _DEVIATIONS = 3, 3
# What the labels may explain beyond the curve, as a share of what the curve explains.
_LACK_OF_FIT = 0.2


def numbers_of(names: np.ndarray | tuple[str, ...]) -> np.ndarray:
    """Return labels as numbers, with NaN for any that is none. A comma may mark the decimals."""

    def number(name: str) -> float:
        try:
            return float(str(name).replace(",", ".").replace("−", "-"))
        except ValueError:
            return np.nan

    distinct, at = np.unique(names, return_inverse=True)
    numbers = np.array([*map(number, distinct)], dtype=float)
    return np.where(np.isfinite(numbers), numbers, np.nan)[at]


def is_measurement(trials: Trials) -> bool:
    """Tell whether the classes are numbers that were measured, and not prescribed.

    Prescribed ones, such as gestures or flicker frequencies, are few or are shared by the people,
    and with fractions they are about equally common. Gesture 12 also need not look like 11 and 13.
    """
    values = numbers_of(trials.classes)[trials.y]
    if np.isnan(values).any():
        return False
    label, person, fractions = codes_of(values), codes_of(trials.subject), (values % 1).any()
    counts = np.bincount(label)
    owners = len(np.unique(label * len(trials) + person)) / len(counts)
    if len(counts) <= MOST_GRADES:
        return bool(fractions and owners == 1 and person.max() > 1)
    unshared = owners < _SHARED * (person.max() + 1) or np.median(counts) <= 2
    uneven = fractions and counts.min() < counts.max() / 2
    return bool(unshared or uneven or _follows_a_curve(trials, label))


def as_measurement(trials: Trials) -> Trials:
    """Return trials whose classes' names are now their ``values``, in three equal ranges."""
    numbers = numbers_of(trials.classes)
    if odd := [trials.classes[n] for n in np.unique(trials.y) if np.isnan(numbers[n])]:
        raise UserError(
            f"A continuous label must be a number, and some are not: {some(odd, 3)}. Correct "
            "those, or leave them blank."
        )
    values = numbers[trials.y]
    counts = np.bincount(label := codes_of(values))
    thirds = (len(_RANGES) * (counts.cumsum() - counts / 2) // len(values)).astype(int)[label]
    names = tuple(
        f"{_RANGES[n]} ({values[thirds == n].min():.4g} to {values[thirds == n].max():.4g})"
        for n in np.unique(thirds)
    )
    return replace(trials, y=codes_of(thirds), classes=names, values=values)


def _follows_a_curve(trials: Trials, label: np.ndarray) -> bool:
    """Tell whether a smooth curve through the labels' mean features explains them all."""
    rows = sample_rows(np.arange(len(trials)), _MOST_TRIALS)
    trials = trials.take(rows)
    x, person = slow_features(trials), codes_of(trials.subject)
    if trials.kind == "signal":
        # Wide bands alone would make flicker frequencies look alike.
        fine = np.abs(np.fft.rfft(centre(trials.x[:, evenly(trials.x.shape[1], _MOST_CHANNELS)])))
        fine = fine.mean(axis=1)[:, 1:]
        x = np.c_[x, fine / (fine.std(axis=0) + np.finfo(np.float32).tiny)]
    x, label = x - group_means(x, person)[person], codes_of(label[rows])
    # Products of two halves' means hold no noise on average, which would pass for a lack of fit.
    odd = np.argsort(label, kind="stable").argsort() % 2
    halves = np.array([group_means(x * side[:, None], label) for side in (odd, 1 - odd)])
    curves = np.vander(np.linspace(-1, 1, label.max() + 1), _DEGREE + 1, increasing=True)
    first, second = np.linalg.qr(curves, "complete")[0].T @ halves
    smooth, rough = np.split(np.vecdot(first, second)[1:], [_DEGREE])
    allowed = _LACK_OF_FIT * smooth.sum() + 2 * rough.std() * np.sqrt(len(rough))
    return bool(smooth.mean() > _DEVIATIONS * rough.std() and rough.sum() < allowed)
