"""What the model of a person sees of a trial: class scores, and the views' leading directions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from autobayes.data.logits import centred_logs
from autobayes.data.posteriors import Posteriors
from autobayes.data.selection import balanced_log_loss
from autobayes.data.trials import Trials
from autobayes.features.views.catalogue import FIXED_VIEWS, views_of
from autobayes.features.views.reduction import Reduction
from autobayes.learners.catalogue import head_name

# On fewer trials the directions overfit, and the scores alone do better.
_FEWEST_FOR_DIRECTIONS = 2000
_N_DIRECTIONS = 32


@dataclass(frozen=True)
class Observed:
    """Trials as calibration reads them. A part that is not needed has no columns.

    Attributes:
        logs: The blend's (trials, classes) log probabilities, less each trial's mean.
        features: What the Gaussian methods read.
        regression_inputs: What the hierarchical regression reads.
        covariances: What recentring reads.
        log_amplitudes: One for each trial, for the guard.
    """

    logs: np.ndarray
    features: np.ndarray
    regression_inputs: np.ndarray
    covariances: np.ndarray
    log_amplitudes: np.ndarray

    def __len__(self) -> int:
        return len(self.logs)

    def take(self, rows: np.ndarray) -> "Observed":
        """Return some of the trials."""
        return Observed(*(part[rows] for part in vars(self).values()))


def log_amplitudes(x: np.ndarray) -> np.ndarray:
    """Return the log of each trial's typical size: a channel's deviation, or a column's value."""
    sizes = x.std(axis=2) if x.ndim == 3 else np.abs(x)
    # Channels that are flat, and columns that are 0, say nothing of the gain.
    live = sizes > 0
    return np.log(np.where(live, sizes, 1)).sum(axis=1) / live.sum(axis=1).clip(min=1)


@dataclass(frozen=True)
class PersonFeatures:
    """``scored`` names the rows whose scores count, and ``reduction`` adds directions."""

    scored: tuple[str, ...]
    reduction: Reduction | None

    @classmethod
    def fit(
        cls,
        members: Mapping[str, Posteriors],
        trials: Trials,
        rows: np.ndarray,
        unrehearsed: np.ndarray,
    ) -> "PersonFeatures":
        """Choose the informative views, by the ``members``' out-of-fold scores on ``rows``.

        Labels weigh the directions, so those are learnt from the rows ``unrehearsed`` alone.
        """
        y, guessing = trials.y[rows], np.log(len(trials.classes))
        heads = {
            view: members[head_name(view)] for view in FIXED_VIEWS if head_name(view) in members
        }
        gains = {v: max(0, guessing - balanced_log_loss(y, h.task[rows])) for v, h in heads.items()}
        names = [name for name, gain in gains.items() if gain >= 0.6 * max(gains.values())]
        scored = ("ensemble", *map(head_name, names))
        views = views_of(trials, names)
        # A few columns hold all that their scores do, and are nearer to Gaussian.
        # Every direction is then kept, so that the labels choose nothing.
        if 0 < sum(view.shape[1] for view in views.values()) <= _N_DIRECTIONS:
            return cls((), Reduction.fit(views, rows, _N_DIRECTIONS, y))
        if not views or len(rows) < _FEWEST_FOR_DIRECTIONS or not len(unrehearsed):
            return cls(scored, None)
        return cls(scored, Reduction.fit(views, unrehearsed, _N_DIRECTIONS, trials.y[unrehearsed]))

    @property
    def has_learnt_from_labels(self) -> bool:
        """Whether the people of ``unrehearsed`` are known to the features."""
        return bool(self.scored and self.reduction)

    def __call__(self, trials: Trials, tasks: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return (trials, features), given the posteriors of the rows ``scored``."""
        scores = [tasks[name] for name in self.scored]
        columns = [*centred_logs(np.array(scores))] if scores else []
        if self.reduction:
            columns.append(self.reduction(views_of(trials, self.reduction.scalers)))
        return np.hstack(columns, dtype=np.float64)
