"""AutoBayes as a scikit-learn classifier and regressor."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from autobayes.config.base import Protocol
from autobayes.config.schema import Config
from autobayes.data.protocols import make_splits
from autobayes.data.selection import selection_key
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.errors import UserError, unknown
from autobayes.estimators.validation import GroupedClassifier, GroupedEstimator
from autobayes.learners.catalogue import baselines_for
from autobayes.model.assembly import final_model
from autobayes.pipeline.loop import fit_fold, one_thread
from autobayes.pipeline.member import Runtime
from autobayes.pipeline.study import study_in_memory
from autobayes.reporting.warnings import inner_warnings
from autobayes.seeds import derive_seed

_GAP_SHARES = (1, 0.5, 0.25, 0.125, 0)


class _AutoBayes(GroupedEstimator):
    """What the classifier and the regressor share: their parameters, and how they are fitted."""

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
        signal_profile: Mapping[str, Any] | None = None,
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
        self.signal_profile = signal_profile
        self.sfreq = sfreq
        self.channels = channels
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, nuisances: Any = None) -> Self:
        """Train the members, and blend them by their scores on held-out trials.

        Parameters
        ----------
        X : array, mne.Epochs or DataFrame
            Of shape (trials, features) or (trials, channels, times).
        y : array of shape (trials,)
            The classes, or for the regressor the values.
        groups : array of shape (trials,), optional
            Each trial's subject. None or NaN is an unknown one.
        nuisances : array of shape (trials, n), DataFrame or dict, optional
            A column for each further one, such as the session. They are S2, S3 and so on.

        Returns
        -------
        self

        Examples
        --------
        >>> classifier = AutoBayesClassifier(quick=True, views=["stats"], baselines=[])
        >>> sorted(classifier.fit(X, y, groups=subject).weights_)
        ['ridge_joint', 'ridge_stats']
        """
        trials, spec, seed = self._training_trials(
            X, y, groups, nuisances, self.channels, self.sfreq
        )
        settings = {k: v for k, v in self.get_params().items() if k in Config.model_fields}
        stated = {"nuisances": list(trials.nuisances), "signal_profile": self.signal_profile or {}}
        config = Config.parse(settings | stated)
        for name in config.baselines or ():
            if name not in (offered := baselines_for(trials.kind, True)):
                raise unknown("baseline", name, offered)
        protocol, split = _final_split(trials, config, derive_seed(seed, "split", 0))
        config = config.model_copy(update={"protocols": (protocol,)})
        study = study_in_memory(config, trials.kind, spec.target)
        with one_thread():
            runtime = Runtime(config.device)
            fold = fit_fold(study, trials, split, protocol, runtime, seed, final=True).fold
            if study.models and not fold.weights().keys() & study.models:
                raise UserError("No graph model was trained. Name one, or lower `learning_rate`.")
            model = final_model(trials, fold, config.split.gap, derive_seed(seed, "final"))
        self.model_ = model.reading(spec)
        for warning in inner_warnings(trials, fold):
            warnings.warn(warning, UserWarning, stacklevel=2)
        self.weights_, rows = fold.weights(), split.validation
        error = model.measurement and model.measurement.error
        score = error or (lambda y, posterior: selection_key(y, posterior)[0])
        self.validation_scores_ = {
            name: score(trials.labels[rows], fold.posteriors(name).task[rows])
            for name in self.weights_
        }
        return self


class AutoBayesClassifier(GroupedClassifier, _AutoBayes):
    """Trains graph models, heads and baselines, and blends them: the workflow's row ``ensemble``.

    With three or more ``groups``, the blend is chosen on held-out subjects, and the recipe is that
    for new people. With fewer, it is chosen on each one's later trials, after a gap, so give the
    trials in time order. Every member is then refitted on all trials. Prediction sees X alone, so
    ``groups`` changes nothing there.

    Parameters
    ----------
    models : {"core", "paper", "all"} or sequence of str, default "core"
        The graph models: a set, or names such as ``["A", "Ez-var"]``.
    graphs : dict, optional
        Your own, as under ``graphs`` in the config. Name them in ``models``.
    baselines : sequence of str, optional
        Names such as ``["logistic_regression"]``. By default, all that suit the data.
    views : sequence of str, optional
        The feature sets that get a linear model, such as ``["covariance"]``.
    quick : bool, default False
        Train no graph model, and just the cheap baselines.
    frequencies : sequence of float, optional
        Those of an SSVEP's stimuli in Hz, for the baseline ``cca``.
    preset : {"fast", "paper"}, default "fast"
    training : dict, optional
        Changes to the preset, as under ``training`` in the config.
    signal_profile : dict, optional
        What kind of signal it is, as in the config. What is not stated is found from the data.
    sfreq : float, optional
        A signal's rate in Hz. ``mne.Epochs`` bring their own.
    channels : sequence of str, optional
        The names of an array's channels or columns.
    device : {"auto", "cpu", "cuda"}, default "auto"
        Where to train. The fitted model is on the CPU.
    random_state : int, RandomState or None
        An int is the ``seed`` of ``autobayes fit``.

    Attributes
    ----------
    classes_ : ndarray
        The labels.
    weights_ : dict
        Each member's weight in the ensemble, by name.
    validation_scores_ : dict
        Each member's balanced accuracy on the held-out trials, by name.
    model_ : Model
        The fitted model, which can be calibrated, streamed and saved.

    References
    ----------
    Demir, Koike-Akino, Wang and Erdogmus (2021). AutoBayes: automated Bayesian graph exploration
    for nuisance-robust inference. IEEE Access 9.

    Examples
    --------
    >>> classifier = AutoBayesClassifier(quick=True, sfreq=100.0, random_state=0)
    >>> bool(classifier.fit(X, y, groups=subject).score(X_new, y_new) > 0.5)
    True
    """


class AutoBayesRegressor(RegressorMixin, _AutoBayes):
    """Predicts a measurement, as the median of the ensemble's distribution over ordered bins.

    It is fitted as ``AutoBayesClassifier`` is, and has the same parameters.

    Parameters
    ----------
    models, graphs, baselines, views, quick, frequencies, preset, training : see the classifier
    signal_profile, sfreq, channels, device, random_state : see the classifier

    Attributes
    ----------
    weights_ : dict
        Each member's weight in the ensemble, by name.
    validation_scores_ : dict
        Each member's mean absolute error on the held-out trials, by name.
    model_ : Model
        The fitted model, which gives intervals, and can be calibrated, streamed and saved.

    References
    ----------
    Imani and White (2018). Improving regression performance with distributional losses. ICML.

    Examples
    --------
    >>> regressor = AutoBayesRegressor(quick=True, sfreq=100.0, random_state=0)
    >>> regressor = regressor.fit(X, X.std((1, 2)), groups=subject)
    >>> bool(regressor.score(X_new, X_new.std((1, 2))) > 0.5)
    True
    """

    def predict(self, X: Any) -> np.ndarray:
        """Return each trial's value.

        Parameters
        ----------
        X : array of shape (trials, ...), mne.Epochs or DataFrame

        Returns
        -------
        ndarray of shape (trials,)

        Examples
        --------
        >>> regressor = AutoBayesRegressor(quick=True).fit(X, X.std((1, 2)), subject)
        >>> regressor.predict(X_new).shape
        (120,)
        """
        posterior = self._posterior(X)
        return self.model_.target.decode(posterior)


def _final_split(trials: Trials, config: Config, seed: int) -> tuple[Protocol, Split]:
    """Validate on new people where the trials allow it, and else on each one's later trials.

    The gap before those narrows only where a wider one would leave a class no training trial.
    """
    config.signal_profile.twins(trials.classes)  # An unknown class is no reason to try again.
    attempts: list[tuple[Protocol, dict[str, Any]]]
    attempts = [("cross_subject", {}), ("cross_subject", {"folds": "each"})]
    attempts += [("blocked", {"gap": config.split.gap * share}) for share in _GAP_SHARES]
    for protocol, changes in attempts:
        with suppress(UserError):
            settings = config.split.updated(changes)
            return protocol, make_splits(
                trials, protocol, settings, seed, config.signal_profile, final=True
            )[0]
    raise UserError(
        "There are too few samples of each class to validate on some that are no neighbours of "
        "the training samples. Give more."
    )
