"""The hierarchical network as a classifier of trials, which reads each trial's subject."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from autobayes.config.base import Device
from autobayes.config.hbnn import HbnnRecipe, HbnnSettings
from autobayes.data.scaling import Scaler
from autobayes.data.trials import MISSING, Trials, encode, levels_of
from autobayes.features.vectors import feature_vectors, fit_scaler, scale_and_clip
from autobayes.learners.device import claim_device
from autobayes.learners.hbnn.network import sampled_logits
from autobayes.learners.hbnn.personalization import BALD_SAMPLES
from autobayes.learners.hbnn.posterior import Posterior
from autobayes.learners.hbnn.prediction import mixture
from autobayes.learners.hbnn.training import fit
from autobayes.seeds import derive_seed

_FEWEST_STEPS = 200


@dataclass(frozen=True)
class HierarchicalModel:
    """Each combination of a subject and further nuisances is a group, with weights of its own.

    ``owners`` gives each group's index in ``subjects``, or one past them for no subject. With
    several groups, the ``inference`` network tells them apart. Both networks hold NumPy arrays.
    """

    scaler: Scaler
    subjects: tuple[str, ...]
    owners: np.ndarray
    seed: int
    classifier: Posterior
    inference: Posterior | None = None

    @classmethod
    def fit(
        cls, trials: Trials, recipe: HbnnRecipe, seed: int, device: Device = "cpu"
    ) -> "HierarchicalModel":
        """Learn from all of ``trials``. Nothing is chosen, so none has to be held out."""
        features, subjects = feature_vectors(trials), levels_of(trials.subject)
        scaler = fit_scaler(features, np.arange(len(trials)))
        x, owners = scale_and_clip(features, scaler), encode(trials.subject, (*subjects, MISSING))
        others = (encode(values, levels_of(values)) for values in trials.nuisances.values())
        cells, groups = np.unique(np.c_[owners, *others], axis=0, return_inverse=True)

        def network(y: np.ndarray, n_classes: int, groups: np.ndarray) -> Posterior:
            steps = np.ceil(np.bincount(groups) / recipe.batch_size).sum()
            changes: dict[str, float] = {
                "epochs": max(recipe.epochs, math.ceil(_FEWEST_STEPS / steps))
            }
            if not groups.any():
                # With one group, nothing but the likelihood holds its scale down.
                changes["kl_weight"] = min(recipe.kl_weight, HbnnSettings().pooled_kl_weight)
            with claim_device(device, "table") as where:
                posterior, _ = fit(x, y, groups, n_classes, recipe.updated(changes), seed, where)
            return posterior.map(np.asarray)

        inference = network(groups, len(cells), 0 * groups) if groups.any() else None
        classifier = network(trials.y, len(trials.classes), groups)
        return cls(scaler, subjects, cells[:, 0], seed, classifier, inference)

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Use a known subject's weights, a new one's prior, or else the inferred group's."""
        x = scale_and_clip(feature_vectors(trials), self.scaler)
        allowed = encode(trials.subject, self.subjects)[:, None] == self.owners
        allowed[trials.subject == MISSING] = True
        membership = np.c_[allowed, ~allowed.any(axis=1)].astype(float)
        if self.inference and (unsure := allowed.sum(axis=1) > 1).any():
            inferred = self._predict(self.inference.map(torch.from_numpy), 0, x[unsure])
            membership[unsure, :-1] *= inferred + np.finfo(float).tiny
        classifier = self.classifier.map(torch.from_numpy)
        return mixture(
            lambda g, rows: self._predict(classifier, g, x[rows]), membership, classifier.sizes[-1]
        )

    def _predict(self, posterior: Posterior, g: int, x: np.ndarray) -> np.ndarray:
        """Draw the same whole networks each time, so that a trial's result depends on no other.

        They run in float64, since float32 products round differently by a row's place in a batch.
        The group after the last is a new person.
        """
        generator = torch.Generator().manual_seed(derive_seed(self.seed, "predict"))
        weights = posterior.weights_of([*posterior.groups, posterior.new_group()][g])
        drawn = sampled_logits(weights, torch.from_numpy(x).double(), BALD_SAMPLES, generator)
        return drawn.softmax(dim=-1).mean(dim=0).numpy()
