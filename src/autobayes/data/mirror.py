"""The left-right mirror image of an EEG trial, for augmentation."""

import re
from collections.abc import Sequence

import numpy as np

from autobayes.data.sensors import standard_names

_ELECTRODE = re.compile(r"([A-Za-z]+)([1-9]\d?)(h?)")


def mirrored_channels(channels: Sequence[str]) -> np.ndarray:
    """Return each channel's twin across the midline, such as C4 for C3, or else itself."""

    def twin(name: str) -> str:
        match = _ELECTRODE.fullmatch(name)
        if match is None:
            return name
        number = int(match[2])
        return f"{match[1]}{number + 1 if number % 2 else number - 1}{match[3]}"

    names = standard_names(channels)
    position = {name: number for number, name in enumerate(names)}
    return np.array([position.get(twin(name), n) for n, name in enumerate(names)], dtype=np.int64)
