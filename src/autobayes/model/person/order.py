"""The order of trials as evidence: a Markov chain that keeps its class, or draws one afresh.

It has no transitions between particular classes, so it cannot learn an experiment's script.
"""

import numpy as np

_STICKINESS = np.array([0, 0.3, 0.6, 0.8, 0.9, 0.95, 0.98])
# How many trials each way a trial hears from.
_REACH = 5
# In nats, what a chain must gain over independent trials.
_MIN_EVIDENCE = 3.0


def responsibilities(likelihood: np.ndarray, shares: np.ndarray, limit: float) -> np.ndarray:
    """Return each trial's class posterior, from (trials, classes) likelihoods in time order.

    The stickiness is the recording's own, up to ``limit``. So shuffled trials count as independent.
    """
    alone = _normalised(likelihood * shares)
    stickiness = _stickiness(alone, limit)
    if not stickiness:
        return alone
    # Forward and backward messages, passed by all trials at once. Time is the last axis, for speed.
    evidence = np.stack([likelihood.T, likelihood.T[:, ::-1]])
    messages = np.broadcast_to(shares[:, None], evidence.shape).copy()
    afresh = (1 - stickiness) * shares[:, None]
    for _ in range(_REACH):
        belief = messages * evidence
        belief *= stickiness / belief.sum(axis=1, keepdims=True)
        np.add(belief[..., :-1], afresh, out=messages[..., 1:])
    return _normalised((messages[0] * messages[1, :, ::-1]).T * likelihood / shares)


def _stickiness(posterior: np.ndarray, limit: float) -> float:
    """Maximise the likelihood of neighbouring pairs."""
    agreement = (posterior[1:] * posterior[:-1]) @ (1 / (posterior.mean(axis=0) + 1e-12))
    candidates = _STICKINESS[limit >= _STICKINESS]
    evidence = np.log1p(np.outer(candidates, agreement - 1)).sum(axis=1)
    return float(candidates[evidence.argmax()]) if evidence.max() > _MIN_EVIDENCE else 0.0


def _normalised(values: np.ndarray) -> np.ndarray:
    return values / (values @ np.ones(values.shape[-1]))[..., None]
