"""Calibrates a model of a measurement, by tilting its posterior towards a person's own level.

The log probability of bin b gains slope × b. That moves a wide posterior far, and a narrow one
hardly at all, so what the model is sure of, such as no force at rest, stays where it is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from autobayes.data.bouts import in_recorded_order
from autobayes.data.logits import centred_logs, log_softmax
from autobayes.data.scaling import groups_of, sample_rows
from autobayes.data.target import Measurement
from autobayes.data.trials import Trials
from autobayes.errors import unknown
from autobayes.model.fold import Fold
from autobayes.model.person.calibration import Calibration, Tuning
from autobayes.model.person.observed import UNLABELLED, Observed, Observer, PersonFeatures
from autobayes.model.person.tuning import BUDGETS

_METHODS = ("none", "person")
_WEIGHTS = np.linspace(0, 1, 5)
_MOST_SCORED, _DRAWS = 100, 4
# In squared bins. It keeps the slope finite where every posterior is sure.
_LEAST_VARIANCE = 0.1


@dataclass(frozen=True)
class Tilt:
    """One person's slope, in log probability for each bin."""

    slope: float

    reads: ClassVar[str] = "logs"

    def __call__(self, observed: Observed) -> tuple[np.ndarray, np.ndarray]:
        """Return the ensemble's scores, and those scores tilted."""
        logs = observed["logs"]
        return logs, logs + self.slope * np.arange(logs.shape[1])


@dataclass(frozen=True)
class Tilting:
    """What calibrating to a person needs besides the ensemble. It stands in for an ``Adapter``.

    Attributes:
        usual: The mean and the deviation of the expected bin, in a typical person's recording.
        tunings: For each number of labels, the share of the tilt that served held-out people best.
    """

    target: Measurement
    usual: np.ndarray
    tunings: Sequence[Tuning] = ()

    observer: ClassVar[Observer] = Observer(PersonFeatures(("ensemble",)))
    untrackable: ClassVar[str] = "a running mean would erase a measurement's own slow changes"

    @classmethod
    def fit(cls, fold: Fold, trials: Trials, target: Measurement, seed: int) -> "Tilting":
        """Try it on each person who was predicted as a new one: tilt early, and score late."""
        ensemble, rows, rng = (
            fold.posteriors("ensemble"),
            in_recorded_order(trials),
            np.random.default_rng(seed),
        )
        logs, rows = centred_logs(ensemble.task), rows[np.isin(rows, ensemble.held_out(fold.split))]
        people = [rows[own] for own in groups_of(trials.subject[rows]) if len(own) > 1]
        expected = _moments(target, logs)[0]
        levels = [(expected[own].mean(), expected[own].std()) for own in people or [rows]]
        tilting, y = cls(target, np.median(levels, axis=0)), target.bins(trials.labels)
        if len(people) < 2 or not fold.split.is_unseen(trials, fold.split.validation):
            return tilting

        def errors(own: np.ndarray, budget: int) -> Iterator[list[float]]:
            earlier, later = np.array_split(own, 2)
            later = sample_rows(later, _MOST_SCORED)
            for _ in range(_DRAWS if budget else 1):
                shown = np.where(rng.permutation(len(earlier)) < budget, y[earlier], UNLABELLED)
                tilt = tilting.tilt(logs[earlier], shown)
                each = (Calibration(Tuning("person", weight=w), tilt) for w in _WEIGHTS)
                yield [
                    target.error(trials.labels[later], c.probabilities({"logs": logs[later]}))
                    for c in each
                ]

        def tuning(budget: int) -> Tuning:
            found = np.array([np.mean([*errors(own, budget)], axis=0) for own in people])
            gains = found[:, :1] - found
            scores = gains.mean(axis=0) - gains.std(axis=0, ddof=1) / np.sqrt(len(gains))
            best = scores.argmax()
            return Tuning(_METHODS[bool(best)], budget, _WEIGHTS[best], score=scores[best])

        return replace(tilting, tunings=tuple(map(tuning, BUDGETS)))

    def tilt(self, logs: np.ndarray, y: np.ndarray) -> Tilt:
        """Take one Newton step, which moves the mean to the labels' or else to the usual one."""
        (mean, variance), known = _moments(self.target, logs), y != UNLABELLED
        rows, wanted = (known, y[known].mean()) if known.any() else (~known, self.usual[0])
        return Tilt((wanted - mean[rows].mean()) / (variance[rows].mean() + _LEAST_VARIANCE))

    def calibrate(
        self,
        given: Observed,
        y: np.ndarray,
        method: str | None = None,
        covers_classes: bool = False,
        no_promise: str = "",
    ) -> Calibration:
        """Adapt to a recording, where that has gained. ``y`` holds bins, or ``UNLABELLED``."""
        if method not in (None, *_METHODS):
            raise unknown("method for a measurement", str(method), _METHODS)
        n_labels = np.count_nonzero(y != UNLABELLED)
        tried = [tuning for tuning in self.tunings if tuning.budget <= n_labels]
        tuning = tried[-1] if tried else Tuning(_METHODS[bool(n_labels)])
        said = "It did no better" if tuning.method == "none" else "It gained"
        said += " on held-out training people, with that many labels."
        said = said if tried else "There were too few people to try it on."
        is_narrow = 2 * _moments(self.target, given["logs"])[0].std() < self.usual[1]
        if method:
            tuning = tuning if tuning.method == method else Tuning(method)
            said = "The method was your choice, so no gain is promised."
        elif tuning.method != "none" and is_narrow and not (n_labels or covers_classes):
            tuning = Tuning("none")
            said = "The recording varies far less than those of training. Label a few trials."
        tilt = self.tilt(given["logs"], y) if tuning.method != "none" else None
        return Calibration(tuning, tilt, f"{said} {no_promise}".strip())

    def suggest(self, given: Observed, calibration: Calibration, count: int) -> np.ndarray:
        """Return rows that spread evenly over the predictions, from the middle outwards."""
        order = np.argsort(_moments(self.target, given["logs"])[0])
        places = (np.arange(count) + 0.5) / count
        return order[(len(order) * places[np.argsort(abs(places - 0.5))]).astype(int)]


def _moments(target: Measurement, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the variance of each trial's bin."""
    mass, bins = np.exp(log_softmax(logs + np.log(target.shares))), np.arange(logs.shape[1])
    return mass @ bins, mass @ bins**2 - (mass @ bins) ** 2
