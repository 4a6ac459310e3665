"""Stacked generalisation with a logistic regression or a shallow MLP (appendix A.5)."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, Literal

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from autobayes.config.stacking import StackingSettings
from autobayes.data.logits import centred_logs, log_softmax
from autobayes.data.posteriors import NuisancePosterior, Posteriors
from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.selection import class_balance, held_out_units, out_of_fold
from autobayes.data.splits import Split
from autobayes.data.trials import Trials, encode

Stacker = Literal["meta_lr", "meta_mlp"]

_MOST_SUBJECT_FEATURES = 1024
_MOST_ROWS = 4096
_MLP_STEPS, _MLP_BATCH, _MLP_EPOCHS = 1000, 200, (20, 200)
# The plain blend counts as much as a meta learner that has seen this many independent units.
_PRIOR_UNITS = 200


def stack(
    learner: Stacker,
    members: Sequence[Posteriors],
    trials: Trials,
    split: Split,
    settings: StackingSettings,
    seed: int,
) -> Posteriors:
    """Fit a meta learner on the members' posteriors, and predict every trial.

    On ``training`` data it is the paper's, and also predicts the subject. On ``validation`` data it
    learns from every prediction that is out of fold, and its own for those trials are so too. A few
    people's errors say little about the next person's, so its logits are then shrunk towards the
    mean of the members', the more the fewer independent units, such as people, it has seen.
    """
    subjects = [m.nuisances["subject"] for m in members if "subject" in m.nuisances]
    subjects, n_classes = subjects if settings.use_subjects else [], len(trials.classes)

    def features(rows: np.ndarray) -> np.ndarray:
        dense: Iterable[np.ndarray] = (posterior.dense(rows) for posterior in subjects)
        if sum(len(each.levels) for each in subjects) > _MOST_SUBJECT_FEATURES:
            # 34 posteriors over 539 writers would take 4 GB, so they are averaged over the models.
            dense = [reduce(np.add, dense) / len(subjects)]
        return np.hstack([*(member.task[rows] for member in members), *dense], dtype=np.float32)

    def fit_task(rows: np.ndarray, balanced: bool) -> Callable[[np.ndarray], np.ndarray]:
        # One made-up trial per class, on which all members agree, keeps a class that rows lack.
        x, unanimous = features(rows), np.tile(np.eye(n_classes, dtype=np.float32), len(members))
        x = np.r_[x, np.pad(unanimous, [(0, 0), (0, x.shape[1] - unanimous.shape[1])])]
        y = np.r_[trials.y[rows], :n_classes]
        model = _fit(learner, x, y, class_balance(y) * len(y) if balanced else None, settings, seed)
        return lambda at: np.concatenate(
            [model.predict_proba(features(chunk)) for chunk in chunks(at, x.shape[1])]
        )

    every = np.arange(len(trials))
    if settings.fit_on == "training":
        task = fit_task(split.train, False)(every)
        s = encode(trials.subject[split.train], subjects[0].levels if subjects else ())
        if len(set(s) - {-1}) < 2:
            return Posteriors(task)
        model = _fit(learner, features(split.train[s >= 0]), s[s >= 0], None, settings, seed)
        seen = tuple(subjects[0].levels[code] for code in model.classes_)
        pieces = (model.predict_proba(features(at)) for at in chunks(every, model.n_features_in_))
        subject = NuisancePosterior.join([NuisancePosterior.compress(seen, p) for p in pieces])
        return Posteriors(task, {"subject": subject})

    rows = reduce(np.intersect1d, (member.held_out(split) for member in members))
    units = held_out_units(trials, split, rows, min_subjects=2)
    plain = np.mean([centred_logs(member.task) for member in members], axis=0)

    def shrunk(kept: np.ndarray | slice, at: np.ndarray) -> np.ndarray:
        own = centred_logs(fit_task(sample_rows(rows[kept], _MOST_ROWS), True)(at))
        share = 1 / (1 + _PRIOR_UNITS / len(set(units[kept])))
        return np.exp(log_softmax(share * own + (1 - share) * plain[at]))

    inner = out_of_fold(lambda kept, at: shrunk(kept, rows[at]), units, settings.inner_folds, seed)
    return Posteriors(shrunk(slice(None), every)).with_task(rows, inner, split)


def _fit(
    learner: Stacker,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
    settings: StackingSettings,
    seed: int,
) -> Any:
    model = LogisticRegression(C=1 / settings.penalty)
    if learner == "meta_mlp":
        batch = min(_MLP_BATCH, len(y))
        model = MLPClassifier(
            (settings.hidden,),
            alpha=settings.penalty * batch / len(y),
            batch_size=batch,
            max_iter=np.clip(_MLP_STEPS * batch // len(y), *_MLP_EPOCHS),
            random_state=seed,
        )
    # Ending at the budget of steps only regularises it further.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(x, y, weights)
