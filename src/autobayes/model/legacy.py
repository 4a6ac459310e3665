"""Converts the models that earlier releases stored, in formats 1 to 3. Only the loader knows of it.

Such a model is a folder with a file or two for each part. There is one function for each kind of
file, which returns today's classes.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.features.alignment import Reference
from autobayes.files import read_arrays, read_json
from autobayes.model.blend import Blend
from autobayes.model.ensemble import Ensemble
from autobayes.model.monitor.core import Monitor
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.calibration import Calibration
from autobayes.reading.options import InputSpec

LAST_VERSION = 3


def model_fields(folder: Path, about: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of a ``Model``. ``about`` is its ``model.json``, whose files are intact."""
    spec, files = InputSpec.parse(about["input"]), about["files"]
    fields = {
        "spec": spec,
        "ensemble": ensemble(folder, spec),
        "aligned": about["aligned"],
        "origin": about["origin"],
        "n_labels": about["n_labels"],
        "shares": tuple(about.get("shares") or ()) or None,
    }
    if "reference.npz" in files:
        fields["reference"] = Reference(**_arrays(folder / "reference.npz"))
    if "head.npz" in files:
        from autobayes.model.person.regression import Regression

        fields["regression"] = Regression.load(folder)
    if "monitor.npz" in files:
        fields["monitor"] = Monitor.load(folder)
    if "population.json" in files:
        fields["adapter"] = Adapter.load(folder)
    if "person.json" in files:
        fields["calibration"] = Calibration.load(folder)
    elif fields["n_labels"]:  # Format 1 had no other method.
        fields["calibration"] = Calibration.by("regression")
    return fields


def ensemble(folder: Path, spec: InputSpec) -> Ensemble:
    """Convert ``ensemble.json``, and the members whose files it names."""
    about = read_json(folder / "ensemble.json", LAST_VERSION)
    paths = [folder / Path(file).name for file in about["weights"]]
    weights, sharpness = np.array([*about["weights"].values()]), about["sharpness"]
    return Ensemble(
        {path.stem: MEMBERS[path.suffix](path, spec) for path in paths},
        Blend(about["rule"], weights, np.array(sharpness) if np.ndim(sharpness) else sharpness),
    )


def head(path: Path, spec: InputSpec) -> Any:
    """Convert a linear head's ``.ridge`` file."""
    from autobayes.learners.linear.heads import ViewHead

    return ViewHead.load(path)


def baseline(path: Path, spec: InputSpec) -> Any:
    """Convert a baseline's ``.npz`` file."""
    from autobayes.learners.baselines.stored import FittedBaseline

    return FittedBaseline.load(path)


def graph_model(path: Path, spec: InputSpec) -> Any:
    """Convert a graph model's ``.safetensors`` file."""
    from autobayes.learners.graph.predictor import GraphModel

    return GraphModel.load(path)


def hierarchical_network(path: Path, spec: InputSpec) -> Any:
    """Convert the ``.hbnn`` file of an ``HBNNClassifier``."""
    from autobayes.learners.hbnn.learner import HierarchicalModel

    return HierarchicalModel.load(path)


MEMBERS = {
    ".ridge": head,
    ".npz": baseline,
    ".safetensors": graph_model,
    ".hbnn": hierarchical_network,
}


def _arrays(path: Path) -> dict[str, np.ndarray]:
    return read_arrays(path, LAST_VERSION)
