"""What every learner must do, whatever is inside it."""

from dataclasses import replace

import numpy as np
import pytest
from support import make_trials, tiny_recipe

from autobayes.config.hbnn import HbnnRecipe
from autobayes.config.split import SplitSettings
from autobayes.config.views import VIEWS
from autobayes.data.splits import make_splits
from autobayes.graphs.catalogue import find_plan
from autobayes.learners.baselines.tuning import BaselineLearner
from autobayes.learners.graph.learner import GraphLearner
from autobayes.learners.hbnn.learner import HierarchicalLearner
from autobayes.learners.linear.heads import HeadLearner

RECIPE = tiny_recipe(kind="signal", epochs=4)
ON_VIEWS = {"inputs": ["stats", "waves"], "epochs": 10, "weight_decay": 0}
ON_BOTH = {"inputs": ["trunk", "waves"], "shared_trunk": False}
LEARNERS = {
    "graph": GraphLearner(find_plan("Ez-var"), RECIPE, refit=True),
    "graph on views": GraphLearner(find_plan("Es"), RECIPE.updated(ON_VIEWS), refit=True),
    "graph on both": GraphLearner(find_plan("Cs"), RECIPE.updated(ON_BOTH), refit=True),
    "heads": HeadLearner(VIEWS, refit=True),
    "hudgins": BaselineLearner.named("hudgins", refit=True),
    "xdawn": BaselineLearner.named("xdawn", refit=True),
    "hbnn": HierarchicalLearner(HbnnRecipe(hidden=(8,), learning_rate=0.1), refit=True),
    "lda": BaselineLearner.named("lda", refit=True),
    "trees": BaselineLearner.named("extra_trees", refit=True),
}


@pytest.fixture(scope="module", params=LEARNERS)
def fitted(request):
    trials = make_trials("signal", n_subjects=6, per_class=6, shift=0.3)
    split = make_splits(trials, "cross_subject", SplitSettings(folds=3), seed=0)[0]
    learner = LEARNERS[request.param]
    return learner, trials, split, learner.fit(trials, split, seed=0)


def test_it_gives_probabilities_for_every_trial_and_learns(fitted):
    _, trials, split, fit = fitted
    task = fit.posteriors.task
    assert task.shape == (len(trials), 3)
    np.testing.assert_allclose(task.sum(axis=1), 1, rtol=1e-5)
    assert (task.argmax(axis=1) == trials.y)[split.test].mean() > 0.8


def test_the_stored_predictor_is_the_one_that_was_scored(fitted, tmp_path):
    _, trials, split, fit = fitted
    fit.save(tmp_path)
    stored = type(fit.predictor).load(tmp_path / f"weights{fit.predictor.suffix}")
    tested = trials.take(split.test)
    for predictor in (fit.predictor, stored):
        np.testing.assert_allclose(
            predictor.predict_proba(tested), fit.posteriors.task[split.test], atol=1e-5
        )
    alone = stored.predict_proba(tested.take(np.array([3])))
    np.testing.assert_allclose(alone[0], fit.posteriors.task[split.test[3]], atol=1e-5)


def test_the_test_side_changes_nothing_that_is_fitted(fitted):
    learner, trials, split, fit = fitted
    x, y = trials.x.copy(), trials.y.copy()
    x[split.test], y[split.test] = 100 * x[split.test] + 50, 0
    again = learner.fit(replace(trials, x=x, y=y), split, seed=0)
    np.testing.assert_array_equal(
        again.predictor.predict_proba(trials), fit.predictor.predict_proba(trials)
    )
