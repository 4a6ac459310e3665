"""AutoBayes as a scikit-learn classifier."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch

from autobayes.config.presets import default_recipe
from autobayes.config.schema import Config
from autobayes.config.stacking import StackingSettings
from autobayes.data.selection import merit, validation_units
from autobayes.data.splits import Split, validation_split
from autobayes.data.trials import Trials
from autobayes.errors import UserError, unknown
from autobayes.learners.baselines.tuning import load_baseline, tune
from autobayes.learners.catalogue import BASELINES, baselines_for
from autobayes.learners.device import claim_device
from autobayes.learners.graph import loop
from autobayes.learners.plans import chosen_plans, own_plans
from autobayes.model.blend import Evidence, choose_blend, number_families
from autobayes.model.ensemble import Ensemble, Member
from autobayes.model.estimators.validation import GroupedClassifier
from autobayes.seeds import derive_seed

# A member's name, its fit on every trial, and its earlier fit's posterior on the validation trials.
_Trained = tuple[str, Member, np.ndarray]


class AutoBayesClassifier(GroupedClassifier):
    """Trains graph models and baselines, and blends them: the workflow's row ``ensemble``.

    With three or more ``groups``, the blend is chosen on held-out subjects, and the recipe is that
    for new people. Every member is then refitted on all trials. Prediction sees X alone, so
    ``groups`` changes nothing there.

    Parameters
    ----------
    models : "core", "paper", "all", or names such as ["A", "Ez-var"]
    graphs : your own, as under ``graphs`` in the config. Name them in ``models``
    baselines : names such as ["logistic_regression"], or None for all that fit the data
    preset : "fast" or "paper"
    training : changes to the preset, as under ``training`` in the config
    sfreq : a signal's rate in Hz, which the baselines' filters use
    device : "auto", "cpu" or "cuda", for training. The fitted model is on the CPU
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : the labels
    weights_ : each member's weight in the blend, by name
    validation_scores_ : each member's balanced accuracy on the held-out trials, by name
    """

    def __init__(
        self,
        models: str | Sequence[str] = "core",
        *,
        graphs: Mapping[str, Any] | None = None,
        baselines: Sequence[str] | None = None,
        preset: str = "fast",
        training: Mapping[str, Any] | None = None,
        sfreq: float | None = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.models = models
        self.graphs = graphs
        self.baselines = baselines
        self.preset = preset
        self.training = training
        self.sfreq = sfreq
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, nuisances: Any = None) -> Self:
        """Learn from trials whose subjects are ``groups``. None or NaN is an unknown value.

        ``nuisances`` has a column for each further one, such as the session: S2, S3 and so on.
        """
        trials, seed = self._training_trials(X, y, groups, nuisances)
        trials = replace(trials, sfreq=self.sfreq)
        keys = ("models", "graphs", "baselines", "preset", "training", "device")
        config = Config.parse(
            {key: getattr(self, key) for key in keys} | {"nuisances": list(trials.nuisances)}
        )
        split = validation_split(trials, config.split, seed)
        if not len(split.validation):
            raise UserError("Every class has one sample, which leaves none to validate on.")
        baselines = _baseline_names(config.baselines, trials)
        with _denormals_restored():
            trained = list(_graph_models(config, trials, split, seed))
            if not trained:
                raise UserError("No graph model was trained. Name one, or lower `learning_rate`.")
            trained += [_baseline(name, config, trials, split, seed) for name in baselines]
        members = {name: member for name, member, _ in trained}
        held_out = {name: task for name, _, task in trained}
        truth, units = trials.y[split.validation], validation_units(trials, split)
        families = number_families(members, baselines)
        evidence = Evidence(np.stack(list(held_out.values())), families, truth, units)
        blend = choose_blend(evidence, StackingSettings().inner_folds, seed)
        self._ensemble = Ensemble(members, blend)
        self.weights_ = dict(zip(members, blend.weights.tolist(), strict=True))
        self.validation_scores_ = {name: merit(truth, task)[0] for name, task in held_out.items()}
        return self

    def _probabilities(self, trials: Trials) -> np.ndarray:
        return self._ensemble.probabilities(trials.x)


def _graph_models(config: Config, trials: Trials, split: Split, seed: int) -> Iterator[_Trained]:
    """Train each plan twice, and pass over one that diverges."""
    unseen = not np.isin(trials.subject[split.validation], trials.subject[split.train]).any()
    recipe = default_recipe(
        config.preset,
        trials.kind,
        "cross_subject" if unseen else "paper",
        n_nuisances=len(trials.nuisances),
    ).updated(config.training, "training")
    for name, plan in chosen_plans(config, own_plans(config.graphs), seed).items():
        how, everything = (recipe, derive_seed(seed, name)), np.arange(len(trials))
        with claim_device(config.device, trials.kind) as where:
            first = loop.fit(plan, trials, split.train, split.validation, *how, device=where)
            losses = first.validation_losses
            final = loop.refit(plan, trials, everything, losses, *how, device=where)
        final.model.network.cpu()
        if not first.failure and not final.failure:
            yield name, final.model, first.model.probabilities(trials.x[split.validation])


def _baseline(name: str, config: Config, trials: Trials, split: Split, seed: int) -> _Trained:
    baseline, seed = load_baseline(BASELINES[name][0], name, config.device), derive_seed(seed, name)
    tuned = tune(baseline, trials, split, False, seed)
    final = baseline(trials, np.arange(len(trials)), seed)[tuned.choice]()
    return name, final, tuned.task[split.validation]


@contextmanager
def _denormals_restored() -> Iterator[None]:
    """Training makes the processor round tiny numbers to zero, in the caller's NumPy too."""
    flushing = sys.float_info.min / 2 == 0
    try:
        yield
    finally:
        torch.set_flush_denormal(flushing)


def _baseline_names(names: Sequence[str] | None, trials: Trials) -> list[str]:
    offered = baselines_for(trials.kind)
    for name in names or ():
        if name not in offered:
            raise unknown("baseline", name, offered)
    return [name for name in offered if name != "majority" and (names is None or name in names)]
