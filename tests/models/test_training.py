from dataclasses import replace

import numpy as np
import pytest
import torch
from support import make_trials, random_split, tiny_recipe
from torch.distributions import Normal, kl_divergence
from torch.nn import functional

from autobayes.config.recipe import Recipe
from autobayes.evaluation.probe import probe_subject
from autobayes.graphs.catalogue import PAPER_PLANS
from autobayes.learners.graph.layers import DataShape
from autobayes.learners.graph.network import GraphNetwork
from autobayes.learners.graph.objective import (
    cross_entropy,
    main_loss,
    training_pass,
    truth_or_sample,
)
from autobayes.learners.graph.training import fit
from autobayes.learners.optimizer import Optimizer
from autobayes.learners.schedules import learning_rate, stalled


def train(name, trials, seed=0, preset="fast", **changes):
    split, recipe = random_split(trials), tiny_recipe(preset, trials.kind, **changes)
    return fit(PAPER_PLANS[name], trials, split.train, split.validation, recipe, seed)


def untrained(name, **changes):
    torch.manual_seed(0)
    shape = DataShape("table", (6,), 3, (4,))
    return GraphNetwork(PAPER_PLANS[name], shape, tiny_recipe(**changes)).eval()


def test_the_loss_is_equation_5():
    network = untrained(
        "Kz-var", censoring="negated", lambda_s=0.2, lambda_x=0.3, lambda_z=0.5, lambda_a=0.7
    )
    x, y, s = torch.randn(8, 6), torch.arange(8) % 3, torch.arange(8) % 4
    targets = {"Y": torch.eye(3)[y], "S": torch.eye(4)[s]}
    inference = training_pass(network, x, targets, 1.0)
    loss, _ = main_loss(network, x, inference, targets, torch.ones(1), 1.0)

    z1, log_var1, z2, log_var2 = network.blocks["Z1Z2"](network.trunk(x), None).chunk(4, dim=1)
    z = torch.cat([z1, z2], dim=1)
    q = Normal(z, torch.cat([log_var1, log_var2], dim=1).div(2).exp())
    expected = (
        functional.cross_entropy(network.blocks["Y"](x, z), y)
        + 0.2 * functional.cross_entropy(network.blocks["S"](x, z1), s)
        + 0.3 * functional.mse_loss(network.decoder(z), x)
        + 0.5 * kl_divergence(q, Normal(0, 1)).sum(dim=1).mean()
        - 0.7 * functional.cross_entropy(network.adversaries["Z2S"](z2), s)
    )
    torch.testing.assert_close(loss, expected)


@pytest.mark.parametrize("name", ["B", "Ez-var"])
def test_censoring_leaves_less_of_the_subject(name):
    trials = make_trials(per_class=120, shift=1.5)
    test = random_split(trials).test
    found = {}
    for weight in (0.0, 1.0):
        fitted = train(
            name,
            trials,
            epochs=40,
            batch_size=128,
            width=32,
            latent_size=8,
            learning_rate=0.01,
            lambda_a=weight,
        )
        posteriors = fitted.model.predict(trials, test)
        found[weight], _ = probe_subject(posteriors.latents["Z"], trials.subject[test])
        assert (posteriors.task.argmax(axis=1) == trials.y[test]).mean() > 0.85
    assert found[1.0] < found[0.0] - 0.05


def test_an_unknown_subject_is_sampled_and_adds_no_loss():
    torch.manual_seed(0)
    logits = torch.tensor([0.7, 0.2, 0.1]).log().expand(4000, 3)
    target = torch.zeros(4000, 3)
    target[0, 2] = 1
    cold, warm = (truth_or_sample(logits, target, tau) for tau in (0.01, 5.0))
    assert torch.equal(cold[0], target[0])
    torch.testing.assert_close(cold.mean(dim=0), logits[0].exp(), atol=0.03, rtol=0)
    assert cold.max(dim=1).values.mean() > 0.98 > 0.6 > warm.max(dim=1).values.mean()
    assert cross_entropy(logits, target).item() == pytest.approx(-np.log(0.1))


@pytest.mark.parametrize("feed_truth", [True, False])
def test_later_blocks_see_the_true_subject_only_if_asked(feed_truth):
    network, x = untrained("Ds", feed_truth=feed_truth), torch.randn(4, 6)
    one, other = (
        training_pass(network, x, {"Y": torch.eye(4, 3), "S": s}, 1.0).logits["Y"]
        for s in (torch.eye(4), torch.eye(4).flip(0))
    )
    assert torch.equal(one, other) != feed_truth


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_trains_with_no_subject_labels_at_all(preset):
    trials = make_trials()
    trials = replace(trials, nuisances={"subject": np.full(len(trials), "")})
    fitted = train("Es-var", trials, preset=preset, epochs=15, width=32, learning_rate=0.02)
    posteriors = fitted.model.predict(trials)
    assert not posteriors.nuisances
    assert (posteriors.task.argmax(axis=1) == trials.y).mean() > 0.8


@torch.no_grad()
def test_marginal_is_the_sum_over_subjects():
    network, x = untrained("Ds"), torch.randn(5, 6)
    seen, (of_s, of_z, of_y) = network.trunk(x), network.plan.factors
    expected = 0
    for level, weight in enumerate(network.run_factor(of_s, seen, {}).softmax(1).T):
        given = {"S": torch.eye(4)[[level] * 5]}
        given["Z"] = network.run_factor(of_z, seen, given)
        expected += weight[:, None] * network.run_factor(of_y, seen, given).softmax(1)
    torch.testing.assert_close(network.marginal(x, 1), expected)


def test_marginal_prediction_samples_z_repeatably():
    trials = make_trials()
    plain, marginal = (train("Gz-var", trials, marginal_samples=n).model for n in (0, 8))
    task = marginal.predict(trials).task
    np.testing.assert_array_equal(task, marginal.predict(trials).task)
    np.testing.assert_allclose(task.sum(axis=1), 1, rtol=1e-5)
    assert not np.allclose(task, plain.predict(trials).task, atol=1e-3)


def test_the_rate_halves_on_a_plateau():
    curve, recipe = [], Recipe()
    for epoch, loss in enumerate([2, 1, 1, 1, 1, 1, 0.5, 1, 1], start=1):
        rate = learning_rate(curve, 0.5, recipe)
        curve.append({"epoch": epoch, "learning_rate": rate, "val_task_loss": loss})
    assert [row["learning_rate"] for row in curve] == [1e-3] * 5 + [5e-4] * 4
    assert stalled(curve, recipe) == 2


def test_early_stopping_goes_back_to_the_best_epoch():
    trials = make_trials()
    trials = replace(trials, y=np.random.default_rng(0).permutation(trials.y))
    fitted = train("A", trials, preset="paper", epochs=60, width=64, learning_rate=0.02, patience=4)
    losses = [row["val_task_loss"] for row in fitted.curve]
    assert len(losses) == np.argmin(losses) + 1 + 4
    rows = random_split(trials).validation
    right = fitted.model.predict(trials, rows).task[np.arange(len(rows)), trials.y[rows]]
    assert -np.log(right).mean() == pytest.approx(min(losses), rel=1e-4)


def test_adam_steps_like_torchs():
    torch.manual_seed(0)
    ours = torch.randn(4, 3, 2, 2, requires_grad=True)
    theirs = ours.detach().clone().requires_grad_()
    x = torch.randn(2, 3, 5, 5).contiguous(memory_format=torch.channels_last)
    adam, reference = (
        Optimizer([ours], "adam", 0.1),
        torch.optim.AdamW([theirs], lr=0.05, weight_decay=0.1),
    )
    for _ in range(5):
        adam.descend(functional.conv2d(x, ours).square().mean(), 0.05)
        reference.zero_grad()
        functional.conv2d(x, theirs).square().mean().backward()
        reference.step()
    torch.testing.assert_close(ours, theirs)


def test_the_seed_alone_decides_the_weights():
    trials = make_trials("signal")
    first, other, again = (
        train("Js-var", trials, seed).model.predict(trials) for seed in (1, 2, 1)
    )
    np.testing.assert_array_equal(first.task, again.task)
    assert not np.allclose(first.task, other.task)


def test_divergence_is_reported():
    assert train("B", make_trials(), preset="paper", learning_rate=1e30).failure.startswith(
        "diverged"
    )
