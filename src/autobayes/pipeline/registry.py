"""The kinds of member that a fold fits. Modules are named here, and imported when needed."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class MemberKind:
    """How one kind of member is listed, fitted, stored and opened.

    ``role`` is what ``scores.csv`` calls its rows, and ``rule`` names its jobs. ``module`` lists
    and fits the members, as ``pipeline.members`` describes. ``predictor`` is the class that opens
    the files ending in ``suffix``, where a fitted member is stored. ``outputs`` are the files that
    a job leaves in the fold's folder, of which the last is written last.
    """

    role: str
    rule: str
    module: str
    suffix: str = ""
    predictor: str = ""
    outputs: tuple[str, ...] = ("{model}/posteriors.npz",)


# In the order of the rows, and of the blend's weights.
KINDS = [
    MemberKind(
        "graph",
        "train",
        "autobayes.pipeline.members.graphs",
        ".safetensors",
        "autobayes.learners.graph.predictor:GraphModel",
        tuple(
            f"{{model}}/{file}"
            for file in ("weights.safetensors", "curve.csv", "timings.json", "posteriors.npz")
        ),
    ),
    MemberKind(
        "baseline",
        "baseline",
        "autobayes.pipeline.members.baselines",
        ".npz",
        "autobayes.learners.baselines.stored:FittedBaseline",
        ("{model}/weights.npz", "{model}/posteriors.npz"),
    ),
    MemberKind(
        "head",
        "heads",
        "autobayes.pipeline.members.heads",
        ".ridge",
        "autobayes.learners.linear.heads:ViewHead",
        ("{model}.json",),
    ),
    MemberKind("user", "learner", "autobayes.pipeline.members.users"),
]
# `HBNNClassifier` saves a model of this one predictor, which no fold fits.
_OTHER_PREDICTORS = {".hbnn": "autobayes.learners.hbnn.learner:HierarchicalModel"}


def predictor_class(suffix: str) -> Any:
    """Return the class that opens a stored member, or raise ``KeyError`` if there is none."""
    predictors = {kind.suffix: kind.predictor for kind in KINDS if kind.suffix}
    return resolve_name((predictors | _OTHER_PREDICTORS)[suffix])
