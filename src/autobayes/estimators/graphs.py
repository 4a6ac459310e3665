"""AutoBayes as a scikit-learn classifier."""

import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Self

from autobayes.config.base import Protocol
from autobayes.config.schema import Config
from autobayes.config.split import SplitSettings
from autobayes.data.selection import selection_key
from autobayes.data.splits import Split, final_split
from autobayes.data.trials import Trials
from autobayes.errors import UserError, unknown
from autobayes.estimators.validation import GroupedClassifier
from autobayes.learners.catalogue import baselines_for
from autobayes.pipeline.final import final_model
from autobayes.pipeline.loop import fit_fold, one_thread
from autobayes.pipeline.member import Runtime
from autobayes.pipeline.study import study_in_memory
from autobayes.reporting.warnings import inner_warnings
from autobayes.seeds import derive_seed

_GAP_SHARES = (1, 0.5, 0.25, 0.125, 0)


class AutoBayesClassifier(GroupedClassifier):
    """Trains graph models, heads and baselines, and blends them: the workflow's row ``ensemble``.

    With three or more ``groups``, the blend is chosen on held-out subjects, and the recipe is that
    for new people. With fewer, it is chosen on each one's later trials, after a gap, so give the
    trials in time order. Every member is then refitted on all trials. Prediction sees X alone, so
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
    channels : the names of an array's channels or columns. ``mne.Epochs`` bring both of these
    device : "auto", "cpu" or "cuda", for training. The fitted model is on the CPU
    random_state : int, RandomState or None. An int is the ``seed`` of ``autobayes fit``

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
        channels: Sequence[str] | None = None,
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
        self.channels = channels
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, nuisances: Any = None) -> Self:
        """Learn from trials whose subjects are ``groups``. None or NaN is an unknown value.

        ``nuisances`` has a column for each further one, such as the session: S2, S3 and so on.
        """
        trials, spec, seed = self._training_trials(
            X, y, groups, nuisances, self.channels, self.sfreq
        )
        settings = {k: v for k, v in self.get_params().items() if k in Config.model_fields}
        config = Config.parse(settings | {"nuisances": list(trials.nuisances)})
        for name in config.baselines or ():
            if name not in (offered := baselines_for(trials.kind, True)):
                raise unknown("baseline", name, offered)
        protocol, split = _final_split(trials, config.split, derive_seed(seed, "split", 0))
        study = study_in_memory(config.model_copy(update={"protocols": (protocol,)}), trials.kind)
        with one_thread(), _denormals_restored():
            runtime = Runtime(config.device)
            fold = fit_fold(study, trials, split, protocol, runtime, seed, final=True).fold
            if study.models and not fold.weights().keys() & study.models:
                raise UserError("No graph model was trained. Name one, or lower `learning_rate`.")
            model = final_model(trials, fold, config.split.gap, derive_seed(seed, "final"))
        self.model_ = replace(model, spec=spec)
        for warning in inner_warnings(trials, split, fold.posteriors("ensemble")):
            warnings.warn(warning, UserWarning, stacklevel=2)
        self.weights_, rows = fold.weights(), split.validation
        self.validation_scores_ = {
            name: selection_key(trials.y[rows], fold.posteriors(name).task[rows])[0]
            for name in self.weights_
        }
        return self


def _final_split(trials: Trials, settings: SplitSettings, seed: int) -> tuple[Protocol, Split]:
    """Validate on new people where the trials allow it, and else on each one's later trials.

    The gap before those narrows only where a wider one would leave a class no training trial.
    """
    attempts: list[tuple[Protocol, dict[str, Any]]]
    attempts = [("cross_subject", {}), ("cross_subject", {"folds": "each"})]
    attempts += [("blocked", {"gap": settings.gap * share}) for share in _GAP_SHARES]
    for protocol, changes in attempts:
        with suppress(UserError):
            return protocol, final_split(trials, protocol, settings.updated(changes), seed)
    raise UserError(
        "There are too few samples of each class to validate on some that are no neighbours of "
        "the training samples. Give more."
    )


@contextmanager
def _denormals_restored() -> Iterator[None]:
    """Training makes the processor round tiny numbers to zero, in the caller's NumPy too."""
    flushing = sys.float_info.min / 2 == 0
    try:
        yield
    finally:
        if torch := sys.modules.get("torch"):
            torch.set_flush_denormal(flushing)
