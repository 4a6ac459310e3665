"""The hierarchical Bayesian regression that adapts a fitted ensemble to one person. It needs torch.

It is the second paper's multinomial regression, on the blend's log probabilities and the main
directions of the person's features.

Training learns how far people's weights spread around the shared
ones. The shared mean is then set to pass the ensemble's prediction through, so that a person with
no labels gets just that, and labels move them away from it as far as people differ, or less.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from autobayes import store
from autobayes.config.hbnn import Adaptation, HbnnRecipe
from autobayes.files import read_arrays, readable, with_prefix, write_arrays
from autobayes.learners.hbnn.network import logits
from autobayes.learners.hbnn.personalization import bald, personalize
from autobayes.learners.hbnn.posterior import Gaussian, Group, Posterior
from autobayes.learners.hbnn.prediction import sample_probabilities
from autobayes.learners.hbnn.training import fit

FORMAT_VERSION = 2
# Tempered, as in the preset `fast` of the hierarchical networks.
_KL_WEIGHT = 0.3
_DIRECTIONS = 32
_TRAINING_STEPS = 1000
_EPOCHS = (30, 100)
_RECIPE = HbnnRecipe(hidden=(), learning_rate=0.2, kl_weight=_KL_WEIGHT)
# The share of the learned spread that a new person starts with, times √directions. With all of it,
# a few labels of noisy trials overrule the ensemble, and the more easily the more directions.
_TRUST = 2 / 3
_STEPS = 100
_PARTS = ("shared", "0.offset", "0.log_scale")
# As a share of the spread between people.
_RATE = 0.05


@dataclass(frozen=True)
class Regression:
    """``posterior`` has one group: a new person before any label, or the calibrated person.

    In format version 1 it ``reads_network``: the first graph model's representation. Every training
    person had trained that network, so it could not be rehearsed fairly.
    """

    mean: np.ndarray
    projection: np.ndarray
    posterior: Posterior
    reads_network: bool = False

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        logs: np.ndarray,
        y: np.ndarray,
        subject: np.ndarray,
        seed: int,
    ) -> "Regression":
        """Learn from some training people's trials, with the blend's out-of-fold ``logs``."""
        mean = features.mean(axis=0)
        _, spread, directions = np.linalg.svd(features - mean, full_matrices=False)
        kept = min(_DIRECTIONS, max(1, int((spread > 1e-4 * spread[0]).sum())))
        projection = directions[:kept].T * math.sqrt(len(y)) / spread[:kept].clip(min=1e-6)
        x = _inputs((features - mean) @ projection, logs)
        n_classes = logs.shape[1]
        names, groups = np.unique(subject, return_inverse=True)
        epochs = int(np.clip(_TRAINING_STEPS // len(names), *_EPOCHS))
        learned, _ = fit(x, y, groups, n_classes, _RECIPE.updated({"epochs": epochs}), seed)
        through = math.sqrt(x.shape[1] + 1) * torch.eye(x.shape[1] + 1, n_classes).flatten()
        shared = Gaussian(through, learned.shared.log_variance)
        prior = learned.new_group()
        narrowed = prior.log_scale.mean + math.log(_TRUST / math.sqrt(kept))
        person = replace(prior, log_scale=replace(prior.log_scale, mean=narrowed))
        # `new_group` sets the weights' variances to match the scale.
        person = Posterior(learned.sizes, shared, (person,)).new_group()
        return cls(mean, projection, Posterior(learned.sizes, shared, (person,)))

    def inputs(self, features: np.ndarray, logs: np.ndarray) -> np.ndarray:
        """Return what the regression reads: the blend's ``logs``, and the features' directions."""
        return _inputs((features - self.mean) @ self.projection, logs)

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        """Return (trials, classes) logits under the mean weights, so that nothing is drawn."""
        weights = self.posterior.weights_of(self.posterior.groups[0]).mean.detach()
        return logits(weights, self.posterior.sizes, torch.from_numpy(inputs)).numpy()

    def calibrated(self, inputs: np.ndarray, y: np.ndarray, seed: int) -> "Regression":
        """Learn one person's weights, with the others fixed. ``y`` is -1 where there is no label.

        Labels of some classes alone would teach it that the others never occur. So a class with
        none gets the unlabelled trial that the ensemble finds most like it.
        """
        y, n_classes = y.copy(), self.posterior.sizes[-1]
        for label in np.setdiff1d(np.arange(n_classes), y)[: (y < 0).sum()]:
            y[np.where(y < 0, inputs[:, label], -np.inf).argmax()] = label
        inputs, y = inputs[y >= 0], y[y >= 0]
        prior = self.posterior.new_group()
        rate = _RATE * float(prior.log_scale.mean.exp())
        steps = Adaptation(steps_per_round=_STEPS, adaptation_rate=rate)
        group = personalize(self.posterior, prior, inputs, y, steps, _KL_WEIGHT, seed)
        # The person's own scale must not replace the prior, which a later calibration starts from.
        group = replace(group, log_scale=prior.log_scale)
        return replace(self, posterior=replace(self.posterior, groups=(group,)))

    def suggest(self, inputs: np.ndarray, count: int, seed: int) -> np.ndarray:
        """Draw rows to label, each with a chance in proportion to its BALD (Kirsch et al. 2023).

        The very highest scores tend to be near copies of one odd trial.
        """
        samples = sample_probabilities(self.posterior, self.posterior.groups[0], inputs, seed, 50)
        noise = np.random.default_rng(seed).gumbel(size=len(inputs))
        return np.argsort(-np.log(bald(samples).clip(min=1e-9)) - noise)[:count]

    def save(self, folder: Path) -> None:
        """Write ``head.npz`` and ``head.safetensors``."""
        arrays = {"mean": self.mean, "projection": self.projection}
        arrays["reads_network"] = np.array(self.reads_network)
        write_arrays(folder / "head.npz", arrays, FORMAT_VERSION)
        store.save(self.posterior.map(lambda t: t.detach().numpy()), folder / "posterior.npz")

    @classmethod
    def load(cls, folder: Path) -> "Regression":
        """Open what ``save`` wrote."""
        arrays = read_arrays(folder / "head.npz", FORMAT_VERSION)
        if (folder / "posterior.npz").exists():
            posterior = store.load(folder / "posterior.npz").map(torch.from_numpy)
        else:
            from safetensors.torch import load_file

            old = load_file(folder / "head.safetensors")
            shared, *own = (Gaussian(**with_prefix(old, f"{part}.")) for part in _PARTS)
            width = arrays["projection"].shape[1] + 1
            n_classes = round((math.sqrt(width**2 + 4 * len(shared.mean)) - width) / 2)
            posterior = Posterior((width - 1 + n_classes, n_classes), shared, (Group(*own),))
        with readable(folder / "head.npz"):
            reads_network = bool(arrays.get("reads_network", True))
            return cls(arrays["mean"], arrays["projection"], posterior, reads_network)


def _inputs(directions: np.ndarray, logs: np.ndarray) -> np.ndarray:
    # At one length, an outlier can neither draw the picks nor swing the weights.
    length = np.sqrt(np.square(directions).mean(axis=1, keepdims=True) + 1e-6)
    return np.hstack([logs, directions / length], dtype=np.float32)
