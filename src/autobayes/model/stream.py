"""Decisions on samples as they arrive."""

import math
from collections import deque
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.model import adapting
from autobayes.model.monitor.watch import Watch
from autobayes.reading.given import as_float32
from autobayes.reading.live import LiveWindows

if TYPE_CHECKING:
    from autobayes.model.core import Model

Reason = Literal["unsure", "unfamiliar", "bad_signal"]


@dataclass(frozen=True, eq=False)
class Decision:
    """What a stream makes of the samples up to ``time``, in seconds from its first one.

    Attributes:
        label: The class, or None if there is a ``reason``.
        probabilities: One for each class, at equal priors. NaN if the signal is bad.
        reason: Why there is no label. A missing value in the window is a ``bad_signal``.
        dead: The names of the channels that were left out.
        turn: By how many electrodes a ring is taken to have turned. At 1, each channel carries
            what the one before it did in training or calibration.
    """

    time: float
    label: str | None
    probabilities: np.ndarray
    reason: Reason | None = None
    dead: tuple[str, ...] = ()
    turn: int = 0


class Stream:
    """A decoder with a fixed memory, which ``Model.stream`` makes."""

    def __init__(
        self,
        model: "Model",
        step: float,
        smooth: float,
        reject: float | None,
        sfreq: float | None,
        familiar: float | None,
        track: bool,
    ) -> None:
        if not (0 <= smooth < math.inf and 0 <= (reject or 0) <= 1):
            raise UserError(
                "`smooth` is 0 or more seconds, and `reject` a probability, from 0 to 1."
            )
        is_number = isinstance(familiar, Real) and not isinstance(familiar, bool)
        if familiar is not None and not (is_number and 0 < familiar <= 1):
            raise UserError(
                "`familiar` is the share of ordinary windows to accept, above 0 and up to 1. None "
                "turns that check off."
            )
        self._model, self._reject, spec = model, reject or 0, model.spec
        self._windows = LiveWindows(spec, step, sfreq)
        n_smoothed = windows_in(smooth, step)
        self._recent: deque[np.ndarray] = deque(maxlen=n_smoothed)
        weight = min(1, step * (spec.sfreq or 1) / math.prod(spec.shape[1:]))
        self._watch = model.monitor and Watch(model.monitor, familiar, n_smoothed, weight)
        self._tracker = adapting.tracker(model, weight) if track else None

    def push(self, samples: Any) -> list[Decision]:
        """Take channels × time, of any length, and return the decisions that are now due."""
        samples, n_chans = as_float32(samples, "`samples`"), self._model.spec.n_recorded
        if samples.ndim != 2 or len(samples) != n_chans:
            raise UserError(
                f"`samples` has shape {samples.shape}, and the stream takes ({n_chans}, n): "
                "channels, times."
            )
        # One at a time, since float32 products round by the size of their batch.
        return [self._decide(time, window) for time, window in self._windows.push(samples)]

    def _decide(self, time: float, window: np.ndarray | None) -> Decision:
        watch, spec = self._watch, self._model.spec
        turn = watch.turn if watch else 0
        if watch and window is not None:
            window = watch.mend(window)
        if window is None or (watch and watch.turn != turn):
            self._recent.clear()
            if watch:
                watch.forget()
        if window is None:
            return Decision(time, None, np.full(len(spec.classes), np.nan), "bad_signal", (), turn)
        own = self._model.probabilities(Trials.from_arrays(window, sfreq=spec.sfreq))[0]
        if self._tracker and (not watch or watch.follow(int(own.argmax()))):
            own = self._tracker(own, window)
        self._recent.append(own)
        probabilities = np.add.reduce(self._recent) / len(self._recent)
        best = int(probabilities.argmax())
        reason: Reason | None = None if probabilities[best] >= self._reject else "unsure"
        if watch:
            watch.note(int(own.argmax()))
            reason = "unfamiliar" if watch.is_unfamiliar(best) else reason
        mended = (watch.dead, watch.turn) if watch else ((), 0)
        return Decision(
            time, None if reason else spec.classes[best], probabilities, reason, *mended
        )


def windows_in(smooth: float, step: float) -> int:
    """Return how many windows a decision averages."""
    return max(1, math.ceil(smooth / step - 1e-9))
