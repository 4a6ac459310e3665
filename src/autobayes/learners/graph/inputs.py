"""What a network is shown of a trial: the trial itself, its views, or both."""

import hashlib
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from autobayes.config.recipe import Recipe
from autobayes.data.scaling import Scaler, chunks
from autobayes.data.trials import Trials
from autobayes.features.views.catalogue import FIXED_VIEWS, suited_views, views_of
from autobayes.features.views.reduction import Reduction

_N_DIRECTIONS = 64
# A network memorises noise that a linear model would shrink away, so weak features must fade more.
_RELEVANCE_POWER = 2
# Small batches stay in the cache, and Table 3 holds 50 activations for each input value.
_BATCH_VALUES = 2**18


@dataclass(frozen=True)
class Inputs:
    """The steps that are fitted before a network.

    ``scaler`` standardises the trial for the trunk, which is the layers that read it as it is.
    ``reduction`` keeps the principal directions of the views, which are fixed feature sets.
    """

    scaler: Scaler | None
    reduction: Reduction | None = None

    @classmethod
    def fit(cls, trials: Trials, rows: np.ndarray, recipe: Recipe) -> "Inputs":
        """Estimate from ``rows``. Where none of the recipe's views suits, the trunk is used."""
        wanted = FIXED_VIEWS if "views" in recipe.inputs else recipe.inputs
        views = views_of(trials, suited_views(trials, wanted))
        scaler = Scaler.fit(trials, rows) if "trunk" in recipe.inputs or not views else None
        if not views:
            return cls(scaler)
        y = trials.y[rows]
        return cls(scaler, Reduction.fit(views, rows, _N_DIRECTIONS, y, _RELEVANCE_POWER))

    @property
    def names(self) -> tuple[str, ...]:
        """What is shown."""
        return (*["trunk"] * bool(self.scaler), *(self.reduction.scalers if self.reduction else ()))

    def __call__(self, trials: Trials, rows: np.ndarray) -> torch.Tensor:
        """Return a batch, as ``DataShape`` describes it."""
        parts = [self.scaler(trials.x[rows])] if self.scaler else []
        if self.reduction:
            reduced = self.reduction(views_of(trials, self.reduction.scalers), rows)
            parts = [np.hstack([*(x.reshape(len(x), -1) for x in parts), reduced])]
        return torch.from_numpy(parts[0])

    def batches(
        self, trials: Trials, rows: np.ndarray, device: torch.device
    ) -> Iterator[torch.Tensor]:
        """Yield ``rows`` in order."""
        if len(trials) == len(rows) == 1:
            # A live decision shows one window to all graph models of a fold, which read it alike.
            if self._digest not in trials.views:
                trials.views[self._digest] = self(trials, rows).numpy()
            yield torch.from_numpy(trials.views[self._digest]).to(device)
            return
        for chunk in chunks(rows, max(trials.x[0].size, _N_DIRECTIONS), _BATCH_VALUES):
            yield self(trials, chunk).to(device)

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(pickle.dumps(self)).hexdigest()
