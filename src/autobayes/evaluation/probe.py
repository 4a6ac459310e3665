"""How much of a nuisance, such as the subject, a fresh classifier can still find in a latent."""

import math
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from autobayes.data.trials import levels_of

_MOST_SUBJECTS = 20
_MOST_TRIALS_EACH = 100
_FEWEST_TRIALS_EACH = 4


def probe_subject(latent: np.ndarray, subject: np.ndarray) -> tuple[float, float]:
    """Return a logistic regression's two-fold balanced accuracy at naming the subject, and chance.

    Both are NaN unless two subjects have enough trials.
    """
    rng = np.random.default_rng(0)
    by_subject = [np.flatnonzero(subject == name) for name in levels_of(subject)]
    by_subject = [rows for rows in by_subject if len(rows) >= _FEWEST_TRIALS_EACH][:_MOST_SUBJECTS]
    if len(by_subject) < 2:
        return math.nan, math.nan
    rows = np.concatenate([rng.permutation(rows)[:_MOST_TRIALS_EACH] for rows in by_subject])
    features = np.nan_to_num(latent[rows]).astype(np.float64)
    probe = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        scores = cross_val_score(
            probe, features, subject[rows], cv=StratifiedKFold(2), scoring="balanced_accuracy"
        )
    return float(scores.mean()), 1 / len(by_subject)
