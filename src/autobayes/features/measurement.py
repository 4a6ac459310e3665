"""Tells a label that is a measurement, such as a force or an age, from classes that are numbered.

Gesture 12 need not lie between gestures 11 and 13. A force of 12 does, so a smooth curve in the
label then explains all that the classes do. That is the lack-of-fit test of regression.
"""

import math

import numpy as np

from autobayes.data.design import group_means, is_between_people
from autobayes.data.scaling import sample_rows
from autobayes.data.trials import Trials
from autobayes.features.drift import slow_features
from autobayes.features.views.channels import centre, evenly

# Grades on a scale of up to ten are fair classes.
_MOST_GRADES = 11
_DEGREE = 3
_MOST_TRIALS = 4000
_MOST_FREQUENCIES = 256
_STANDARD_ERRORS = 5
# What the classes may explain beyond the curve, as a share of what the curve explains.
_LACK_OF_FIT = 0.2


def numbers_of(classes: tuple[str, ...]) -> np.ndarray | None:
    """Return the classes' names as numbers, or None unless they all are."""
    try:
        numbers = np.array([float(name) for name in classes])
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def is_measurement(trials: Trials) -> bool:
    """Tell whether the labels are many numbers, of which neighbours look alike in the data."""
    numbers = numbers_of(trials.classes)
    if numbers is None or len(np.unique(trials.y)) <= _MOST_GRADES:
        return False
    between = is_between_people(trials.y, trials.subject)
    trials = trials.take(sample_rows(np.arange(len(trials)), _MOST_TRIALS))
    x, values = _features(trials), numbers[trials.y]
    _, first, person = np.unique(trials.subject, return_index=True, return_inverse=True)
    own = group_means(x, person)
    x, values = (own, values[first]) if between else (x - own[person], values)
    x -= x.mean(axis=0)
    x /= x.std(axis=0) + 1e-9
    _, label, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(sizes) <= _MOST_GRADES:
        return False
    rank = 2 * (sizes.cumsum() - sizes / 2)[label] / len(x) - 1
    basis = np.linalg.qr(np.vander(rank, _DEGREE + 1))[0]
    curve, classes = (
        np.square(basis.T @ x).sum(),
        sizes @ np.square(group_means(x, label)).sum(axis=1),
    )
    total, n_spare, n_beyond = np.square(x).sum(), len(x) - len(sizes), len(sizes) - _DEGREE - 1
    # Where hardly a label comes twice, all that the curve leaves is taken for noise.
    noise = (total - classes) / n_spare if n_spare >= n_beyond / 4 else None
    noise = noise or (total - curve) / (len(x) - _DEGREE - 1)
    # The deviation of one degree of freedom's sum of squares, given how the features covary.
    error = math.sqrt(2 * np.square(x.T @ x / len(x)).sum()) * noise * len(x) / max(total, 1e-9)
    smooth, rough = curve - _DEGREE * noise, classes - curve - n_beyond * noise
    allowed = _LACK_OF_FIT * smooth + 2 * error * math.sqrt(n_beyond)
    return bool(smooth > _STANDARD_ERRORS * error * math.sqrt(_DEGREE) and rough < allowed)


def measurement_note(trials: Trials) -> str:
    """Return what to tell the user of such a label, with edges that would bin it in three."""
    values = np.array([float(name) for name in trials.classes])[trials.y]
    lowest, low, high, highest = np.quantile(values, [0, 1 / 3, 2 / 3, 1], method="nearest")
    return (
        f"The label looks like a measurement: it has {len(np.unique(values)):,} values from "
        f"{lowest:g} to {highest:g}, and neighbouring values look alike in the data. A classifier "
        "would count a near miss as wholly wrong. Bin it into a few classes, such as low up to "
        f"{low:g}, middle up to {high:g} and high above, for which pandas has qcut(label, 3)."
    )


def _features(trials: Trials) -> np.ndarray:
    """Add a fine spectrum, since wide bands would make flicker frequencies look alike."""
    features = slow_features(trials).astype(np.float64)
    if trials.kind != "signal":
        return features
    x = centre(trials.x[:, evenly(trials.x.shape[1], 8)])
    power = np.square(np.abs(np.fft.rfft(x))).mean(axis=1)[:, 1 : _MOST_FREQUENCIES + 1]
    return np.c_[features, np.log(power + 1e-6 * power.mean() + 1e-30)]
