"""Simple classifiers on the same splits, each tuned on the validation data."""

import logging
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from autobayes.data.posteriors import Posteriors
from autobayes.data.scaling import Scaler, chunks
from autobayes.data.splits import Split, read_split
from autobayes.data.trials import Trials
from autobayes.ensemble.selection import merit

# Each setting that a baseline tries, in words, with its posterior for every trial.
Candidates = Iterator[tuple[str, np.ndarray]]
Baseline = Callable[[Trials, Split, int], Candidates]

_TIME_BINS = 15
_LARGE = 10**7

logger = logging.getLogger(__name__)


def write_baseline(name: str, trials: Path, splits: Path, fold: int, seed: int, out: Path) -> None:
    """Tune one baseline on one fold, and store its posteriors."""
    tune(BASELINES[name], Trials.load(trials), read_split(splits, fold), seed).save(out)


def tune(baseline: Baseline, trials: Trials, split: Split, seed: int) -> Posteriors:
    """Keep the candidate with the best validation score."""

    def score(candidate: tuple[str, np.ndarray]) -> tuple[float, float]:
        found = merit(trials.y[split.validation], candidate[1][split.validation])
        logger.info("%s: validation balanced accuracy %.4f", candidate[0], found[0])
        return found

    choice, task = max(baseline(trials, split, seed), key=score)
    return Posteriors(task, choice=choice)


def majority(trials: Trials, split: Split, seed: int) -> Candidates:
    """Predict the training data's class frequencies."""
    counts = np.bincount(trials.y[split.train], minlength=len(trials.classes))
    yield "", np.tile(counts / counts.sum(), (len(trials), 1))


def logistic_regression(trials: Trials, split: Split, seed: int) -> Candidates:
    """Fit a linear model on ``plain_features``."""
    yield from logistic_path(plain_features(trials, split.train), trials, split)


def extra_trees(trials: Trials, split: Split, seed: int) -> Candidates:
    """Fit extremely randomised trees on ``plain_features``."""
    features = plain_features(trials, split.train)
    large = features.size > _LARGE
    for leaf in (2,) if large else (1, 5, 25, 125):
        forest = ExtraTreesClassifier(
            100 if large else 300, min_samples_leaf=leaf, class_weight="balanced", random_state=seed
        )
        yield f"leaves of {leaf}", fit_and_predict(forest, features, trials, split)


def logistic_path(features: np.ndarray, trials: Trials, split: Split) -> Candidates:
    """Try logistic regression at each strength of penalty, from the strongest."""
    model = LogisticRegression(class_weight="balanced", warm_start=True)
    for c in (1e-3, 1e-2, 1e-1) if features.size > _LARGE else np.logspace(-4, 2, 7):
        with warnings.catch_warnings():
            # Stopping early only regularises further, and validation judges the result.
            warnings.simplefilter("ignore", ConvergenceWarning)
            posterior = fit_and_predict(model.set_params(C=c), features, trials, split)
        yield f"C={c:g}", posterior


def fit_and_predict(model: Any, features: np.ndarray, trials: Trials, split: Split) -> np.ndarray:
    """Fit a scikit-learn model on the training rows, and return a column for every class."""
    model.fit(features[split.train], trials.y[split.train])
    posterior = np.zeros((len(trials), len(trials.classes)))
    posterior[:, model.classes_] = model.predict_proba(features)
    return posterior


def plain_features(trials: Trials, train: np.ndarray) -> np.ndarray:
    """Return standardised columns or pixels, or a signal's bin means and log variances."""
    if trials.kind != "signal":
        return Scaler.fit(trials, train)(np.asarray(trials.x)).reshape(len(trials), -1)

    def summarise(x: np.ndarray) -> np.ndarray:
        return np.hstack([bin_means(x, _TIME_BINS), np.log(x.var(axis=2) + 1e-6)])

    features = map_trials(summarise, trials, train)
    return StandardScaler().fit(features[train]).transform(features)


def bin_means(x: np.ndarray, n_bins: int) -> np.ndarray:
    """Return (trials, channels × bins) means over consecutive time bins."""
    pieces = np.array_split(x, min(n_bins, x.shape[2]), axis=2)
    return np.hstack([piece.mean(axis=2) for piece in pieces])


def map_trials(
    function: Callable[[np.ndarray], np.ndarray], trials: Trials, train: np.ndarray
) -> np.ndarray:
    """Apply ``function`` to all trials, standardised, a chunk at a time."""
    scaler = Scaler.fit(trials, train)
    pieces = chunks(np.arange(len(trials)), trials.x[0].size)
    return np.concatenate([function(scaler(np.asarray(trials.x[rows]))) for rows in pieces])


BASELINES: dict[str, Baseline] = {
    "majority": majority,
    "logistic_regression": logistic_regression,
    "extra_trees": extra_trees,
}
