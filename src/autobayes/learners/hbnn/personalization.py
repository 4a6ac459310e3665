"""Learning a new group's weights W_{G+1} with all others fixed, and choosing what to label."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Literal

import numpy as np
import torch

from autobayes.config.hbnn import Adaptation
from autobayes.learners.hbnn.elbo import group_kl, log_likelihood, scale_kl
from autobayes.learners.hbnn.moments import moments
from autobayes.learners.hbnn.posterior import Group, Posterior, Weights
from autobayes.learners.hbnn.prediction import sample_probabilities
from autobayes.learners.hbnn.training import learning
from autobayes.learners.optimizer import Optimizer
from autobayes.seeds import derive_seed

Strategy = Literal["random", "bald"]
BALD_SAMPLES = 30


def bald(probabilities: np.ndarray) -> np.ndarray:
    """Return the mutual information of label and weights, in nats (Houlsby et al., 2011).

    ``probabilities`` is (samples, trials, classes).
    """
    return _entropy(probabilities.mean(axis=0)) - _entropy(probabilities).mean(axis=0)


def rank_by_bald(posterior: Posterior, group: Group, x: np.ndarray, seed: int) -> np.ndarray:
    """Order trials from the most to the least worth labelling."""
    information = bald(sample_probabilities(posterior, group, x, seed, BALD_SAMPLES))
    return np.argsort(-information, kind="stable")


def personalize(
    posterior: Posterior,
    start: Group,
    x: np.ndarray,
    y: np.ndarray,
    *,
    kl_weight: float,
    steps: int,
    rate: float,
    seed: int,
) -> Group:
    """Climb the new group's terms of the ELBO, from ``start``, which is left as it is."""
    group = deepcopy(start)
    generator = torch.Generator().manual_seed(seed)
    inputs, labels = torch.tensor(x, dtype=torch.float32), torch.tensor(y, dtype=torch.int64)
    shared_variance = moments(posterior.shared).variance_sum
    optimizer = Optimizer(group.tensors(), "adam")
    with learning(group.tensors()):
        for _ in range(steps):
            offset = moments(group.offset)
            kl = group_kl(offset, group.log_scale, shared_variance) + scale_kl(group.log_scale)
            weights = Weights(posterior.shared.mean + offset.mean, offset.variance)
            fit = log_likelihood(weights, posterior.sizes, inputs, labels, generator)
            (kl_weight * kl - fit).backward()
            optimizer.step(rate)
    return group


def label_in_rounds(
    posterior: Posterior,
    x: np.ndarray,
    y: np.ndarray,
    budgets: Sequence[int],
    strategy: Strategy,
    adaptation: Adaptation,
    kl_weight: float,
    seed: int,
) -> Iterator[tuple[np.ndarray, Group]]:
    """Pick from the pool ``x`` and adapt, in turn. Yield the picks and the group at each budget.

    ``budgets`` count labels, and rise. A trial's label is read only once it has been picked.
    """
    group = posterior.new_group()
    picked = np.empty(0, dtype=np.int64)
    waiting = np.random.default_rng(derive_seed(seed, "order")).permutation(len(x))
    for budget in budgets:
        while len(picked) < min(budget, len(x)):
            if strategy == "bald":
                ranking_seed = derive_seed(seed, "rank", len(picked))
                waiting = waiting[rank_by_bald(posterior, group, x[waiting], ranking_seed)]
            count = min(adaptation.picks_per_round, budget - len(picked))
            picked, waiting = np.append(picked, waiting[:count]), waiting[count:]
            group = personalize(
                posterior,
                group,
                x[picked],
                y[picked],
                kl_weight=kl_weight,
                steps=adaptation.steps_per_round,
                rate=adaptation.adaptation_rate,
                seed=derive_seed(seed, "adapt", len(picked)),
            )
        yield picked, group


def _entropy(probabilities: np.ndarray) -> np.ndarray:
    probabilities = probabilities.astype(np.float64)
    return -(probabilities * np.log(np.maximum(probabilities, 1e-300))).sum(axis=-1)
