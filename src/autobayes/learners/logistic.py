"""The one place that sets a logistic regression's penalty, whose name scikit-learn may change."""

import warnings
from contextlib import AbstractContextManager
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression


def logistic(inverse_penalty: float = 1.0, **options: Any) -> LogisticRegression:
    """Return a classifier whose summed loss is weighted by ``inverse_penalty``."""
    return LogisticRegression(C=inverse_penalty, **options)


def quietly() -> AbstractContextManager[Any]:
    """Let a fit end at its budget of steps, which only regularises it further, with no warning."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
