"""The hierarchical network as a learner, whose predictor reads each trial's subject."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch

from autobayes.config.base import Device
from autobayes.config.hbnn import HbnnRecipe, HbnnSettings
from autobayes.data.posteriors import Posteriors
from autobayes.data.scaling import Scaler
from autobayes.data.splits import Split
from autobayes.data.trials import MISSING, Trials, encode, levels_of
from autobayes.features.vectors import feature_vectors, fit_scaler, scale_and_clip
from autobayes.files import readable, with_prefix
from autobayes.learners.device import claim_device
from autobayes.learners.hbnn.network import logits
from autobayes.learners.hbnn.posterior import Group, Posterior
from autobayes.learners.hbnn.training import fit
from autobayes.learners.protocol import Fit, with_refits
from autobayes.learners.tensors import read_tensors, write_tensors
from autobayes.seeds import derive_seed

FORMAT_VERSION = 1
_SAMPLES = 30
_FEWEST_STEPS = 200


@dataclass(frozen=True)
class HierarchicalModel:
    """``owners`` gives each group's index in ``subjects``, or one past them for no subject.

    ``networks`` holds the ``classifier`` and, with several groups, the ``inference`` network.
    """

    suffix: ClassVar[str] = ".hbnn"

    scaler: Scaler
    subjects: tuple[str, ...]
    owners: tuple[int, ...]
    networks: dict[str, Posterior]
    seed: int

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Use a known subject's weights, a new one's prior, or else the inferred group's."""
        x = scale_and_clip(feature_vectors(trials), self.scaler)
        posterior = self.networks["classifier"]
        allowed = encode(trials.subject, self.subjects)[:, None] == np.array(self.owners)
        allowed[trials.subject == MISSING] = True
        membership = np.c_[allowed, ~allowed.any(axis=1)].astype(np.float64)
        if (unsure := allowed.sum(axis=1) > 1).any():
            inference = self.networks["inference"]
            inferred = self._predict(inference, inference.groups[0], x[unsure])
            membership[unsure, :-1] *= inferred.clip(min=1e-300)
        membership /= membership.sum(axis=1, keepdims=True)
        mixture = np.zeros((len(x), posterior.sizes[-1]))
        groups = (*posterior.groups, posterior.new_group())
        for weight, group in zip(membership.T, groups, strict=True):
            if (rows := weight > 0).any():
                mixture[rows] += weight[rows, None] * self._predict(posterior, group, x[rows])
        return mixture

    def save(self, path: Path) -> None:
        """Write one safetensors file."""
        tensors = {f"scaler.{key}": torch.from_numpy(v) for key, v in vars(self.scaler).items()}
        networks = {}
        for name, posterior in self.networks.items():
            weights, networks[name] = posterior.state()
            tensors |= {f"{name}.{key}": value for key, value in weights.items()}
        about = {"subjects": self.subjects, "owners": self.owners, "seed": self.seed}
        write_tensors(path, (tensors, about | {"networks": networks}), FORMAT_VERSION)

    @classmethod
    def load(cls, path: Path) -> "HierarchicalModel":
        """Open what ``save`` wrote."""
        tensors, about = read_tensors(path, FORMAT_VERSION)
        with readable(path):
            networks = {
                name: Posterior.from_state((with_prefix(tensors, f"{name}."), sizes))
                for name, sizes in about["networks"].items()
            }
            scaler = Scaler(**{k: v.numpy() for k, v in with_prefix(tensors, "scaler.").items()})
            subjects, owners = tuple(about["subjects"]), tuple(about["owners"])
            return cls(scaler, subjects, owners, networks, about["seed"])

    @torch.no_grad()
    def _predict(self, posterior: Posterior, group: Group, x: np.ndarray) -> np.ndarray:
        """Draw the same whole networks each time, so that a trial's result depends on no other.

        They run in float64, since float32 products round differently by a row's place in a batch.
        """
        generator = torch.Generator().manual_seed(derive_seed(self.seed, "predict"))
        weights, inputs = posterior.weights_of(group), torch.from_numpy(x).double()
        networks = (network.double() for network in weights.samples(_SAMPLES, generator))
        drawn = torch.stack([logits(network, posterior.sizes, inputs) for network in networks])
        return drawn.softmax(dim=-1).mean(dim=0).numpy()


@dataclass(frozen=True)
class HierarchicalLearner:
    """Each combination of a subject and further nuisances is a group, with weights of its own."""

    recipe: HbnnRecipe
    refit: bool = False
    device: Device = "cpu"

    def fit(self, trials: Trials, split: Split, seed: int) -> Fit:
        """Train, and predict every trial."""
        model = self.train(trials.take(split.train), seed)
        first = Fit(model, Posteriors(model.predict_proba(trials)))
        refits = split.refits(trials) if self.refit else []
        return with_refits(
            first, lambda rows: self.train(trials.take(rows), seed), refits, trials, split
        )

    def train(self, trials: Trials, seed: int) -> HierarchicalModel:
        """Learn from all of ``trials``. Nothing is chosen, so none has to be held out."""
        features = feature_vectors(trials)
        scaler = fit_scaler(features, np.arange(len(features)))
        x, subjects = scale_and_clip(features, scaler), levels_of(trials.subject)
        owners = encode(trials.subject, (*subjects, MISSING))
        others = (encode(values, levels_of(values)) for values in trials.nuisances.values())
        cells, groups = np.unique(np.c_[owners, *others], axis=0, return_inverse=True)
        networks = {"classifier": self._network(x, trials.y, len(trials.classes), groups, seed)}
        if groups.any():
            networks["inference"] = self._network(x, groups, len(cells), 0 * groups, seed)
        return HierarchicalModel(scaler, subjects, tuple(cells[:, 0].tolist()), networks, seed)

    def _network(
        self, x: np.ndarray, y: np.ndarray, n_classes: int, groups: np.ndarray, seed: int
    ) -> Posterior:
        steps = int(np.ceil(np.bincount(groups) / self.recipe.batch_size).sum())
        changes: dict[str, Any] = {"epochs": max(self.recipe.epochs, -(-_FEWEST_STEPS // steps))}
        if not groups.any():
            # With one group, nothing but the likelihood holds its scale down.
            changes["kl_weight"] = min(self.recipe.kl_weight, HbnnSettings().pooled_kl_weight)
        with claim_device(self.device, "table") as device:
            return fit(x, y, groups, n_classes, self.recipe.updated(changes), seed, device=device)
