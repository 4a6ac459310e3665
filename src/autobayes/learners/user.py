"""A user's scikit-learn estimator, as one more row. It is scored, and never blended or stored."""

import inspect
import logging
import random
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split, read_split
from autobayes.data.trials import Trials

logger = logging.getLogger(__name__)


def write_user_learner(
    factory: str,
    path: Path,
    trials: Path,
    splits: Path,
    fold: int,
    refit: bool,
    seed: int,
    out: Path,
) -> None:
    """Store one fold's posteriors or, whatever goes wrong in the user's code, its cause.

    The factory's module is looked for in ``path`` first.
    """
    data, split = Trials.load(trials), read_split(splits, fold)
    sys.path.insert(0, str(path.absolute()))
    try:
        posteriors = _posteriors(factory, data, split, refit, seed)
    except (Exception, SystemExit) as error:
        logger.exception("%s failed", factory)
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        posteriors = Posteriors.of_failure(data, cause)
    finally:
        sys.path.pop(0)
    posteriors.save(out.parent)


def _posteriors(factory: str, trials: Trials, split: Split, refit: bool, seed: int) -> Posteriors:
    module, name = factory.split(":")
    make = getattr(import_module(module), name)
    task = np.full((len(trials), len(trials.classes)), np.nan)
    fits = [(split.train, np.r_[split.validation, split.test])]
    for learned, predicted in fits + (split.refits(trials, 0) if refit else []):
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002 (what scikit-learn draws from without a random_state)
        task[predicted] = _fit_predict(make(), trials.take(learned), trials.x[predicted])
    return Posteriors(task)


def _fit_predict(estimator: Any, train: Trials, x: np.ndarray) -> np.ndarray:
    takes_groups = "groups" in inspect.signature(estimator.fit).parameters
    groups = {"groups": train.subject} if takes_groups else {}
    estimator.fit(np.array(train.x, dtype=np.float64), train.y, **groups)
    x, one_hot = np.array(x, dtype=np.float64), np.eye(len(train.classes))
    if not hasattr(estimator, "predict_proba"):
        return one_hot[np.asarray(estimator.predict(x)).astype(int).reshape(len(x))]
    classes = np.asarray(getattr(estimator, "classes_", np.unique(train.y)))
    posterior = np.asarray(estimator.predict_proba(x)).reshape(len(x), -1) @ one_hot[classes]
    if not (posterior >= 0).all() or not np.allclose(posterior.sum(axis=1), 1, atol=1e-3):
        raise ValueError("predict_proba gave rows that are not probabilities")
    return posterior
