"""What every learner does: graph networks, hierarchical networks and baselines alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol, Self

import numpy as np

from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.files import write_csv


class Predictor(Protocol):
    """A fitted classifier, with any step that was fitted before it, such as a scaler.

    ``suffix`` ends the name of its file, and tells which class opens it.
    """

    suffix: ClassVar[str]

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Return (trials, classes). It may read each trial's subject, and never its label."""

    def save(self, path: Path) -> None:
        """Write one file, which holds no code."""

    @classmethod
    def load(cls, path: Path) -> Self:
        """Open what ``save`` wrote."""


@dataclass(frozen=True)
class Fit:
    """A learner's result on one split.

    In ``posteriors`` the test rows are ``predictor``'s, and the validation rows those of a fit that
    did not learn from them. ``curve`` has a row per epoch.
    """

    predictor: Predictor
    posteriors: Posteriors
    curve: Sequence[Mapping[str, float]] = ()

    def save(self, folder: Path) -> None:
        """Write the predictor as ``weights``, any curve and, last, the posteriors."""
        self.predictor.save(folder / f"weights{self.predictor.suffix}")
        if self.curve:
            write_csv(folder / "curve.csv", self.curve)
        self.posteriors.save(folder)


class Learner(Protocol):
    """A method with its settings."""

    def fit(self, trials: Trials, split: Split, seed: int) -> Fit:
        """Learn from ``split.known``. Nothing that is fitted may depend on another row."""


def with_refits(
    first: Fit,
    train: Callable[[np.ndarray], Predictor],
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
