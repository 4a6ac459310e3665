"""The one place that sets a logistic regression's penalty, whose name scikit-learn may change."""

from typing import Any

from sklearn.linear_model import LogisticRegression


def logistic(inverse_penalty: float = 1.0, **options: Any) -> LogisticRegression:
    """Return a classifier whose summed loss is weighted by ``inverse_penalty``."""
    return LogisticRegression(C=inverse_penalty, **options)
