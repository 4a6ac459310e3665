"""The hierarchical Bayesian neural network as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch

from autobayes.config.hbnn import HbnnSettings, Recipe
from autobayes.data.trials import MISSING, Trials, encode, levels_of
from autobayes.features.vectors import feature_vectors, fit_scaler, scale_and_clip
from autobayes.learners.hbnn.network import logits
from autobayes.learners.hbnn.posterior import Group, Posterior
from autobayes.learners.hbnn.training import fit
from autobayes.model.estimators.validation import GroupedClassifier
from autobayes.seeds import derive_seed

_DEFAULTS = HbnnSettings()
_SAMPLES = 30
_FEWEST_STEPS = 200


class HBNNClassifier(GroupedClassifier):
    """Gives each subject their own weights around shared ones.

    In ``predict``, a subject from ``fit`` gets their own weights, and a new one the prior around
    the shared weights. Where no subject is given, an inference network weights the known ones.

    Parameters
    ----------
    hidden : units per hidden layer. () gives hierarchical multinomial regression
    epochs : passes over the trials. Small data gets more, to make at least 200 steps
    learning_rate, kl_weight : as under ``hbnn`` in the config
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : the labels
    groups_ : the subjects that have weights of their own, as text
    """

    def __init__(
        self,
        hidden: Sequence[int] = _DEFAULTS.hidden,
        *,
        epochs: int = _DEFAULTS.epochs,
        learning_rate: float = _DEFAULTS.learning_rate,
        kl_weight: float = _DEFAULTS.kl_weight,
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.kl_weight = kl_weight
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, nuisances: Any = None) -> Self:
        """Learn from trials whose subjects are ``groups``. Those with none form one more group.

        With ``nuisances``, such as the session, each of their combinations within a subject gets
        weights of its own, and the inference network weights those in ``predict``.
        """
        trials, self._seed = self._training_trials(X, y, groups, nuisances)
        features = feature_vectors(trials)
        self._scaler = fit_scaler(features, np.arange(len(features)))
        x = scale_and_clip(features, self._scaler)
        self.groups_ = levels_of(trials.subject)
        owners = encode(trials.subject, (*self.groups_, MISSING))
        others = (encode(values, levels_of(values)) for values in trials.nuisances.values())
        cells, codes = np.unique(np.c_[owners, *others], axis=0, return_inverse=True)
        self._owners = cells[:, 0]
        keys = ("hidden", "epochs", "learning_rate", "kl_weight")
        recipe = Recipe.parse({key: getattr(self, key) for key in keys})
        self._posterior = self._fit(x, trials.y, codes, recipe)
        self._inference = self._fit(x, codes, 0 * codes, recipe) if codes.any() else None
        return self

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, recipe: Recipe) -> Posterior:
        steps = int(np.ceil(np.bincount(groups) / recipe.batch_size).sum())
        changes: dict[str, Any] = {"epochs": max(recipe.epochs, -(-_FEWEST_STEPS // steps))}
        if not groups.any():
            # With one group, nothing but the likelihood holds its scale down.
            changes["kl_weight"] = min(recipe.kl_weight, _DEFAULTS.pooled_kl_weight)
        return fit(x, y, groups, int(y.max()) + 1, recipe.updated(changes), self._seed)

    def _probabilities(self, trials: Trials) -> np.ndarray:
        x = scale_and_clip(feature_vectors(trials), self._scaler)
        groups = (*self._posterior.groups, self._posterior.new_group())
        allowed = encode(trials.subject, self.groups_)[:, None] == self._owners
        allowed[trials.subject == MISSING] = True
        membership = np.c_[allowed, ~allowed.any(axis=1)].astype(np.float64)
        if self._inference is not None and (unsure := allowed.sum(axis=1) > 1).any():
            found = self._predict(self._inference, self._inference.groups[0], x[unsure])
            membership[unsure, :-1] *= found.clip(min=1e-300)
        membership /= membership.sum(axis=1, keepdims=True)
        mixture = np.zeros((len(x), len(self.classes_)))
        for weight, group in zip(membership.T, groups, strict=True):
            if (rows := weight > 0).any():
                mixture[rows] += weight[rows, None] * self._predict(self._posterior, group, x[rows])
        return mixture

    @torch.no_grad()
    def _predict(self, posterior: Posterior, group: Group, x: np.ndarray) -> np.ndarray:
        """Draw the same whole networks each time, so that a trial's result depends on no other.

        They run in float64, since float32 products round differently by a row's place in a batch.
        """
        generator = torch.Generator().manual_seed(derive_seed(self._seed, "predict"))
        weights, inputs = posterior.weights_of(group), torch.from_numpy(x).double()
        networks = (network.double() for network in weights.samples(_SAMPLES, generator))
        drawn = torch.stack([logits(network, posterior.sizes, inputs) for network in networks])
        return drawn.softmax(dim=-1).mean(dim=0).numpy()
