"""Stacking along time: a linear model on a trial's scores, and on their decaying means around it.

That learns to smooth, the usual transitions, and a recording's offset, all in one. The form
``past`` reads the means before a trial, and ``both`` those after it too.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from autobayes.data.logits import centred_logs, log_softmax
from autobayes.data.target import Target
from autobayes.data.timeline import LONG_GAP, Timeline
from autobayes.learners.linear.lda import Linear

FORMS = ("none", "past", "both")
# The time constants of the means, in steps from one training trial to the next.
SPANS = np.array([2, 6, 20, 200])
# Each mean starts from neutral scores that count for this much of its span. So the first few
# trials do not pass for a recording's offset.
_PRIOR = 0.5
# Keeps one mean from ruling an outcome out.
_FLOOR = 0.01


@dataclass(frozen=True, eq=False)
class Context:
    """The stacker of each form that gained out of fold.

    Attributes:
        step: The seconds from one training trial to the next.
        targets: For ``none`` and each of those forms, what its posterior stands for. A
            measurement's intervals are calibrated for each form by itself.
        scripted: Whether the training people shared an order, which was kept from the stackers.
    """

    step: float
    stackers: Mapping[str, Linear]
    targets: Mapping[str, Target]
    scripted: bool

    def form(self, asked: str) -> str:
        """Return the form that stands in for one: itself if it gained, or else a narrower one."""
        return [form for form in FORMS[: FORMS.index(asked) + 1] if form in self.targets][-1]

    def target(self, form: str) -> Target:
        """Return what decodes a form's posterior."""
        return self.targets[self.form(form)]

    def past(self) -> "Past | None":
        """Return the form ``past`` for a stream, if it gained."""
        return Past(self.stackers["past"], self.step) if "past" in self.stackers else None

    def __call__(self, posterior: np.ndarray, timeline: Timeline, form: str) -> np.ndarray:
        """Return the (trials, outcomes) posterior, with context in the rows of ``timeline``."""
        result = posterior.astype(float)
        if (stacker := self.stackers.get(self.form(form))) and len(timeline.rows):
            # Block by block, a long recording takes little memory.
            blocks = features(posterior[timeline.rows], timeline.gaps / self.step)
            coefs = stacker.coef.reshape(-1, 3 * posterior.shape[1], posterior.shape[1])
            logits = sum(map(np.matmul, blocks, coefs), stacker.intercept)
            result[timeline.rows] = np.exp(log_softmax(logits))
        return result


class Past:
    """The form ``past`` for one window at a time, in a fixed memory."""

    def __init__(self, stacker: Linear, step: float) -> None:
        self._stacker, self._step = stacker, step
        self._sums, self._time = np.zeros(()), -math.inf

    def __call__(self, posterior: np.ndarray, time: float) -> np.ndarray:
        """Return the posterior of the window at ``time``, given it and those before."""
        gap, self._time = _unless_long((time - self._time) / self._step), time
        own = _scores(posterior)
        self._sums = np.exp(-gap / SPANS)[:, None] * self._sums + min(gap, 1) * own
        means = np.concatenate([own[None, :-1], _mean(self._sums, SPANS[:, None])])
        return self._stacker.probabilities(_expanded(means).ravel())


def features(posterior: np.ndarray, gaps: np.ndarray) -> Iterator[np.ndarray]:
    """Yield (trials, 3 × outcomes) blocks: the trials' own, each span's before, and each's after.

    ``gaps`` has the steps from the trial before to each. A trial counts for the time that it adds,
    up to one step, so that windows may lie closer together than in training.
    """
    from scipy.linalg.lapack import dtbtrs

    own, gaps = _scores(posterior), _unless_long(gaps)
    yield _expanded(own[:, :-1])
    weighted = np.asfortranarray(np.minimum(gaps, 1)[:, None] * own)
    # sum[t] = decay[t] sum[t - 1] + weighted[t] is a bidiagonal system. Transposed, it runs back.
    for transposed in "NT":
        for span in SPANS:
            bands = np.array([gaps, -np.exp(-np.roll(gaps, -1) / span)], order="F")
            sums, _ = dtbtrs(bands, weighted, uplo="L", trans=transposed, diag="U")
            yield _expanded(_mean(sums, span))


def _unless_long(gaps: np.ndarray | float) -> np.ndarray:
    # Rounding must not decide on a gap of just that length.
    return np.where(gaps < LONG_GAP + _FLOOR, gaps, np.inf)


def _scores(posterior: np.ndarray) -> np.ndarray:
    """Return the logs and the probabilities, each centred, and a last column of ones."""
    centred = posterior - 1 / posterior.shape[-1]
    return np.concatenate([centred_logs(posterior), centred, np.ones_like(centred[..., :1])], -1)


def _mean(sums: np.ndarray, span: np.ndarray) -> np.ndarray:
    return sums[:, :-1] / (sums[:, -1:] + _PRIOR * span)


def _expanded(means: np.ndarray) -> np.ndarray:
    """Add the log of the mean probabilities, which is what a Markov chain would carry along."""
    n_outcomes = means.shape[1] // 2
    logs = np.log(means[:, n_outcomes:] + (1 / n_outcomes + _FLOOR), dtype=np.float32)
    return np.concatenate([means, logs], axis=1, dtype=np.float32)
