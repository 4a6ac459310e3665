from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from autobayes import store
from autobayes.config.hbnn import Adaptation, HbnnRecipe
from autobayes.errors import UserError
from autobayes.learners.hbnn import training
from autobayes.learners.hbnn.personalization import bald, label_in_rounds, personalize
from autobayes.learners.hbnn.posterior import Gaussian, initial_posterior
from autobayes.learners.hbnn.prediction import predict, predict_mixture, sample_probabilities
from autobayes.learners.hbnn.training import fit

RECIPE = HbnnRecipe(hidden=(16,), epochs=25, learning_rate=0.1, kl_weight=0.01)
ADAPTATION = Adaptation(adaptation_rate=0.1)


def person(seed, n=40, contrary=False):
    """The class is the sign of the first feature, the other way round for a contrary person."""
    y = np.arange(n) % 2
    x = np.random.default_rng(seed).normal(size=(n, 4))
    x[:, 0] += 3 * (2 * y - 1) * (-1 if contrary else 1)
    return x, y


def train(recipe=RECIPE, seed=0, **options):
    x, y = map(
        np.concatenate, zip(person(0), person(1), person(2), person(3, 40, True), strict=True)
    )
    return fit(x, y, np.repeat(np.arange(4), 40), 2, recipe, seed, **options)[0]


def accuracy(posterior, group, x, y):
    return np.mean(predict(posterior, group, x, 0).argmax(axis=1) == y)


def all_tensors(posterior):
    return posterior.shared.tensors() + [t for group in posterior.groups for t in group.tensors()]


def same(first, second):
    return all(map(torch.equal, first, second))


@pytest.fixture(scope="module")
def trained():
    return train()


@pytest.mark.parametrize(
    ("changes", "samples"),
    [({}, None), ({"hidden": ()}, None), ({"optimizer": "rmsprop"}, None), ({}, 2)],
)
def test_each_group_learns_its_own_mapping(changes, samples):
    posterior = train(RECIPE.updated(changes), weight_samples=samples)
    assert accuracy(posterior, posterior.groups[0], *person(9)) > 0.9
    assert accuracy(posterior, posterior.groups[3], *person(9, contrary=True)) > 0.9


def test_a_new_person_starts_from_what_most_people_do(trained):
    assert accuracy(trained, trained.new_group(), *person(9)) > 0.9


def test_the_seed_alone_fixes_a_fit():
    short = RECIPE.updated({"epochs": 2})
    assert same(all_tensors(train(short)), all_tensors(train(short)))
    assert not same(all_tensors(train(short)), all_tensors(train(short, seed=1)))


def test_one_variance_for_all_shared_weights_trains_as_one_for_each(monkeypatch):
    def untied(*arguments):
        start = initial_posterior(*arguments)
        mean, log_variance = start.shared.tensors()
        return replace(start, shared=Gaussian(mean, log_variance.repeat(len(mean))))

    short = RECIPE.updated({"epochs": 3})
    tied = train(short)
    monkeypatch.setattr(training, "initial_posterior", untied)
    torch.testing.assert_close(all_tensors(tied), all_tensors(train(short)), rtol=0, atol=1e-3)


def test_a_mixture_weights_the_groups_predictions(trained):
    x, _ = person(9)
    mixed = predict_mixture(trained, x, np.tile([0.25, 0, 0, 0.75], (len(x), 1)), 0, 500)
    usual, contrary = (predict(trained, trained.groups[g], x, 1, 500) for g in (0, 3))
    np.testing.assert_allclose(mixed, 0.25 * usual + 0.75 * contrary, atol=0.05)


def test_bald_is_zero_where_samples_agree_and_highest_where_they_confidently_differ():
    first = [[1, 0], [0.5, 0.5], [0.6, 0.4], [0.9, 0.1], [1, 0]]
    second = [[1, 0], [0.5, 0.5], [0.4, 0.6], [0.1, 0.9], [0, 1]]
    sure, unsure, mild, strong, opposed = bald(np.array([first, second]))
    assert sure == unsure == 0
    assert 0 < mild < strong < opposed == pytest.approx(np.log(2))


def test_bald_asks_about_what_the_weights_do_not_know_and_not_about_noise():
    posterior = initial_posterior((2, 2), 1, 0.01, torch.Generator())
    posterior = replace(posterior, shared=Gaussian(torch.zeros(6), torch.zeros(6)))
    group = posterior.new_group()
    group.offset.log_variance[2:4] = 4  # The second feature's weights.
    # Both trials are predicted as 50:50, so entropy could not tell them apart.
    noisy, unknown = bald(sample_probabilities(posterior, group, 3 * np.eye(2), 0, 30))
    assert unknown > 100 * noisy


def test_personalization_learns_the_new_person_and_leaves_every_other_weight(trained):
    start = trained.new_group()
    before = deepcopy(all_tensors(trained) + start.tensors())
    labelled, unseen = person(8, 8, contrary=True), person(9, contrary=True)
    adaptation = Adaptation(steps_per_round=60, adaptation_rate=0.1)
    group = personalize(trained, start, *labelled, adaptation, kl_weight=0.01, seed=0)
    assert accuracy(trained, start, *unseen) < 0.2
    assert accuracy(trained, group, *unseen) > 0.9
    assert same(before, all_tensors(trained) + start.tensors())
    assert all(tensor.grad is None for tensor in all_tensors(trained))


@pytest.mark.parametrize("strategy", ["random", "bald"])
def test_picks_meet_each_budget_and_are_blind_to_the_other_labels(trained, strategy):
    x, y = person(8, 14)

    def rounds(labels):
        return list(label_in_rounds(trained, x, labels, [3, 6], strategy, ADAPTATION, 0.01, 0))

    (few, _), (more, group) = rounds(y)
    assert (len(few), len(set(more))) == (3, 6)
    assert more[:3].tolist() == few.tolist()
    _, (again, regrouped) = rounds(np.where(np.isin(np.arange(14), more), y, 1 - y))
    assert again.tolist() == more.tolist()
    assert same(group.tensors(), regrouped.tensors())


def test_bald_picks_the_doubtful_trials_of_a_pool_first():
    posterior = initial_posterior((2, 2), 1, 1.0, torch.Generator())
    posterior.shared.mean[:] = torch.tensor([-9, 9, 0, 0, 0, 0])  # Only the first feature counts.
    y = np.arange(20) % 2
    x = np.column_stack([3.0 * (2 * y - 1), np.zeros(20)])
    x[[5, 12]] = [0, 3]
    ((picked, _),) = label_in_rounds(posterior, x, y, [2], "bald", ADAPTATION, 0.01, 0)
    assert set(picked) == {5, 12}


def test_a_stored_posterior_is_the_same(trained, tmp_path):
    store.save(trained.map(np.asarray), tmp_path / "weights.npz")
    loaded = store.load(tmp_path / "weights.npz").map(torch.from_numpy)
    assert (loaded.sizes, len(loaded.groups)) == (trained.sizes, 4)
    assert same(all_tensors(loaded), all_tensors(trained))


def test_a_model_too_large_for_the_machine_is_refused_before_it_is_built(monkeypatch):
    monkeypatch.setattr(training.psutil, "virtual_memory", lambda: SimpleNamespace(total=2**33))
    with pytest.raises(UserError, match=r"539 subjects .* need 6\.2 GB.*hbnn\.hidden"):
        fit(np.zeros((539, 784)), np.zeros(539), np.arange(539), 10, HbnnRecipe(), 0)


def test_divergence_is_reported():
    with pytest.raises(UserError, match=r"diverged.*hbnn\.learning_rate"):
        train(RECIPE.updated({"learning_rate": 1e4}))
