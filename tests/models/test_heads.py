from dataclasses import replace

import numpy as np
import pytest
from support import make_trials

from autobayes.data.splits import Split
from autobayes.learners.linear.heads import HeadLearner


@pytest.mark.parametrize("refit", [False, True])
def test_no_validation_score_learns_from_the_gap(refit):
    """The gap holds copies of the validation trials, which are noise but for that."""
    trials, rng = make_trials("signal", per_class=25), np.random.default_rng(0)
    x, y = rng.normal(size=(len(trials), 8, 64)).astype(np.float32), trials.y.copy()
    train, validation, gap = np.split(rng.permutation(len(trials)), 3)
    x[gap], y[gap] = x[validation], y[validation]
    trials = replace(trials, x=x, y=y, channels=())
    split = Split(np.sort(train), np.sort(validation), np.arange(0), np.sort(gap))
    for fit in HeadLearner(("waves",), refit).fit_each(trials, split).values():
        assert (fit.posteriors.task.argmax(axis=1) == y)[validation].mean() < 0.5
