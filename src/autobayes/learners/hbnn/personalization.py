"""Learning a new group's weights W_{G+1} with all others fixed, and choosing what to label."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Literal

import numpy as np
import torch
from scipy.special import entr

from autobayes.config.hbnn import Adaptation
from autobayes.learners.hbnn.elbo import Batch, elbo_share
from autobayes.learners.hbnn.posterior import Group, Posterior
from autobayes.learners.hbnn.prediction import sample_probabilities
from autobayes.learners.optimizer import Optimizer
from autobayes.seeds import derive_seed

Strategy = Literal["random", "bald"]
BALD_SAMPLES = 30


def bald(probabilities: np.ndarray) -> np.ndarray:
    """Return the mutual information of label and weights, in nats (Houlsby et al., 2011).

    ``probabilities`` is (samples, trials, classes).
    """
    of_mean = entr(probabilities.mean(axis=0), dtype=float)
    return (of_mean - entr(probabilities, dtype=float).mean(axis=0)).sum(axis=1)


def personalize(
    posterior: Posterior,
    start: Group,
    x: np.ndarray,
    y: np.ndarray,
    adaptation: Adaptation,
    kl_weight: float,
    seed: int,
) -> Group:
    """Climb the new group's terms of the ELBO, from ``start``, which is left as it is."""
    group, generator = deepcopy(start), torch.Generator().manual_seed(seed)
    batch = Batch(torch.tensor(x).float(), torch.tensor(y), of_group=1, of_all=0)
    optimizer = Optimizer(group.tensors())
    for _ in range(adaptation.steps_per_round):
        share = elbo_share(posterior, group, batch, kl_weight, generator)
        optimizer.descend(-share, adaptation.adaptation_rate)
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
    group, n_picked = posterior.new_group(), 0
    order = np.random.default_rng(derive_seed(seed, "order")).permutation(len(x))
    for budget in budgets:
        while n_picked < min(budget, len(x)):
            if strategy == "bald":
                waiting, own_seed = order[n_picked:], derive_seed(seed, "rank", n_picked)
                drawn = sample_probabilities(posterior, group, x[waiting], own_seed, BALD_SAMPLES)
                order[n_picked:] = waiting[np.argsort(-bald(drawn), kind="stable")]
            n_picked = min(n_picked + adaptation.picks_per_round, budget, len(x))
            rows, own_seed = order[:n_picked], derive_seed(seed, "adapt", n_picked)
            group = personalize(posterior, group, x[rows], y[rows], adaptation, kl_weight, own_seed)
        yield order[:n_picked], group
