"""The kinds of member that a fold fits. Modules are named here, and imported when needed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MemberKind:
    """How one kind of member is listed, fitted, stored and opened.

    ``role`` is what ``scores.csv`` calls its rows, and ``rule`` names its jobs. ``module`` lists
    and fits the members, as ``pipeline.members`` describes. ``outputs`` are the files in the fold's
    folder that Snakemake is told of.
    """

    role: str
    rule: str
    module: str
    outputs: tuple[str, ...] = ("{model}/posteriors.npz",)


_OF_A_GRAPH = ("{model}/posteriors.npz", "{model}/curve.csv", "{model}/timings.json")
# In the order of the rows, and of the blend's weights.
KINDS = [
    MemberKind("graph", "train", "autobayes.pipeline.members.graphs", _OF_A_GRAPH),
    MemberKind("baseline", "baseline", "autobayes.pipeline.members.baselines"),
    MemberKind("head", "heads", "autobayes.pipeline.members.heads", ("{model}.json",)),
    MemberKind("user", "learner", "autobayes.pipeline.members.users"),
]
