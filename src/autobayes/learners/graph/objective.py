"""The objective of equation 5.

A target is a (batch, levels) array of probabilities. A row of zeros is an unknown label: it adds
nothing to a loss, and a Gumbel-softmax sample stands in where its value is needed (appendix A.4).
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from autobayes.graphs.dag import Y, is_nuisance
from autobayes.learners.graph.network import GraphNetwork, Inference

Targets = Mapping[str, Tensor]
_RIDGE = 1e-3
# Keep quotients, and the gradients of square roots, finite.
_SMALL, _TINY = 1e-6, 1e-8


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """Return the mean loss over the trials whose label is known."""
    return -(target * logits.log_softmax(dim=1)).sum() / target.sum().clamp(min=_SMALL)


def truth_or_sample(logits: Tensor, target: Tensor, temperature: float) -> Tensor:
    """Return the label where it is known, and elsewhere a sample by equation 20."""
    unknown = 1 - target.sum(dim=1, keepdim=True)
    if not (unknown > _SMALL).any():
        return target
    return target + unknown * functional.gumbel_softmax(logits, tau=temperature)


def training_pass(
    network: GraphNetwork, x: Tensor, targets: Targets, temperature: float
) -> Inference:
    """Infer every node. Later blocks see true labels only if the recipe says so."""

    def feed_truth(node: str, logits: Tensor) -> Tensor:
        return truth_or_sample(logits, targets[node], temperature)

    x.requires_grad_(network.recipe.lambda_inputs > 0)
    return network.infer(x, feed_truth if network.recipe.feed_truth else None)


def adversary_loss(
    network: GraphNetwork, latents: Mapping[str, Tensor], targets: Targets
) -> Tensor:
    """Return L(ŝ', s), which the adversaries descend."""
    losses = [
        cross_entropy(network.adversaries[latent + nuisance](latents[latent]), targets[nuisance])
        for latent, nuisance in network.plan.censored
    ]
    return torch.stack(losses).sum()


def censoring_loss(
    network: GraphNetwork, latents: Mapping[str, Tensor], targets: Targets
) -> Tensor:
    """Return the adversaries' term in the loss of all other blocks.

    Equation 5 negates their loss. That also rewards making them confidently wrong, which keeps S in
    Z. The confusion loss (Tzeng et al. 2015) is least when they can only guess.
    """
    if network.recipe.censoring == "negated":
        return -adversary_loss(network, latents, targets)
    uniform = {node: torch.full_like(t, 1 / t.shape[1]) for node, t in targets.items()}
    return adversary_loss(network, latents, uniform)


def linear_leak(latent: Tensor, target: Tensor) -> Tensor:
    """Return the share of a nuisance's variance that the batch's best linear adversary explains.

    A trained adversary misses what an encoder moves into directions of small variance, where a
    fresh probe finds it. This one is solved exactly, and is blind to scale.
    """
    known = target.sum(dim=1, keepdim=True).round()
    z, s = (known * (v - (known * v).sum(0) / known.sum().clamp(min=1)) for v in (latent, target))
    scatter, cross = z.T @ z, z.T @ s
    ridge = (_RIDGE * scatter.diagonal().mean().detach() + _TINY) * torch.eye(len(scatter)).to(z)
    # Unlike `solve`, this lets a diverged latent through, so that the model is marked as failed.
    weights, _ = torch.linalg.solve_ex(scatter + ridge, cross)
    return (cross * weights).sum() / s.square().sum().clamp(min=_SMALL)


def input_sensitivity(inference: Inference, x: Tensor) -> Tensor:
    """Sum how strongly Y's logits depend on each feature or channel, and on each inferred subject.

    For a linear model this is the group lasso. It drops inputs that add little, such as a sensor
    that mostly records posture. One random projection per trial estimates the Jacobian's norms.
    """
    logits = inference.logits[Y]
    guesses = [v for node, v in inference.values.items() if is_nuisance(node) and v.requires_grad]
    projected = (logits * torch.randn_like(logits)).sum()
    gradients = torch.autograd.grad(projected, [x, *guesses], create_graph=True, allow_unused=True)
    squares = [
        gradient.square().reshape(*gradient.shape[:2], -1).sum(dim=2).mean(dim=0)
        for gradient in gradients
        if gradient is not None
    ]
    return (torch.cat(squares) + _TINY).sqrt().sum()


def main_loss(
    network: GraphNetwork,
    x: Tensor,
    inference: Inference,
    targets: Targets,
    class_weights: Tensor,
    temperature: float,
) -> tuple[Tensor, Tensor]:
    """Return the whole of equation 5, and its task term."""
    recipe = network.recipe
    task = cross_entropy(inference.logits[Y], targets[Y] * class_weights)
    loss = task
    decoder_values = dict(inference.values)
    for node, logits in inference.logits.items():
        if node != Y:
            loss = loss + recipe.lambda_s * cross_entropy(logits, targets[node])
        if node in network.plan.decoder_inputs and not recipe.feed_truth:
            decoder_values[node] = truth_or_sample(logits, targets[node], temperature)
    loss = loss + recipe.lambda_x * network.reconstruction_error(x.detach(), decoder_values).mean()
    if recipe.lambda_inputs:
        loss = loss + recipe.lambda_inputs * input_sensitivity(inference, x)
    for kl in inference.kl:
        loss = loss + recipe.lambda_z * kl.mean()
    if network.plan.censored:
        loss = loss + recipe.lambda_a * censoring_loss(network, inference.values, targets)
    for latent, nuisance in network.plan.censored if recipe.lambda_linear else ():
        leak = linear_leak(inference.values[latent], targets[nuisance])
        loss = loss + recipe.lambda_linear * leak
    return loss, task
