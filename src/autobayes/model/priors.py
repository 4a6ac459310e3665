"""How common the classes are taken to be. A model's own posterior is at equal priors."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from autobayes.errors import UserError, some
from autobayes.reading.given import class_code

Prior = str | Mapping[Any, float] | Sequence[float] | np.ndarray | None


def shares_of(prior: Prior, classes: Sequence[str], training: Sequence[float] | None) -> np.ndarray:
    """Return the classes' shares under ``prior``. ``training`` has those of training, if known.

    As text, shares are ``0.9,0.1`` or ``rest=0.9,fist=0.1``. Only their ratios count.
    """
    word, equal = prior.strip().lower() if isinstance(prior, str) else "", [1] * len(classes)
    if word == "training" and not training:
        raise UserError(
            "An earlier release fitted this model, and stored no shares of the classes. Give them "
            "as the prior, or fit it again."
        )
    named = {"equal": equal, "training": training}
    given = (training or equal) if prior is None else named.get(word) or _in_order(prior, classes)
    try:
        shares = np.array(given, dtype=np.float64).reshape(len(classes))
        if shares.min() >= 0 and 0 < shares.sum() < np.inf:
            return shares / shares.sum()
    except (TypeError, ValueError):
        pass
    raise UserError(
        f"The prior is {prior!r}. Give 'training', 'equal', or a share of 0 or more for each of "
        f"{some(classes)}: in that order, or by name, as in {classes[0]}=0.9,{classes[1]}=0.1."
    )


def with_shares(posterior: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Move (trials, classes) probabilities from equal priors to ``shares``, by Bayes' rule."""
    # A class may be the only one with a share, and have been given no probability.
    joint = np.maximum(posterior, np.finfo(np.float32).tiny) * shares
    return joint / joint.sum(axis=1, keepdims=True)


def _in_order(prior: Any, classes: Sequence[str]) -> Any:
    if isinstance(prior, str):
        items = list(filter(str.strip, re.split("[,;]", prior)))
        if "=" not in prior:
            return items
        pairs = [item.rpartition("=")[::2] for item in items]
    elif hasattr(prior, "items"):
        pairs = list(prior.items())
    else:
        return prior
    named = {class_code(str(name).strip(), classes, "The prior"): share for name, share in pairs}
    return [named.get(code) for code in range(len(pairs))]
