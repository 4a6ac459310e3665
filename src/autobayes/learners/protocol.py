"""What every learner does: graph networks, hierarchical networks and baselines alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from autobayes import store
from autobayes.data.posteriors import Posteriors
from autobayes.data.scaling import chunks
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.files import write_csv, write_json

WEIGHTS = "weights.npz"
# A trial of a few values may still have about so many features.
_CHUNK_FEATURES = 512


class Classifier(Protocol):
    """A fitted classifier, with any step that was fitted before it, such as a scaler."""

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Return (trials, classes). It may read each trial's subject, and never its label."""


class Rule(Protocol):
    """What a head or a baseline has learned, such as a linear model or a forest."""

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """Map the trials' features to (trials, classes)."""


@dataclass(frozen=True, eq=False)
class Decoder:
    """A view of the trials, and a rule on its features."""

    features: Callable[[Trials, np.ndarray], np.ndarray]
    rule: Rule

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Classify trials, a chunk at a time."""
        pieces = chunks(np.arange(len(trials)), trials.x[0].size + _CHUNK_FEATURES)
        return np.concatenate([self.rule.probabilities(self.features(trials, at)) for at in pieces])


@dataclass(frozen=True)
class Fit:
    """A learner's result on one split.

    In ``posteriors`` the test rows are ``predictor``'s, and the validation rows those of a fit that
    did not learn from them. ``curve`` has a row per epoch. A learner that failed, or does not
    apply, has no predictor.
    """

    predictor: Classifier | None
    posteriors: Posteriors
    curve: Sequence[Mapping[str, float]] = ()
    timings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def not_applicable(cls, trials: Trials, reason: Exception) -> "Fit":
        """Return the result of a learner that does not suit the data."""
        return cls(None, Posteriors.of_failure(trials, str(reason), not_applicable=True))

    def save(self, folder: Path) -> None:
        """Write the predictor as ``weights``, any curve and timings and, last, the posteriors."""
        store.save(self.predictor, folder / WEIGHTS)
        if self.timings:
            write_json(folder / "timings.json", self.timings, store.FORMAT_VERSION)
        if self.curve:
            store.save(self.curve, folder / "curve.npz")
            write_csv(folder / "curve.csv", self.curve)
        self.posteriors.save(folder)


def with_refits(
    first: Fit,
    train: Callable[[np.ndarray], Classifier],
    refits: Sequence[tuple[np.ndarray, np.ndarray]],
    trials: Trials,
    split: Split,
) -> Fit:
    """Let ``train`` learn from the rows of each of ``refits``. The last fit is the predictor."""
    predictor, posteriors = first.predictor, first.posteriors
    for learned, predicted in refits:
        predictor = train(learned)
        if len(predicted):
            task = predictor.predict_proba(trials.take(predicted))
            posteriors = posteriors.with_task(predicted, task, split)
    return Fit(predictor, posteriors, first.curve)
