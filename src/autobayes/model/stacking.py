"""Stacked generalisation with a logistic regression or a shallow MLP (appendix A.5)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.neural_network import MLPClassifier

from autobayes.config.stacking import StackingSettings
from autobayes.data.posteriors import NuisancePosterior, Posteriors
from autobayes.data.scaling import chunks
from autobayes.data.selection import class_balance, held_out_units, out_of_fold
from autobayes.data.splits import Split
from autobayes.data.trials import Trials, encode
from autobayes.learners.logistic import logistic, quietly

Stacker = Literal["meta_lr", "meta_mlp"]

_MOST_SUBJECT_FEATURES = 1024
_MLP_STEPS = 1000
_MLP_BATCH = 200


@dataclass(frozen=True)
class MetaLearner:
    """Fitted scikit-learn models. The first predicts the class, and any second the subject."""

    estimators: Sequence[Any]
    n_classes: int

    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the task posterior, and that over the subjects seen in fitting, if any."""
        outputs = np.hstack([model.predict_proba(features) for model in self.estimators]) + 1e-12
        task, subject = outputs[:, : self.n_classes], outputs[:, self.n_classes :]
        return task / task.sum(1, keepdims=True), subject / subject.sum(1, keepdims=True)


def stack(
    learner: Stacker,
    members: Sequence[Posteriors],
    trials: Trials,
    split: Split,
    settings: StackingSettings,
    seed: int,
) -> Posteriors:
    """Fit a meta learner. Its predictions for validation trials never saw those trials' labels."""
    subjects = [m.nuisances["subject"] for m in members if "subject" in m.nuisances]
    subjects = subjects if settings.use_subjects else []
    n_classes = len(trials.classes)
    rows = split.train if settings.fit_on == "training" else split.validation
    features, y = _features(members, subjects, rows), trials.y[rows]
    levels = subjects[0].levels if subjects else ()
    s = encode(trials.subject[rows], levels)

    def fit(kept: np.ndarray | slice) -> MetaLearner:
        data = features[kept], y[kept], s[kept]
        return fit_meta_learner(learner, *data, len(members), n_classes, settings, seed)

    final = fit(slice(None))
    seen = tuple(levels[code] for code in np.unique(s[s >= 0]))
    tasks, pieces = [], []
    for chunk in chunks(np.arange(len(trials)), features.shape[1]):
        task, subject = final.predict(_features(members, subjects, chunk))
        tasks.append(task)
        if subject.size:
            pieces.append(NuisancePosterior.compress(seen, subject))
    task = np.concatenate(tasks)
    if settings.fit_on == "validation":
        task[rows] = out_of_fold(
            lambda kept, held_out: fit(kept).predict(features[held_out])[0],
            held_out_units(trials, split, rows, min_subjects=2),
            settings.inner_folds,
            seed,
        )
    in_sample = settings.fit_on == "validation" or not pieces
    return Posteriors(task, {} if in_sample else {"subject": NuisancePosterior.join(pieces)})


def fit_meta_learner(
    learner: Stacker,
    features: np.ndarray,
    y: np.ndarray,
    s: np.ndarray,
    n_members: int,
    n_classes: int,
    settings: StackingSettings,
    seed: int,
) -> MetaLearner:
    """Fit on features that start with the members' task posteriors. ``s`` is -1 where unknown."""
    # One made-up trial per class, on which all members agree, keeps a class that these rows lack.
    unanimous = np.zeros((n_classes, features.shape[1]), dtype=features.dtype)
    unanimous[:, : n_members * n_classes] = np.tile(np.eye(n_classes), n_members)
    features = np.vstack([features, unanimous])
    y, s = np.append(y, np.arange(n_classes)), np.append(s, np.full(n_classes, -1))
    weights = class_balance(y) * len(y) if settings.fit_on == "validation" else None
    targets = [(features, y, weights)]
    if len(np.unique(s[s >= 0])) > 1:
        targets.append((features[s >= 0], s[s >= 0], None))
    with quietly():
        models = [_classifier(learner, len(y), settings, seed).fit(*data) for data in targets]
    return MetaLearner(models, n_classes)


def _classifier(learner: Stacker, n_rows: int, settings: StackingSettings, seed: int) -> Any:
    if learner == "meta_lr":
        return logistic(1 / settings.penalty)
    batch = min(_MLP_BATCH, n_rows)
    return MLPClassifier(
        (settings.hidden,),
        alpha=settings.penalty * batch / n_rows,
        batch_size=batch,
        max_iter=min(200, max(20, _MLP_STEPS * batch // n_rows)),
        random_state=seed,
    )


def _features(
    members: Sequence[Posteriors], subjects: Sequence[NuisancePosterior], rows: np.ndarray
) -> np.ndarray:
    columns = [member.task[rows] for member in members]
    if subjects and len(subjects) * len(subjects[0].levels) > _MOST_SUBJECT_FEATURES:
        # 34 posteriors over 539 writers would take 4 GB, so many subjects are averaged over models.
        columns.append(np.asarray(sum(p.dense(rows) for p in subjects)) / len(subjects))
    else:
        columns.extend(posterior.dense(rows) for posterior in subjects)
    return np.hstack(columns, dtype=np.float32)
