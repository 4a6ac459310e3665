"""The kinds of member that a fold fits. Modules are named here, and imported when needed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MemberKind:
    """How one kind of member is listed, fitted, stored and opened.

    ``role`` is what ``scores.csv`` calls its rows, and ``rule`` names its jobs. ``module`` lists
    and fits the members, as ``pipeline.members`` describes. A fitted member is stored in
    a file that ends in ``suffix``. ``outputs`` are the files that
    a job leaves in the fold's folder, of which the last is written last.
    """

    role: str
    rule: str
    module: str
    suffix: str = ""
    outputs: tuple[str, ...] = ("{model}/posteriors.npz",)


# In the order of the rows, and of the blend's weights.
KINDS = [
    MemberKind(
        "graph",
        "train",
        "autobayes.pipeline.members.graphs",
        ".npz",
        tuple(
            f"{{model}}/{file}"
            for file in ("weights.npz", "curve.csv", "timings.json", "posteriors.npz")
        ),
    ),
    MemberKind(
        "baseline",
        "baseline",
        "autobayes.pipeline.members.baselines",
        ".npz",
        ("{model}/weights.npz", "{model}/posteriors.npz"),
    ),
    MemberKind(
        "head",
        "heads",
        "autobayes.pipeline.members.heads",
        ".npz",
        ("{model}.json",),
    ),
    MemberKind("user", "learner", "autobayes.pipeline.members.users"),
]
