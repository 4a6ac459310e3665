"""Fitted learners with the blend that joins them, ready to predict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autobayes.data.trials import Trials
from autobayes.learners.protocol import Classifier
from autobayes.model.blend import Blend


@dataclass(frozen=True)
class Ensemble:
    """``members`` has the fitted learners by name, graph models first."""

    members: Mapping[str, Classifier]
    blend: Blend

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Return the (trials, classes) posterior."""
        return self.predict_each(trials)["ensemble"]

    def predict_each(self, trials: Trials, also: Sequence[str] = ()) -> dict[str, np.ndarray]:
        """Return the posteriors of ``ensemble``, its weighted members, and those in ``also``."""
        tasks = {
            name: self.members[name].predict_proba(trials)
            for name in self.members.keys() & {*self.blend.used, *also}
        }
        return tasks | {"ensemble": self.blend.predict(tasks)}
