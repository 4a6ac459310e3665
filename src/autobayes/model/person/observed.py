"""What calibration reads of a trial: class scores, features, a covariance and an amplitude."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from autobayes.data.logits import centred_logs
from autobayes.data.trials import Trials
from autobayes.features.views.catalogue import FIXED_VIEWS, views_of
from autobayes.features.views.reduction import Reduction
from autobayes.learners.catalogue import head_name

UNLABELLED = -1
# Arrays with a row per trial. "logs" has the ensemble's log probabilities, less each row's mean.
Observed = dict[str, np.ndarray]
# The posterior of "ensemble", and those of some of its members.
Tasks = Mapping[str, np.ndarray]

PARTS = ("features", "covariances", "amplitudes")
# On fewer trials the directions overfit, and the scores alone do better.
_FEWEST_FOR_DIRECTIONS = 2000
_N_DIRECTIONS = 32


def take(observed: Tasks, rows: np.ndarray) -> Observed:
    """Return some of the trials."""
    return {name: values[rows] for name, values in observed.items()}


@dataclass(frozen=True)
class PersonFeatures:
    """The class scores of the members ``scored``, and the views' directions under ``reduction``."""

    scored: tuple[str, ...]
    reduction: Reduction | None = None

    @classmethod
    def fit(
        cls, tasks: Tasks, trials: Trials, rows: np.ndarray, aside: np.ndarray
    ) -> "PersonFeatures":
        """Read the views that have a linear model among the ``tasks``.

        Labels weigh the directions, so those are learnt from the rows ``aside`` alone, whose people
        must then judge no method.
        """
        views = views_of(trials, [view for view in FIXED_VIEWS if head_name(view) in tasks])
        scored = "ensemble", *map(head_name, views)
        # A few columns hold all that their scores do, and are nearer to Gaussian.
        if 0 < sum(view.shape[1] for view in views.values()) <= _N_DIRECTIONS:
            return cls((), Reduction.fit(views, rows, _N_DIRECTIONS))
        if views and len(aside) and len(rows) >= _FEWEST_FOR_DIRECTIONS:
            return cls(scored, Reduction.fit(views, aside, _N_DIRECTIONS, trials.y[aside]))
        return cls(scored)

    def __call__(self, trials: Trials, tasks: Tasks) -> np.ndarray:
        """Return (trials, features)."""
        columns = [centred_logs(tasks[name]) for name in self.scored]
        if self.reduction:
            columns.append(self.reduction(views_of(trials, self.reduction.scalers)))
        return np.hstack(columns, dtype=np.float64)


@dataclass(frozen=True)
class Observer:
    """Turns trials, with the members' posteriors, into what is ``Observed`` of them."""

    features: PersonFeatures
    covariances: Callable[[np.ndarray], np.ndarray] | None = None

    def __call__(self, trials: Trials, tasks: Tasks, parts: Collection[str] = PARTS) -> Observed:
        """Return the ensemble's scores, and those of ``parts`` that such trials have."""
        observed = {"logs": centred_logs(tasks["ensemble"])}
        if "features" in parts:
            observed["features"] = self.features(trials, tasks)
        if "covariances" in parts and self.covariances:
            observed["covariances"] = self.covariances(trials.x)
        if "amplitudes" in parts:
            sizes = trials.x.std(axis=2) if trials.x.ndim > 2 else np.abs(trials.x)
            # Channels that are flat, and columns that are 0, say nothing of the gain.
            observed["amplitudes"] = np.ma.log(sizes).mean(axis=1).filled(0)
        return observed
