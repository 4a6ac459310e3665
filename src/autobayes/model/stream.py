"""Decisions on samples as they arrive."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.reading.given import as_float32
from autobayes.reading.live import LiveWindows
from autobayes.reading.options import InputSpec


@dataclass(frozen=True, eq=False)
class Decision:
    """``time`` is the end of its window, in seconds from the stream's first sample.

    ``label`` is None where it is rejected, and where the window holds a missing value.
    """

    time: float
    label: str | None
    probabilities: np.ndarray


class Stream:
    """A decoder with a fixed memory, which ``Model.stream`` makes."""

    def __init__(
        self,
        classify: Callable[[Trials], np.ndarray],
        spec: InputSpec,
        step: float,
        smooth: float,
        reject: float | None,
        sfreq: float | None,
    ) -> None:
        if not (0 <= smooth < math.inf and 0 <= (reject or 0) <= 1):
            raise UserError(
                "`smooth` is 0 or more seconds, and `reject` a probability, from 0 to 1."
            )
        self._classify, self._spec, self._reject = classify, spec, reject or 0
        self._windows = LiveWindows(spec, step, sfreq)
        self._recent: deque[np.ndarray] = deque(maxlen=max(1, math.ceil(smooth / step - 1e-9)))

    def push(self, samples: Any) -> list[Decision]:
        """Take channels × time, of any length, and return the decisions that are now due."""
        samples, n_chans = as_float32(samples, "`samples`"), self._spec.shape[0]
        if samples.ndim != 2 or len(samples) != n_chans:
            raise UserError(
                f"`samples` has shape {samples.shape}, and the stream takes ({n_chans}, n): "
                "channels, times."
            )
        # One at a time, since float32 products round by the size of their batch.
        return [self._decide(time, window) for time, window in self._windows.push(samples)]

    def _decide(self, time: float, window: np.ndarray | None) -> Decision:
        if window is None:
            self._recent.clear()
            return Decision(time, None, np.full(len(self._spec.classes), np.nan))
        self._recent.append(self._classify(Trials.from_arrays(window, sfreq=self._spec.sfreq))[0])
        probabilities = np.add.reduce(self._recent) / len(self._recent)
        best = int(probabilities.argmax())
        label = self._spec.classes[best] if probabilities[best] >= self._reject else None
        return Decision(time, label, probabilities)
