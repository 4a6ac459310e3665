"""The field's linear baselines for signals. Each starts from the setting that its papers use."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from autobayes.data.design import is_between_people
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.features import fitted
from autobayes.features.riemann import Band
from autobayes.features.waves import (
    NOT_TIME_LOCKED,
    WAVE_BINS,
    is_time_locked,
    resolves_rhythms,
    upper_edge,
)
from autobayes.learners.baselines.candidates import (
    Candidate,
    Candidates,
    Unsuited,
    as_equals,
    fit_classifier,
    on_features,
    on_trials,
)
from autobayes.learners.baselines.discriminant import ShrinkageLDA
from autobayes.learners.baselines.softmax import SoftmaxRegression
from autobayes.learners.baselines.stored import FittedBaseline

_BIN_SECONDS = 0.04
_MOST_BINS = 64
_FEWEST_BINS = 5
# Those of the motor rhythms, and of the EEG as a whole.
_EEG_BANDS = ((8.0, 30.0), (1.0, 40.0))
# Signals that are sampled this fast, such as ECoG and EMG, may tell most above those bands.
_WIDE_BAND_RATE = 200
# For EEG that ends near 40 Hz, the upper band is then that of the motor rhythms.
_BAND_RATIO = 5
# Each class adds two rows to xDAWN's covariances.
_MOST_XDAWN_CLASSES = 16


def lda(trials: Trials, split: Split, seed: int) -> Candidates:
    """Fit shrinkage LDA on each channel's means in time bins, of 40 ms for evoked responses."""

    def on_bins(n_bins: int, shrinkage: float | Literal["auto"]) -> dict[str, Candidate]:
        n_bins = min(n_bins, trials.x.shape[2])
        features = partial(fitted.binned_features, trials, split.train, n_bins)
        model = {f"{n_bins} bins, shrinkage {shrinkage}": partial(ShrinkageLDA, shrinkage)}
        return on_features(trials, features, model)

    if not is_time_locked(trials, split.train):
        return [on_bins(_FEWEST_BINS, "auto")]
    seconds = trials.x.shape[2] / trials.sfreq if trials.sfreq else 1.0
    fine = int(np.clip(round(seconds / _BIN_SECONDS), _FEWEST_BINS, _MOST_BINS))
    return [on_bins(fine, "auto") | on_bins(WAVE_BINS, 0.7) | on_bins(_FEWEST_BINS, 0.3)]


def hudgins(trials: Trials, split: Split, seed: int) -> Candidates:
    """Fit LDA on the usual features of EMG."""
    models = {
        "shrinkage 0.0001": partial(ShrinkageLDA, 1e-4),
        "shrinkage auto": partial(ShrinkageLDA, "auto"),
    }
    return as_equals(
        on_features(trials, partial(fitted.hudgins_features, trials, split.train), models)
    )


def cca(trials: Trials, split: Split, seed: int, frequencies: Sequence[float]) -> Candidates:
    """Fit LDA on the correlations with the stimuli of an SSVEP."""
    if not trials.sfreq or max(frequencies) >= trials.sfreq / 2:
        raise Unsuited(f"needs a sampling rate above {2 * max(frequencies):g} Hz")
    features = partial(fitted.cca_features, trials, split.train, frequencies)
    return [on_features(trials, features, {"shrinkage 0.0001": partial(ShrinkageLDA, 1e-4)})]


def tangent_space(trials: Trials, split: Split, seed: int) -> Candidates:
    """Fit logistic regression on covariances in their tangent space (Barachant et al. 2012)."""
    n_features = trials.x.shape[1] * (trials.x.shape[1] + 1) // 2
    # A weak penalty cannot win on fewer trials than features, and its fit is the slowest.
    strengths = (0.1, 0.003, 3) if len(split.train) > n_features else (0.1, 0.003)

    def in_band(name: str, band: Band | None) -> dict[str, Candidate]:
        models: dict[str, Callable[[], Any]] = {
            f"{name}, C={c:g}": partial(SoftmaxRegression, c) for c in strengths
        }
        return on_features(
            trials, partial(fitted.tangent_features, trials, split.train, band), models
        )

    families = [in_band(name, band) for name, band in _bands(trials, split.train).items()]
    every = {choice: each for family in families for choice, each in family.items()}
    if not resolves_rhythms(trials):
        # The usual penalty is that of EEG. No other signal has one.
        return as_equals(every)
    if is_between_people(trials.y[split.train], trials.subject[split.train]):
        # A trait is no motor task, so the motor band is a variation of the broad one.
        return [families[1] | every]
    return families


def xdawn(trials: Trials, split: Split, seed: int) -> Candidates:
    """Fit logistic regression on xDAWN's covariances, the usual choice for evoked potentials."""
    if not is_time_locked(trials, split.train):
        raise Unsuited(NOT_TIME_LOCKED)
    if len(trials.classes) > _MOST_XDAWN_CLASSES:
        raise Unsuited(f"takes up to {_MOST_XDAWN_CLASSES} classes")

    def fit(rows: np.ndarray) -> FittedBaseline:
        # The filters are learned from the labels, so each fit has its own.
        features = fitted.xdawn_features(trials, rows)
        return fit_classifier(SoftmaxRegression(), features, features(trials.x, rows), trials, rows)

    return [{"C=1": on_trials(trials, fit)}]


def _bands(trials: Trials, train: np.ndarray) -> dict[str, Band | None]:
    """Return by name the bands to try. Without a sampling rate, they count in cycles per sample."""
    if resolves_rhythms(trials):
        named: dict[str, Band | None] = {f"{a:g} to {b:g} Hz": (a, b) for a, b in _EEG_BANDS}
        return named | ({"whole band": None} if (trials.sfreq or 0) >= _WIDE_BAND_RATE else {})
    if trials.sfreq or trials.x.shape[2] < 2 * WAVE_BINS:
        return {"whole band": None}
    sample = np.asarray(trials.x[fitted.sampled(trials, train)])
    edge = upper_edge(fitted.unit_scaler(trials, train)(sample)) / 2
    return {"whole band": None, "upper band": (edge / _BAND_RATIO, edge)}
