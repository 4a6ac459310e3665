"""AutoBayes as a scikit-learn classifier."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

from autobayes.config.base import Protocol
from autobayes.config.presets import default_recipe
from autobayes.config.schema import Config
from autobayes.config.stacking import StackingSettings
from autobayes.data.selection import selection_key
from autobayes.data.splits import Split, validation_split
from autobayes.data.trials import Trials
from autobayes.errors import UserError, unknown
from autobayes.learners.baselines.tuning import BaselineLearner
from autobayes.learners.catalogue import baselines_for, chosen_baselines, views_for
from autobayes.learners.linear.heads import HeadLearner
from autobayes.learners.plans import chosen_plans, user_plans
from autobayes.learners.protocol import Fit, Learner
from autobayes.model.assembly import assemble
from autobayes.model.blend import fit_blend
from autobayes.model.ensemble import Ensemble
from autobayes.model.estimators.validation import GroupedClassifier
from autobayes.model.fold import Fold
from autobayes.seeds import derive_seed


class AutoBayesClassifier(GroupedClassifier):
    """Trains graph models, heads and baselines, and blends them: the workflow's row ``ensemble``.

    With three or more ``groups``, the blend is chosen on held-out subjects, and the recipe is that
    for new people. Every member is then refitted on all trials. Prediction sees X alone, so
    ``groups`` changes nothing there.

    Parameters
    ----------
    models : "core", "paper", "all", or names such as ["A", "Ez-var"]
    graphs : your own, as under ``graphs`` in the config. Name them in ``models``
    baselines : names such as ["logistic_regression"], or None for all that fit the data
    views : those that get a linear head, such as ["covariance"], or None for the preset's
    quick : train no graph model, and just the cheap baselines
    frequencies : those of an SSVEP's stimuli in Hz, for the baseline ``cca``
    preset : "fast" or "paper"
    training : changes to the preset, as under ``training`` in the config
    sfreq : a signal's rate in Hz, which the views and baselines use
    device : "auto", "cpu" or "cuda", for training. The fitted model is on the CPU
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : the labels
    weights_ : each member's weight in the blend, by name
    validation_scores_ : each member's balanced accuracy on the held-out trials, by name
    model_ : the fitted ``Model``
    """

    def __init__(
        self,
        models: str | Sequence[str] = "core",
        *,
        graphs: Mapping[str, Any] | None = None,
        baselines: Sequence[str] | None = None,
        views: Sequence[str] | None = None,
        quick: bool = False,
        frequencies: Sequence[float] = (),
        preset: str = "fast",
        training: Mapping[str, Any] | None = None,
        sfreq: float | None = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.models = models
        self.graphs = graphs
        self.baselines = baselines
        self.views = views
        self.quick = quick
        self.frequencies = frequencies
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
        settings = {k: v for k, v in self.get_params().items() if k in Config.model_fields}
        config = Config.parse(settings | {"nuisances": list(trials.nuisances)})
        split = validation_split(trials, config.split, seed)
        if not len(split.validation):
            raise UserError("Every class has one sample, which leaves none to validate on.")
        with _denormals_restored():
            fits = _fit_members(config, trials, split, seed)
        members = {name: fit.posteriors for name, fit in fits.items() if not fit.posteriors.failure}
        if not members or not (config.quick or any(each.inputs for each in members.values())):
            raise UserError("No graph model was trained. Name one, or lower `learning_rate`.")
        blend, posteriors = fit_blend(members, trials, split, StackingSettings().inner_folds, seed)
        ensemble = Ensemble({name: fits[name].predictor for name in members}, blend)
        with _denormals_restored():
            self.model_ = assemble(
                Fold.of(split, members | {"ensemble": posteriors}, ensemble), trials, seed
            )
        rows = split.validation
        self.weights_ = dict(zip(members, blend.weights.tolist(), strict=True))
        self.validation_scores_ = {
            name: selection_key(trials.y[rows], member.task[rows])[0]
            for name, member in members.items()
        }
        return self


def _fit_members(config: Config, trials: Trials, split: Split, seed: int) -> dict[str, Fit]:
    views = views_for(trials.kind, "fast" if config.quick else config.preset, config.views)
    # This computes the views, which the graph models then share.
    heads = HeadLearner(views, refit=True).fit_each(trials, split)
    learners = {} if config.quick else _graph_learners(config, trials, split, seed)
    for name in config.baselines or ():
        if name not in (offered := baselines_for(trials.kind, True)):
            raise unknown("baseline", name, offered)
    options = {"device": config.device, "frequencies": config.frequencies}
    for name in chosen_baselines(config, trials.kind, bool(config.frequencies)):
        if name != "majority":
            learners[name] = BaselineLearner.named(name, True, **options)
    return {
        n: each.fit(trials, split, derive_seed(seed, n)) for n, each in learners.items()
    } | heads


def _graph_learners(config: Config, trials: Trials, split: Split, seed: int) -> dict[str, Learner]:
    from autobayes.learners.graph.jobs import GraphLearner

    protocol: Protocol = "cross_subject" if split.is_unseen(trials, split.validation) else "paper"
    options: dict[str, Any] = {"n_nuisances": len(trials.nuisances), "overrides": config.training}
    learners: dict[str, Learner] = {}
    for name, plan in chosen_plans(config, user_plans(config.graphs), seed).items():
        recipe = default_recipe(config.preset, trials.kind, protocol, name, **options)
        recipe = recipe.updated(config.training, "training")
        learners[name] = GraphLearner(plan, recipe, True, config.device)
    return learners


@contextmanager
def _denormals_restored() -> Iterator[None]:
    """Training makes the processor round tiny numbers to zero, in the caller's NumPy too."""
    flushing = sys.float_info.min / 2 == 0
    try:
        yield
    finally:
        if torch := sys.modules.get("torch"):
            torch.set_flush_denormal(flushing)
