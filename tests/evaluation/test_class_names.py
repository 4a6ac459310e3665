"""The spelling of a class decides nothing, and nor does the order that it sorts into."""

from dataclasses import replace

import numpy as np
import pytest
from pipeline import Pipeline
from support import make_trials

NAMES = ["left", "right", "rest", "T1", "T2", "control", "patient", "0", "10", "neutral", "Z"]


def sided_eeg(rng):
    trials = make_trials("signal", n_subjects=10, per_class=8)
    x = rng.normal(size=(len(trials), 3, 64))
    x[np.arange(len(x)), trials.y, 20:40] += 0.5
    return replace(trials, x=np.float32(x), channels=("C3", "C4", "Cz"), sfreq=128.0)


def one_label_each(rng):
    trials = make_trials(n_subjects=21, per_class=2)
    y = rng.permutation(np.arange(21) % 3).repeat(6)
    return replace(trials, y=y, x=np.float32(rng.normal(size=(len(y), 6)) + 0.3 * y[:, None]))


def renamed(trials, rng):
    """Give the classes other names, and number them by those as the reader does."""
    classes, y = np.unique(rng.choice(NAMES, 3, replace=False)[trials.y], return_inverse=True)
    return replace(trials, y=y, classes=tuple(classes.tolist()))


@pytest.mark.parametrize(
    ("study", "protocol"),
    [(sided_eeg, "cross_subject"), (sided_eeg, "paper"), (one_label_each, "cross_subject")],
)
def test_renaming_the_classes_changes_no_score(study, protocol, tmp_path):
    rng = np.random.default_rng(0)
    trials, scores = study(rng), []
    for number in range(3):
        config = {"quick": True, "split": {"folds": 3}}
        run = Pipeline(tmp_path / str(number), renamed(trials, rng), protocol, **config)
        rows = run.split().fit().scores()
        # Among classes that are equally common, `majority` names the first.
        del rows["majority"]
        keys = ("balanced_accuracy", "val_balanced_accuracy")
        scores.append({(name, key): row[key] for name, row in rows.items() for key in keys})
    assert 0.4 < float(scores[0]["ensemble", "balanced_accuracy"]) < 1
    assert scores[0] == scores[1] == scores[2]
