"""The hierarchical Bayesian neural network as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from autobayes.config.hbnn import HbnnRecipe, HbnnSettings
from autobayes.config.schema import Config
from autobayes.estimators.validation import GroupedClassifier
from autobayes.learners.hbnn.learner import HierarchicalModel
from autobayes.model.blend import Blend
from autobayes.model.core import Model
from autobayes.model.ensemble import Ensemble
from autobayes.model.monitor.fitting import monitored

_DEFAULTS = HbnnSettings()


class HBNNClassifier(GroupedClassifier):
    """Gives each subject their own weights around shared ones.

    In ``predict``, a subject from ``fit`` gets their own weights, and a new one the prior around
    the shared weights. Where no subject is given, an inference network weights the known ones.

    Parameters
    ----------
    hidden : units per hidden layer. () gives hierarchical multinomial regression
    epochs : passes over the trials. Small data gets more, to make at least 200 steps
    learning_rate, kl_weight : as under ``hbnn`` in the config
    device : "auto", "cpu" or "cuda", for training. Only "cuda" takes a GPU
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : the labels
    groups_ : the subjects that have weights of their own, as text
    model_ : the fitted ``Model``
    """

    def __init__(
        self,
        hidden: Sequence[int] = _DEFAULTS.hidden,
        *,
        epochs: int = _DEFAULTS.epochs,
        learning_rate: float = _DEFAULTS.learning_rate,
        kl_weight: float = _DEFAULTS.kl_weight,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.kl_weight = kl_weight
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, nuisances: Any = None) -> Self:
        """Learn from trials whose subjects are ``groups``. Those with none form one more group.

        With ``nuisances``, such as the session, each of their combinations within a subject gets
        weights of its own, and the inference network weights those in ``predict``.
        """
        trials, spec, seed = self._training_trials(X, y, groups, nuisances)
        keys = ("hidden", "epochs", "learning_rate", "kl_weight")
        recipe = HbnnRecipe.parse({key: getattr(self, key) for key in keys})
        device = Config.parse({"device": self.device}).device
        network = HierarchicalModel.fit(trials, recipe, seed, device)
        ensemble = Ensemble({"hbnn": network}, Blend({"hbnn": 1}, {"hbnn": 1}))
        self.model_ = monitored(Model(spec, ensemble), trials, np.arange(len(trials)))
        self.groups_ = network.subjects
        return self
