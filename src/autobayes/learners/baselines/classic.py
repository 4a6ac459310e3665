"""The field's usual classifiers. Each offers a few settings, of which tuning keeps one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from autobayes.data.design import trial_weights
from autobayes.data.profile import MOTOR_BAND
from autobayes.data.scaling import WAVE_BINS
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.features.views.catalogue import Features
from autobayes.learners.baselines.forest import Forest
from autobayes.learners.baselines.tuning import Candidates, Learn, on_view
from autobayes.learners.linear.lda import Linear, fit_lda
from autobayes.learners.linear.logistic import fit_logistic

_BIN_SECONDS, _FEWEST_BINS, _MOST_BINS = 0.04, 5, 64
_SHRINKAGE = 0.7
_EEG_BANDS = (MOTOR_BAND, (1.0, 40.0))
# The usual C of EEG comes first. No other signal has one.
_STRENGTHS = (0.1, 0.003, 3)
# Signals that are sampled this fast, such as ECoG and EMG, may tell most above those bands.
_WIDE_BAND_RATE = 200
# Past this many values, a baseline tries fewer settings.
_LARGE = 2e7
# Windows of a signal are many, and much alike.
_TRIALS_PER_TREE = 2048


def majority(trials: Trials, split: Split, **_: Any) -> Candidates:
    """Predict the training data's class frequencies."""

    def learn(seen: np.ndarray, rows: np.ndarray) -> Linear:
        counts = np.bincount(trials.y[rows], minlength=len(trials.classes))
        return Linear(np.empty((0, sum(counts > 0))), np.log(counts[counts > 0])).among(counts > 0)

    nothing = Features("flat", columns=np.arange(0))
    return {"": (lambda rows: nothing, learn)}


def logistic_regression(trials: Trials, split: Split, **_: Any) -> Candidates:
    """Fit logistic regression on columns, pixels, or a signal's bin means and log variances."""
    strengths = np.logspace(-3, -1, 3) if trials.x.size > _LARGE else np.logspace(-4, 2, 7)
    return on_view(_plain(trials), trials, split, _logistic(trials, strengths))


def extra_trees(trials: Trials, split: Split, seed: int, **_: Any) -> Candidates:
    """Fit extremely randomised trees on the features of ``logistic_regression``."""
    from sklearn.ensemble import ExtraTreesClassifier

    def learn(leaf: int, seen: np.ndarray, rows: np.ndarray) -> Forest:
        forest = ExtraTreesClassifier(150, min_samples_leaf=leaf, random_state=seed)
        if trials.kind == "signal" and len(rows) > _TRIALS_PER_TREE:
            forest.set_params(bootstrap=True, max_samples=_TRIALS_PER_TREE)
        forest.fit(seen[rows], trials.y[rows], len(rows) * _weights(trials, rows))
        return Forest.of(forest, len(trials.classes))

    leaves = (2,) if trials.x.size > _LARGE else (1, 5, 25, 125)
    learners: dict[str, Learn] = {f"leaves of {leaf}": partial(learn, leaf) for leaf in leaves}
    return on_view(_plain(trials), trials, split, learners)


def lda(trials: Trials, split: Split, **_: Any) -> Candidates:
    """Fit shrinkage LDA on each channel's means in 15 time bins or, if evoked, in 40 ms."""
    seconds = trials.x.shape[2] / trials.sfreq if trials.sfreq else 1
    settings: dict[int, float | None] = {WAVE_BINS: _SHRINKAGE}
    if split.profile.time_locked:
        settings[int(np.clip(seconds / _BIN_SECONDS, _FEWEST_BINS, _MOST_BINS))] = None
    candidates: Candidates = {}
    for n_bins, shrinkage in settings.items():
        learners = {f"{n_bins} bins": _weighted(trials, partial(fit_lda, shrinkage=shrinkage))}
        candidates |= on_view("bins", trials, split, learners, n_bins=n_bins)
    return candidates


def hudgins(trials: Trials, split: Split, **_: Any) -> Candidates:
    """Fit LDA on the usual features of EMG."""
    return on_view("hudgins", trials, split, {"": _weighted(trials, fit_lda)})


def cca(trials: Trials, split: Split, frequencies: Sequence[float], **_: Any) -> Candidates:
    """Fit LDA on the correlations with the stimuli of an SSVEP."""
    return on_view("cca", trials, split, {"": _weighted(trials, fit_lda)}, frequencies=frequencies)


def tangent_space(trials: Trials, split: Split, **_: Any) -> Candidates:
    """Fit logistic regression on covariances in their tangent space (Barachant et al. 2012)."""
    bands: dict[str, Any] = {f"{a:g} to {b:g} Hz": (a, b) for a, b in _EEG_BANDS}
    bands, strengths = (bands, _STRENGTHS[:2]) if split.profile.rhythms else ({}, _STRENGTHS)
    if not bands or (trials.sfreq or 0) >= _WIDE_BAND_RATE:
        bands["whole band"] = None
    candidates: Candidates = {}
    for name, band in bands.items():
        learners = _logistic(trials, strengths, f"{name}, ")
        candidates |= on_view("oas_tangent", trials, split, learners, band=band)
    return candidates


def xdawn(trials: Trials, split: Split, **_: Any) -> Candidates:
    """Fit logistic regression on xDAWN's covariances, the usual choice for evoked potentials."""
    # The filters are learned from the labels, so each fit has its own.
    features = partial(Features.fit, "xdawn", trials, profile=split.profile)
    return {"C=1": (features, _weighted(trials, fit_logistic))}


def _plain(trials: Trials) -> str:
    return "summary" if trials.kind == "signal" else "flat"


def _logistic(trials: Trials, strengths: Any, prefix: str = "") -> dict[str, Learn]:
    return {
        f"{prefix}C={c:g}": _weighted(trials, partial(fit_logistic, inverse_penalty=c))
        for c in strengths
    }


def _weighted(trials: Trials, fit: Callable[..., Linear]) -> Learn:
    """Let classes count alike, and people too where each has one class."""
    targets = np.eye(len(trials.classes), dtype=np.float32)[trials.y]
    return lambda seen, rows: fit(seen[rows], targets[rows], _weights(trials, rows))


def _weights(trials: Trials, rows: np.ndarray) -> np.ndarray:
    return trial_weights(trials.y[rows], trials.subject[rows])
