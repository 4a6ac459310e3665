"""What calibrating did for one person."""

from dataclasses import dataclass

import numpy as np

from autobayes.data.logits import log_softmax
from autobayes.model.person.methods import DESCRIPTIONS, Adapted
from autobayes.model.person.observed import Observed


@dataclass(frozen=True)
class Tuning:
    """A method's settings for ``budget`` labels per class, and how it did on held-out subjects.

    Attributes:
        weight: The mixing weight of its scores, in their mean with the ensemble's.
        inverse_temperature: What that mean is multiplied by.
        score: What methods are ranked by: the mean gain less its standard error. Doing nothing has
            0. The best of several flatters itself, so no user is shown it.
        accuracy: The balanced accuracy that the subjects reached.
    """

    method: str
    budget: int = 0
    weight: float = 0.5
    inverse_temperature: float = 1.0
    score: float = 0.0
    accuracy: float = 0.0


@dataclass(frozen=True)
class Calibration:
    """One person's calibration. As text, it says what was done and what to expect of it.

    Attributes:
        adapted: The person's classifier, or None if the model was left as it was fitted.
        remarks: Sentences for the user: why it held back, or what gain to expect.
        objection: What the guard found wrong with the recording, if that is why it held back.
        subject: Whose recording it was, or "" if that named nobody.
        anchors: The features of the labelled trials, which ``suggest`` keeps away from.
    """

    tuning: Tuning = Tuning("none")
    adapted: Adapted | None = None
    remarks: str = ""
    objection: str = ""
    subject: str = ""
    anchors: np.ndarray | None = None

    @property
    def method(self) -> str:
        """The name of the method that was taken."""
        return self.tuning.method

    def __str__(self) -> str:
        done = DESCRIPTIONS.get(self.method, "An earlier release adapted the model")
        return f"{done} (method {self.method}). {self.remarks}".strip()

    def probabilities(self, observed: Observed) -> np.ndarray:
        """Return the (trials, classes) posterior."""
        logs = observed["logs"]
        if self.adapted:
            logs, own = self.adapted(observed)
            logs = self.tuning.inverse_temperature * (logs + self.tuning.weight * (own - logs))
        return np.exp(log_softmax(logs))
