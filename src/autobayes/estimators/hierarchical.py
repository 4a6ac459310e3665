"""The hierarchical Bayesian neural network as a scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from autobayes.config.hbnn import HbnnRecipe, HbnnSettings
from autobayes.config.schema import Config
from autobayes.estimators.validation import GroupedClassifier
from autobayes.learners.hbnn.learner import HierarchicalModel
from autobayes.model.assembly import monitored
from autobayes.model.blend import Blend
from autobayes.model.ensemble import Ensemble

_DEFAULTS = HbnnSettings()


class HBNNClassifier(GroupedClassifier):
    """Gives each subject their own weights around shared ones.

    In ``predict``, a subject from ``fit`` gets their own weights, and a new one the prior around
    the shared weights. Where no subject is given, an inference network weights the known ones.

    Parameters
    ----------
    hidden : sequence of int
        Units per hidden layer. ``()`` gives hierarchical multinomial regression.
    epochs : int
        Passes over the trials. Small data gets more, to make at least 200 steps.
    learning_rate, kl_weight : float
        As under ``hbnn`` in the config.
    device : {"auto", "cpu", "cuda"}, default "auto"
        Where to train. Only "cuda" takes a GPU.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : ndarray
        The labels.
    groups_ : tuple of str
        The subjects that have weights of their own.
    model_ : Model
        The fitted model, which can be streamed and saved.

    References
    ----------
    Joshi, Ghosh, Betke, Sclaroff and Pfister (2017). Personalizing gesture recognition using
    hierarchical Bayesian neural networks. CVPR.

    Examples
    --------
    >>> features = np.log(X.std(axis=2))
    >>> network = HBNNClassifier(hidden=(), epochs=20, random_state=0).fit(features, y, subject)
    >>> bool(np.mean(network.predict(features, groups=subject) == y) > 0.8)
    True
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
        """Learn the shared weights, and each subject's. Trials with none form one more group.

        Parameters
        ----------
        X : array, mne.Epochs or DataFrame
            Of shape (trials, features) or (trials, channels, times).
        y : array of shape (trials,)
            The classes.
        groups : array of shape (trials,), optional
            Each trial's subject. None or NaN is an unknown one.
        nuisances : array of shape (trials, n), DataFrame or dict, optional
            Further ones, such as the session. Each of their combinations within a subject gets
            weights of its own, and the inference network weights those in ``predict``.

        Returns
        -------
        self

        Examples
        --------
        >>> network = HBNNClassifier(hidden=(), epochs=1).fit(X.std(axis=2), y, groups=subject)
        >>> len(network.groups_)
        9
        """
        trials, spec, seed = self._training_trials(X, y, groups, nuisances)
        keys = ("hidden", "epochs", "learning_rate", "kl_weight")
        recipe = HbnnRecipe.parse({key: getattr(self, key) for key in keys})
        device = Config.parse({"device": self.device}).device
        network = HierarchicalModel.fit(trials, recipe, seed, device)
        ensemble = Ensemble({"hbnn": network}, Blend({"hbnn": 1}, {"hbnn": 1}))
        self.model_ = replace(monitored(ensemble, trials, np.arange(len(trials))), spec=spec)
        self.groups_ = network.subjects
        return self
