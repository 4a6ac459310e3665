"""Trials and labels that a program hands to a model, in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.target import Measurement, Target
from autobayes.data.trials import Trials
from autobayes.errors import UserError, some, unknown
from autobayes.features.measurement import as_measurement, numbers_of
from autobayes.reading.channels import check_present, find_channels
from autobayes.reading.columns import column_named
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.preparation import REJECTED, prepare_as_trained
from autobayes.reading.recording import Events, Recording
from autobayes.reading.text import as_names, name_or_blank, plain

_PATH = Path("X")


def given_study(
    X: Any,
    y: np.ndarray,
    classes: Sequence[str],
    nuisances: Mapping[str, np.ndarray],
    channels: Sequence[str] | None = None,
    sfreq: float | None = None,
    options: InputOptions | None = None,
) -> tuple[Trials, InputSpec]:
    """Return training trials and their spec, as ``fit`` reads them from ``.npz`` or epochs files.

    ``X`` is an array, a data frame or ``mne.Epochs``. ``y`` indexes ``classes``, and ``nuisances``
    has a name for each trial, under "subject" first. Trials without a subject are kept.
    """
    from autobayes.reading.labelled import labelled_trials
    from autobayes.reading.loading import identified
    from autobayes.reading.review import with_classes
    from autobayes.reading.sheet import Row
    from autobayes.reading.spec import spec_of
    from autobayes.reading.triggers import with_markers

    options = options or InputOptions()
    events = Events.of(np.array(classes)[y]).with_nuisances(nuisances)
    recording = identified(replace(_recording(X, channels, sfreq), events=events), options)
    file = labelled_trials(with_markers(recording), Row("X", "trials", _PATH), options)
    trials = with_classes(file.trials, tuple(classes))
    trials = as_measurement(trials) if options.target == "continuous" else trials
    return trials, spec_of(trials, [file], options)


def given_trials(
    X: Any, spec: InputSpec, keep_bad: bool = False, sfreq: float | None = None
) -> np.ndarray:
    """Return float32 trials from an array, ``mne.Epochs``, or a data frame with named columns.

    Epochs are prepared as in training. So is an array whose sampling rate ``sfreq`` gives, and any
    other is taken to be filtered and cut already. With ``keep_bad``, a trial with missing values
    or over ``max_peak_to_peak`` is all NaN.
    """
    if spec.channels and (columns := _names(X)):
        check_present(spec.channels, columns, "columns")
        X = X.iloc[:, find_channels(spec.channels, columns)]
    if sfreq or hasattr(X, "ch_names"):
        from autobayes.reading.new import as_in_training

        prepared = as_in_training(_recording(X, sfreq=sfreq), spec)
    else:
        x = _as_floats(X, "X")
        if spec.array_channels and x.shape[1:] == (len(spec.array_channels), *spec.shape[1:]):
            x = x[:, find_channels(spec.recorded_channels, spec.array_channels)]
        if x.shape[1:] not in (spec.shape, (spec.n_recorded, *spec.shape[1:])) or not len(x):
            axes = "trials, features" if spec.kind == "table" else "trials, channels, times"
            hint = " For one trial, pass X[None]." * (x.shape == spec.shape)
            raise UserError(
                f"X has shape {x.shape}, and the model takes (n, {some(spec.shape)}): {axes}.{hint}"
            )
        largest = abs(x).reshape(len(x), -1).max(axis=1)
        prepared = prepare_as_trained(x, spec)
        prepared.events.flaw[~(largest <= np.finfo(np.float32).max)] = "NaN"
    x, bad = as_float32(prepared.x, "X"), ~prepared.events.usable
    if bad.any() and not keep_bad:
        is_large = prepared.events.flaw[bad][0] == REJECTED
        what = "is over `max_peak_to_peak`" if is_large else "holds NaN or an infinite value"
        raise UserError(f"X[{bad.argmax()}] {what}. Leave such trials out.")
    x[bad] = np.nan
    return x


def _recording(
    X: Any, channels: Sequence[str] | None = None, sfreq: float | None = None
) -> Recording:
    if hasattr(X, "ch_names"):
        from autobayes.reading.formats.mne_files import from_epochs

        if not hasattr(X, "event_id"):
            raise UserError("X is a continuous recording. Cut it into epochs, or use `stream`.")
        return from_epochs(X, _PATH)
    x, names = _as_floats(X, "X"), _names(X) if channels is None else [*map(str, channels)]
    if names and not len(set(map(plain, names))) == len(names) == x.shape[1]:
        raise UserError(f"`channels` must give each of the {x.shape[1]} in X a name of its own.")
    return Recording.of_trials(_PATH, x, names, sfreq=sfreq if x.ndim > 2 else None)


def as_float32(values: Any, name: str) -> np.ndarray:
    """Return an array of real numbers. One that is too large becomes infinite."""
    with np.errstate(over="ignore"):
        return _as_floats(values, name).astype(np.float32, order="C")


def _as_floats(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
        kind = np.float32 if array.dtype == np.float32 else float
        return array.astype(
            kind, casting="unsafe" if array.dtype == object else "same_kind", copy=False
        )
    except (TypeError, ValueError):
        raise UserError(
            f"{name} must be an array of real numbers, with rows of one length."
        ) from None


def class_codes(y: Any, n_trials: int, target: Target) -> np.ndarray:
    """Return the number of each trial's class or bin, or -1 where its label is None or NaN."""
    labels = np.full(n_trials, None) if y is None else np.asarray(y, dtype=object)
    if labels.shape != (n_trials,):
        raise UserError(
            f"y has shape {labels.shape}, and X has {n_trials} trials. Give a label for each, with "
            "None where there is none."
        )
    # A float label is 2.0 to an estimator and 2 to `fit`.
    names = np.where(
        [label is not None and str(label) in target.classes for label in labels],
        labels,
        as_names(labels),
    )
    return np.array([label_code(str(name), target, "y") for name in names])


def label_code(label: str, target: Target, place: str) -> int:
    """Return the number of the class or the bin that a label means, or -1 if it is blank."""
    if not (isinstance(target, Measurement) and name_or_blank(label)):
        return class_code(label, target.classes, place)
    if np.isnan(value := numbers_of((label.removeprefix("'"),))[0]):
        raise UserError(f"{place}: the label is '{label}'. Give a number, or leave it blank.")
    return int(target.bins(value))


def class_code(label: str, classes: Sequence[str], place: str) -> int:
    """Return the number of the class that a person's label means, or -1 if it is blank."""
    # An apostrophe keeps a spreadsheet from taking a label for a formula.
    if label and (
        name := column_named(classes, label) or column_named(classes, label.removeprefix("'"))
    ):
        return classes.index(name)
    if name_or_blank(label):
        raise UserError(f"{place}: {unknown('class', label, classes)}")
    return -1


def _names(X: Any) -> list[str]:
    """Return the columns of a data frame, unless they are only numbered."""
    columns = getattr(X, "columns", ())
    return [*map(str, columns)] * any(isinstance(name, str) for name in columns)
