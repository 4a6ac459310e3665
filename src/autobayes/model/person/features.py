"""What the model of a person sees of a trial: class scores, and the views' leading directions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from autobayes.config.views import VIEWS
from autobayes.data.logits import centred_logs
from autobayes.data.posteriors import Posteriors
from autobayes.data.selection import balanced_log_loss
from autobayes.data.trials import Trials
from autobayes.features.views.catalogue import views_of
from autobayes.features.views.reduction import Reduction
from autobayes.learners.catalogue import head_name
from autobayes.learners.linear.heads import informative_views

# On fewer trials the directions overfit, and the scores alone do better.
_FEWEST_FOR_DIRECTIONS = 2000
_N_DIRECTIONS = 32


@dataclass(frozen=True)
class Observed:
    """Trials as calibration needs them: the blend's centred log probabilities, and features.

    ``head_inputs`` are what the hierarchical head reads, and are empty without one.
    """

    logs: np.ndarray
    features: np.ndarray
    head_inputs: np.ndarray

    def __len__(self) -> int:
        return len(self.logs)

    def take(self, rows: np.ndarray) -> "Observed":
        """Return some of the trials."""
        return Observed(self.logs[rows], self.features[rows], self.head_inputs[rows])


@dataclass(frozen=True)
class PersonFeatures:
    """``scored`` names the rows whose scores count, and ``reduction`` adds directions."""

    scored: tuple[str, ...]
    reduction: Reduction | None

    @classmethod
    def fit(
        cls, members: Mapping[str, Posteriors], trials: Trials, rows: np.ndarray
    ) -> "PersonFeatures":
        """Choose the informative views, by the ``members``' out-of-fold scores on ``rows``."""
        y, guessing = trials.y[rows], np.log(len(trials.classes))
        heads = {view: members[head_name(view)] for view in VIEWS if head_name(view) in members}
        gains = {v: max(0, guessing - balanced_log_loss(y, h.task[rows])) for v, h in heads.items()}
        names = informative_views(gains)
        scored = ("ensemble", *map(head_name, names))
        views = views_of(trials, names)
        # A few columns hold all that their scores do, and are nearer to Gaussian.
        few_columns = 0 < sum(view.shape[1] for view in views.values()) <= _N_DIRECTIONS
        if not views or (len(rows) < _FEWEST_FOR_DIRECTIONS and not few_columns):
            return cls(scored, None)
        return cls(() if few_columns else scored, Reduction.fit(views, rows, _N_DIRECTIONS, y))

    def __call__(self, trials: Trials, tasks: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return (trials, features), given the posteriors of the rows ``scored``."""
        columns = [centred_logs(tasks[name]) for name in self.scored]
        if self.reduction:
            columns.append(self.reduction(views_of(trials, self.reduction.scalers)))
        return np.hstack(columns, dtype=np.float64)
