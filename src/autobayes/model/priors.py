"""How common the classes are taken to be. A model's own posterior is at equal priors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from autobayes.errors import UserError, some

Prior = str | Mapping[Any, float] | Sequence[float] | np.ndarray | None


def shares_of(
    prior: Prior, classes: Sequence[str], training: Sequence[float] | None
) -> np.ndarray | None:
    """Return the classes' shares under ``prior``, or None where they are equal.

    As text, shares are ``0.9,0.1`` or ``rest=0.9,fist=0.1``. Only their ratios count.
    """
    word = prior.strip().lower() if isinstance(prior, str) else ""
    if word == "equal" or (prior is None and training is None):
        return None
    if word == "training" and training is None:
        raise UserError(
            "An earlier release fitted this model, and stored no shares of the classes. Give them "
            "as the prior, or fit it again."
        )
    try:
        given = training if prior is None or word == "training" else _in_order(prior, classes)
        shares = np.array(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        if isinstance(error, UserError):
            raise
        shares = np.empty(0)
    if shares.shape != (len(classes),) or not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
        example = ",".join(f"{name}={1 / len(classes):.2g}" for name in classes[:2])
        raise UserError(
            f"The prior is {prior!r}. Give 'training', 'equal', or a share of 0 or more for each "
            f"of {some(classes)}: in that order, or by name, as in {example}"
            f"{',...' if len(classes) > 2 else '.'}"
        )
    return shares / shares.sum() if np.ptp(shares) else None


def with_shares(posterior: np.ndarray, shares: np.ndarray | None) -> np.ndarray:
    """Move (trials, classes) probabilities from equal priors to ``shares``, by Bayes' rule."""
    if shares is None:
        return posterior
    # A class may be the only one with a share, and have been given no probability.
    joint = np.maximum(posterior, np.finfo(np.float32).tiny) * shares
    return joint / joint.sum(axis=1, keepdims=True)


def _in_order(prior: Any, classes: Sequence[str]) -> Any:
    from autobayes.reading.given import class_code

    if isinstance(prior, str):
        items = [
            item.rpartition("=") for item in prior.replace(";", ",").split(",") if item.strip()
        ]
        if not all(sign for _, sign, _ in items):
            return [name + sign + share for name, sign, share in items]
        pairs = [(name.strip(), share) for name, _, share in items]
    elif hasattr(prior, "items"):
        pairs = list(prior.items())
    else:
        return prior
    named = {class_code(str(name), classes, "The prior"): share for name, share in pairs}
    return (
        [named.get(code, np.nan) for code in range(len(classes))]
        if len(named) == len(pairs)
        else []
    )
