"""Time an HBNN epoch with one group a step beside one whose every step touches all groups.

    python benchmarks/hbnn_epoch.py [results/msrc12/trials] [--epochs N]

Both use the same model, objective, fused gradient, optimiser, schedule and number of steps, on the
first split. They take an epoch each in turn.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from harness.data import describe, load
from harness.tables import against, report

from autobayes.config.hbnn import HbnnRecipe
from autobayes.data.trials import Trials
from autobayes.evaluation.hbnn.scoring import macro_f1, training_groups
from autobayes.evaluation.hbnn.splits import random_split
from autobayes.features.vectors import feature_vectors, standardise
from autobayes.learners.hbnn.elbo import group_kl, scale_kl, shared_kl
from autobayes.learners.hbnn.moments import moments
from autobayes.learners.hbnn.network import local_logits
from autobayes.learners.hbnn.posterior import Posterior, Weights, initial_posterior
from autobayes.learners.hbnn.prediction import predict_mixture
from autobayes.learners.hbnn.training import fit, scheduled_rate
from autobayes.learners.optimizer import Optimizer
from autobayes.seeds import derive_seed


def all_groups_epochs(
    x: np.ndarray, y: np.ndarray, groups: np.ndarray, n_classes: int, recipe: HbnnRecipe, seed: int
) -> Iterator[Posterior]:
    """Yield after each epoch. A step has trials of any group, and every group's KL terms."""
    generator = torch.Generator().manual_seed(seed)
    sizes = (x.shape[1], *recipe.hidden, n_classes)
    posterior = initial_posterior(sizes, groups.max() + 1, recipe.initial_scale, generator)
    tensors = posterior.shared.tensors() + [t for g in posterior.groups for t in g.tensors()]
    optimizer = Optimizer(tensors, recipe.optimizer)
    inputs, labels, owners = map(torch.tensor, (x, y, groups))
    per_epoch = int(np.ceil(np.bincount(groups) / recipe.batch_size).sum())

    def negative_elbo(rows: torch.Tensor) -> torch.Tensor:
        shared = moments(posterior.shared)
        kl, fit = shared_kl(shared), torch.tensor(0.0)
        for index, group in enumerate(posterior.groups):
            offset = moments(group.offset)
            kl += group_kl(offset, group.log_scale, shared.variance_sum) + scale_kl(group.log_scale)
            if len(own := rows[owners[rows] == index]):
                weights = Weights(sizes, shared.mean + offset.mean, offset.variance)
                (logits,) = local_logits(weights, inputs[own], 1, generator)
                fit -= torch.nn.functional.cross_entropy(logits, labels[own], reduction="sum")
        return recipe.kl_weight * len(rows) / len(y) * kl - fit

    for epoch in range(recipe.epochs):
        batches = torch.randperm(len(y), generator=generator).tensor_split(per_epoch)
        for step, rows in enumerate(batches, start=epoch * per_epoch + 1):
            rate = scheduled_rate(recipe, step / (recipe.epochs * per_epoch + 1))
            optimizer.descend(negative_elbo(rows), rate)
        yield posterior


def train_in_turn(
    x: np.ndarray, y: np.ndarray, groups: np.ndarray, recipe: HbnnRecipe
) -> tuple[dict[str, Posterior], dict[str, list[float]]]:
    """Return each side's posterior, and the CPU seconds of its epochs but the first."""
    problem = (x, y, groups, y.max() + 1, recipe, 0)
    peer, posteriors, clock = all_groups_epochs(*problem), {}, [time.process_time()]

    def take_turn(_: Posterior) -> dict:
        clock.append(time.process_time())
        posteriors["all_groups"] = next(peer)
        clock.append(time.process_time())
        return {}

    posteriors["one_group"], _ = fit(*problem, measure=take_turn)
    spans = np.diff(clock).tolist()
    return posteriors, {"one_group": spans[2::2], "all_groups": spans[3::2]}


def main() -> None:
    """Report the CPU time of an epoch and the macro F1, for both ways."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="?", type=Path, help="a folder of stored trials")
    parser.add_argument("--epochs", type=int, default=10, help="the first is not timed")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    if arguments.trials:
        trials = Trials.load(arguments.trials)
        data = describe(arguments.trials.resolve().parent.name, trials)
    else:
        trials, data = load("msrc12")
    rows = random_split(len(trials), derive_seed(0, "hbnn", "split", 0))
    x, y = standardise(feature_vectors(trials), rows.train), trials.y
    groups = training_groups(trials.subject, rows.train)
    recipe = HbnnRecipe(epochs=max(2, arguments.epochs))
    posteriors, seconds = train_in_turn(x[rows.train], y[rows.train], groups[rows.train], recipe)

    def f1(side: str, chosen: np.ndarray) -> float:
        known = np.eye(groups.max() + 1)[groups[chosen]]
        return macro_f1(y[chosen], predict_mixture(posteriors[side], x[chosen], known, 0).argmax(1))

    figures = [
        against(seconds, side, "one_group") | {"epochs": recipe.epochs, "f1": f1(side, rows.test)}
        for side in seconds
    ]
    report("hbnn_epoch", figures, data)


if __name__ == "__main__":
    main()
