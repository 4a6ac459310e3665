from dataclasses import replace

import numpy as np
import pytest
from pipeline import Pipeline
from support import make_trials, random_split

from autobayes.config.split import SplitSettings
from autobayes.config.stacking import StackingSettings
from autobayes.data.posteriors import NuisancePosterior, Posteriors
from autobayes.data.splits import make_splits
from autobayes.data.trials import encode, levels_of
from autobayes.model.blend import Evidence, choose_blend, fit_blend
from autobayes.model.stacking import fit_meta_learner, stack

HELD_OUT = StackingSettings(fit_on="validation", use_subjects=False)


def noise(trials, n_members, seed=0):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.ones(len(trials.classes)), (n_members, len(trials)))


def accuracy(posteriors, trials, rows):
    return (posteriors.task[rows].argmax(axis=1) == trials.y[rows]).mean()


@pytest.mark.parametrize("learner", ["meta_lr", "meta_mlp"])
@pytest.mark.parametrize("settings", [StackingSettings(), HELD_OUT], ids=["A.5", "held out"])
def test_a_stacker_corrects_a_member_that_is_always_one_class_off(learner, settings):
    trials = make_trials(per_class=40)
    split, levels = random_split(trials), levels_of(trials.subject)
    subject = NuisancePosterior.compress(levels, np.eye(4)[encode(trials.subject, levels)])
    members = [Posteriors(np.eye(3)[(trials.y + 1) % 3], {"subject": subject})]
    stacked = stack(learner, members, trials, split, settings, seed=0)
    assert accuracy(stacked, trials, split.test) == 1
    if settings.use_subjects:
        np.testing.assert_array_equal(stacked.nuisances["subject"].index[:, 0], subject.index[:, 0])


@pytest.mark.parametrize("learner", ["meta_lr", "meta_mlp"])
def test_validation_predictions_of_a_stacker_are_out_of_fold(learner):
    trials = make_trials(per_class=50)
    split, members = random_split(trials), [Posteriors(task) for task in noise(trials, 60)]
    stacked = stack(learner, members, trials, split, HELD_OUT.updated({"penalty": 0.01}), seed=0)
    assert accuracy(stacked, trials, split.validation) < 0.55


def test_a_class_that_validation_lacks_can_still_be_predicted():
    trials = make_trials(per_class=30)
    split = random_split(trials)
    split = replace(split, validation=split.validation[trials.y[split.validation] != 2])
    members = [Posteriors(np.eye(3)[trials.y])] * 3
    assert accuracy(stack("meta_lr", members, trials, split, HELD_OUT, 0), trials, split.test) == 1


def test_many_subjects_are_stored_as_their_likeliest_few():
    dense = np.random.default_rng(0).dirichlet(np.full(539, 0.001), 50)
    posterior = NuisancePosterior.compress(tuple(map(str, range(539))), dense)
    assert posterior.index.shape == (50, 8)
    np.testing.assert_array_equal(posterior.index[:, 0], dense.argmax(axis=1))
    np.testing.assert_allclose(posterior.dense(np.arange(50)), dense, atol=0.01)


def test_the_blend_finds_the_one_useful_member():
    trials = make_trials(per_class=30)
    members = noise(trials, 10)
    members[7] = 0.3 * members[7] + 0.7 * np.eye(3)[trials.y]
    blend = choose_blend(
        Evidence(members, np.zeros(10, int), trials.y, np.arange(len(trials))), 5, seed=0
    )
    assert blend.weights[7] > 0.5
    assert (blend.predict(members).argmax(axis=1) == trials.y).all()


def test_three_validation_subjects_are_too_few_to_do_more_than_drop_a_misleading_baseline():
    trials = make_trials(n_subjects=3)
    right, (poor_graph, misleading) = np.eye(3)[trials.y], noise(trials, 2)
    members = np.stack([right, poor_graph, 0.3 + 0.1 * right, right, misleading])
    families = np.array([0, 0, 1, 2, 3])
    blend = choose_blend(Evidence(members, families, trials.y, trials.subject), 5, seed=0)
    assert blend.weights.tolist() == [0.25, 0.25, 0.25, 0.25, 0]


def test_best_is_chosen_on_validation_and_a_diverged_model_is_left_out(tmp_path):
    per_model = {
        "Cs": {"learning_rate": 1e30},
        "A": {"learning_rate": 1e-6},
        "Ez-var": {"epochs": 20},
    }
    scores = Pipeline(tmp_path, make_trials(), per_model=per_model).split().fit().scores()
    assert scores["Cs"]["status"].startswith("failed: diverged")
    assert scores["Cs"]["accuracy"] == ""
    assert float(scores["Ez-var"]["val_accuracy"]) > float(scores["A"]["val_accuracy"])
    assert scores["best"]["choice"] == "Ez-var"
    assert scores["best"]["accuracy"] == scores["Ez-var"]["accuracy"]
    assert float(scores["ensemble"]["accuracy"]) > 0.8


def test_one_validation_subject_gets_the_cautious_blend():
    trials = make_trials(n_subjects=3, per_class=30)
    split = make_splits(trials, "cross_subject", SplitSettings(folds=3), seed=0)[0]
    assert len(levels_of(trials.subject[split.validation])) == 1
    tasks = noise(trials, 4)
    tasks[0] = 0.5 * tasks[0] + 0.5 * np.eye(3)[trials.y]
    members = {name: Posteriors(task) for name, task in zip("ABCD", tasks, strict=True)}
    assert fit_blend(members, [], trials, split, 5, seed=0)[0].weights.tolist() == [0.25] * 4


def test_the_papers_mlp_predicts_two_categorical_labels():
    trials = make_trials()
    s = encode(trials.subject, levels_of(trials.subject))
    features = np.hstack([np.eye(3)[trials.y], np.eye(4)[s]])
    meta = fit_meta_learner("meta_mlp", features, trials.y, s, 1, 3, StackingSettings(), seed=0)
    for network in meta.estimators:
        np.testing.assert_allclose(network.predict_proba(features / 2).sum(axis=1), 1)
