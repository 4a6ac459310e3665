"""One fold's results, as the stages after training read them: from memory or from its folder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from autobayes import store
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split, read_split
from autobayes.learners.protocol import WEIGHTS
from autobayes.model.blend import Blend
from autobayes.model.ensemble import Ensemble


@dataclass(frozen=True)
class Fold:
    """A split with what was fitted on it. A stored part is read each time that it is asked for.

    ``posteriors(name)`` gives a row's predictions, ``ensemble()`` the fitted members with their
    blend, and ``weights()`` each member's weight in that blend, without opening the members.
    """

    split: Split
    posteriors: Callable[[str], Posteriors]
    ensemble: Callable[[], Ensemble]
    weights: Callable[[], dict[str, float]]

    @classmethod
    def of(cls, split: Split, posteriors: Mapping[str, Posteriors], ensemble: Ensemble) -> "Fold":
        """Wrap results that are in memory."""
        weights = dict(ensemble.blend.weights)
        return cls(split, posteriors.__getitem__, lambda: ensemble, weights.copy)

    @classmethod
    def open(cls, splits: Path, number: int, folder: Path) -> "Fold":
        """Open fold ``number`` of the file ``splits``, whose rows have a folder each."""

        def blend() -> Blend:
            return store.load(folder / "ensemble" / WEIGHTS)

        def ensemble() -> Ensemble:
            fitted = blend()
            members = {name: store.load(folder / name / WEIGHTS) for name in fitted.weights}
            return Ensemble(members, fitted)

        return cls(
            read_split(splits, number),
            lambda name: Posteriors.load(folder / name),
            ensemble,
            lambda: dict(blend().weights),
        )
