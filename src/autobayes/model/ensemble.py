"""Fitted learners with the blend that joins them, ready to predict."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autobayes.data.trials import Trials
from autobayes.files import readable
from autobayes.learners.protocol import Predictor
from autobayes.model.blend import Blend
from autobayes.pipeline.registry import predictor_class

DESCRIPTION = "ensemble.json"


@dataclass(frozen=True)
class Ensemble:
    """``members`` are in the order of the blend's weights, graph models first."""

    members: Mapping[str, Predictor]
    blend: Blend

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Return the (trials, classes) posterior."""
        return self.predict_each(trials)["ensemble"]

    def predict_each(self, trials: Trials, also: Sequence[str] = ()) -> dict[str, np.ndarray]:
        """Return the posteriors of ``ensemble``, its weighted members, and those in ``also``."""
        used = [
            name for name, weight in zip(self.members, self.blend.weights, strict=True) if weight
        ]
        wanted = (name for name in self.members if name in used or name in also)
        tasks = {name: self.members[name].predict_proba(trials) for name in wanted}
        return tasks | {"ensemble": self.blend.predict(np.stack([tasks[name] for name in used]))}

    def representation(self, trials: Trials) -> np.ndarray:
        """Return the first graph model's features, which are empty where there is none."""
        first = next(iter(self.members.values()))
        if hasattr(first, "representation"):
            return first.representation(trials)
        return np.empty((len(trials), 0))

    def save(self, folder: Path) -> None:
        """Write a file per member, and ``ensemble.json``."""
        for name, member in self.members.items():
            member.save(folder / (name + member.suffix))
        files = [name + member.suffix for name, member in self.members.items()]
        self.blend.save(folder / DESCRIPTION, files)

    @classmethod
    def load(cls, folder: Path) -> "Ensemble":
        """Open what ``save`` wrote."""
        return cls._load(folder / DESCRIPTION, lambda file: folder / file)

    @classmethod
    def of_fold(cls, folder: Path) -> "Ensemble":
        """Open a fold's row ``ensemble``, whose members lie in folders of their own."""
        path = folder / "ensemble" / DESCRIPTION
        return cls._load(path, lambda file: folder / file.stem / f"weights{file.suffix}")

    @classmethod
    def _load(cls, path: Path, locate: Callable[[Path], Path]) -> "Ensemble":
        blend, files = Blend.load(path)
        with readable(path):
            if not all(re.fullmatch(r"[\w-]+\.\w+", file) for file in files):
                raise ValueError("a member is not a file of ours in this folder")
            classes = {file: predictor_class(file.suffix) for file in map(Path, files)}
        return cls({file.stem: kind.load(locate(file)) for file, kind in classes.items()}, blend)
