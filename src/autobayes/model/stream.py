"""Decisions on samples as they arrive."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from autobayes.data.logits import centred_logs, log_softmax
from autobayes.data.target import Measurement
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.model.context.stacker import Past
from autobayes.model.monitor.watch import FAR, Watch, ruled_out
from autobayes.model.person.tracking import Tracker
from autobayes.reading.given import as_float32
from autobayes.reading.live import LiveWindows
from autobayes.reading.options import InputSpec

Reason = Literal["unsure", "unfamiliar", "bad_signal"]


@dataclass(frozen=True, eq=False)
class Decision:
    """What a stream makes of the samples up to ``time``, in seconds from its first one.

    Attributes:
        label: The class, or None if there is a ``reason``. A measurement has a ``value`` instead.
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
    value: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Stream:
    """A decoder with a fixed memory, which ``Model.stream`` makes.

    ``recent`` holds, for each window that is smoothed over, its probabilities and how far it lay
    from its likeliest class, where 1 is the limit of ordinary windows.
    """

    spec: InputSpec
    windows: LiveWindows
    watch: Watch | None
    classify: Callable[[Trials], np.ndarray]
    tracker: Tracker | None
    recent: deque[tuple[np.ndarray, float]]
    reject: float
    measurement: Measurement | None = None
    past: Past | None = None

    def push(self, samples: Any) -> list[Decision]:
        """Take more samples, and return the decisions that are now due.

        Parameters
        ----------
        samples : array of shape (channels, times)
            Raw, in the order and the unit of training, and of any length.

        Returns
        -------
        list of Decision

        Examples
        --------
        >>> stream = model.stream(step=0.2)
        >>> [decision.time for decision in stream.push(np.hstack(X_new[:2]))]
        [0.4, 0.6, 0.8]
        """
        samples, n_chans = as_float32(samples, "`samples`"), self.spec.n_recorded
        if samples.ndim != 2 or len(samples) != n_chans:
            raise UserError(
                f"`samples` has shape {samples.shape}, and the stream takes ({n_chans}, n): "
                "channels, times."
            )
        # One at a time, since float32 products round by the size of their batch.
        return [self._decide(time, window) for time, window in self.windows.push(samples)]

    def _decide(self, time: float, window: np.ndarray | None) -> Decision:
        watch, classes = self.watch, self.spec.classes
        turn = watch.turn if watch else 0
        if watch and window is not None:
            window = watch.mend(window)
        if window is None or (watch and watch.turn != turn):
            self.recent.clear()
        if window is None:
            return Decision(time, None, np.full(len(classes), np.nan), "bad_signal", (), turn)
        own = self.classify(Trials.from_arrays(window, sfreq=self.spec.sfreq))[0]
        if self.tracker and (not watch or watch.follow(own.argmax())):
            own = np.exp(log_softmax(self.tracker(centred_logs(own))))
        ratio = min(watch.ratios[own.argmax()], FAR) if watch else 0
        self.recent.append((self.past(own, time) if self.past else own, ratio))
        posteriors, ratios = zip(*self.recent, strict=True)
        probabilities = np.add.reduce(posteriors) / len(posteriors)
        best = probabilities.argmax()
        reason: Reason | None = None if probabilities[best] >= self.reject else "unsure"
        if watch and (math.prod(map(float, ratios)) > 1 or ruled_out(watch.ratios)[best]):
            reason = "unfamiliar"
        mended = (watch.dead, watch.turn) if watch else ((), 0)
        if self.measurement:
            value = None if reason else self.measurement.decode(probabilities[None]).item()
            return Decision(time, None, probabilities, reason, *mended, value)
        return Decision(time, None if reason else classes[best], probabilities, reason, *mended)


def windows_in(smooth: float, step: float) -> int:
    """Return how many windows a decision averages."""
    return max(1, math.ceil(smooth / step - 1e-9))
