"""What every learner does: graph networks, hierarchical networks and baselines alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.files import write_csv, write_json

_TIMINGS_VERSION = 1


class Classifier(Protocol):
    """A fitted classifier, with any step that was fitted before it, such as a scaler."""

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Return (trials, classes). It may read each trial's subject, and never its label."""


@runtime_checkable
class Predictor(Classifier, Protocol):
    """A classifier that can be stored. ``suffix`` ends its file's name, and tells what opens it."""

    suffix: ClassVar[str]

    def save(self, path: Path) -> None:
        """Write one file, which holds no code."""

    @classmethod
    def load(cls, path: Path) -> Self:
        """Open what ``save`` wrote."""


@dataclass(frozen=True)
class Fit:
    """A learner's result on one split.

    In ``posteriors`` the test rows are ``predictor``'s, and the validation rows those of a fit that
    did not learn from them. ``curve`` has a row per epoch. A learner that failed or stood down
    may have no predictor.
    """

    predictor: Classifier | None
    posteriors: Posteriors
    curve: Sequence[Mapping[str, float]] = ()
    timings: Mapping[str, Any] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        """Write the predictor as ``weights``, any curve and timings and, last, the posteriors."""
        if isinstance(self.predictor, Predictor):
            self.predictor.save(folder / f"weights{self.predictor.suffix}")
        if self.timings:
            write_json(folder / "timings.json", self.timings, _TIMINGS_VERSION)
        if self.curve:
            write_csv(folder / "curve.csv", self.curve)
        self.posteriors.save(folder)


class Learner(Protocol):
    """A method with its settings."""

    def fit(self, trials: Trials, split: Split, seed: int) -> Fit:
        """Learn from ``split.known``. Nothing that is fitted may depend on another row."""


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
