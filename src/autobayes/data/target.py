"""What is predicted: how a label becomes a distribution, and a posterior an answer and a score.

Learners see only distributions over a few outcomes, and scores are only means of one number per
case. So another kind of target, such as a measurement cut into ordered bins, overrides the methods
here and names other metrics. Classes are the only kind so far.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from autobayes.data.trials import Trials


@dataclass(frozen=True)
class Metric:
    """A mean of ``Target.merits`` over the cases.

    Attributes:
        name: Its column in the score files.
        title: Its name for a reader.
        balanced: Whether each class counts alike, however many cases it has.
        perfect: The score of answers that are all right. An error's is 0, so lower is then better.
    """

    name: str
    title: str
    balanced: bool = False
    perfect: float = 1.0

    def lead(self, score: float, chance: float) -> float:
        """Return how far a score lies from chance towards perfect: 0 at one, and 1 at the other."""
        return (score - chance) / (self.perfect - chance) if chance != self.perfect else 0.0


@dataclass(frozen=True)
class Target:
    """One of several ``classes``. A label is an index into them, and their names decide nothing."""

    classes: tuple[str, ...]

    kind: ClassVar[str] = "classes"
    # The verdict, the paired tests and the controls all judge by this one.
    metric: ClassVar[Metric] = Metric("balanced_accuracy", "Balanced accuracy", balanced=True)
    metrics: ClassVar[tuple[Metric, ...]] = (Metric("accuracy", "Accuracy"), metric)

    @classmethod
    def of(cls, trials: Trials) -> "Target":
        """Return the target of these trials."""
        return cls(trials.classes)

    def encode(self, y: np.ndarray) -> np.ndarray:
        """Return each label as a distribution over the outcomes: (labels, outcomes)."""
        return np.eye(len(self.classes))[y]

    def decode(self, posterior: np.ndarray) -> np.ndarray:
        """Return the label that each row of a posterior stands for."""
        return np.asarray(posterior.argmax(axis=-1))

    def merits(self, y: np.ndarray, posterior: np.ndarray) -> np.ndarray:
        """Return what each case adds to a metric: 1 if its answer is right, and otherwise 0."""
        return np.asarray(self.decode(posterior) == y, dtype=float)

    def chance(self, y: np.ndarray) -> float:
        """Return the ``metric`` of answers that ignore the data, on cases with these labels."""
        return 1 / len(np.unique(y))
