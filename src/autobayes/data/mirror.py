"""The left-right mirror image of an EEG trial, for augmentation."""

import re
from collections.abc import Sequence

import numpy as np

from autobayes.data.sensors import on_scalp, standard_names
from autobayes.data.trials import Trials

_ELECTRODE = re.compile(r"([A-Za-z]+)([1-9]\d?)(h?)")
_SIDE = re.compile("left|right")


def has_mirror_image(trials: Trials) -> bool:
    """Tell a task with a left and a right class, on electrodes that come in pairs on the scalp."""
    twins = mirrored_channels(trials.channels) != np.arange(len(trials.channels))
    electrodes = np.array(list(map(on_scalp, trials.channels)), dtype=bool)
    sided = mirrored_classes(trials.classes) != np.arange(len(trials.classes))
    return bool(
        trials.kind == "signal" and sided.any() and 2 * (twins & electrodes).sum() > len(twins)
    )


def mirrored_channels(channels: Sequence[str]) -> np.ndarray:
    """Return each channel's twin across the midline, such as C4 for C3, or else itself."""

    def twin(name: str) -> str:
        match = _ELECTRODE.fullmatch(name)
        if match is None:
            return name
        number = int(match[2])
        return f"{match[1]}{number + 1 if number % 2 else number - 1}{match[3]}"

    names = standard_names(channels)
    return _positions(names, [twin(name) for name in names])


def mirrored_classes(classes: Sequence[str]) -> np.ndarray:
    """Return each class's twin, whose name has "left" for "right", or itself if it has none."""
    names = [name.lower() for name in classes]
    other = {"left": "right", "right": "left"}
    return _positions(names, [_SIDE.sub(lambda side: other[side[0]], name) for name in names])


def _positions(names: Sequence[str], twins: Sequence[str]) -> np.ndarray:
    return np.array(
        [
            names.index(twin) if twin != names[n] and twin in names else n
            for n, twin in enumerate(twins)
        ],
        dtype=np.int64,
    )
