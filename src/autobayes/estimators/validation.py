"""One validator for all estimators."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, is_regressor
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from autobayes.data.trials import MISSING, WARNING, Trials
from autobayes.errors import some
from autobayes.features.measurement import is_measurement
from autobayes.model.core import Model
from autobayes.reading.given import given_study, given_trials
from autobayes.reading.leaks import leak_warnings
from autobayes.reading.limits import check_classes
from autobayes.reading.options import InputOptions, InputSpec

# Features with a large offset are centred before they become float32.
_FLOATS = (np.float32, np.float64)


class GroupedEstimator(BaseEstimator):
    """Takes (trials, features), (trials, channels, times) or ``mne.Epochs``, and the subjects."""

    # With metadata routing on, pipelines and cross-validation pass `groups` unasked.
    __metadata_request__fit = {"groups": True, "nuisances": True}  # noqa: RUF012

    random_state: Any
    model_: Model

    def _posterior(self, X: Any, groups: Any = None) -> np.ndarray:
        """Validate new trials, and return their posterior at equal priors."""
        check_is_fitted(self)
        if (epochs := _as_epochs(X)) is None:
            x = validate_data(self, X, reset=False, allow_nd=True, dtype=_FLOATS, order="C")
            if x.shape[1:] != self.trial_shape_:
                raise ValueError(
                    f"Trials have shape {x.shape[1:]}, and had {self.trial_shape_} in fit."
                )
        model, spec = self.model_, self.model_.spec
        x = given_trials(x if epochs is None else epochs, spec)
        if model.monitor:
            screening, x = model.monitor.screen(x)
            if screening.bad.any():
                cause = screening.describe(model.monitor.names)
                _warn(f"{cause} Their predictions mean nothing. `model_.predict` gives them None.")
        posterior = model.probabilities(Trials.from_arrays(x, subject=_subjects(groups, x)))
        return posterior / posterior.sum(axis=1, keepdims=True, dtype=np.float64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _training_trials(
        self,
        X: Any,
        y: Any,
        groups: Any,
        nuisances: Any = None,
        channels: Sequence[str] | None = None,
        sfreq: float | None = None,
    ) -> tuple[Trials, InputSpec, int]:
        """Validate the arguments of ``fit``, and read them as ``autobayes fit`` reads a file.

        Return the trials, how to read more like them, and a seed.
        """
        epochs = _as_epochs(X)
        array = X if epochs is None else epochs.get_data(verbose="error")
        x, y = validate_data(self, array, y, allow_nd=True, dtype=_FLOATS, order="C")
        if continuous := is_regressor(self):
            y = y.astype(float)
        else:
            check_classification_targets(y)
        if x.ndim > 3:
            raise ValueError("X is (trials, features) or (trials, channels, times).")
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(
                f"y has one class or value (n_samples = {len(y)}), and two are needed."
            )
        trials, spec = given_study(
            x if epochs is None else epochs,
            codes,
            tuple(map(str, classes)),
            {"subject": _subjects(groups, x), **_further(nuisances, x)},
            getattr(self, "feature_names_in_", None) if channels is None else channels,
            sfreq,
            InputOptions(target="continuous" if continuous else None),
        )
        if left_out := trials.provenance.left_out:
            _warn(f"Left out as no signals: {some(left_out)}.")
        if groups is None:
            _warn(
                f"{type(self).__name__}.fit got no `groups`, so it takes all trials for one "
                "person's, and cannot learn how people differ. Pass each trial's subject."
            )
        for warning in leak_warnings(trials):
            _warn(warning.removeprefix(WARNING))
        if not continuous:
            check_classes(len(classes))
            self.classes_ = classes
            if is_measurement(trials):
                _warn(
                    "The labels look like a measurement. If they are one, use AutoBayesRegressor."
                )
        self.trial_shape_ = x.shape[1:]
        if isinstance(self.random_state, Integral):
            return trials, spec, int(self.random_state)
        return trials, spec, int(check_random_state(self.random_state).randint(2**31 - 1))


class GroupedClassifier(ClassifierMixin, GroupedEstimator):
    """Such an estimator of classes."""

    __metadata_request__predict = {"groups": True}  # noqa: RUF012
    __metadata_request__predict_proba = {"groups": True}  # noqa: RUF012

    def predict_proba(self, X: Any, groups: Any = None) -> np.ndarray:
        """Return a probability for each of ``classes_``, with all taken as equally common.

        Parameters
        ----------
        X : array of shape (trials, ...), mne.Epochs or DataFrame
        groups : array of shape (trials,), optional
            Each trial's subject. Only ``HBNNClassifier`` reads it.

        Returns
        -------
        ndarray of shape (trials, classes)

        Examples
        --------
        >>> classifier.predict_proba(X_new).shape
        (120, 3)
        """
        return self._posterior(X, groups)

    def predict(self, X: Any, groups: Any = None) -> np.ndarray:
        """Return each trial's likeliest class.

        Parameters
        ----------
        X : array of shape (trials, ...), mne.Epochs or DataFrame
        groups : array of shape (trials,), optional
            Each trial's subject. Only ``HBNNClassifier`` reads it.

        Returns
        -------
        ndarray of shape (trials,)

        Examples
        --------
        >>> classifier.predict(X_new[20:22]).tolist()
        ['rest', 'rest']
        """
        likeliest = self.predict_proba(X, groups).argmax(axis=1)
        return self.classes_[likeliest]


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=4)


def _as_epochs(X: Any) -> Any:
    """Return ``X`` if it is ``mne.Epochs``, which cross-validation hands over as a list of them."""
    if isinstance(X, list) and X and hasattr(X[0], "event_id"):
        from mne import concatenate_epochs

        return concatenate_epochs(X, add_offset=True, verbose="error")
    return X if hasattr(X, "event_id") else None


def _further(nuisances: Any, x: np.ndarray) -> dict[str, np.ndarray]:
    """Name the columns of an array, a data frame or a mapping S2, S3 and so on."""
    if nuisances is None:
        return {}
    from pandas import DataFrame

    columns = DataFrame(nuisances, dtype=object).to_numpy().T
    return {f"S{n}": _subjects(column, x) for n, column in enumerate(columns, 2)}


def _subjects(groups: Any, x: np.ndarray) -> np.ndarray:
    if groups is None:
        return np.full(len(x), MISSING)
    from pandas import isna

    values = column_or_1d(np.asarray(groups, dtype=object))
    check_consistent_length(values, x)
    # One missing id turns a column of integers into floats, and 3.0 is still subject 3.
    names = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values]
    return np.where(isna(values), MISSING, names)
