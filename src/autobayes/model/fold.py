"""One fold's results, as the stages after training read them: from memory or from its folder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split, read_split
from autobayes.model.blend import Blend
from autobayes.model.ensemble import DESCRIPTION, Ensemble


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
        weights = dict(zip(ensemble.members, ensemble.blend.weights.tolist(), strict=True))
        return cls(split, posteriors.__getitem__, lambda: ensemble, lambda: weights)

    @classmethod
    def open(cls, splits: Path, number: int, folder: Path) -> "Fold":
        """Open fold ``number`` of the file ``splits``, whose rows have a folder each."""

        def weights() -> dict[str, float]:
            blend, files = Blend.load(folder / "ensemble" / DESCRIPTION)
            return dict(zip((Path(f).stem for f in files), blend.weights.tolist(), strict=True))

        return cls(
            read_split(splits, number),
            lambda name: Posteriors.load(folder / name),
            partial(Ensemble.of_fold, folder),
            weights,
        )
