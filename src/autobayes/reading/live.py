"""Cuts samples into a model's trials as they arrive, with nothing from the future."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from autobayes.errors import UserError
from autobayes.reading.filtering import filter_taps, highest_edge, notch_frequencies
from autobayes.reading.options import InputSpec
from autobayes.reading.preparation import (
    ROUNDING,
    baseline_lead,
    hum_weights,
    prepare_as_trained,
    sinusoids,
)

# The mains keeps its phase for about this long.
_HUM_SECONDS = 2


class LiveWindows:
    """Keeps the last window, and as much before it as the model's filter reaches.

    Training filtered both ways in time. A causal filter would delay and distort the waves that the
    model learnt. So the same zero-phase filter is used, and the future is the past in a mirror.
    Mains hum would not go on in phase there, so it is carried on as a sinusoid.
    """

    def __init__(self, spec: InputSpec, step: float, sfreq: float | None = None) -> None:
        if sfreq is not None and not (spec.sfreq and 0 < sfreq < math.inf):
            raise UserError("`sfreq` is a rate above 0, for a model that knows its own.")
        self._spec, self._rate = spec, sfreq or spec.sfreq or 1.0
        if not 1 - ROUNDING <= step * self._rate < math.inf:
            raise UserError(f"`step` must be a sample or more, which is {1 / self._rate:g} here.")
        self._ratio = (spec.sfreq or 1.0) / self._rate
        if highest_edge(spec.options) >= self._rate / 2:
            raise UserError(
                f"At {self._rate:g} Hz the stream lacks part of the model's band. Raise `sfreq`."
            )
        self._step, self._taps = step * self._rate, filter_taps(self._rate, spec.options)
        self._notch = notch_frequencies(self._rate, spec.options)
        # The baseline may begin before the window: by this many of the model's samples.
        self._lead = baseline_lead((spec.window or (0,))[0], spec.sfreq or 1.0, spec.options)
        self._length = math.ceil((self._lead + math.prod(spec.shape[1:])) / self._ratio - ROUNDING)
        # Resampling rings at the ends of what it is given, so it gets a margin.
        self._margin = self._length * (self._ratio != 1)
        self._reach = len(self._taps) // 2 + self._margin
        self._kept = np.empty((spec.n_recorded, 0), dtype=np.float32)
        self._n_samples = self._n_windows = 0

    def push(self, samples: np.ndarray) -> Iterator[tuple[float, np.ndarray | None]]:
        """Yield each window that has now ended: its time, and a trial.

        That is None for a gap, and for a window over ``max_peak_to_peak``.
        """
        held, size = np.hstack([self._kept, samples]), self._length + self._reach
        self._kept = held[:, -size:].copy()
        self._n_samples += samples.shape[1]
        while (end := self._length + round(self._n_windows * self._step)) <= self._n_samples:
            self._n_windows += 1
            last = held.shape[1] - (self._n_samples - end)
            yield end / self._rate, self._trial(held[:, max(0, last - size) : last])

    def _trial(self, past: np.ndarray) -> np.ndarray | None:
        if not np.isfinite(past[:, -self._length :]).all():
            return None
        if self._reach:
            past = self._prepared(past)
        x, spec = past[None] if self._spec.kind == "signal" else past.T, self._spec
        if spec.reference or spec.baseline or spec.max_peak_to_peak or spec.offsets:
            if not (trial := prepare_as_trained(x, spec, self._lead)).events.usable.all():
                return None
            x = trial.x
        return x.astype(np.float32, "C")

    def _prepared(self, past: np.ndarray) -> np.ndarray:
        from scipy.signal import fftconvolve, resample_poly

        # The filter must not reach back over a gap.
        gaps = np.flatnonzero(~np.isfinite(past).all(axis=0))
        past = past[:, gaps.max(initial=-1) + 1 :].astype(np.float64)
        widths = (self._length + self._reach - past.shape[1], self._reach)
        padded = np.pad(past, ((0, 0), widths), mode="reflect")
        if self._notch:
            samples = np.arange(-widths[0], past.shape[1] + widths[1])
            waves = sinusoids(samples, self._rate, self._notch)
            recorded, recent = waves[:, widths[0] : -widths[1]], round(self._rate * _HUM_SECONDS)
            weights = hum_weights(past[:, -recent:], recorded[:, -recent:])
            padded += weights @ (waves - np.pad(recorded, ((0, 0), widths), mode="reflect"))
        signal = fftconvolve(padded, self._taps[None], mode="valid", axes=1)
        if not self._margin:
            return signal
        ratio = Fraction(self._ratio).limit_denominator(1000)
        signal = resample_poly(signal, ratio.numerator, ratio.denominator, axis=1, padtype="mean")
        first = round(self._margin * self._ratio)
        return signal[:, first : first + self._lead + self._spec.shape[1]]
