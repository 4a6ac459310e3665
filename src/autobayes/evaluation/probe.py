"""How much of a nuisance, such as the subject, a fresh classifier can still find in a latent."""

import math
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from autobayes.data.covariance import whitening
from autobayes.data.scaling import sample_rows
from autobayes.data.trials import levels_of

_MOST_SUBJECTS = 20
_MOST_TRIALS_EACH = 100
_FEWEST_TRIALS_EACH = 4
_SHRINKAGE = 1e-3
_MOST_STEPS = 300


def probe_nonlinearly(latent: np.ndarray, subject: np.ndarray, y: np.ndarray) -> float:
    """Return a Gaussian kernel machine's balanced accuracy at naming the subject, or NaN.

    It learns from the earlier half of each subject's trials of a class and is scored on the later
    half, since it would recognise a neighbouring window. The latent is whitened, so that nothing
    hides in a direction of small variance.
    """
    sides: tuple[list[np.ndarray], list[np.ndarray]] = [], []
    by_subject = _by_subject(subject)
    for rows in by_subject:
        halves = [np.array_split(rows[y[rows] == label], 2) for label in np.unique(y[rows])]
        for side, pieces in zip(sides, zip(*halves, strict=True), strict=True):
            side.append(sample_rows(np.concatenate(pieces), _MOST_TRIALS_EACH))
    if len(by_subject) < 2 or not all(map(len, sides[1])):
        return math.nan
    earlier, later = map(np.concatenate, sides)
    z = np.nan_to_num(latent).astype(np.float64)
    z = z @ whitening(np.atleast_2d(np.cov(z[earlier].T)), _SHRINKAGE)
    probe = SVC(C=10, class_weight="balanced").fit(z[earlier], subject[earlier])
    return float(balanced_accuracy_score(subject[later], probe.predict(z[later])))


def _by_subject(subject: np.ndarray) -> list[np.ndarray]:
    by_subject = [np.flatnonzero(subject == name) for name in levels_of(subject)]
    return [rows for rows in by_subject if len(rows) >= _FEWEST_TRIALS_EACH][:_MOST_SUBJECTS]


def probe_subject(latent: np.ndarray, subject: np.ndarray) -> tuple[float, float]:
    """Return a logistic regression's two-fold balanced accuracy at naming the subject, and chance.

    Both are NaN unless two subjects have enough trials.
    """
    rng, by_subject = np.random.default_rng(0), _by_subject(subject)
    if len(by_subject) < 2:
        return math.nan, math.nan
    rows = np.concatenate([rng.permutation(rows)[:_MOST_TRIALS_EACH] for rows in by_subject])
    features = np.nan_to_num(latent[rows]).astype(np.float64)
    probe = make_pipeline(
        StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=_MOST_STEPS)
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        scores = cross_val_score(
            probe, features, subject[rows], cv=StratifiedKFold(2), scoring="balanced_accuracy"
        )
    return float(scores.mean()), 1 / len(by_subject)
