"""One validator for both estimators."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from autobayes.data.trials import MISSING, WARNING, Trials
from autobayes.features.measurement import is_measurement, measurement_note
from autobayes.model.core import Model
from autobayes.reading.leaks import leak_warnings
from autobayes.reading.limits import check_classes


class GroupedClassifier(ClassifierMixin, BaseEstimator):
    """Takes (trials, features) or (trials, channels, times), and each trial's subject."""

    # With metadata routing on, pipelines and cross-validation pass `groups` unasked.
    __metadata_request__fit = {"groups": True, "nuisances": True}  # noqa: RUF012
    __metadata_request__predict = {"groups": True}  # noqa: RUF012
    __metadata_request__predict_proba = {"groups": True}  # noqa: RUF012

    random_state: Any
    model_: Model

    def predict_proba(self, X: Any, groups: Any = None) -> np.ndarray:
        """Return a probability for each of ``classes_``."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, allow_nd=True, dtype=np.float32, order="C")
        if x.shape[1:] != self.trial_shape_:
            raise ValueError(
                f"Trials have shape {x.shape[1:]}, and had {self.trial_shape_} in fit."
            )
        trials = Trials.from_arrays(x, subject=_subjects(groups, x))
        posterior = self.model_.guesses(trials).astype(np.float64)
        return posterior / posterior.sum(axis=1, keepdims=True)

    def predict(self, X: Any, groups: Any = None) -> np.ndarray:
        """Return the likeliest class."""
        likeliest = self.predict_proba(X, groups).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _training_trials(
        self, X: Any, y: Any, groups: Any, nuisances: Any = None
    ) -> tuple[Trials, int]:
        """Validate the arguments of ``fit``, and return them with a seed."""
        x, y = validate_data(self, X, y, allow_nd=True, dtype=np.float32, order="C")
        check_classification_targets(y)
        if x.ndim > 3:
            raise ValueError("X is (trials, features) or (trials, channels, times).")
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y has only one class, and two are needed.")
        trials = Trials.from_arrays(x, codes, tuple(map(str, classes)), _subjects(groups, x))
        if groups is None:
            warnings.warn(
                f"{type(self).__name__}.fit got no `groups`, so it takes all trials for one "
                "person's, and cannot learn how people differ. Pass each trial's subject.",
                UserWarning,
                stacklevel=3,
            )
        check_classes(len(classes))
        for warning in leak_warnings(trials):
            warnings.warn(warning.removeprefix(WARNING), UserWarning, stacklevel=3)
        if is_measurement(trials):
            warnings.warn(measurement_note(trials), UserWarning, stacklevel=3)
        trials = _with_nuisances(trials, nuisances)
        self.classes_, self.trial_shape_ = classes, x.shape[1:]
        if isinstance(self.random_state, Integral):
            return trials, int(self.random_state)
        return trials, int(check_random_state(self.random_state).randint(2**31 - 1))


def _with_nuisances(trials: Trials, nuisances: Any) -> Trials:
    """Add the columns of an array, a data frame or a mapping, in their order."""
    if nuisances is None:
        return trials
    from pandas import DataFrame

    columns = DataFrame(nuisances, dtype=object).to_numpy().T
    named = {f"S{n}": _subjects(column, trials.x) for n, column in enumerate(columns, 2)}
    return replace(trials, nuisances={**trials.nuisances, **named})


def _subjects(groups: Any, x: np.ndarray) -> np.ndarray:
    if groups is None:
        return np.full(len(x), MISSING)
    from pandas import isna

    values = column_or_1d(np.asarray(groups, dtype=object))
    check_consistent_length(values, x)
    # One missing id turns a column of integers into floats, and 3.0 is still subject 3.
    names = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values]
    return np.where(isna(values), MISSING, names)
