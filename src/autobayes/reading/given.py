"""Trials and labels that a program hands to a model, in memory."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.errors import UserError, unknown
from autobayes.reading.options import InputSpec
from autobayes.reading.text import as_names, name_or_blank, plain


def given_trials(X: Any, spec: InputSpec) -> np.ndarray:
    """Return float32 trials from an array, ``mne.Epochs``, or a data frame with named columns."""
    if hasattr(X, "ch_names") and not hasattr(X, "event_id"):
        raise UserError("X is a continuous recording. Cut it into epochs, or use `stream`.")
    if hasattr(X, "ch_names"):
        from autobayes.reading.formats.mne_files import from_epochs
        from autobayes.reading.new import as_in_training

        recording = as_in_training(from_epochs(X, Path("X")), spec)
        X = np.where(recording.events.usable[:, None, None], recording.x, np.nan)
    elif hasattr(X, "columns") and spec.channels and any(isinstance(c, str) for c in X.columns):
        from autobayes.reading.channels import check_present, find_channels

        columns = list(map(str, X.columns))
        check_present(spec.channels, columns, Path("X"), "columns")
        X = X.iloc[:, find_channels(spec.channels, columns, "X")]
    x = as_float32(X, "X")
    if x.shape[1:] != spec.shape or not len(x):
        axes = "trials, features" if spec.kind == "table" else "trials, channels, times"
        hint = " For one trial, pass X[None]." * (x.shape == spec.shape)
        raise UserError(
            f"X has shape {x.shape}, and the model takes (n, {', '.join(map(str, spec.shape))}): "
            f"{axes}.{hint}"
        )
    if not np.isfinite(x).all():
        first = np.argmin(np.isfinite(x).reshape(len(x), -1).all(axis=1))
        raise UserError(f"X[{first}] holds NaN or an infinite value. Leave such trials out.")
    return x


def as_float32(values: Any, name: str) -> np.ndarray:
    """Return an array of real numbers. One that is too large becomes infinite."""
    try:
        with np.errstate(over="ignore"):
            array = np.asarray(values)
            return array.astype(
                np.float32, casting="unsafe" if array.dtype == object else "same_kind"
            )
    except (TypeError, ValueError):
        raise UserError(
            f"{name} must be an array of real numbers, with rows of one length."
        ) from None


def class_codes(y: Any, n_trials: int, classes: Sequence[str]) -> np.ndarray:
    """Return each trial's class number, or -1 where its label is None or NaN."""
    labels = np.full(n_trials, None) if y is None else np.asarray(y, dtype=object)
    if labels.shape != (n_trials,):
        raise UserError(
            f"y has shape {labels.shape}, and X has {n_trials} trials. Give a label for each, with "
            "None where there is none."
        )
    # A float label is 2.0 to an estimator and 2 to `fit`.
    names = np.where(
        [label is not None and str(label) in classes for label in labels], labels, as_names(labels)
    )
    return np.array([class_code(str(name), classes, "y") for name in names])


def class_code(label: str, classes: Sequence[str], place: str) -> int:
    """Return the number of the class that a person's label means, or -1 if it is blank."""
    if not label:
        return -1
    for spelling in (label, label.removeprefix("'")):
        if spelling in classes:
            return classes.index(spelling)
        alike = [code for code, name in enumerate(classes) if plain(name) == plain(spelling)]
        if len(alike) == 1:
            return alike[0]
    if not name_or_blank(label):
        return -1
    raise UserError(f"{place}: {unknown('class', label, classes)}")
