"""The control ``eyes``: slow waves of the derivations in which gaze and blinks show most."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from autobayes.data.scaling import chunks
from autobayes.data.sensors import standard_names
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.balance import Control, judge, strata_of_answers
from autobayes.evaluation.controls.learners import discriminant, out_of_fold

# In each list, the first entry of which the cap has any electrode is taken.
_LEFT_AND_RIGHT = (
    (("F7", "AF7", "F9", "AF9"), ("F8", "AF8", "F10", "AF10")),
    (("Fp1",), ("Fp2",)),
)
_ABOVE = (("Fp1", "Fp2", "Fpz"), ("AF7", "AF8"), ("AF3", "AF4"))
_BEHIND = (("Fz",), ("F1", "F2", "F3", "F4"), ("FCz", "Cz"))
_MOST_READY = 6
_BIN_SECONDS = 0.2
# Noise in the control's weights would leave some of the gaze inside each stratum.
_SHRINKAGE = 0.5
_FEWEST_BINS, _MOST_BINS = 4, 25


def eye_control(cases: Cases, decoder: np.ndarray) -> list[Control]:
    """Return the control, if the channels' names or types show where the eyes are."""
    derivations = eye_derivations(cases.trials)
    if not len(derivations):
        return []
    learner = partial(discriminant, shrinkage=_SHRINKAGE)
    answers = out_of_fold(cases, _slow_waves(cases.trials, derivations), learner)
    return [judge("eyes", cases, decoder, answers, strata_of_answers(answers))]


def eye_derivations(trials: Trials) -> np.ndarray:
    """Return (derivations, channels) weights: any EOG, left less right, and front less behind."""
    if trials.kind != "signal" or not trials.channels:
        return np.empty((0, 0))
    names = standard_names(trials.channels)

    def mean_of(wanted: Sequence[str]) -> np.ndarray:
        found = np.isin(names, wanted)
        return found / max(1, found.sum())

    def first_of(choices: Sequence[Sequence[str]]) -> np.ndarray:
        return next((w for w in map(mean_of, choices) if w.any()), np.zeros(len(names)))

    # A bipolar channel from the forehead is such a derivation already.
    ready = [
        kind == "eog" or (name.startswith("Fp") and "-" in name)
        for name, kind in zip(names, trials.channel_types, strict=True)
    ]
    derivations = list(np.eye(len(names))[ready][:_MOST_READY])
    sides = ((mean_of(left), mean_of(right)) for left, right in _LEFT_AND_RIGHT)
    derivations += [left - right for left, right in sides if left.any() and right.any()][:1]
    if (above := first_of(_ABOVE)).any():
        derivations.append(above - first_of(_BEHIND))
    return np.array(derivations)


def _slow_waves(trials: Trials, derivations: np.ndarray) -> np.ndarray:
    """Return the derivations' means in time bins, with outliers tamed, and their log sizes."""
    n_times, used = trials.x.shape[2], derivations.any(axis=0)
    n_bins = round(n_times / trials.sfreq / _BIN_SECONDS) if trials.sfreq else _MOST_BINS
    n_bins = min(n_times, int(np.clip(n_bins, _FEWEST_BINS, _MOST_BINS)))
    edges = np.arange(n_bins) * n_times // n_bins
    means = np.concatenate(
        [
            derivations[:, used] @ np.add.reduceat(trials.x[rows[0] : rows[-1] + 1, used], edges, 2)
            for rows in chunks(np.arange(len(trials)), n_times * used.sum())
        ]
    ) / np.diff(edges, append=n_times)
    level = means.mean(axis=2, keepdims=True)
    waves = np.concatenate([means - level, level], axis=2).reshape(len(trials), -1)
    waves -= np.median(waves, axis=0)
    typical = np.median(np.abs(waves), axis=0)
    waves = np.tanh(waves / (3 * np.where(typical > 0, typical, 1)))
    sizes = np.c_[means.std(axis=2), np.abs(np.diff(means)).max(axis=2, initial=0)]
    return np.c_[waves, np.log(sizes + 1e-3 * sizes.mean(axis=0) + 1e-300)]
