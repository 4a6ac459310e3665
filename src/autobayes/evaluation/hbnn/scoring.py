"""What the three experiments share: groups, the linear baseline and the score."""

import numpy as np
from sklearn.metrics import f1_score

from autobayes.data.trials import encode, levels_of
from autobayes.errors import UserError
from autobayes.learners.logistic import logistic

_INVERSE_PENALTY = 0.1


def training_groups(subjects: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Number the subjects. Trials with no subject form one more group, the last."""
    levels = levels_of(subjects)
    groups = encode(subjects, levels)
    return np.where(groups < 0, len(levels), groups), levels


def logistic_regression(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Fit the baseline, and return its classes for the rows of ``new``."""
    if len(np.unique(y)) < 2:
        raise UserError("The training trials are all of one class. Give trials of two or more.")
    return logistic(_INVERSE_PENALTY, max_iter=1000).fit(x, y).predict(new)


def macro_f1(y: np.ndarray, predicted: np.ndarray) -> float:
    """Average F1 over the classes in ``y``. Predicting another class counts as a miss."""
    return float(f1_score(y, predicted, labels=np.unique(y), average="macro"))
