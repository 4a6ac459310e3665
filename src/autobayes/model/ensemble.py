"""Graph models and baselines with the blend that joins them, ready to predict."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autobayes.files import read_json, readable, write_json
from autobayes.learners.baselines.stored import FittedBaseline
from autobayes.learners.graph.predictor import GraphModel
from autobayes.model.blend import Blend

FORMAT_VERSION = 1
Member = GraphModel | FittedBaseline


@dataclass(frozen=True)
class Ensemble:
    """``members`` are in the order of the blend's weights, graph models first."""

    members: Mapping[str, Member]
    blend: Blend

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """Return the (trials, classes) posterior."""
        return self.blend.predict(np.stack([m.probabilities(x) for m in self.members.values()]))

    def representation(self, x: np.ndarray) -> np.ndarray:
        """Return the first graph model's features."""
        first = next(m for m in self.members.values() if isinstance(m, GraphModel))
        return first.representation(x)

    def save(self, folder: Path) -> None:
        """Write a file per member, and ``ensemble.json``."""
        files = [
            name + (".safetensors" if isinstance(member, GraphModel) else ".npz")
            for name, member in self.members.items()
        ]
        for file, member in zip(files, self.members.values(), strict=True):
            member.save(folder / file)
        write_description(folder, files, self.blend)

    @classmethod
    def load(cls, folder: Path) -> "Ensemble":
        """Open a stored ensemble."""
        path = folder / "ensemble.json"
        about = read_json(path, FORMAT_VERSION)
        with readable(path):
            files = list(about["weights"])
            if not all(re.fullmatch(r"[\w-]+\.\w+", file) for file in files):
                raise ValueError("a member lies outside its folder")
            weights = np.array(list(about["weights"].values()), dtype=np.float64)
            blend = Blend(about["rule"], weights, float(about["sharpness"]))
        return cls({Path(file).stem: load_member(folder / file) for file in files}, blend)


def load_member(path: Path) -> Member:
    """Open a graph model or a baseline."""
    return (GraphModel if path.suffix == ".safetensors" else FittedBaseline).load(path)


def write_description(folder: Path, files: list[str], blend: Blend) -> None:
    """Write ``ensemble.json`` beside the members' ``files``."""
    weights = dict(zip(files, blend.weights.tolist(), strict=True))
    about = {"rule": blend.rule, "weights": weights, "sharpness": blend.sharpness}
    write_json(folder / "ensemble.json", about, FORMAT_VERSION)
