"""A generative graph over the task Y, the data X, nuisances S and latents Z."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from autobayes.errors import UserError

X = "X"
Y = "Y"
_NODE = re.compile(r"[XY]|[SZ]([1-9]\d*)?")


def is_latent(node: str) -> bool:
    """Tell whether a node is Z, Z1, Z2 and so on."""
    return node.startswith("Z")


def is_nuisance(node: str) -> bool:
    """Tell whether a node is S, S1, S2 and so on."""
    return node.startswith("S")


def numbered(letter: str, count: int) -> list[str]:
    """Return ``Z`` for one node, and ``Z1``, ``Z2`` and so on for several."""
    return [letter] if count == 1 else [f"{letter}{n + 1}" for n in range(count)]


def in_reading_order(nodes: Iterable[str]) -> tuple[str, ...]:
    """Sort nodes as formulas list them: X, latents, nuisances, Y."""
    return tuple(sorted(nodes, key=lambda node: ("XZSY".index(node[0]), len(node), node)))


@dataclass(frozen=True)
class Dag:
    """A directed acyclic graph. Each edge is (parent, child)."""

    nodes: frozenset[str]
    edges: frozenset[tuple[str, str]]

    def __post_init__(self) -> None:
        for node in sorted(self.nodes.union(*self.edges)):
            if node not in self.nodes or not _NODE.fullmatch(node):
                raise UserError(f"Unknown node '{node}'. Nodes are X, Y, S, S1, ..., Z, Z1, ...")
        try:
            TopologicalSorter({node: self.parents(node) for node in self.nodes}).prepare()
        except CycleError as error:
            cycle = "->".join(error.args[1])
            raise UserError(f"The graph has the cycle {cycle}. Remove one of its edges.") from None

    @classmethod
    def parse(cls, text: str) -> "Dag":
        """Read chains such as ``"Y->Z->X S->X"``. X, Y and a nuisance are there even if unnamed."""
        chains = [chain.split("->") for chain in text.split()]
        nodes = {X, Y}.union(*chains)
        if not any(map(is_nuisance, nodes)):
            nodes.add("S")
        edges = (edge for chain in chains for edge in pairwise(chain))
        return cls(frozenset(nodes), frozenset(edges))

    def __str__(self) -> str:
        return " ".join(f"{parent}->{child}" for parent, child in sorted(self.edges))

    @cache  # noqa: B019 (graphs are small, and equal ones share their entries)
    def parents(self, node: str) -> tuple[str, ...]:
        """Return the nodes with an edge into ``node``."""
        return in_reading_order(parent for parent, child in self.edges if child == node)

    def children(self, node: str) -> list[str]:
        """Return the nodes with an edge from ``node``."""
        return [child for parent, child in self.edges if parent == node]

    def ancestors(self, node: str) -> set[str]:
        """Return the nodes with a path to ``node``."""
        return set(self.parents(node)).union(*map(self.ancestors, self.parents(node)))

    @property
    def latents(self) -> tuple[str, ...]:
        """The Z nodes."""
        return in_reading_order(filter(is_latent, self.nodes))

    @property
    def nuisances(self) -> tuple[str, ...]:
        """The S nodes. The first stands for the subject."""
        return in_reading_order(filter(is_nuisance, self.nodes))
