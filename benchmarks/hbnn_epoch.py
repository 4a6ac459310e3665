"""Time an HBNN epoch with one group a step against one whose every step touches all groups.

    python benchmarks/hbnn_epoch.py [results/msrc12/trials] [--epochs N]

Both use the same model, objective, optimiser, schedule and number of steps, on the first split and
one thread. With no folder it runs on random data of MSRC-12's size, where F1 says little.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from autobayes.config.hbnn import Recipe
from autobayes.data.trials import Trials
from autobayes.hbnn.elbo import group_kl, log_likelihood, scale_kl, shared_kl
from autobayes.hbnn.features import feature_vectors, standardise
from autobayes.hbnn.optimizer import Optimizer
from autobayes.hbnn.posterior import Posterior, initial_posterior
from autobayes.hbnn.prediction import predict_mixture
from autobayes.hbnn.scoring import macro_f1, training_groups
from autobayes.hbnn.splits import random_split
from autobayes.hbnn.training import fit, learning, scheduled_rate
from autobayes.seeds import derive_seed


def fit_all_groups(
    x: np.ndarray, y: np.ndarray, groups: np.ndarray, n_classes: int, recipe: Recipe, seed: int
) -> Posterior:
    """Fit as one plainly would: each step has trials of any group, and every group's KL term."""
    generator = torch.Generator().manual_seed(seed)
    sizes = (x.shape[1], *recipe.hidden, n_classes)
    posterior = initial_posterior(sizes, groups.max() + 1, recipe.initial_scale, generator)
    tensors = posterior.shared.tensors() + [t for g in posterior.groups for t in g.tensors()]
    optimizer = Optimizer(tensors, recipe.optimizer)
    inputs, labels, owners = map(torch.tensor, (x, y, groups))
    per_epoch = int(np.ceil(np.bincount(groups) / recipe.batch_size).sum())
    batches = [
        rows
        for _ in range(recipe.epochs)
        for rows in torch.randperm(len(y), generator=generator).tensor_split(per_epoch)
    ]
    with learning(tensors):
        for step, rows in enumerate(batches, start=1):
            kl_weight = recipe.kl_weight * len(rows) / len(y)
            shared_variance = posterior.shared.log_variance.exp().sum()
            loss = kl_weight * shared_kl(posterior.shared)
            for index, group in enumerate(posterior.groups):
                loss += kl_weight * (group_kl(group, shared_variance) + scale_kl(group.log_scale))
                if len(own := rows[owners[rows] == index]):
                    loss -= log_likelihood(posterior, group, inputs[own], labels[own], generator)
            loss.backward()
            optimizer.step(scheduled_rate(recipe, step / (len(batches) + 1)))
    return posterior


def load(folder: Path | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return features, classes and groups."""
    if folder:
        trials = Trials.load(folder)
        return feature_vectors(trials), trials.y, training_groups(trials.subject)[0]
    rng = np.random.default_rng(0)
    y, groups = rng.integers(12, size=6230), rng.integers(30, size=6230)
    x = 0.2 * rng.normal(size=(12, 600))[y] + rng.normal(size=(6230, 600))
    return x.astype(np.float32), y, groups


def main() -> None:
    """Print the CPU time of an epoch and the test F1, for both ways."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trials", nargs="?", type=Path, help="a folder of stored trials")
    parser.add_argument("--epochs", type=int, help="default: the recipe's, or 3 on random data")
    arguments = parser.parse_args()
    recipe = Recipe(epochs=arguments.epochs or (Recipe().epochs if arguments.trials else 3))
    torch.set_num_threads(1)
    x, y, groups = load(arguments.trials)
    rows = random_split(len(y), derive_seed(0, "hbnn", "split", 0))
    x = standardise(x, rows.train)
    known = np.eye(groups.max() + 1)[groups[rows.test]]
    seconds = []
    print(f"{arguments.trials or 'Random data'}, {recipe.epochs} epochs")
    for name, method in (("one group a step", fit), ("all groups a step", fit_all_groups)):
        start = time.process_time()
        posterior = method(x[rows.train], y[rows.train], groups[rows.train], y.max() + 1, recipe, 0)
        seconds.append((time.process_time() - start) / recipe.epochs)
        predicted = predict_mixture(posterior, x[rows.test], known, 0).argmax(axis=1)
        f1 = macro_f1(y[rows.test], predicted)
        print(f"{name:18} {seconds[-1]:6.2f} s an epoch, macro F1 {f1:.4f}", flush=True)
    print(f"{seconds[1] / seconds[0]:.1f} times faster")


if __name__ == "__main__":
    main()
