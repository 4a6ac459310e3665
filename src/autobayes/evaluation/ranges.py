"""Presents a measurement as its ranges, low, middle and high, to whatever needs classes.

The controls, the importance of channels and the classes' means then run unchanged.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.target import Target
from autobayes.data.trials import Trials
from autobayes.model.blend import Blend
from autobayes.model.ensemble import Ensemble
from autobayes.model.fold import Fold


@dataclass(frozen=True)
class _RangeBlend(Blend):
    """A blend whose posterior over bins is then summed into ranges."""

    bins_by_range: np.ndarray

    def predict(self, tasks: Mapping[str, np.ndarray]) -> np.ndarray:
        return _summed(super().predict(tasks), self.bins_by_range)


def in_ranges(trials: Trials, folds: list[Fold]) -> tuple[Trials, list[Fold]]:
    """Return trials and folds whose classes are a measurement's ranges. Others are unchanged."""
    if trials.values is None:
        return trials, folds

    def ranged(fold: Fold) -> Fold:
        shares = _bins_by_range(trials, fold.split)

        def posteriors(name: str) -> Posteriors:
            return replace(own := fold.posteriors(name), task=_summed(own.task, shares))

        def ensemble() -> Ensemble:
            own = fold.ensemble()
            blend = _RangeBlend(own.blend.weights, own.blend.inverse_temperatures, shares)
            return replace(own, blend=blend)

        return replace(fold, posteriors=posteriors, ensemble=ensemble)

    return replace(trials, values=None).with_views(trials.views), list(map(ranged, folds))


def _bins_by_range(trials: Trials, split: Split) -> np.ndarray:
    """Return P(bin | range) on the training side, as (bins, ranges)."""
    binned = Target.of(trials, split.known).binned(trials)
    counts = np.zeros((len(binned.classes), len(trials.classes)))
    np.add.at(counts, (binned.y[split.known], trials.y[split.known]), 1)
    return counts / counts.sum(axis=0).clip(min=1)


def _summed(posterior: np.ndarray, bins_by_range: np.ndarray) -> np.ndarray:
    likelihood = posterior @ bins_by_range
    return likelihood / likelihood.sum(axis=1, keepdims=True)
