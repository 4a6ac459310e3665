from dataclasses import replace

import numpy as np
import pytest
from pipeline import Pipeline
from scipy.special import softmax
from support import make_trials, random_split

from autobayes.config.split import SplitSettings
from autobayes.config.stacking import StackingSettings
from autobayes.data.posteriors import NuisancePosterior, Posteriors
from autobayes.data.protocols import make_splits
from autobayes.data.trials import encode, levels_of
from autobayes.model.blend import fit_blend
from autobayes.model.stacking import stack

HELD_OUT = StackingSettings(fit_on="validation", use_subjects=False)


def noise(trials, n_members, seed=0):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.ones(len(trials.classes)), (n_members, len(trials)))


def accuracy(posteriors, trials, rows):
    return (posteriors.task[rows].argmax(axis=1) == trials.y[rows]).mean()


@pytest.mark.parametrize("learner", ["meta_lr", "meta_mlp"])
def test_a_stacker_corrects_a_member_that_is_always_one_class_off(learner):
    trials = make_trials(per_class=40)
    split, levels = random_split(trials), levels_of(trials.subject)
    subject = NuisancePosterior.compress(levels, np.eye(4)[encode(trials.subject, levels)])
    members = [Posteriors(np.eye(3)[(trials.y + 1) % 3], {"subject": subject})]
    stacked = stack(learner, members, trials, split, StackingSettings(), seed=0)
    assert accuracy(stacked, trials, split.test) == 1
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


def blended(tasks, trials, split, cross_fitted=True):
    rows = split.train if cross_fitted else split.train[:0]
    members = {str(n): Posteriors(task, cross_fitted=rows) for n, task in enumerate(tasks)}
    return fit_blend(members, trials, split, 5, seed=0)


def new_people(n_subjects, folds=3):
    trials = make_trials(n_subjects=n_subjects, per_class=30)
    return trials, make_splits(trials, "cross_subject", SplitSettings(folds=folds), seed=0)[0]


def noisy(trials, strength, seed):
    logits = np.random.default_rng(seed).normal(size=(len(trials), 3))
    return softmax(logits + strength * np.eye(3)[trials.y], axis=1)


def test_the_blend_finds_the_one_useful_member():
    trials, split = new_people(9)
    tasks = noise(trials, 10)
    tasks[7] = 0.3 * tasks[7] + 0.7 * np.eye(3)[trials.y]
    blend, posteriors = blended(tasks, trials, split)
    assert [*blend.weights.values()] == np.eye(10)[7].tolist()
    assert accuracy(posteriors, trials, split.test) == 1


@pytest.mark.parametrize("strengths", [(2, 1, 0.5), (1, 1, 1), (3, 0.3, 0.3)])
def test_the_blend_does_not_lose_to_its_best_member(strengths):
    trials, split = new_people(24, folds=2)
    tasks = [noisy(trials, strength, seed) for seed, strength in enumerate(strengths)]
    best = max(accuracy(Posteriors(task), trials, split.test) for task in tasks)
    assert accuracy(blended(tasks, trials, split)[1], trials, split.test) >= best - 0.005


def test_two_people_on_whom_the_better_member_is_confidently_wrong_do_not_unseat_it():
    trials, split = new_people(24, folds=2)
    better = noisy(trials, 2, seed=0)
    meek = better * noisy(trials, 0, seed=1)
    odd = np.isin(trials.subject, levels_of(trials.subject[split.train])[:2])
    better[odd], meek[odd] = np.roll(better[odd], 1, axis=1) ** 2, 1
    tasks = [task / task.sum(axis=1, keepdims=True) for task in (better, meek)]
    best = accuracy(Posteriors(better), trials, split.test)
    assert accuracy(blended(tasks, trials, split)[1], trials, split.test) >= best - 0.02


def test_a_member_gets_no_credit_for_the_trials_that_it_learnt_by_heart():
    trials, split = new_people(9)
    by_heart = noisy(trials, 0, seed=1)
    by_heart[split.train] = np.eye(3)[trials.y[split.train]]
    honest = Posteriors(noisy(trials, 2, seed=2), cross_fitted=split.train)
    blend, _ = fit_blend({"a": Posteriors(by_heart), "b": honest}, trials, split, 5, seed=0)
    assert [*blend.weights.values()] == [0, 1]


def test_a_blend_of_noise_scores_at_chance_on_the_trials_that_it_was_fitted_on():
    trials, split = new_people(9)
    posteriors = blended(noise(trials, 60), trials, split)[1]
    assert accuracy(posteriors, trials, split.known) == pytest.approx(1 / 3, abs=0.06)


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


def test_one_validation_subject_moves_the_blend_less_than_as_many_trials_of_known_people():
    trials, split = new_people(3)
    assert len(levels_of(trials.subject[split.validation])) == 1
    tasks = [noisy(trials, strength, seed) for seed, strength in enumerate((2, 1, 1, 1))]
    tasks[2:] = tasks[1:2] * 2
    known = replace(trials, nuisances={"subject": np.full(len(trials), "p")})
    cautious, bold = (blended(tasks, t, split, False)[0].weights["0"] for t in (trials, known))
    assert 0.25 < cautious < bold - 0.05


@pytest.mark.parametrize("learner", ["meta_lr", "meta_mlp"])
def test_a_stacker_learns_from_every_prediction_that_is_out_of_fold(learner):
    """Validation has no trial of class 2, on which the one member is always wrong."""
    trials = make_trials(per_class=200)
    split = random_split(trials)
    split = replace(split, validation=split.validation[trials.y[split.validation] != 2])
    task = np.array([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.4, 0.3, 0.3]])[trials.y]
    alone, with_training = (
        accuracy(stack(learner, [member], trials, split, HELD_OUT, 0), trials, split.test)
        for member in (Posteriors(task), Posteriors(task, cross_fitted=split.train))
    )
    assert alone < 0.7 < with_training == 1


@pytest.mark.parametrize("learner", ["meta_lr", "meta_mlp"])
def test_the_quirks_of_a_few_people_do_not_move_a_stacker_from_the_blend(learner):
    trials, split = new_people(8, folds=2)
    told = np.where(np.isin(np.arange(len(trials)), split.test), trials.y, (trials.y + 1) % 3)
    members = [Posteriors(0.1 + 0.7 * np.eye(3)[told], cross_fitted=split.train)] * 2
    assert accuracy(stack(learner, members, trials, split, HELD_OUT, 0), trials, split.test) == 1


def test_many_weak_members_that_err_alike_do_not_dilute_a_strong_one():
    trials, split = new_people(12, folds=2)
    strong, weak = noisy(trials, 2, seed=0), noisy(trials, 0.8, seed=1)
    blend, posteriors = blended([strong, *[weak] * 9], trials, split)
    assert blend.weights["0"] > 0.4
    assert accuracy(posteriors, trials, split.test) > accuracy(
        Posteriors(strong), trials, split.test
    )
