"""Trials and labels that a program hands to a model, in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.trials import Trials
from autobayes.errors import UserError, unknown
from autobayes.reading.channels import check_present, find_channels, numbered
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
    return trials, spec_of(trials, [file], options)


def given_trials(
    X: Any, spec: InputSpec, keep_bad: bool = False, sfreq: float | None = None
) -> np.ndarray:
    """Return float32 trials from an array, ``mne.Epochs``, or a data frame with named columns.

    Epochs are prepared as in training. So is an array whose sampling rate ``sfreq`` gives, and any
    other is taken to be filtered and cut already. With ``keep_bad``, a trial with missing values
    or over ``max_peak_to_peak`` is all NaN.
    """
    flaws = None
    if sfreq or hasattr(X, "ch_names"):
        from autobayes.reading.new import as_in_training

        recording = as_in_training(_recording(X, sfreq=sfreq), spec)
        X, flaws = recording.x, recording.events.flaw
    elif hasattr(X, "columns") and spec.channels and any(isinstance(c, str) for c in X.columns):
        columns = list(map(str, X.columns))
        check_present(spec.channels, columns, _PATH, "columns")
        X = X.iloc[:, find_channels(spec.channels, columns, "X")]
    x = _as_floats(X, "X")
    if spec.array_channels and x.shape[1:] == (len(spec.array_channels), *spec.shape[1:]):
        x = x[:, find_channels(spec.recorded_channels, spec.array_channels, "X")]
    if x.shape[1:] not in (spec.shape, (spec.n_recorded, *spec.shape[1:])) or not len(x):
        axes = "trials, features" if spec.kind == "table" else "trials, channels, times"
        hint = " For one trial, pass X[None]." * (x.shape == spec.shape)
        raise UserError(
            f"X has shape {x.shape}, and the model takes (n, {', '.join(map(str, spec.shape))}): "
            f"{axes}.{hint}"
        )
    offsets = [spec.offsets.get(name, 0) for name in spec.recorded_channels]
    if spec.offsets:
        # Values that are nearer to zero than to their offset have lost it already.
        x = np.where(abs(x - offsets) < abs(x), x - offsets, x)
    x = as_float32(x, "X")
    missing = ~np.isfinite(x).reshape(len(x), -1).all(axis=1)
    if flaws is None:
        x, flaws = prepare_as_trained(x, spec)
    bad = missing | (flaws != "")
    if bad.any() and not keep_bad:
        first = int(bad.argmax())
        what = (
            "is over `max_peak_to_peak`"
            if flaws[first] == REJECTED
            else "holds NaN or an infinite value"
        )
        raise UserError(f"X[{first}] {what}. Leave such trials out.")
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
    x = _as_floats(X, "X")
    if channels is None and any(isinstance(name, str) for name in getattr(X, "columns", ())):
        channels = X.columns
    names = numbered(x.shape[1]) if channels is None else tuple(map(str, channels))
    if not len(set(map(plain, names))) == len(names) == x.shape[1]:
        raise UserError(f"`channels` must give each of the {x.shape[1]} in X a name of its own.")
    return Recording.of_trials(_PATH, x, names, sfreq=sfreq if x.ndim > 2 else None)


def as_float32(values: Any, name: str) -> np.ndarray:
    """Return an array of real numbers. One that is too large becomes infinite."""
    with np.errstate(over="ignore"):
        return _as_floats(values, name).astype(np.float32)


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
