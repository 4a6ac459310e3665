"""The graphs of a study differ in their edges alone, and that can show."""

import numpy as np
import pytest
from scipy.stats import ttest_rel
from support import random_split

from autobayes.config.presets import default_recipe
from autobayes.config.profile import Profile
from autobayes.config.schema import Config
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.graphs.catalogue import PAPER_PLANS
from autobayes.learners.graph.learner import fit_graph
from autobayes.pipeline.study import study_in_memory

FAST = default_recipe("fast", "signal")


def test_every_graph_has_the_same_recipe():
    study = study_in_memory(Config.parse({"models": ["paper"]}), "signal")
    assert len(study.recipes) == 37
    assert set(study.recipes.values()) == {default_recipe("fast", "signal", "cross_subject")}


@pytest.mark.parametrize(
    ("changes", "time_locked", "inputs", "epochs"),
    [
        ({}, True, "trunk", 20),
        ({}, False, "views", 8),
        ({"epochs": 30}, False, "views", 30),
        ({"inputs": "stats"}, True, "stats", 8),
        ({"architecture": "paper"}, False, "trunk", 20),
        ({"power_only": True}, False, "trunk", 20),
    ],
)
def test_the_signal_chooses_the_input_unless_the_user_does(changes, time_locked, inputs, epochs):
    recipe = FAST.updated(changes).for_signal(Profile(time_locked=time_locked))
    assert (recipe.inputs, recipe.n_epochs) == ((inputs,), epochs)


def test_a_misspelt_input_is_named_before_anything_is_trained():
    study = study_in_memory(Config.parse({"training": {"inputs": "spectrm"}}), "signal")
    with pytest.raises(UserError, match="Did you mean 'spectrum'"):
        study.members("cross_subject")


def from_graph_c(seed, n_subjects=12, per_class=30):
    """Y→X←S: each person has their own gains, and shows the class on a channel of their own."""
    rng = np.random.default_rng(seed)
    subject, y = np.divmod(np.arange(n_subjects * 4 * per_class) % (n_subjects * 4), 4)
    x = rng.normal(size=(len(y), 12, 32))
    channel_of = np.array([np.roll(np.arange(4), person) for person in range(n_subjects)])
    x[np.arange(len(y)), channel_of[subject, y]] *= 2
    x[:, 4:] *= np.exp(0.2 * rng.normal(size=(n_subjects, 8, 1)))[subject]
    return Trials.from_arrays(np.float32(x), y, tuple("abcd"), subject.astype(str), sfreq=64.0)


def test_where_the_person_matters_the_graph_that_models_them_beats_a():
    recipe = FAST.updated({"inputs": "stats", "epochs": 20, "lambda_s": 1})
    trials = from_graph_c(seed=0)
    split = random_split(trials)
    subject, y = trials.subject[split.test], trials.y[split.test]
    by_person = []
    for name in ("Cs", "A"):
        task = fit_graph(PAPER_PLANS[name], recipe, trials, split, seed=0).posteriors.task
        right = task[split.test].argmax(axis=1) == y
        by_person.append([right[subject == person].mean() for person in np.unique(subject)])
    assert ttest_rel(*by_person).confidence_interval().low > 0
