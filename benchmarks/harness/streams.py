"""What the benchmarks of the live decoder share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autobayes import AutoBayesClassifier, Model
from autobayes.data.trials import Trials
from autobayes.model.stream import Decision


def hudgins(x: np.ndarray) -> np.ndarray:
    """Return the mean absolute value, waveform length, zero crossings and slope sign changes."""
    slope = np.diff(x)
    sizes = [np.abs(each).mean(axis=2) for each in (x, slope)]
    return np.hstack([*sizes, *((e[..., 1:] * e[..., :-1] < 0).mean(axis=2) for e in (x, slope))])


def names_of(trials: Trials) -> np.ndarray:
    """Return each trial's class by name."""
    return np.array(trials.classes)[trials.y]


def quick_model(trials: Trials) -> Model:
    """Fit what ``fit --quick`` does."""
    estimator = AutoBayesClassifier(quick=True, sfreq=trials.sfreq, random_state=0)
    return estimator.fit(trials.x, names_of(trials), groups=trials.subject).model_


def unseen_people(trials: Trials, n_folds: int) -> Iterator[tuple[Model, Trials]]:
    """Yield each person's trials, with a quick model of the other folds' people."""
    names, person = np.unique(trials.subject, return_inverse=True)
    for fold in range(n_folds):
        model = quick_model(trials.take(person % n_folds != fold))
        for name in names[fold::n_folds]:
            yield model, trials.take(trials.subject == name)


def streamed(model: Model, x: np.ndarray, **options: Any) -> list[Decision]:
    """Push trials into a new stream one after another, for a decision on each."""
    x = x.reshape(len(x), x.shape[1], -1)
    stream = model.stream(x.shape[2] / (model.spec.sfreq or 1), **options)
    return [decision for trial in x for decision in stream.push(trial)]


def mean_over_people(values: list[float], name: str) -> dict[str, float]:
    """Return the mean, with its 95% bootstrap interval."""
    draws = np.random.default_rng(0).choice(values, (2000, len(values))).mean(axis=1)
    low, high = np.quantile(draws, [0.025, 0.975])
    return {name: float(np.mean(values)), f"{name}_low": low, f"{name}_high": high}
