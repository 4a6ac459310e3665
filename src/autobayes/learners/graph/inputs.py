"""What a network is shown of a trial: the trial itself, its views, or both."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np

from autobayes.config.recipe import Recipe
from autobayes.data.scaling import Scaler
from autobayes.data.trials import Trials
from autobayes.features.views.catalogue import suited_views, views_of
from autobayes.features.views.reduction import Reduction
from autobayes.files import with_prefix

_N_DIRECTIONS = 64


@dataclass(frozen=True)
class Inputs:
    """The steps that are fitted before a network: ``scaler`` for its trunk, and ``reduction``."""

    scaler: Scaler | None
    reduction: Reduction | None = None

    @classmethod
    def fit(cls, trials: Trials, rows: np.ndarray, recipe: Recipe) -> "Inputs":
        """Estimate from ``rows``. Where none of the recipe's views suits, the trunk stands in."""
        views = views_of(trials, suited_views(trials, recipe.inputs))
        scaler = Scaler.fit(trials, rows) if "trunk" in recipe.inputs or not views else None
        reduction = Reduction.fit(views, rows, _N_DIRECTIONS, trials.y[rows]) if views else None
        return cls(scaler, reduction)

    @property
    def names(self) -> tuple[str, ...]:
        """What is shown."""
        return ("trunk",) * bool(self.scaler) + tuple(
            self.reduction.scalers if self.reduction else ()
        )

    def reduced(self, trials: Trials, rows: np.ndarray) -> np.ndarray:
        """Return the views' directions, of which there may be none."""
        if self.reduction is None:
            return np.empty((len(rows), 0), dtype=np.float32)
        return self.reduction(views_of(trials, self.reduction.scalers), rows)

    def pack(self, raw: np.ndarray | None, reduced: np.ndarray) -> np.ndarray:
        """Return a batch as ``DataShape`` describes it."""
        if self.scaler is None or raw is None:
            return reduced
        x = self.scaler(raw)
        return np.hstack([x.reshape(len(x), -1), reduced]) if self.reduction else x

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the fitted state as named arrays of numbers."""
        scaler = vars(self.scaler) if self.scaler else {}
        reduction = {}
        for view, fitted in self.reduction.scalers.items() if self.reduction else ():
            reduction[f"{view}:directions"] = self.reduction.directions[view]  # type: ignore
            reduction |= {f"{view}:scaler:{key}": value for key, value in vars(fitted).items()}
        arrays = {f"scaler.{name}": array for name, array in scaler.items()}
        return arrays | {f"reduction.{name}": array for name, array in reduction.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Inputs":
        """Rebuild from ``to_arrays``."""
        scaler, reduction = with_prefix(arrays, "scaler."), with_prefix(arrays, "reduction.")
        return cls(
            Scaler(**scaler) if scaler else None,
            import_module("autobayes.model.legacy").reduction(reduction) if reduction else None,
        )
