import math

import numpy as np
import pytest
import torch
from torch.distributions import HalfNormal, LogNormal, Normal

from autobayes.learners.hbnn import elbo
from autobayes.learners.hbnn.moments import moments
from autobayes.learners.hbnn.network import local_logits, logits, sampled_logits
from autobayes.learners.hbnn.posterior import Gaussian, Group, Posterior, layer_lengths
from autobayes.learners.hbnn.training import epoch_batches

SIZES = (3, 4, 2)
DRAWS = 100_000


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def random_posterior(n_groups=3, sizes=SIZES, log_variance=-1.0):
    rng, n = seeded(), sum(layer_lengths(sizes))

    def gaussian(spread):
        noise = torch.randn(2, n, generator=rng)
        return Gaussian(spread * noise[0], log_variance + 0.3 * noise[1])

    scales = [Gaussian(torch.tensor(0.2 * g - 0.3), torch.tensor(-2.5)) for g in range(n_groups)]
    return Posterior(sizes, gaussian(1.0), tuple(Group(gaussian(0.5), s) for s in scales))


def normal(q, kind=Normal):
    return kind(q.mean.double(), (q.log_variance.double() / 2).exp())


def draw(q, seed):
    return q.mean + q.stddev * torch.randn(DRAWS, *q.mean.shape, generator=seeded(seed))


def group_kl(posterior, group):
    shared_variance = posterior.shared.log_variance.exp().sum()
    return elbo.group_kl(moments(group.offset), group.log_scale, shared_variance)


def assert_matches(closed_form, draws):
    error = draws.std().item() / math.sqrt(len(draws))
    assert error < 0.01 * abs(closed_form.item())
    assert closed_form.item() == pytest.approx(draws.mean().item(), abs=4 * error)


@pytest.mark.parametrize("used", [(0, 1, 2, 3, 4), (0, 2, 3, 4), (2, 3, 4), (1,)])
def test_the_fused_gradient_matches_finite_differences_whichever_moments_are_read(used):
    def read(mean, log_variance):
        found = moments(Gaussian(mean, log_variance))
        return sum(found[index].sin().sum() for index in used)

    tensors = [tensor.double().requires_grad_() for tensor in random_posterior().shared.tensors()]
    assert torch.autograd.gradcheck(read, tensors)


def test_shared_kl_matches_monte_carlo():
    shared = random_posterior().shared
    q, prior = normal(shared), Normal(0.0, math.sqrt(1000))
    w = draw(q, 1)
    assert_matches(elbo.shared_kl(moments(shared)), (q.log_prob(w) - prior.log_prob(w)).sum(1))


def test_group_kl_matches_monte_carlo():
    posterior = random_posterior()
    group = posterior.groups[0]
    q = normal(Gaussian(posterior.weights_of(group).mean, group.offset.log_variance))
    w, w0 = draw(q, 1), draw(normal(posterior.shared), 2)
    scale = draw(normal(group.log_scale), 3).exp()[:, None]
    closed_form = group_kl(posterior, group)
    assert_matches(closed_form, (q.log_prob(w) - Normal(w0, scale).log_prob(w)).sum(1))


@pytest.mark.parametrize("mean", [-0.5, 3.0])
def test_scale_kl_matches_monte_carlo(mean):
    log_scale = Gaussian(torch.tensor(mean), torch.tensor(-2.0))
    scale = draw(normal(log_scale), 1).exp()
    ratio = normal(log_scale, LogNormal).log_prob(scale) - HalfNormal(10.0).log_prob(scale)
    assert_matches(elbo.scale_kl(log_scale), ratio)


@pytest.mark.parametrize("kl_weight", [1.0, 0.01])
def test_the_steps_of_an_epoch_add_up_to_the_full_elbo_and_its_gradient(kl_weight):
    # With next to no weight noise, the likelihood is that of the means and needs no samples.
    posterior = random_posterior(log_variance=-30.0)
    tensors = posterior.shared.tensors() + [t for g in posterior.groups for t in g.tensors()]
    for tensor in tensors:
        tensor.requires_grad_()
    groups = np.repeat([0, 1, 2], [23, 9, 2])
    x, y = torch.randn(34, 3, generator=seeded()), torch.arange(34) % 2

    full = -kl_weight * elbo.shared_kl(moments(posterior.shared))
    for index, group in enumerate(posterior.groups):
        rows = torch.from_numpy(groups == index)
        outputs = logits(posterior.weights_of(group).mean, SIZES, x[rows])
        kl = group_kl(posterior, group)
        kl = kl + elbo.scale_kl(group.log_scale)
        full = full - torch.nn.functional.cross_entropy(outputs, y[rows], reduction="sum")
        full = full - kl_weight * kl

    batches = epoch_batches(x, y, groups, 8, seeded())
    assert len(batches) == 3 + 2 + 1
    summed = sum(
        elbo.elbo_share(posterior, posterior.groups[g], batch, kl_weight, seeded())
        for g, batch in batches
    )
    assert summed.item() == pytest.approx(full.item(), rel=1e-5)
    gradients = (torch.autograd.grad(bound, tensors) for bound in (summed, full))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)


def test_a_step_touches_no_other_group():
    posterior = random_posterior()
    for group in posterior.groups:
        group.offset.mean.requires_grad_()
    batch = elbo.Batch(torch.ones(2, 3), torch.arange(2), 1.0, 0.5)
    elbo.elbo_share(posterior, posterior.groups[1], batch, 1.0, seeded()).backward()
    assert [g.offset.mean.grad is not None for g in posterior.groups] == [False, True, False]


def test_both_samplers_give_a_trial_the_same_distribution_of_logits():
    posterior = random_posterior()
    weights, x = posterior.weights_of(posterior.groups[0]), torch.randn(3, 3, generator=seeded())
    local = local_logits(weights, x, 3000, seeded(1))
    whole = sampled_logits(weights, x, 3000, seeded(2))
    assert ((local.mean(0) - whole.mean(0)).abs() < 0.1 * whole.std(0)).all()
    torch.testing.assert_close(local.std(0), whole.std(0), rtol=0.08, atol=0)


def test_local_reparameterization_has_the_same_mean_and_a_lower_gradient_variance():
    posterior, repeats = random_posterior(1), 400
    group = posterior.groups[0]
    tensors = [tensor.requires_grad_() for tensor in group.offset.tensors()]
    x = torch.randn(64, 3, generator=seeded())
    y, rng = (x[:, 0] > 0).long(), seeded(1)

    def estimate(weight_samples):
        value = elbo.elbo_share(posterior, group, elbo.Batch(x, y, 1, 1), 0, rng, weight_samples)
        return torch.cat([value.detach()[None], *torch.autograd.grad(value, tensors)])

    local, whole = (torch.stack([estimate(n) for _ in range(repeats)]) for n in (None, 1))
    error = ((local.var(0) + whole.var(0)) / repeats).sqrt()
    assert ((local.mean(0) - whole.mean(0)).abs() < 4 * error).all()
    assert local[:, 1:].var(0).sum() < whole[:, 1:].var(0).sum() / 5


def test_a_batch_large_enough_for_bfloat16_gives_the_logits_of_single_trials():
    sizes = (200, 200, 3)
    weights, x = random_posterior(1, sizes).shared.mean, torch.randn(64, 200, generator=seeded())
    singly = torch.cat([logits(weights, sizes, row[None]) for row in x])
    torch.testing.assert_close(logits(weights, sizes, x), singly, rtol=0, atol=0.02)
